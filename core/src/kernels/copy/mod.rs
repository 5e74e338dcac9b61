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

    /// The size of an element, and above it how a row is copied.
    const fn form(&self) -> u64 {
        self.dtype.size() as u64 | rows::Motion::of(self).form() << 8
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, output] = call.operands()?;
        rows::Block::<FORM>::new(&call).copy(input.view()?, output.view_mut()?)
    }
}
