//! Operators that move elements to places that are known when compiling. Each is a few strided copies, or none.

use std::ops::Range;

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{Scaling, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// Reorders the axes.
    pub struct Transpose as transpose(input: Value) -> Value {
        /// For each axis of the result, the input's axis that it is.
        pub order: Vec<usize>,
    }

    /// Takes evenly spaced positions along each axis.
    pub struct Slice as slice(input: Value) -> Value {
        /// The first position along each axis.
        pub starts: Vec<usize>,
        /// The number of positions along each axis.
        pub sizes: Vec<usize>,
        /// The distance from one position to the next along each axis, negative to go backwards. 1 where left out.
        pub steps: Vec<i64>,
    }

    /// Joins tensors that differ only in the size of one axis.
    pub struct Concatenate as concatenate(parts: &[Value]) -> Value {
        /// That axis, counted from the end if it is negative.
        pub axis: i64,
    }

    /// Repeats the whole input along each axis.
    pub struct Tile as tile(input: Value) -> Value {
        /// The number of copies along each axis.
        pub multiples: Vec<usize>,
    }
}

/// Fails for an input whose scales would no longer match its elements once they have moved.
pub(super) fn ensure_movable(input: &TensorType) -> Result<()> {
    ensure!(!matches!(input.scaling, Scaling::Channel { .. }), "its input has a scale for each channel");
    Ok(())
}

/// Fails unless the attribute called `name` has an entry for each axis of `input`.
pub(super) fn ensure_each_axis<T>(name: &str, entries: &[T], input: &TensorType) -> Result<()> {
    ensure!(entries.len() == input.rank(), "its `{name}` has {} entries, for {input}", entries.len());
    Ok(())
}

impl Transpose {
    /// Swaps the last two of `rank` axes.
    pub fn matrices(rank: usize) -> Self {
        Self { order: (0..rank - 2).chain([rank - 1, rank - 2]).collect() }
    }

    /// The type of the result, for an input that `order` fits.
    pub(crate) fn result(&self, input: &TensorType) -> TensorType {
        let mut output = input.shaped(self.order.iter().map(|axis| input.shape[*axis]).collect::<Vec<_>>());
        if let Scaling::Channel { axis, .. } = &mut output.element.scaling {
            *axis = self.order.iter().take_while(|from| *from != axis).count();
        }
        output
    }
}

impl Operator for Transpose {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, order) = (&inputs[0], &self.order);
        ensure_each_axis("order", order, input)?;
        ensure!((0..input.rank()).all(|axis| order.contains(&axis)), "its `order` of {order:?} leaves out an axis");
        Ok(vec![self.result(input)])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.copy(&inputs[0].view().permuted(&self.order), &outputs[0].view())
    }
}

impl Slice {
    /// All of a tensor of this shape.
    pub fn whole(shape: &[usize]) -> Self {
        Self { starts: vec![0; shape.len()], sizes: shape.into(), steps: vec![1; shape.len()] }
    }

    /// A range of positions along one axis of a tensor of this shape.
    pub fn along(shape: &[usize], axis: usize, range: Range<usize>) -> Self {
        let mut slice = Self::whole(shape);
        (slice.starts[axis], slice.sizes[axis]) = (range.start, range.len());
        slice
    }

    /// The step along `axis`.
    pub fn step(&self, axis: usize) -> i64 {
        self.steps.get(axis).copied().unwrap_or(1)
    }
}

impl Operator for Slice {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0].ty;
        ensure_movable(input)?;
        ensure_each_axis("starts", &self.starts, input)?;
        ensure_each_axis("sizes", &self.sizes, input)?;
        ensure!(self.steps.len() <= input.rank(), "its `steps` has {} entries, for {input}", self.steps.len());
        for axis in (0..input.rank()).filter(|axis| self.sizes[*axis] > 0) {
            let (first, step) = (self.starts[axis] as i128, self.step(axis));
            let last = first + (self.sizes[axis] as i128 - 1) * i128::from(step);
            ensure!(step != 0, "its step along axis {axis} is 0");
            let is_inside = [first, last].iter().all(|position| (0..input.shape[axis] as i128).contains(position));
            ensure!(is_inside, "it takes positions {first} to {last} along axis {axis} of {input}");
        }
        Ok(vec![input.shaped(self.sizes.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let from = (0..inputs[0].rank()).fold(inputs[0].view(), |view, axis| {
            view.stepped(axis, self.starts[axis], self.sizes[axis], self.step(axis) as isize)
        });
        plan.copy(&from, &outputs[0].view())
    }
}

impl Operator for Concatenate {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        ensure!(inputs.get(0).is_some(), "it has no `parts`");
        let (first, axis) = (&inputs[0], inputs[0].axis(self.axis)?);
        ensure_movable(first)?;
        let mut output = first.ty.clone();
        for part in inputs.iter().skip(1) {
            ensure!(part.element == first.element, "it cannot join {} and {}", first.element, part.element);
            let fits = part.rank() == first.rank()
                && (0..first.rank()).all(|other| other == axis || part.shape[other] == first.shape[other]);
            ensure!(fits, "it cannot join {} and {} along axis {axis}", first.ty, part.ty);
            output.shape[axis] = output.shape[axis].saturating_add(part.shape[axis]);
        }
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (axis, mut start) = (outputs[0].axis(self.axis)?, 0);
        for part in inputs.iter() {
            plan.copy(&part.view(), &outputs[0].view().slice(axis, start..start + part.shape[axis]))?;
            start += part.shape[axis];
        }
        Ok(())
    }
}

impl Operator for Tile {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        ensure_movable(input)?;
        ensure_each_axis("multiples", &self.multiples, input)?;
        let shape = input.shape.iter().zip(&self.multiples).map(|(size, times)| size.saturating_mul(*times));
        Ok(vec![input.shaped(shape.collect::<Vec<_>>())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let sizes = &inputs[0].shape;
        let once: Vec<_> = sizes.iter().flat_map(|size| [1, *size]).collect();
        let tiled: Vec<_> = sizes.iter().zip(&self.multiples).flat_map(|(size, times)| [*times, *size]).collect();
        plan.copy(&inputs[0].reshaped(once).view().broadcast(&tiled), &outputs[0].reshaped(tiled).view())
    }
}
