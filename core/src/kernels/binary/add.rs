//! Sums and differences of int8 tensors, in two multiplications.

use super::rows::Pairs;
use crate::{
    Fault,
    kernels::{Clamp, Counts, DType, Strides},
    schedule::{Call, Footprint, GENERAL},
};

crate::record! {
    /// `clamp((left * factors[0] + right * factors[1] + offset) >> shift)`, with constants that the compiler has proved
    /// to give what [`Binary`](super::Binary) does for every pair.
    ///
    /// Operands: left, right, output.
    pub struct Add {
        /// The positions along each axis.
        pub counts: Counts,
        /// The strides of left, right and output. The innermost of each is 1, or 0 in one input.
        pub strides: [Strides; 3],
        /// What each input is multiplied by.
        pub factors: [i32; 2],
        /// What is added to the products.
        pub offset: i32,
        /// The fractional bits of the sum.
        pub shift: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Add, "add_i8", version 1);

impl Add {
    /// The result for one pair of stored values.
    #[inline(always)]
    pub fn apply(&self, left: i8, right: i8) -> i8 {
        let sum = i32::from(left).wrapping_mul(self.factors[0]).wrapping_add(self.offset);
        let sum = i32::from(right).wrapping_mul(self.factors[1]).wrapping_add(sum);
        self.clamp.integer(sum.wrapping_shr(self.shift)) as i8
    }

    const fn pairs(&self) -> Pairs<'_> {
        Pairs { counts: &self.counts, strides: self.strides.each_ref() }
    }

    pub(in crate::kernels) const fn footprint(&self) -> Footprint {
        let form = self.clamp.is_all_of(DType::I8) as u64 | (self.shift as u8 as u64) << 8;
        self.pairs().blocked_footprint(DType::I8, form).require(self.shift < 32, "a shift out of range")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        match if FORM == GENERAL { call.clamp.is_all_of(DType::I8) } else { FORM & 1 != 0 } {
            true => Self::rows::<FORM, true>(call),
            false => Self::rows::<FORM, false>(call),
        }
    }

    /// With a constant shift and the whole range as its clamp, both are one saturating instruction on Arm.
    #[inline(always)]
    fn rows<const FORM: u64, const SATURATES: bool>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.pairs().map_blocks::<FORM, _, i8>(call.operands()?, &*call, |this, left, right| {
            let shift = if FORM == GENERAL { this.shift } else { u32::from((FORM >> 8) as u8) };
            Self { shift, clamp: this.clamp.or_all_of::<i8>(SATURATES), ..*this }.apply(left, right)
        })
    }
}
