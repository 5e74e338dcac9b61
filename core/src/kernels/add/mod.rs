//! Sums and differences of int8 tensors, in two multiplications.

use super::{Clamp, Counts, DType, Strides, for_each_row, walk_extent, walk_overlap};
use crate::{
    Fault,
    schedule::{Call, Footprint, GENERAL, View, ViewMut},
};

crate::record! {
    /// `clamp((left * factors[0] + right * factors[1] + offset) >> shift)`, with constants that the compiler has proved
    /// to give what [`Binary`](super::Binary) does for every pair.
    ///
    /// Operands: left, right, output.
    pub struct Add {
        /// The positions along each axis.
        pub counts: Counts,
        /// The strides of left, right and output. The innermost of each is 1.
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

    const fn saturates(&self) -> bool {
        self.clamp.min == i8::MIN as i32 && self.clamp.max == i8::MAX as i32
    }

    const fn footprint(&self) -> Footprint {
        let (counts, [left, right, output]) = (&self.counts, &self.strides);
        Footprint::new()
            .require(left[3] == 1 && right[3] == 1 && output[3] == 1, "rows that are not contiguous")
            .require(self.shift < 32, "a shift out of range")
            .read(DType::I8, walk_extent(counts, left))
            .overlap(walk_overlap(counts, left, output))
            .read(DType::I8, walk_extent(counts, right))
            .overlap(walk_overlap(counts, right, output))
            .write(DType::I8, walk_extent(counts, output))
            .with_form(1 | (self.saturates() as u64) << 1 | (self.shift as u64) << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [left, right, output] = call.operands()?;
        let (left, right, output) = (left.view::<i8>()?, right.view::<i8>()?, output.view_mut::<i8>()?);
        let saturates = if FORM == GENERAL { call.saturates() } else { FORM & 2 != 0 };
        let row = if saturates { Self::row::<FORM, true> } else { Self::row::<FORM, false> };
        for_each_row(&call.counts, call.strides.each_ref(), |count, [a, b, to]| {
            row(&call, left.slice(a.start, count)?, right.slice(b.start, count)?, output.slice(to.start, count)?)
        })
    }

    /// With a constant shift and the whole range as its clamp, both are one saturating instruction on Arm.
    #[inline(never)]
    fn row<const FORM: u64, const SATURATES: bool>(
        &self,
        left: View<'_, i8>,
        right: View<'_, i8>,
        output: ViewMut<'_, i8>,
    ) -> Result<(), Fault> {
        let shift = if FORM == GENERAL { self.shift } else { (FORM >> 8) as u32 };
        let clamp = if SATURATES { Clamp { min: i8::MIN.into(), max: i8::MAX.into() } } else { self.clamp };
        let this = Self { shift, clamp, ..*self };
        output.assign(left.iter().zip(right.iter()).map(|(left, right)| this.apply(left, right)));
        Ok(())
    }
}
