//! Moving elements without changing them.

use super::{Counts, DType, Strides, for_each_row, walk_extent, walk_overlap};
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::record! {
    /// Copies elements between two strided layouts: a transpose, slice, reversal, fill or part of a concatenation.
    ///
    /// Operands: input, output.
    pub struct StridedCopy {
        /// The type of the elements, of which only the size matters.
        pub dtype: DType,
        /// The positions along each axis.
        pub counts: Counts,
        /// The input's strides.
        pub input: Strides,
        /// The output's strides.
        pub output: Strides,
    }
}

crate::kernel!(StridedCopy, "copy", version 1);

impl StridedCopy {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(self.dtype, walk_extent(&self.counts, &self.input))
            .overlap(walk_overlap(&self.counts, &self.input, &self.output))
            .write(self.dtype, walk_extent(&self.counts, &self.output))
            .with_form(self.dtype.size() as u64)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let operands = call.operands()?;
        match if FORM == 0 { call.dtype.size() } else { FORM as usize } {
            1 => call.copy::<u8>(operands),
            2 => call.copy::<i16>(operands),
            4 => call.copy::<u32>(operands),
            _ => call.copy::<u64>(operands),
        }
    }

    fn copy<T: Scalar>(&self, [input, output]: [Bytes<'_>; 2]) -> Result<(), Fault> {
        let (input, output) = (input.view::<T>()?, output.view_mut::<T>()?);
        for_each_row(&self.counts, [&self.input, &self.output], |count, [from, to]| match (from.stride, to.stride) {
            (1, 1) => output.skip(to.start)?.copy_from(input.slice(from.start, count)?),
            (0, 1) => input.get(from.start).and_then(|value| output.slice(to.start, count).map(|row| row.fill(value))),
            _ => (0..count).try_for_each(|index| output.set(to.at(index), input.get(from.at(index))?)),
        })
    }
}
