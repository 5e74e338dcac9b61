//! Moving elements without changing them.

mod indexed;
mod rows;

pub use indexed::*;
pub(super) use rows::copy_row;

use super::{Counts, DType, Strides, walk_extent, walk_overlap};
use crate::{
    Fault,
    schedule::{Call, Footprint},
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
            .with_form(self.form())
    }

    /// The form of a copy of adjacent elements, whose operands say all that there is to know.
    const ONE_RUN: u64 = 1 << 16;

    /// The size of an element, and above it how a row is copied.
    const fn form(&self) -> u64 {
        if matches!((self.counts, self.input[3], self.output[3]), ([1, 1, 1, _], 1, 1)) {
            return self.dtype.size() as u64 | Self::ONE_RUN;
        }
        self.dtype.size() as u64 | rows::Motion::of(self).form() << 8
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, output] = call.operands()?;
        if FORM & Self::ONE_RUN != 0 {
            return match FORM as u8 {
                1 => copy_row::<u8>(input.view()?, output.view_mut()?),
                2 => copy_row::<u16>(input.view()?, output.view_mut()?),
                _ => copy_row::<u32>(input.view()?, output.view_mut()?),
            };
        }
        rows::Block::<FORM>::new(&call).copy(input.view()?, output.view_mut()?)
    }
}
