//! Why the engine refused something.

use core::fmt;

use super::MAX_INPUTS;
use crate::{
    image::Name,
    schedule::{ALIGNMENT, RunError},
    tensor::{self, DType, MAX_RANK},
};

/// Why the engine refused something, or why a run failed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// No function, input or output has this name.
    Name(Role, Name),
    /// No function, input or output is at this position.
    Position {
        /// What was looked for.
        role: Role,
        /// The position, from 0.
        position: usize,
        /// How many there are.
        count: usize,
    },
    /// This input has no default, and was not given for this run.
    Missing(Name),
    /// A tensor does not fit this input.
    Input(Name, Mismatch),
    /// A buffer does not fit this output.
    Output(Name, Mismatch),
    /// The function has this many inputs, which is more than [`MAX_INPUTS`].
    TooManyInputs(usize),
    /// The function's final output, which has this shape, is not a vector of two or more classes.
    NotAClassifier(Sizes),
    /// More classes were asked for than the model has.
    TooFewClasses {
        /// The number asked for.
        need: usize,
        /// The number of classes.
        have: usize,
    },
    /// Some memory is too small.
    TooSmall {
        /// What it is for.
        role: Role,
        /// The bytes needed.
        need: usize,
        /// The bytes given.
        have: usize,
    },
    /// Some memory does not start at a multiple of [`ALIGNMENT`].
    Misaligned(Role),
    /// A step runs on a compute unit that the configuration does not allow.
    Unit {
        /// The step's position in its program.
        step: u32,
        /// The unit.
        unit: Name,
    },
    /// The model has state, and no context was given.
    NeedsContext,
    /// A context or a saved state belongs to another image.
    OtherImage {
        /// This image's fingerprint.
        expected: u32,
        /// The other's.
        found: u32,
    },
    /// A saved state fails its checksum.
    Damaged,
    /// A run stopped part of the way through this context's state, which must now be reset or restored.
    Interrupted,
    /// This many requests are in flight, and no more are allowed.
    Full(usize),
    /// The request was cancelled.
    Cancelled,
    /// A step failed.
    Run(RunError),
    /// A tensor could not be made.
    Tensor(tensor::Error),
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Role {
    /// A function of the program.
    Function,
    /// An input of a function.
    Input,
    /// An output of a function.
    Output,
    /// The memory that a run works in.
    Arena,
    /// The memory of a context.
    State,
    /// A copy of a context.
    SavedState,
}

/// How a caller's tensor differs from an input or output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Mismatch {
    /// The shapes differ by more than a missing batch axis.
    Shape {
        /// The model's.
        expected: Sizes,
        /// The caller's.
        found: Sizes,
    },
    /// Plain integers meet quantised ones, and could mean either stored or real values.
    Ambiguous {
        /// The type of the plain integers.
        plain: DType,
        /// The type of the quantised ones.
        quantized: DType,
    },
    /// An integer would be rounded or saturated, a fraction would become a plain integer, or NaN would be quantised.
    Inexact {
        /// The first such element, in row-major order.
        index: usize,
        /// The `f32` nearest to it.
        value: f32,
        /// The type that cannot be relied on to hold it.
        dtype: DType,
    },
    /// The tensor cannot be converted at all.
    Tensor(tensor::Error),
}

/// A shape, stored compactly to keep errors small.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sizes {
    sizes: [u32; MAX_RANK],
    rank: u8,
}

impl Sizes {
    pub(super) fn new(shape: &[usize]) -> Self {
        let mut sizes = [0; MAX_RANK];
        let rank = sizes.iter_mut().zip(shape).map(|(to, from)| *to = *from as u32).count();
        Self { sizes, rank: rank as u8 }
    }

    /// The size of each axis.
    pub fn as_slice(&self) -> &[u32] {
        self.sizes.get(..self.rank.into()).unwrap_or_default()
    }
}

impl fmt::Debug for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_slice())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Sizes {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", self.as_slice());
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Function => "function",
            Self::Input => "input",
            Self::Output => "output",
            Self::Arena => "arena",
            Self::State => "state",
            Self::SavedState => "saved state",
        })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape { expected, found } => write!(f, "expected shape {expected:?}, but got {found:?}"),
            Self::Ambiguous { plain, quantized } => write!(
                f,
                "plain {plain} values would be misread beside quantised {quantized} ones; use real values as f32, or \
                 stored values in the model's own type"
            ),
            Self::Inexact { index, value, dtype } => {
                write!(f, "element {index} is {value:?}, which {dtype} does not hold exactly")
            }
            Self::Tensor(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(role, name) => write!(f, "there is no {role} called {name:?}"),
            Self::Position { role, position, count } => {
                write!(f, "there is no {role} at position {position}: the count is {count}")
            }
            Self::Missing(name) => write!(f, "input {name:?} is missing; every run needs its inputs anew"),
            Self::Input(name, mismatch) => write!(f, "input {name:?}: {mismatch}"),
            Self::Output(name, mismatch) => write!(f, "output {name:?}: {mismatch}"),
            Self::TooManyInputs(count) => write!(f, "the function has {count} inputs, and the limit is {MAX_INPUTS}"),
            Self::NotAClassifier(shape) => {
                write!(f, "the final output has shape {shape:?}, and is not a vector of two or more classes")
            }
            Self::TooFewClasses { need, have } => write!(f, "{need} classes were asked for, but the model has {have}"),
            Self::TooSmall { role, need, have } => write!(f, "the {role} needs {need} bytes, but has {have}"),
            Self::Misaligned(role) => write!(f, "the {role} is not aligned to {ALIGNMENT} bytes"),
            Self::Unit { step, unit } => write!(f, "step {step} runs on {unit:?}, which the configuration forbids"),
            Self::NeedsContext => f.write_str("the model has state, so it needs a context"),
            Self::OtherImage { expected, found } => {
                write!(f, "the state belongs to image {found:08x}, but this is image {expected:08x}")
            }
            Self::Damaged => f.write_str("the saved state is damaged"),
            Self::Interrupted => f.write_str("an unfinished run left the state half updated; reset or restore it"),
            Self::Full(limit) => write!(f, "the queue is full, with {limit} requests in flight"),
            Self::Cancelled => f.write_str("the request was cancelled"),
            Self::Run(error) => error.fmt(f),
            Self::Tensor(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        Self::Run(error)
    }
}

impl From<tensor::Error> for Error {
    fn from(error: tensor::Error) -> Self {
        Self::Tensor(error)
    }
}

impl From<tensor::Error> for Mismatch {
    fn from(error: tensor::Error) -> Self {
        Self::Tensor(error)
    }
}
