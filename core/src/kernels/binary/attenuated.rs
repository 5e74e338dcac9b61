//! Sums and products of quantised tensors, with the reference's own roundings at one instruction each.

use super::rows::Pairs;
use crate::{
    Fault,
    kernels::{Attenuation, Clamp, Counts, DType, Stored, Strides, lanes::add_rounded_product},
    schedule::{Call, Footprint},
};

crate::choice! {
    /// What an [`Attenuated`] step scales to its output, from stored values `a` on the left and `b` on the right.
    pub enum Formula {
        /// `a * factors[0] + inner(b * factors[1] + offsets[1]) + offsets[0]`.
        Sum,
        /// As [`Sum`](Self::Sum), but all after `a * factors[0]` is subtracted.
        Difference,
        /// `(a + offsets[0]) * (b + offsets[1])`.
        Product,
        /// The square of [`Difference`](Self::Difference).
        SquaredDifference,
        /// [`Product`](Self::Product) if `a + offsets[0]` is negative. Otherwise the result, less its zero point, is that
        /// value times both factors over 2^32, rounded.
        Prelu,
    }
}

crate::record! {
    /// What [`Binary`](super::Binary) gives for the operations in [`Formula`], where factors are below one half.
    ///
    /// Operands: left, right, output.
    pub struct Attenuated {
        /// What it computes.
        pub formula: Formula,
        /// The type of the inputs and the output: int8 or int16.
        pub dtype: DType,
        /// The positions along each axis.
        pub counts: Counts,
        /// The strides of left, right and output. The innermost of each is 1, or 0 in one input.
        pub strides: [Strides; 3],
        /// See [`Formula`].
        pub factors: [i32; 2],
        /// See [`Formula`].
        pub offsets: [i32; 2],
        /// Brings the right input to the scale of a sum.
        pub inner: Attenuation,
        /// Brings the result to the output's scale.
        pub outer: Attenuation,
        /// The output's zero point.
        pub zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Attenuated, "attenuated_dsp", version 1);

impl Attenuated {
    const fn pairs(&self) -> Pairs<'_> {
        Pairs { counts: &self.counts, strides: self.strides.each_ref() }
    }

    const fn footprint(&self) -> Footprint {
        let form = self.formula.form() | self.dtype.form() << 8 | (self.clamp.is_all_of(self.dtype) as u64) << 16;
        (self.pairs().blocked_footprint(self.dtype, form))
            .require(matches!(self.dtype, DType::I8 | DType::I16), "inputs of the wrong type")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        match call.dtype.unless_fixed(FORM >> 8) {
            DType::I8 => Self::rows::<FORM, i8>(call),
            _ => Self::rows::<FORM, i16>(call),
        }
    }

    #[inline(always)]
    fn rows<const FORM: u64, T: Stored>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.pairs().map_blocks::<FORM, _, T>(
            call.operands()?,
            &*call,
            #[inline(always)]
            |this, a, b| {
                let level = this.level::<FORM>(a.into(), b.into());
                T::narrow(this.clamp.or_all_of::<T>(FORM >> 16 & 1 != 0).integer(level))
            },
        )
    }

    #[inline(always)]
    fn level<const FORM: u64>(&self, a: i32, b: i32) -> i32 {
        let (Self { factors, offsets, .. }, centred) = (*self, a.wrapping_add(self.offsets[0]));
        let rest = || self.inner.scale(b.wrapping_mul(factors[1]).wrapping_add(offsets[1]), offsets[0]);
        let difference = || a.wrapping_mul(factors[0]).wrapping_sub(rest());
        let value = match self.formula.unless_fixed(FORM) {
            Formula::Sum => a.wrapping_mul(factors[0]).wrapping_add(rest()),
            Formula::Difference => difference(),
            Formula::SquaredDifference => difference().wrapping_pow(2),
            Formula::Prelu if centred >= 0 => {
                return add_rounded_product(self.zero_point, centred.wrapping_mul(factors[0]), factors[1]);
            }
            Formula::Product | Formula::Prelu => centred.wrapping_mul(b.wrapping_add(offsets[1])),
        };
        self.outer.scale(value, self.zero_point)
    }
}
