//! Functions of two values, element by element.

use super::{Clamp, Counts, DType, Multiplier, Strides, for_each_row, walk_extent, walk_overlap};
use crate::{
    Fault,
    schedule::{Call, Footprint},
};

crate::record! {
    /// One input of a [`Binary`] step.
    pub struct BinaryInput {
        /// Its strides, with zeros where it is broadcast.
        pub strides: Strides,
        /// Its zero point.
        pub zero_point: i32,
        /// Brings it to the scale that both inputs share.
        pub multiplier: Multiplier,
    }

    /// Adds two int8 tensors.
    ///
    /// Operands: left, right, output.
    pub struct Binary {
        /// The positions along each axis.
        pub counts: Counts,
        /// The first input.
        pub left: BinaryInput,
        /// The second input.
        pub right: BinaryInput,
        /// The output's strides.
        pub output: Strides,
        /// Bits of precision given to both inputs before they are scaled.
        pub headroom: u32,
        /// Brings the result to the output's scale.
        pub multiplier: Multiplier,
        /// The output's zero point.
        pub zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Binary, "binary", version 1);

impl Binary {
    /// The result for one pair of stored values.
    #[inline]
    pub fn apply(&self, left: i32, right: i32) -> i32 {
        let scaled = |input: &BinaryInput, value: i32| {
            input.multiplier.apply(value.wrapping_sub(input.zero_point).wrapping_shl(self.headroom))
        };
        let sum = scaled(&self.left, left).wrapping_add(scaled(&self.right, right));
        self.clamp.integer(self.multiplier.apply(sum).wrapping_add(self.zero_point))
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::I8, walk_extent(&self.counts, &self.left.strides))
            .overlap(walk_overlap(&self.counts, &self.left.strides, &self.output))
            .read(DType::I8, walk_extent(&self.counts, &self.right.strides))
            .overlap(walk_overlap(&self.counts, &self.right.strides, &self.output))
            .write(DType::I8, walk_extent(&self.counts, &self.output))
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [left, right, output] = call.operands()?;
        let (left, right, output) = (left.view::<i8>()?, right.view::<i8>()?, output.view_mut::<i8>()?);
        for_each_row(&call.counts, [&call.left.strides, &call.right.strides, &call.output], |count, [a, b, to]| {
            (0..count).try_for_each(|index| {
                let result = call.apply(left.get(a.at(index))?.into(), right.get(b.at(index))?.into());
                output.set(to.at(index), result as i8)
            })
        })
    }
}
