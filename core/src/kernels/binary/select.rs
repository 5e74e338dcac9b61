//! Choosing between two tensors.

use crate::{
    Fault,
    kernels::{Counts, DType, Strides, for_each_row, walk_extent, walk_overlap},
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::record! {
    /// Takes each element from one of two tensors.
    ///
    /// Operands: the booleans; the values where they are true; the values where they are false; output.
    pub struct Select {
        /// The type of the values, of which only the size matters.
        pub dtype: DType,
        /// The positions along each axis.
        pub counts: Counts,
        /// The strides of each operand.
        pub strides: [Strides; 4],
    }
}

crate::kernel!(Select, "select", version 1);

impl Select {
    const fn footprint(&self) -> Footprint {
        let (counts, [condition, if_true, if_false, output]) = (&self.counts, &self.strides);
        Footprint::new()
            .read(DType::Bool, walk_extent(counts, condition))
            .read(self.dtype, walk_extent(counts, if_true))
            .overlap(walk_overlap(counts, if_true, output))
            .read(self.dtype, walk_extent(counts, if_false))
            .overlap(walk_overlap(counts, if_false, output))
            .write(self.dtype, walk_extent(counts, output))
            .with_form(self.dtype.size() as u64)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let operands = call.operands()?;
        match if FORM == 0 { call.dtype.size() } else { FORM as usize } {
            1 => call.select::<u8>(operands),
            2 => call.select::<i16>(operands),
            4 => call.select::<u32>(operands),
            _ => call.select::<u64>(operands),
        }
    }

    fn select<T: Scalar>(&self, [condition, if_true, if_false, output]: [Bytes<'_>; 4]) -> Result<(), Fault> {
        let (condition, output) = (condition.view::<u8>()?, output.view_mut::<T>()?);
        let (if_true, if_false) = (if_true.view::<T>()?, if_false.view::<T>()?);
        for_each_row(&self.counts, self.strides.each_ref(), |count, [flag, a, b, to]| {
            if [flag, a, b, to].iter().all(|row| row.stride == 1) {
                let values = if_true.slice(a.start, count)?.iter().zip(if_false.slice(b.start, count)?.iter());
                let rows = condition.slice(flag.start, count)?.iter().zip(values);
                output.slice(to.start, count)?.assign(rows.map(|(flag, (a, b))| if flag != 0 { a } else { b }));
                return Ok(());
            }
            (0..count).try_for_each(|index| {
                let (source, row) = if condition.get(flag.at(index))? != 0 { (if_true, a) } else { (if_false, b) };
                output.set(to.at(index), source.get(row.at(index))?)
            })
        })
    }
}
