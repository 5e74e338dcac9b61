//! Operators that cut a stream into frames, delay it or join it up again, and so keep part of it between runs.

use tinwork::{
    kernels::{self, Cadence},
    tensor::DType,
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{MAX_TENSOR_BYTES, TensorType},
    plan::{Dense, Lowering, View},
};

operators! {
    /// Delays each row along the last axis, carrying its end over to the next run.
    pub struct Delay as delay(input: Value, state: Value) -> Value {
        /// The delay, in samples.
        pub length: usize,
    }

    /// Cuts each row along the last axis into overlapping frames, and says whether they are all complete.
    pub struct Framer as framer(input: Value, state: Value, count_state: Value) -> [Value; 2] {
        /// The samples in a frame.
        pub size: usize,
        /// The samples from one frame to the next. It divides the length of a row.
        pub step: usize,
        /// Whether the stream starts after zeros, so that the first frame is complete.
        pub prefill: bool,
    }

    /// Joins a vector to those of earlier runs, and says whether the result is due. The first stands in for any before it.
    pub struct Stacker as stacker(input: Value, state: Value, count_state: Value) -> [Value; 2] {
        /// The vectors before the current one.
        pub left: usize,
        /// The vectors after it, which the result waits for.
        pub right: usize,
        /// The runs from one result to the next.
        pub step: usize = 1,
    }

    /// Sums frames, which lie along the last two axes, into a stream. Integers saturate.
    pub struct OverlapAdd as overlap_add(input: Value, state: Value) -> Value {
        /// The samples from one frame to the next.
        pub step: usize,
    }
}

/// An operator whose inputs end with variables that are its own, and that start as zeros.
pub trait Stateful: Operator {
    /// The types of those variables, for this first input.
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>>;

    /// Fails unless the variables among `inputs` have those types.
    fn check_state(&self, inputs: &Inputs<Argument>) -> Result<()> {
        for (wanted, given) in self.state(&inputs[0])?.iter().zip(inputs.iter().skip(1)) {
            ensure!(*wanted == given.ty, "it needs a variable of {wanted}, not {}", given.ty);
        }
        Ok(())
    }
}

/// The type of `input` with its last `axes` axes replaced.
fn with_tail(input: &TensorType, axes: usize, tail: &[usize]) -> Result<TensorType> {
    ensure!(input.rank() >= axes && input.elements() > 0, "its input is {input}, which is empty or has too few axes");
    let result = input.shaped([&input.shape[..input.rank() - axes], tail].concat());
    result.check().map(|()| result)
}

fn row_length(tensor: &TensorType) -> usize {
    tensor.shape.last().copied().unwrap_or(1)
}

fn counter() -> TensorType {
    TensorType::new(DType::U32, [])
}

fn flag() -> TensorType {
    TensorType::new(DType::Bool, [])
}

/// Puts each row of `input` after that of `history`, and keeps the ends of the joined rows as the new history.
fn extend(plan: &mut Lowering<'_>, history: &Dense, input: &Dense) -> Result<View> {
    let (kept, new, axis) = (row_length(history), row_length(input), input.rank() - 1);
    let joined = plan.temporary(with_tail(input, 1, &[kept + new])?).view();
    plan.copy(&history.view(), &joined.clone().slice(axis, 0..kept))?;
    plan.copy(&input.view(), &joined.clone().slice(axis, kept..kept + new))?;
    plan.copy(&joined.clone().slice(axis, new..kept + new), &history.view())?;
    Ok(joined)
}

/// Counts this run, sets `is_complete`, and returns whether the run is the first.
fn count(plan: &mut Lowering<'_>, wait: usize, period: usize, counter: &Dense, is_complete: &Dense) -> Result<Dense> {
    let is_first = plan.temporary(flag());
    plan.call(Cadence { wait: wait as u32, period: period as u32 }, &[counter.slot, is_first.slot, is_complete.slot])?;
    Ok(is_first)
}

impl Stateful for Delay {
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>> {
        Ok(vec![with_tail(input, 1, &[self.length])?])
    }
}

impl Operator for Delay {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.check_state(inputs)?;
        Ok(vec![inputs[0].ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, joined) = (&inputs[0], extend(plan, &inputs[1], &inputs[0])?);
        plan.copy(&joined.slice(input.rank() - 1, 0..row_length(input)), &outputs[0].view())
    }
}

impl Stateful for Framer {
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>> {
        let Self { size, step, prefill } = *self;
        ensure!(step > 0 && row_length(input).is_multiple_of(step), "its `step` of {step} does not divide {input}");
        ensure!((1..=MAX_TENSOR_BYTES).contains(&size), "its `size` is {size}");
        ensure!(!prefill || size >= step, "it has `prefill`, but its `size` of {size} is less than its `step`");
        let span = if prefill { size } else { size.next_multiple_of(step) };
        Ok(vec![with_tail(input, 1, &[span - step])?, counter()])
    }
}

impl Operator for Framer {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.check_state(inputs)?;
        Ok(vec![with_tail(&inputs[0], 1, &[row_length(&inputs[0]) / self.step, self.size])?, flag()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let mut frames = extend(plan, &inputs[1], &inputs[0])?;
        frames.strides.insert(inputs[0].rank() - 1, self.step as isize);
        frames.shape.clone_from(&outputs[0].shape);
        plan.copy(&frames, &outputs[0].view())?;
        let wait = if self.prefill { 0 } else { row_length(&inputs[1]).div_ceil(row_length(&inputs[0])) };
        count(plan, wait, 1, &inputs[2], &outputs[1]).map(drop)
    }
}

impl Stateful for Stacker {
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>> {
        let [channels] = input.dims("input")?;
        ensure!((1..=MAX_TENSOR_BYTES).contains(&self.step), "its `step` is {}", self.step);
        Ok(vec![with_tail(input, 1, &[self.left.saturating_add(self.right).saturating_mul(channels)])?, counter()])
    }
}

impl Operator for Stacker {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.check_state(inputs)?;
        Ok(vec![inputs[0].shaped([inputs[1].elements() + inputs[0].elements()]), flag()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, history, started) = (&inputs[0], &inputs[1], plan.new_label());
        let is_first = count(plan, self.right, self.step, &inputs[2], &outputs[1])?;
        plan.branch_unless(is_first.slot, started)?;
        let earlier = history.reshaped([self.left + self.right, input.elements()]);
        plan.copy(&input.view().broadcast(&earlier.shape), &earlier.view())?;
        plan.mark(started)?;
        let joined = extend(plan, history, input)?;
        plan.copy(&joined, &outputs[0].view())
    }
}

impl Stateful for OverlapAdd {
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>> {
        let size = row_length(input);
        ensure!((1..=size).contains(&self.step), "its `step` is {}, but its frames have {size} samples", self.step);
        Ok(vec![with_tail(input, 2, &[size - self.step])?])
    }
}

impl Operator for OverlapAdd {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[DType::I16, DType::F32])?;
        self.check_state(inputs)?;
        Ok(vec![with_tail(input, 2, &[input.shape[input.rank() - 2] * self.step])?])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, pending, output) = (&inputs[0], &inputs[1], &outputs[0]);
        let (frames, streams) = (input.shape[input.rank() - 2], output.elements() / row_length(output));
        let kernel =
            kernels::OverlapAdd { dtype: input.dtype, step: self.step as u32, overlap: row_length(pending) as u32 };
        plan.repeat(frames, |plan, frame| {
            (0..streams).try_for_each(|stream| {
                let start = |dense: &Dense| dense.slot.plus((dense.bytes() / streams * stream) as isize);
                let moving = |dense: &Dense| frame.along(start(dense), (dense.bytes() / streams / frames) as isize);
                plan.call(kernel, &[moving(input), start(pending), moving(output)])
            })
        })
    }
}
