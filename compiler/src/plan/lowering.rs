//! How operators add steps to a plan.

use std::sync::Arc;

use tinwork::{
    kernels::{Counts, StridedCopy, Strides, WALK_RANK, walk_span},
    schedule::{FlowKind, Kernel, Region},
};
use zerocopy::{Immutable, IntoBytes};

use super::{Alternative, Buffers, Call, Dense, Label, Origin, Routine, Slot, Task, View, Work};
use crate::{
    Options, Result, bail, ensure,
    graph::{Constant, Function, Location, Source, TensorType, Value},
    invalid,
    operators::{Argument, Inputs, Kind, Operator},
};

/// The most steps that one function can have.
const MAX_STEPS: usize = 1 << 20;

/// Adds one function's steps to a plan, in the order in which they run.
pub struct Lowering<'a> {
    options: &'a Options,
    buffers: &'a mut Buffers,
    tasks: Vec<Task>,
    origin: Arc<Origin>,
    /// The passes of the repeat that is open, or 1.
    passes: u32,
    labels: usize,
}

/// One pass of [`Lowering::repeat`], which moves addresses along with it.
#[derive(Clone, Copy, Debug)]
pub enum Pass {
    /// Every pass, of a repeat in the schedule.
    Each,
    /// This pass, of a repeat that is written out.
    Only(usize),
}

impl Pass {
    /// `slot`, moved by `bytes` for each pass.
    pub fn along(self, slot: Slot, bytes: isize) -> Slot {
        match self {
            Self::Each => Slot { advance: bytes, ..slot },
            Self::Only(pass) => slot.plus(pass as isize * bytes),
        }
    }

    /// The start of this pass's share of a tensor that is cut into `parts`.
    pub fn part(self, dense: &Dense, parts: usize) -> Slot {
        self.along(dense.slot, (dense.bytes() / parts) as isize)
    }
}

impl<'a> Lowering<'a> {
    /// Lowers whatever `body` adds, which returns the routine's inputs and outputs.
    pub(crate) fn routine(
        options: &'a Options,
        buffers: &'a mut Buffers,
        name: &str,
        body: impl FnOnce(&mut Self) -> Result<(Vec<Dense>, Vec<Dense>)>,
    ) -> Result<Routine> {
        let origin = Origin { name: name.into(), operator: "function".into(), location: Location::Model(name.into()) };
        let mut plan = Self { options, buffers, tasks: Vec::new(), origin: origin.into(), passes: 1, labels: 0 };
        let (inputs, outputs) = body(&mut plan)?;
        Ok(Routine { tasks: plan.tasks, inputs, outputs, ..Routine::default() })
    }

    /// Lowers a function whose inputs and outputs are buffers of their own in the arena.
    pub(crate) fn function(options: &'a Options, buffers: &'a mut Buffers, function: &Function) -> Result<Routine> {
        Self::routine(options, buffers, function.name(), |plan| {
            let inputs = function.inputs().iter().map(|input| function.value(input.value));
            let inputs: Vec<_> =
                inputs.map(|info| plan.buffers.dense(Region::Arena, &info.name, info.ty.clone())).collect();
            let mut outputs = Vec::new();
            for (result, output) in plan.inline(function, &inputs)?.iter().zip(function.outputs()) {
                outputs.push(plan.buffers.dense(Region::Arena, &output.name, result.ty.clone()));
                plan.copy_dense(result, &outputs[outputs.len() - 1])?;
            }
            Ok((inputs, outputs))
        })
    }

    /// The options of this compilation.
    pub fn options(&self) -> &Options {
        self.options
    }

    /// The name of the node that is being lowered, which labels its steps.
    pub fn label(&self) -> &str {
        &self.origin.name
    }

    /// A tensor in the arena, for as long as steps use it.
    pub fn temporary(&mut self, ty: TensorType) -> Dense {
        self.buffers.dense(Region::Arena, &self.origin.name, ty)
    }

    /// Stores a table or packed weights. Equal constants are stored once.
    pub fn constant<T: IntoBytes + Immutable>(&mut self, values: &[T]) -> Slot {
        self.buffers.constant(values.as_bytes())
    }

    /// Stores a tensor.
    pub fn constant_tensor(&mut self, constant: &Constant) -> Dense {
        Dense { ty: constant.ty.clone(), slot: self.buffers.constant(constant.bytes.clone()) }
    }

    /// The elements of `dense`, if it is a constant.
    pub fn known(&self, dense: &Dense) -> Option<Constant> {
        Some(Constant { ty: dense.ty.clone(), bytes: self.buffers.data(dense.slot)?.get(..dense.bytes())?.into() })
    }

    /// Calls a kernel, with a slot for each operand of its footprint other than scratch.
    pub fn call(&mut self, kernel: impl Kernel, operands: &[Slot]) -> Result<()> {
        let call = Call::new(kernel, operands, self.passes, self.buffers)?;
        self.push(Work::Call(call))
    }

    /// States the cycles that the latest call takes, for reports.
    pub fn estimate(&mut self, cycles: u64) {
        if let Some(Task { work: Work::Call(call), .. }) = self.tasks.last_mut() {
            call.cost = cycles;
        }
    }

    /// Offers a variant of the latest call: a kernel that gives the same results from the same operands, in `cycles`.
    pub fn offer(&mut self, kernel: impl Kernel, cycles: u64) {
        self.add_alternative(Alternative { kernel: Arc::new(kernel), cost: cycles, is_approximate: false });
    }

    /// As [`offer`](Self::offer), for a kernel of reduced precision. The step then allows that option.
    pub fn offer_approximation(&mut self, kernel: impl Kernel, cycles: u64) {
        self.add_alternative(Alternative { kernel: Arc::new(kernel), cost: cycles, is_approximate: true });
    }

    fn add_alternative(&mut self, alternative: Alternative) {
        if let Some(Task { work: Work::Call(call), .. }) = self.tasks.last_mut() {
            call.alternatives.push(alternative);
        }
    }

    /// Calls a kernel that walks over `views` of one shape, as often as their axes need. Its operands are the views,
    /// with `tables` before the last.
    pub fn walk<K: Kernel, const N: usize>(
        &mut self,
        views: [View; N],
        tables: &[Slot],
        kernel: impl Fn(Counts, [Strides; N]) -> K,
    ) -> Result<()> {
        ensure!(views.iter().all(|view| view.shape == views[0].shape), "a walk over views of different shapes");
        if views[0].shape.contains(&0) {
            return Ok(());
        }
        let mut axes = merged_axes(&views);
        axes.splice(..0, std::iter::repeat_n((1, [0; N]), WALK_RANK.saturating_sub(axes.len())));
        let (outer, inner) = axes.split_at(axes.len() - WALK_RANK);
        let counts: Counts = std::array::from_fn(|axis| inner[axis].0 as u32);
        let strides: [Strides; N] = std::array::from_fn(|view| std::array::from_fn(|axis| inner[axis].1[view] as i32));
        let sizes = views.each_ref().map(|view| view.dtype.size() as isize);
        let lowest =
            |view: usize| views[view].slot.plus(-(walk_span(&counts, &strides[view]).1 as isize) * sizes[view]);
        self.walk_outer(outer, std::array::from_fn(lowest), sizes, &|plan, slots| {
            plan.call(kernel(counts, strides), &[&slots[..N - 1], tables, &slots[N - 1..]].concat())
        })
    }

    /// Calls `body` at each position of `views` of one shape, with where that position lies in each.
    pub fn repeat_over<const N: usize>(
        &mut self,
        views: [View; N],
        body: &dyn Fn(&mut Self, [Slot; N]) -> Result<()>,
    ) -> Result<()> {
        let sizes = views.each_ref().map(|view| view.dtype.size() as isize);
        self.walk_outer(&merged_axes(&views), views.each_ref().map(|view| view.slot), sizes, body)
    }

    fn walk_outer<const N: usize>(
        &mut self,
        axes: &[(usize, [isize; N])],
        slots: [Slot; N],
        sizes: [isize; N],
        call: &dyn Fn(&mut Self, [Slot; N]) -> Result<()>,
    ) -> Result<()> {
        let Some(((count, strides), rest)) = axes.split_first() else { return call(self, slots) };
        self.repeat(*count, |plan, pass| {
            let slots = std::array::from_fn(|view| pass.along(slots[view], strides[view] * sizes[view]));
            plan.walk_outer(rest, slots, sizes, call)
        })
    }

    /// Copies between views of one shape. Where a view of the source would do, no copy is made in the end.
    pub fn copy(&mut self, from: &View, to: &View) -> Result<()> {
        let dtype = from.dtype;
        self.walk([from.clone(), to.clone()], &[], |counts, [input, output]| StridedCopy {
            dtype,
            counts,
            input,
            output,
        })
    }

    /// Copies between tensors with the same number of elements.
    pub fn copy_dense(&mut self, from: &Dense, to: &Dense) -> Result<()> {
        self.copy(&from.reshaped([from.elements()]).view(), &to.reshaped([to.elements()]).view())
    }

    /// Runs the calls that `body` adds `count` times. Inside another repeat, they are written out for each pass.
    pub fn repeat(&mut self, count: usize, mut body: impl FnMut(&mut Self, Pass) -> Result<()>) -> Result<()> {
        if count <= 1 || self.passes > 1 {
            return (0..count).try_for_each(|pass| body(self, Pass::Only(pass)));
        }
        let (target, count) = (self.new_label(), count as u32);
        self.mark(target)?;
        self.passes = count;
        body(self, Pass::Each)?;
        self.passes = 1;
        self.push(Work::Flow { kind: FlowKind::Repeat, target, count, flag: None })
    }

    /// A place to go to, which [`mark`](Self::mark) fixes.
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Puts `label` before the next step.
    pub fn mark(&mut self, label: Label) -> Result<()> {
        self.push(Work::Label(label))
    }

    /// Goes forward to `target` if the byte at `flag` is zero.
    pub fn branch_unless(&mut self, flag: Slot, target: Label) -> Result<()> {
        self.push(Work::Flow { kind: FlowKind::Branch, target, count: 0, flag: Some(flag) })
    }

    /// Goes forward to `target`.
    pub fn jump(&mut self, target: Label) -> Result<()> {
        self.push(Work::Flow { kind: FlowKind::Jump, target, count: 0, flag: None })
    }

    /// Goes back to `target`, and adds `limit` to the passes that the function's loops may take in one run.
    pub fn loop_back(&mut self, target: Label, limit: u32) -> Result<()> {
        self.push(Work::Flow { kind: FlowKind::Loop, target, count: limit, flag: None })
    }

    /// Lowers another operator as part of this one, into new temporaries.
    pub fn apply(&mut self, operator: &dyn Operator, inputs: &[Option<&Dense>]) -> Result<Vec<Dense>> {
        let types = operator.infer(&Inputs(inputs.to_vec()).map(|dense| self.argument(dense)))?;
        let outputs: Vec<_> = types.into_iter().map(|ty| self.temporary(ty)).collect();
        self.apply_into(operator, inputs, &outputs)?;
        Ok(outputs)
    }

    /// The one result of another operator, which is computed now if its one input is a constant.
    pub fn derive(&mut self, operator: &dyn Operator, input: &Dense) -> Result<Dense> {
        match self.known(input) {
            Some(constant) => Ok(self.constant_tensor(&super::evaluate(operator, &[Some(constant)])?[0])),
            None => Ok(self.apply(operator, &[Some(input)])?.remove(0)),
        }
    }

    /// Lowers another operator as part of this one, into tensors of the types that it infers.
    pub fn apply_into(&mut self, operator: &dyn Operator, inputs: &[Option<&Dense>], outputs: &[Dense]) -> Result<()> {
        if !outputs.is_empty() && outputs.iter().all(|output| output.elements() == 0) {
            return Ok(());
        }
        operator.lower(self, &Inputs(inputs.to_vec()).map(|dense| (*dense).clone()), outputs)
    }

    /// Lowers the nodes of a simplified `function` over `inputs`, and returns where its outputs lie.
    pub fn inline(&mut self, function: &Function, inputs: &[Dense]) -> Result<Vec<Dense>> {
        let mut places: Vec<Option<Dense>> = vec![None; function.values().len()];
        for (input, dense) in function.inputs().iter().zip(inputs) {
            places[input.value.index()] = Some(Dense { ty: function.value(input.value).ty.clone(), slot: dense.slot });
        }
        let mut place = |plan: &mut Self, value: Value| -> Result<Dense> {
            match &mut places[value.index()] {
                Some(dense) => Ok(dense.clone()),
                empty => Ok(empty.insert(plan.first_place(function, value)?).clone()),
            }
        };
        let caller = self.origin.clone();
        for node in function.nodes() {
            let (name, operator, location) = (node.name.clone(), node.operator.clone(), node.location.clone());
            self.origin = Arc::new(Origin { name, operator, location });
            let mut lower = || {
                let inputs = node.inputs.iter().map(|input| input.map(|value| place(self, value)).transpose());
                let inputs = inputs.collect::<Result<Vec<_>>>()?;
                let outputs = node.outputs.iter().map(|value| place(self, *value)).collect::<Result<Vec<_>>>()?;
                let operator = self.options.operators.instantiate(node)?;
                self.apply_into(&*operator, &inputs.iter().map(Option::as_ref).collect::<Vec<_>>(), &outputs)
            };
            lower().map_err(|error| error.at(&node.name, &node.operator, &node.location))?;
        }
        self.origin = caller;
        function.outputs().iter().map(|output| place(self, output.value)).collect()
    }

    fn first_place(&mut self, function: &Function, value: Value) -> Result<Dense> {
        let info = function.value(value);
        let ty = info.ty.clone();
        match &info.source {
            Source::Node(_) => Ok(self.buffers.dense(Region::Arena, &info.name, ty)),
            Source::Bytes(bytes) => Ok(Dense { ty, slot: self.buffers.constant(bytes.clone()) }),
            Source::Variable { key, initial } => {
                if !self.buffers.variables.contains_key(key) {
                    let dense = self.buffers.dense(Region::State, key, ty.clone());
                    self.buffers.variables.insert(key.clone(), (dense, initial.clone()));
                }
                let (dense, first_initial) = &self.buffers.variables[key];
                ensure!(
                    dense.ty == ty,
                    "variable {key:?} is {} {} here and {} {} elsewhere",
                    ty,
                    ty.element,
                    dense.ty,
                    dense.element
                );
                ensure!(first_initial == initial, "variable {key:?} has another initial value elsewhere");
                Ok(dense.clone())
            }
            Source::Input | Source::File { .. } => Err(invalid!("`{}` has no value", info.name)),
        }
    }

    fn argument(&self, dense: &Dense) -> Argument {
        let is_constant = self.buffers.data(dense.slot).is_some();
        Argument { ty: dense.ty.clone(), kind: if is_constant { Kind::Constant } else { Kind::Computed } }
    }

    fn push(&mut self, work: Work) -> Result<()> {
        ensure!(self.tasks.len() < MAX_STEPS, "the function takes more than the limit of {MAX_STEPS} steps");
        if self.passes > 1 && !matches!(work, Work::Call(_)) {
            bail!("a repeat can hold only kernel calls");
        }
        self.tasks.push(Task { origin: self.origin.clone(), work });
        Ok(())
    }
}

/// The count of each axis and its stride in each view, without axes of one position, and joined where they line up.
fn merged_axes<const N: usize>(views: &[View; N]) -> Vec<(usize, [isize; N])> {
    let mut axes: Vec<(usize, [isize; N])> = Vec::new();
    for (axis, count) in views[0].shape.iter().copied().enumerate().filter(|(_, count)| *count > 1) {
        let strides = views.each_ref().map(|view| view.strides[axis]);
        match axes.last_mut() {
            Some(outer) if outer.1 == strides.map(|stride| stride * count as isize) => {
                *outer = (outer.0 * count, strides)
            }
            _ => axes.push((count, strides)),
        }
    }
    if axes.is_empty() { vec![(1, [1; N])] } else { axes }
}
