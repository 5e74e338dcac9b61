//! Why a step could not run.

use core::fmt;

/// Why a step could not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Fault {
    /// An index that the model computed or was given lies outside the axis that it indexes.
    IndexOutOfRange {
        /// The index.
        index: i32,
        /// The size of the axis.
        size: u32,
    },
    /// A shape that the model computed or was given is not the one that it must have.
    WrongSize {
        /// The size of the first axis that differs.
        found: i32,
        /// The size that it must have.
        expected: i32,
    },
    /// An input lies outside the domain of an operator, such as an integer divisor of zero.
    Domain,
    /// The loops of one run took more passes than the program allows.
    LoopLimit,
    /// A step reached outside its operands, or the memory is smaller than the program needs.
    OutOfBounds,
    /// A region of memory does not start at a multiple of [`ALIGNMENT`](crate::schedule::ALIGNMENT).
    Misaligned,
    /// A custom kernel failed, with a code of its own.
    Custom(u32),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IndexOutOfRange { index, size } => write!(f, "index {index} is out of range for an axis of {size}"),
            Self::WrongSize { found, expected } => write!(f, "a shape has a size of {found} where it needs {expected}"),
            Self::Domain => f.write_str("an input is outside the operator's domain, such as a divisor of zero"),
            Self::LoopLimit => f.write_str("a loop did not end within the program's limit"),
            Self::OutOfBounds => f.write_str("an access lies outside the memory given"),
            Self::Misaligned => write!(f, "memory is not aligned to {} bytes", crate::schedule::ALIGNMENT),
            Self::Custom(code) => write!(f, "a custom kernel failed with code {code}"),
        }
    }
}

impl core::error::Error for Fault {}
