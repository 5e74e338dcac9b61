//! Element types.

use core::fmt;

use half::{bf16, f16};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

crate::choice! {
    /// The type of a tensor's elements.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub enum DType {
        /// IEEE 754 single precision.
        F32,
        /// IEEE 754 half precision.
        F16,
        /// The upper half of an `f32`.
        BF16,
        /// Signed, 8 bits.
        I8,
        /// Unsigned, 8 bits.
        U8,
        /// Signed, 16 bits.
        I16,
        /// Signed, 32 bits.
        I32,
        /// Signed, 64 bits.
        I64,
        /// One byte; anything but zero is true.
        Bool,
        /// Unsigned, 32 bits.
        U32,
        /// Unsigned, 64 bits.
        U64,
    }
}

impl DType {
    /// Bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::F16 | Self::BF16 | Self::I16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::I64 | Self::U64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::BF16)
    }

    /// Whether this is an integer type, and so can be quantised.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The type's name in Rust, such as `i8`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::Bool => "bool",
            Self::U32 => "u32",
            Self::U64 => "u64",
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A Rust number type that is a tensor element, and for which every bit pattern is a value.
pub trait Scalar: Copy + PartialOrd + FromBytes + IntoBytes + Immutable + KnownLayout + 'static {
    /// The matching element type.
    const DTYPE: DType;
}

macro_rules! scalars {
    ($($type:ty => $dtype:ident),+) => { $(impl Scalar for $type { const DTYPE: DType = DType::$dtype; })+ };
}

scalars!(f32 => F32, f16 => F16, bf16 => BF16, i8 => I8, u8 => U8, i16 => I16, i32 => I32, i64 => I64, u32 => U32, u64 => U64);

/// A Rust type that a tensor can be read from: any [`Scalar`], or `bool`.
pub trait Element: Copy + IntoBytes + Immutable {
    /// The matching element type.
    const TYPE: DType;
}

impl<T: Scalar> Element for T {
    const TYPE: DType = T::DTYPE;
}

impl Element for bool {
    const TYPE: DType = DType::Bool;
}
