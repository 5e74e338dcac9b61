//! Sums and differences of int8 tensors, in blocks that the optimiser turns into vectors.

use super::{
    InstructionSet,
    isa::{Isa, Job},
};
use crate::{
    Fault,
    kernels::{Add, Clamp, for_each_row},
    schedule::{Call, Footprint, View, ViewMut},
};

const BLOCK: usize = 64;

crate::record! {
    /// An [`Add`] of contiguous rows on the host's vector unit, with the same operands.
    pub struct VectorAdd {
        /// The best instruction set that it may use.
        pub limit: InstructionSet,
        /// What it computes.
        pub add: Add,
    }
}

crate::kernel!(VectorAdd, "add_i8_vector", version 1);

impl VectorAdd {
    const fn footprint(&self) -> Footprint {
        let [left, right, _] = &self.add.strides;
        self.add.footprint().require(left[3] == 1 && right[3] == 1, "an input that is broadcast along rows")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let ([left, right, output], add) = (call.operands()?, &call.add);
        let (left, right, output) = (left.view()?, right.view()?, output.view_mut()?);
        for_each_row(&add.counts, add.strides.each_ref(), |count, [a, b, to]| {
            let (left, right) = (left.slice(a.start, count)?, right.slice(b.start, count)?);
            call.limit.run(Row { add, left, right, output: output.slice(to.start, count)? })
        })
    }
}

struct Row<'a> {
    add: &'a Add,
    left: View<'a, i8>,
    right: View<'a, i8>,
    output: ViewMut<'a, i8>,
}

impl Job for Row<'_> {
    type Output = Result<(), Fault>;

    /// The output may overlap an input, so each block is read whole before any of it is written.
    #[inline(always)]
    fn run<I: Isa>(self, _: I) -> Self::Output {
        let Self { add: &add, left, right, output } = self;
        // Saturation comes free with narrowing, and leaves the clamp a quarter of the work.
        let (Clamp { min, max }, saturating) = (add.clamp, Add { clamp: Clamp { min: -128, max: 127 }, ..add });
        let blocks = output.len() / BLOCK;
        for block in 0..blocks {
            let mut results = left.slice(block * BLOCK, BLOCK)?.array::<BLOCK>();
            let others = right.slice(block * BLOCK, BLOCK)?.array::<BLOCK>();
            for (result, other) in results.iter_mut().zip(&others) {
                *result = saturating.apply(*result, *other).max(min as i8).min(max as i8);
            }
            output.skip(block * BLOCK)?.copy_from(results.as_slice().into())?;
        }
        for at in blocks * BLOCK..output.len() {
            output.set(at, add.apply(left.get(at)?, right.get(at)?))?;
        }
        Ok(())
    }
}
