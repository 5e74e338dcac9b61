//! What can go wrong with a tensor.

use core::fmt;

use super::{DType, MAX_RANK};

/// Why an operation on a tensor was refused. Nothing has been written when one is returned.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// A shape has more than [`MAX_RANK`] axes.
    TooManyAxes {
        /// The number of axes.
        rank: usize,
    },
    /// A shape has more than `u32::MAX` elements, or spans more bytes than can be addressed.
    TooLarge,
    /// A buffer is too short, or is not the exact size where that is required.
    Bytes {
        /// The bytes needed.
        need: usize,
        /// The bytes given.
        have: usize,
    },
    /// A slice or a new shape has the wrong number of elements.
    Elements {
        /// The number that the tensor has.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// A tensor, position or list of strides has the wrong number of axes.
    Rank {
        /// The number needed.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// Two tensors differ in the size of an axis.
    Size {
        /// The first axis that differs.
        axis: usize,
        /// Its size in the destination or the reference.
        expected: usize,
        /// Its size in the other tensor.
        found: usize,
    },
    /// The elements were borrowed as a type that they do not have.
    Type {
        /// The tensor's type.
        expected: DType,
        /// The type asked for.
        found: DType,
    },
    /// An axis does not exist.
    Axis {
        /// The axis named.
        axis: usize,
        /// The number of axes.
        rank: usize,
    },
    /// An axis order names an axis twice.
    RepeatedAxis {
        /// That axis.
        axis: usize,
    },
    /// An index or a range does not lie within an axis.
    Range {
        /// The axis.
        axis: usize,
        /// The first index asked for.
        start: usize,
        /// One past the last.
        end: usize,
        /// The size of the axis.
        size: usize,
    },
    /// The strides do not allow this view without a copy.
    NeedsCopy {
        /// The storage that a copy takes.
        bytes: usize,
    },
    /// The elements were borrowed as a slice, but their address does not suit their type.
    Misaligned {
        /// The alignment needed, in bytes.
        alignment: usize,
    },
    /// A quantisation scale is not positive and finite.
    Scale {
        /// That scale.
        scale: f32,
    },
    /// A frame's rows are closer together than they are long.
    Pitch {
        /// The bytes from one row to the next.
        pitch: usize,
        /// The bytes in a row.
        row: usize,
    },
    /// A YUV422 frame, or a window written to one, would split two pixels that share their colour.
    SplitPair {
        /// The odd column at which it starts or ends.
        column: usize,
    },
    /// A tensor that stands for an image has neither one channel nor three.
    Channels {
        /// The size of its last axis.
        found: usize,
    },
    /// A tensor, placed at its offset, reaches outside the frame.
    Window {
        /// The width and height that the frame would need.
        need: [usize; 2],
        /// Its width and height.
        have: [usize; 2],
    },
    /// Pixels have no default meaning for this element type.
    NeedsRange {
        /// That type.
        dtype: DType,
    },
    /// The values of black and white are equal or not finite.
    EmptyRange {
        /// The value of level 0.
        black: f32,
        /// The value of level 255.
        white: f32,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyAxes { rank } => write!(f, "a tensor has at most {MAX_RANK} axes, not {rank}"),
            Self::TooLarge => write!(f, "the tensor has too many elements or bytes to address"),
            Self::Bytes { need, have } => write!(f, "{need} bytes are needed, but the buffer has {have}"),
            Self::Elements { expected, found } => write!(f, "expected {expected} elements, found {found}"),
            Self::Rank { expected, found } => write!(f, "expected {expected} axes, found {found}"),
            Self::Size { axis, expected, found } => {
                write!(f, "expected size {expected} along axis {axis}, found {found}")
            }
            Self::Type { expected, found } => write!(f, "the tensor holds {expected}, not {found}"),
            Self::Axis { axis, rank } => write!(f, "there is no axis {axis} in a tensor with {rank} axes"),
            Self::RepeatedAxis { axis } => write!(f, "axis {axis} is named twice"),
            Self::Range { axis, start, end, size } => {
                write!(f, "{start}..{end} is not within axis {axis}, of size {size}")
            }
            Self::NeedsCopy { bytes } => write!(f, "the strides do not allow this view; a copy takes {bytes} bytes"),
            Self::Misaligned { alignment } => write!(f, "the elements are not aligned to {alignment} bytes"),
            Self::Scale { scale } => write!(f, "a quantisation scale must be positive and finite, not {scale}"),
            Self::Pitch { pitch, row } => write!(f, "rows of {row} bytes cannot be {pitch} bytes apart"),
            Self::SplitPair { column } => {
                write!(f, "YUV422 pixels come in pairs, which an edge at column {column} would split")
            }
            Self::Channels { found } => write!(f, "an image has 1 or 3 channels in its last axis, not {found}"),
            Self::Window { need, have } => {
                write!(f, "the window needs a frame of width and height {need:?}, but it has {have:?}")
            }
            Self::NeedsRange { dtype } => {
                write!(f, "an image of {dtype} needs a range: the values of black and of white")
            }
            Self::EmptyRange { black, white } => {
                write!(f, "black and white must be finite and differ, but are {black} and {white}")
            }
        }
    }
}

impl core::error::Error for Error {}
