//! Operators that move elements to or from places that another tensor gives.

use tinwork::{
    kernels::{IndexedCopy, Indexing, StridedCopy},
    tensor::DType,
};

use super::{
    Argument, Inputs, Operator,
    layout::{ensure_each_axis, ensure_movable},
};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    plan::{Dense, Lowering, Pass, View},
};

operators! {
    /// Replaces an axis by the positions along it that `indices` names. A run fails at one that is out of range.
    pub struct Gather as gather(input: Value, indices: Value) -> Value {
        /// That axis, counted from the end if it is negative.
        pub axis: i64,
        /// The leading axes that `input` and `indices` share.
        pub batch_axes: usize,
    }

    /// Looks up the leading axes of `input` by each tuple along the last axis of `indices`. A run fails at an index that
    /// is out of range.
    pub struct GatherNd as gather_nd(input: Value, indices: Value) -> Value {}

    /// Takes a block from a computed place. A run fails if the block does not lie inside `input`.
    pub struct SliceAt as slice_at(input: Value, starts: Value) -> Value {
        /// The size of the block along each axis.
        pub sizes: Vec<usize>,
    }

    /// Replaces a block at a computed place, which is moved as far as it must be for the block to lie inside `input`.
    pub struct UpdateSlice as update_slice(input: Value, update: Value, starts: Value) -> Value {}
}

/// What one index of a tuple ranges over.
#[derive(Clone, Copy)]
struct Positions {
    count: usize,
    /// Elements from one to the next.
    pitch: isize,
}

/// A block that is copied once for each tuple of indices.
struct Lookup {
    /// The block at position zero, in the tensor that the indices address.
    addressed: View,
    /// The first tuple's block in the other tensor, and the elements from there to the next one.
    other: (View, usize),
    /// The tuples, along the last axis.
    indices: Dense,
    axes: Vec<Positions>,
}

impl Lookup {
    fn read(self, plan: &mut Lowering<'_>) -> Result<()> {
        let Some(offsets) = self.known_offsets(plan)? else { return self.call(plan, Indexing::Read) };
        match self.as_views(&offsets) {
            Some([from, to]) => plan.copy(&from, &to),
            None => self.call(plan, Indexing::ReadClamped),
        }
    }

    /// The offset that each tuple addresses, if the indices are constant. They are checked here, once and for all.
    fn known_offsets(&self, plan: &Lowering<'_>) -> Result<Option<Vec<isize>>> {
        let Some(indices) = plan.known(&self.indices) else { return Ok(None) };
        let offset = |tuple: &[i64]| {
            tuple.iter().zip(&self.axes).try_fold(0, |offset, (index, Positions { count, pitch })| {
                ensure!((0..*count as i64).contains(index), "index {index} is out of range for an axis of {count}");
                Ok(offset + *index as isize * pitch)
            })
        };
        indices.integers()?.chunks(self.axes.len()).map(offset).collect::<Result<_>>().map(Some)
    }

    /// Both sides as plain views, if the offsets are evenly spaced along each axis of the indices.
    fn as_views(&self, offsets: &[isize]) -> Option<[View; 2]> {
        let tuples = self.indices.shaped(&self.indices.shape[..self.indices.rank() - 1]);
        let (first, apart) = (offsets[0], tuples.strides());
        let strides: Vec<_> = apart.iter().map(|at| offsets.get(*at as usize).map_or(0, |next| next - first)).collect();
        let expected = |tuple: usize| -> isize {
            (0..tuples.rank())
                .map(|axis| tuple as isize / apart[axis] % tuples.shape[axis] as isize * strides[axis])
                .sum()
        };
        let extended = |view: &View, offset: isize, strides: &[isize]| {
            // The tuples' axes go where the result has them, before the block's last.
            let (mut view, at) = (view.clone(), view.shape.len().saturating_sub(1));
            view.shape.splice(at..at, tuples.shape.iter().copied());
            view.strides.splice(at..at, strides.iter().copied());
            View { slot: view.slot.plus(offset * view.dtype.size() as isize), ..view }
        };
        let in_turn: Vec<_> = apart.iter().map(|at| at * self.other.1 as isize).collect();
        let is_even = offsets.iter().enumerate().all(|(tuple, offset)| offset - first == expected(tuple));
        is_even.then(|| [extended(&self.addressed, first, &strides), extended(&self.other.0, 0, &in_turn)])
    }

    fn call(self, plan: &mut Lowering<'_>, indexing: Indexing) -> Result<()> {
        let Self { addressed, other: (other, pitch), indices, axes } = self;
        let table: Vec<_> = axes.iter().map(|axis| [axis.count as u32, axis.pitch as u32]).collect();
        let reach = table.iter().map(|[count, pitch]| (count - 1) * pitch).sum();
        let (dtype, index, depth, pitch) = (other.dtype, indices.dtype, axes.len() as u32, pitch as u32);
        let (tuples, tables) = (indices.elements() as u32 / depth, [indices.slot, plan.constant(&table)]);
        let views = if indexing == Indexing::WriteClamped { [other, addressed] } else { [addressed, other] };
        plan.walk(views, &tables, |counts, [input, output]| {
            let block = StridedCopy { dtype, counts, input, output };
            IndexedCopy { block, indexing, index, tuples, depth, reach, pitch }
        })
    }

    /// The one block that `starts` places in `whole`.
    fn block(whole: &Dense, block: &Dense, starts: &Dense) -> Self {
        let places = whole.shape.iter().zip(&block.shape).map(|(whole, block)| whole - block + 1);
        Self {
            addressed: View { shape: block.shape.clone(), ..whole.view() },
            other: (block.view(), 0),
            indices: starts.clone(),
            axes: places.zip(whole.strides()).map(|(count, pitch)| Positions { count, pitch }).collect(),
        }
    }
}

fn ensure_indexable(input: &TensorType, indices: &TensorType, indexed: &[usize]) -> Result<()> {
    ensure!(matches!(indices.dtype, DType::I32 | DType::I64), "its indices are {}, not i32 or i64", indices.dtype);
    ensure!(indices.elements() == 0 || !indexed.contains(&0), "it indexes an empty axis of {input}");
    ensure_movable(input)
}

fn ensure_block(input: &TensorType, name: &str, sizes: &[usize], starts: &TensorType) -> Result<()> {
    ensure_each_axis(name, sizes, input)?;
    let fits = input.rank() > 0 && sizes.iter().zip(&input.shape).all(|(size, whole)| size <= whole);
    ensure!(fits, "its `{name}` of {sizes:?} does not fit in {input}");
    ensure!(starts.shape == [input.rank()], "its `starts` is {starts}, for {input}");
    ensure_indexable(input, starts, &[])
}

impl Operator for Gather {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, indices, batch) = (&inputs[0].ty, &inputs[1].ty, self.batch_axes);
        let axis = input.axis(self.axis)?;
        ensure_indexable(input, indices, &input.shape[axis..=axis])?;
        let is_shared = batch <= axis && indices.shape.get(..batch) == Some(&input.shape[..batch]);
        ensure!(is_shared, "{input} and its indices {indices} do not share {batch} batch axes before axis {axis}");
        Ok(vec![input.shaped([&input.shape[..axis], &indices.shape[batch..], &input.shape[axis + 1..]].concat())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output, axis) = (&inputs[0], &outputs[0], inputs[0].axis(self.axis)?);
        let [batch, outer, inner] = [0..self.batch_axes, self.batch_axes..axis, axis + 1..input.rank()]
            .map(|axes| input.shape[axes].iter().product::<usize>());
        let (count, tuples) = (input.shape[axis], inputs[1].elements() / batch);
        let lookup = |slots: [_; 3]| {
            let block = |slot, positions: usize| {
                let strides = vec![(positions * inner) as isize, 1];
                View { dtype: input.dtype, slot, shape: vec![outer, inner], strides }
            };
            Lookup {
                addressed: block(slots[0], count),
                other: (block(slots[2], tuples), inner),
                indices: Dense {
                    ty: inputs[1].shaped([&inputs[1].shape[self.batch_axes..], &[1]].concat()),
                    slot: slots[1],
                },
                axes: vec![Positions { count, pitch: inner as isize }],
            }
        };
        let operands = [input, &inputs[1], output];
        if plan.known(&inputs[1]).is_some() {
            // Each batch is written out, so that its indices are still constants.
            return (0..batch)
                .try_for_each(|at| lookup(operands.map(|dense| Pass::Only(at).part(dense, batch))).read(plan));
        }
        plan.repeat(batch, |plan, pass| lookup(operands.map(|dense| pass.part(dense, batch))).read(plan))
    }
}

impl Operator for GatherNd {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, indices) = (&inputs[0].ty, &inputs[1].ty);
        let (depth, tuples) = indices.shape.split_last().unwrap_or((&0, &[]));
        ensure!((1..=input.rank()).contains(depth), "its indices {indices} do not hold tuples for the axes of {input}");
        ensure_indexable(input, indices, &input.shape[..*depth])?;
        Ok(vec![input.shaped([tuples, &input.shape[*depth..]].concat())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, indices) = (&inputs[0], inputs[1].clone());
        let (indexed, rest) = input.shape.split_at(indices.shape[indices.rank() - 1]);
        let axes = indexed.iter().zip(input.strides()).map(|(count, pitch)| Positions { count: *count, pitch });
        let inner = rest.iter().product();
        let [addressed, other] = [input, &outputs[0]].map(|dense| dense.reshaped([inner]).view());
        Lookup { addressed, other: (other, inner), indices, axes: axes.collect() }.read(plan)
    }
}

impl Operator for SliceAt {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        ensure_block(&inputs[0], "sizes", &self.sizes, &inputs[1])?;
        Ok(vec![inputs[0].shaped(self.sizes.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        Lookup::block(&inputs[0], &outputs[0], &inputs[1]).read(plan)
    }
}

impl Operator for UpdateSlice {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, update) = (&inputs[0], &inputs[1]);
        ensure_block(input, "update", &update.shape, &inputs[2])?;
        ensure!(update.element == input.element, "it cannot put {} into {}", update.element, input.element);
        Ok(vec![input.ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.copy_dense(&inputs[0], &outputs[0])?;
        Lookup::block(&outputs[0], &inputs[1], &inputs[2]).call(plan, Indexing::WriteClamped)
    }
}
