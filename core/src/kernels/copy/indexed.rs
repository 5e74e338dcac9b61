//! Copies to or from places that are read at run time.

use super::{StridedCopy, rows::Block};
use crate::{
    Fault,
    kernels::{DType, walk_extent},
    schedule::{Call, Footprint, extent},
};

crate::choice! {
    /// What the indices of an [`IndexedCopy`] address, and what becomes of one that is out of range.
    pub enum Indexing {
        /// The input. The step fails.
        Read,
        /// The input. The nearest position stands in.
        ReadClamped,
        /// The output. The nearest position stands in.
        WriteClamped,
    }
}

crate::record! {
    /// Copies a block for each tuple of indices: a gather, or a slice or an update at a computed place.
    ///
    /// Operands: input; indices; for each index of a tuple, the number of its positions and the elements from one to
    /// the next, as two `u32`; output.
    pub struct IndexedCopy {
        /// The copy that is made for each tuple.
        pub block: StridedCopy,
        /// What the indices address.
        pub indexing: Indexing,
        /// The type of the indices: i32 or i64.
        pub index: DType,
        /// The number of tuples.
        pub tuples: u32,
        /// The indices in each.
        pub depth: u32,
        /// The furthest that a tuple moves the block, in elements.
        pub reach: u32,
        /// Elements from one tuple's block to the next, in the operand that the indices do not address.
        pub pitch: u32,
    }
}

crate::kernel!(IndexedCopy, "indexed_copy", version 1);

impl IndexedCopy {
    const fn footprint(&self) -> Footprint {
        let StridedCopy { dtype, counts, input, output } = &self.block;
        let in_turn = extent(&[(self.tuples, self.pitch)]).saturating_sub(1);
        let (reads, writes) = match self.indexing {
            Indexing::WriteClamped => (in_turn, self.reach),
            _ => (self.reach, in_turn),
        };
        Footprint::new()
            .require(matches!(self.index, DType::I32 | DType::I64), "indices that are neither i32 nor i64")
            .require(self.depth > 0, "empty tuples")
            .read(*dtype, walk_extent(counts, input).saturating_add(reads))
            .read(self.index, self.tuples.saturating_mul(self.depth))
            .read(DType::U32, self.depth.saturating_mul(2))
            .write(*dtype, walk_extent(counts, output).saturating_add(writes))
            .with_form(self.block.form())
            .fallible(matches!(self.indexing, Indexing::Read))
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, indices, axes, output] = call.operands()?;
        let (input, output, axes) = (input.view::<u8>()?, output.view_mut::<u8>()?, axes.view::<[u32; 2]>()?);
        let index_at = |at| match call.index {
            DType::I32 => indices.view::<i32>()?.get(at),
            _ => indices.view::<i64>()?.get(at).map(|index| index.clamp(i32::MIN.into(), i32::MAX.into()) as i32),
        };
        let block = Block::<FORM>::new(&call.block);
        for tuple in 0..call.tuples {
            let mut addressed = 0_u32;
            for (axis, [size, pitch]) in axes.iter().enumerate() {
                let index = index_at(tuple as usize * axes.len() + axis)?;
                if index as u32 >= size && call.indexing == Indexing::Read {
                    return Err(Fault::IndexOutOfRange { index, size });
                }
                addressed = addressed.wrapping_add((index.max(0) as u32).min(size.wrapping_sub(1)).wrapping_mul(pitch));
            }
            let [addressed, in_turn] =
                [addressed, tuple.wrapping_mul(call.pitch)].map(|at| (at as usize).wrapping_mul(block.size()));
            let (from, to) =
                if call.indexing == Indexing::WriteClamped { (in_turn, addressed) } else { (addressed, in_turn) };
            block.copy(input.skip(from)?, output.skip(to)?)?;
        }
        Ok(())
    }
}
