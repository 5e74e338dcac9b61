//! What the compiler decided, for reports and for generated code.

use std::sync::Arc;

use tinwork::{
    Image,
    schedule::{Flow, KernelSet, Limits, Operand, Region, Schedule},
};

use crate::{
    AlignedBytes, Decision, KernelOption, Result, Settings,
    graph::{Function, Location, TensorType},
    invalid,
    plan::{AnyKernel, Placement},
};

/// A compiled program: its image, and what reports and generated code need to know about it.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// What a device loads.
    pub image: AlignedBytes,
    /// What it was compiled with.
    pub settings: Settings,
    /// The size of each region.
    pub limits: Limits,
    /// The region of constants.
    pub constants: Vec<u8>,
    /// The functions.
    pub functions: Vec<CompiledFunction>,
    /// The steps that initialise the state.
    pub reset: Schedule,
    /// The steps of all functions, and of the reset.
    pub steps: Vec<CompiledStep>,
    /// The memory map.
    pub placements: Vec<Placement>,
    /// What the model says of itself.
    pub description: String,
    /// The model's metadata, by key.
    pub metadata: Vec<(String, Vec<u8>)>,
}

impl Compiled {
    /// The program, ready to run with these kernels.
    pub fn load<'a>(&'a self, kernels: &'a KernelSet) -> Result<Image<'a>> {
        Image::load(&self.image, kernels).map_err(|error| invalid!("{error}"))
    }

    /// For each [verbose](KernelOption::Verbose) step, lines on why it has its variant and what would make it faster.
    pub fn explanation(&self) -> impl Iterator<Item = String> {
        let verbose = self.steps.iter().filter(|step| self.settings.asks(&step.label, KernelOption::Verbose));
        verbose.flat_map(|step| {
            step.notes.iter().map(|note| format!("`{}` ({}): {note}", step.label.escape_debug(), step.kernel_name()))
        })
    }

    /// The bytes of RAM that arena and state take together.
    pub fn ram(&self) -> usize {
        self.limits.arena as usize + self.limits.state as usize
    }

    /// The step during which the most bytes of the arena are in use.
    pub fn peak(&self) -> Option<usize> {
        let mut changes = vec![0; self.steps.len() + 1];
        for placement in self.placements.iter().filter(|placement| placement.region == Region::Arena) {
            changes[placement.steps.start] += placement.bytes as isize;
            changes[placement.steps.end] -= placement.bytes as isize;
        }
        let in_use = changes[..self.steps.len()].iter().scan(0, |total, change| {
            *total += change;
            Some(*total)
        });
        in_use.enumerate().min_by_key(|(_, bytes)| -bytes).map(|(step, _)| step)
    }
}

/// One function of a compiled program.
#[derive(Clone, Debug)]
pub struct CompiledFunction {
    /// Its name.
    pub name: String,
    /// Its inputs.
    pub inputs: Vec<CompiledPort>,
    /// Its outputs.
    pub outputs: Vec<CompiledPort>,
    /// Its steps.
    pub schedule: Schedule,
}

impl CompiledFunction {
    /// Takes names, defaults and labels from the function that this was compiled from.
    pub(crate) fn named(mut self, source: Option<&Function>) -> Self {
        let Some(source) = source else { return self };
        self.name = source.name().into();
        for (port, input) in self.inputs.iter_mut().zip(source.inputs()) {
            (port.name, port.default) = (source.value(input.value).name.clone(), input.default.clone());
        }
        for (port, output) in self.outputs.iter_mut().zip(source.outputs()) {
            (port.name, port.labels) = (output.name.clone(), output.labels.clone());
        }
        self
    }
}

/// An input or output of a compiled function.
#[derive(Clone, Debug)]
pub struct CompiledPort {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: TensorType,
    /// Where it lies in the arena.
    pub operand: Operand,
    /// The bytes of an optional input that is left out.
    pub default: Option<Arc<[u8]>>,
    /// The names of an output's classes.
    pub labels: Vec<String>,
}

impl CompiledPort {
    pub(crate) fn new(ty: TensorType, operand: Operand) -> Self {
        Self { name: String::new(), ty, operand, default: None, labels: Vec::new() }
    }
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Action {
    /// Calls a kernel.
    Call {
        /// The kernel's parameters.
        kernel: Arc<dyn AnyKernel>,
        /// The passes of the repeat that it is in, or 1.
        passes: u32,
    },
    /// Chooses the next step.
    Flow(Flow),
}

/// One step of a compiled program.
#[derive(Clone, Debug)]
pub struct CompiledStep {
    /// The name of the node that it computes.
    pub label: String,
    /// That node's operator.
    pub operator: String,
    /// Where that node came from.
    pub location: Location,
    /// What it does.
    pub action: Action,
    /// Its operands.
    pub operands: Vec<Operand>,
    /// Estimated cycles, for all its passes.
    pub cost: u64,
    /// Why its kernel was chosen, and why others were not.
    pub notes: Vec<String>,
    /// The variants that this core has for it, and the one chosen. A step that calls no kernel has none.
    pub decision: Option<Arc<Decision>>,
}

impl CompiledStep {
    /// The name of its kernel.
    pub fn kernel_name(&self) -> &'static str {
        match &self.action {
            Action::Call { kernel, .. } => kernel.name(),
            Action::Flow(_) => Flow::NAME,
        }
    }

    /// Applies the check that a device or rustc will, so that a fault in a lowering names its node.
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        let Action::Call { kernel, passes } = &self.action else { return Ok(()) };
        kernel.footprint().admit(&self.operands, limits, *passes).map_err(|reason| {
            invalid!("kernel `{}` was given {reason}", kernel.name()).at(&self.label, &self.operator, &self.location)
        })
    }
}
