//! Comparisons.

use super::{BinaryInput, rows::Pairs};
use crate::{
    Fault,
    kernels::{Counts, DType, Strides},
    schedule::{Call, Footprint},
};

crate::choice! {
    /// What a [`Compare`] step asks of `a` on the left and `b` on the right.
    pub enum Comparison {
        /// `a == b`.
        Equal,
        /// `a != b`.
        NotEqual,
        /// `a < b`.
        Less,
        /// `a <= b`.
        LessEqual,
        /// `a > b`.
        Greater,
        /// `a >= b`.
        GreaterEqual,
    }
}

impl Comparison {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> u8 {
        u8::from(match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterEqual => a >= b,
        })
    }
}

crate::record! {
    /// Compares two tensors, and gives booleans. int8 and int16 are brought to one scale first.
    ///
    /// Operands: left, right, output.
    pub struct Compare {
        /// What it asks.
        pub comparison: Comparison,
        /// The type of the inputs.
        pub dtype: DType,
        /// The positions along each axis.
        pub counts: Counts,
        /// The first input.
        pub left: BinaryInput,
        /// The second input.
        pub right: BinaryInput,
        /// The output's strides. The innermost is 1.
        pub output: Strides,
        /// Bits of precision given to both inputs before they are scaled.
        pub headroom: u32,
    }
}

crate::kernel!(Compare, "compare", version 1);

impl Compare {
    const fn pairs(&self) -> Pairs<'_> {
        Pairs { counts: &self.counts, strides: [&self.left.strides, &self.right.strides, &self.output] }
    }

    const fn footprint(&self) -> Footprint {
        let is_known =
            matches!(self.dtype, DType::F32 | DType::I8 | DType::I16 | DType::I32 | DType::I64 | DType::Bool);
        self.pairs()
            .footprint(self.dtype, DType::Bool, self.comparison.form() | self.dtype.form() << 8)
            .require(is_known, "a type that it cannot compare")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (Self { left, right, headroom, comparison, .. }, operands, pairs) = (*call, call.operands()?, call.pairs());
        let asked = || comparison.unless_fixed(FORM);
        let scaled = |a: i32, b: i32| asked().holds(left.scaled(a, headroom), right.scaled(b, headroom));
        match call.dtype.unless_fixed(FORM >> 8) {
            DType::F32 => pairs.map::<FORM, f32, _>(operands, |a, b| asked().holds(a, b)),
            DType::I8 => pairs.map::<FORM, i8, _>(operands, |a, b| scaled(a.into(), b.into())),
            DType::I16 => pairs.map::<FORM, i16, _>(operands, |a, b| scaled(a.into(), b.into())),
            DType::I32 => pairs.map::<FORM, i32, _>(operands, |a, b| asked().holds(a, b)),
            DType::I64 => pairs.map::<FORM, i64, _>(operands, |a, b| asked().holds(a, b)),
            _ => pairs.map::<FORM, u8, _>(operands, |a, b| asked().holds(a != 0, b != 0)),
        }
    }
}
