//! Operators that add a border, and those that trade it and the space inside for a larger batch.

use super::{
    Argument, Inputs, Operator, Slice,
    layout::{ensure_each_axis, ensure_movable},
};
use crate::{
    Result, Value, ensure,
    graph::{Constant, TensorType},
    plan::{Dense, Lowering, View},
};

crate::attribute_choice! {
    /// What a [`Pad`] puts in the border.
    pub enum Border {
        /// One value.
        Constant = "constant",
        /// The input mirrored about its outermost element: `c b | a b c`.
        Reflect = "reflect",
        /// The input mirrored about its edge: `b a | a b c`.
        Symmetric = "symmetric",
    }
}

operators! {
    /// Adds a border. A constant one holds `value`, or real zeros without it.
    pub struct Pad as pad(input: Value, value: Option<Value>) -> Value {
        /// The positions to add before and after the input, along each axis.
        pub amounts: Vec<[usize; 2]>,
        /// What they hold.
        pub border: Border,
    }

    /// Pads the axes after the first with real zeros, cuts them into blocks, and makes a batch of each place in a block.
    pub struct SpaceToBatch as space_to_batch(input: Value) -> Value {
        /// The size of a block along each of those axes. Further axes are left alone.
        pub block: Vec<usize>,
        /// The positions to add before and after each of them.
        pub padding: Vec<[usize; 2]>,
    }

    /// Undoes `space_to_batch`.
    pub struct BatchToSpace as batch_to_space(input: Value) -> Value {
        /// The size of a block along each axis after the first. Further axes are left alone.
        pub block: Vec<usize>,
        /// The positions to drop from the start and the end of each of them.
        pub crops: Vec<[usize; 2]>,
    }
}

impl Operator for Pad {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        ensure_movable(input)?;
        ensure_each_axis("amounts", &self.amounts, input)?;
        if let Some(value) = inputs.get(1) {
            ensure!(self.border == Border::Constant, "a mirrored border takes no `value`");
            let fits = value.elements() == 1 && value.element == input.element;
            ensure!(fits, "its `value` must be one {}, not {:?} of {}", input.element, value.shape, value.element);
        } else if self.border == Border::Constant {
            Constant::zero(input)?;
        }
        let mut output = input.ty.clone();
        for (size, [before, after]) in output.shape.iter_mut().zip(&self.amounts) {
            let (most, widest) = (size.saturating_sub(self.skipped()), *before.max(after));
            ensure!(self.border == Border::Constant || widest <= most, "it cannot mirror {widest} of {size} positions");
            *size = size.saturating_add(*before).saturating_add(*after);
        }
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, mut inside) = (inputs[0].view(), outputs[0].view());
        if self.border != Border::Constant {
            return self.mirror(plan, 0, input, inside);
        }
        let value = match inputs.get(1) {
            Some(value) => value.reshaped([]),
            None => plan.constant_tensor(&Constant::zero(&inputs[0])?),
        };
        let mut borders = Vec::new();
        for (axis, [before, after]) in self.amounts.iter().copied().enumerate() {
            let end = before + input.shape[axis];
            borders.extend([0..before, end..end + after].map(|range| inside.clone().slice(axis, range)));
            inside = inside.slice(axis, before..end);
        }
        // The input goes first, so that its memory is free as early as it can be.
        plan.copy(&input, &inside)?;
        borders.iter().try_for_each(|border| plan.copy(&value.view().broadcast(&border.shape), border))
    }
}

impl Pad {
    /// The elements at each edge that a mirror does not show.
    fn skipped(&self) -> usize {
        usize::from(self.border == Border::Reflect)
    }

    /// Copies `from` and its mirror images along `axis` and all later axes.
    fn mirror(&self, plan: &mut Lowering<'_>, axis: usize, from: View, to: View) -> Result<()> {
        let Some([before, after]) = self.amounts.get(axis).copied() else { return plan.copy(&from, &to) };
        let (size, skipped) = (from.shape[axis], self.skipped());
        let pieces = [
            (0, before, skipped, -1),
            (before, size, 0, 1),
            (before + size, after, size - after - skipped.min(after), -1),
        ];
        for (place, count, lowest, step) in pieces.into_iter().filter(|piece| piece.1 > 0) {
            let first = if step < 0 { lowest + count - 1 } else { lowest };
            let from = from.clone().stepped(axis, first, count, step);
            self.mirror(plan, axis + 1, from, to.clone().slice(axis, place..place + count))?;
        }
        Ok(())
    }
}

/// The places in a block, after checking it and its edges against `input`.
fn block_places(input: &TensorType, block: &[usize], edges: &[[usize; 2]]) -> Result<usize> {
    ensure_movable(input)?;
    ensure!(block.len() < input.rank() && !block.contains(&0), "its `block` of {block:?} does not fit {input}");
    ensure!(edges.len() == block.len(), "its `block` has {} axes, and its edges {}", block.len(), edges.len());
    Ok(block.iter().fold(1, |places, size| places.saturating_mul(*size)))
}

/// `edges` for the axes after the first, as an entry for each of `rank` axes.
fn spatial_edges(edges: &[[usize; 2]], rank: usize) -> Vec<[usize; 2]> {
    [[0; 2]].iter().chain(edges).copied().chain(std::iter::repeat([0; 2])).take(rank).collect()
}

/// Views of one shape that pair the elements of `space` with those of `batched`.
fn block_views(space: &Dense, batched: &Dense, block: &[usize]) -> [View; 2] {
    let (batch, spatial) = (&space.shape[..1], block.len());
    let (blocks, rest) = batched.shape[1..].split_at(spatial);
    let cut: Vec<_> = blocks.iter().zip(block).flat_map(|(blocks, size)| [*blocks, *size]).collect();
    let order: Vec<_> = [spatial]
        .into_iter()
        .chain((0..spatial).flat_map(|axis| [spatial + 1 + axis, axis]))
        .chain((0..rest.len()).map(|axis| 2 * spatial + 1 + axis))
        .collect();
    let batched = batched.reshaped([block, batch, blocks, rest].concat()).view().permuted(&order);
    [space.reshaped([batch, &cut, rest].concat()).view(), batched]
}

impl Operator for SpaceToBatch {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let places = block_places(&inputs[0], &self.block, &self.padding)?;
        let mut output = self.pad(inputs[0].rank()).infer(inputs)?.remove(0);
        output.check()?;
        for (size, block) in output.shape[1..].iter_mut().zip(&self.block) {
            ensure!(size.is_multiple_of(*block), "its `block` of {block} does not divide a padded axis of {size}");
            *size /= block;
        }
        output.shape[0] = output.shape[0].saturating_mul(places);
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let padded = plan.apply(&self.pad(inputs[0].rank()), &[Some(&inputs[0])])?;
        let [space, batched] = block_views(&padded[0], &outputs[0], &self.block);
        plan.copy(&space, &batched)
    }
}

impl SpaceToBatch {
    fn pad(&self, rank: usize) -> Pad {
        Pad { amounts: spatial_edges(&self.padding, rank), border: Border::Constant }
    }
}

impl Operator for BatchToSpace {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let mut output = self.uncropped(&inputs[0])?;
        for (size, [before, after]) in output.shape[1..].iter_mut().zip(&self.crops) {
            let cropped = before.saturating_add(*after);
            ensure!(cropped <= *size, "its `crops` take {cropped} positions from an axis of {size}");
            *size -= cropped;
        }
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let whole = plan.temporary(self.uncropped(&inputs[0])?);
        let [space, batched] = block_views(&whole, &inputs[0], &self.block);
        plan.copy(&batched, &space)?;
        let starts = spatial_edges(&self.crops, whole.rank()).iter().map(|[before, _]| *before).collect();
        plan.apply_into(&Slice { starts, ..Slice::whole(&outputs[0].shape) }, &[Some(&whole)], outputs)
    }
}

impl BatchToSpace {
    fn uncropped(&self, input: &TensorType) -> Result<TensorType> {
        let (places, mut whole) = (block_places(input, &self.block, &self.crops)?, input.clone());
        ensure!(input.shape[0].is_multiple_of(places), "its `block` of {:?} does not divide {input}", self.block);
        whole.shape[0] /= places;
        whole.shape[1..].iter_mut().zip(&self.block).for_each(|(size, block)| *size = size.saturating_mul(*block));
        Ok(whole)
    }
}
