//! What the compiler made of a model, as data for reports.

use std::{collections::BTreeMap, ops::Range};

use serde::Serialize;
use tinwork::schedule::Region;
use tinwork_compiler::{Action, Compiled, CompiledFunction, CompiledPort, CompiledStep, plan::Placement};

/// A compiled program. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inspection {
    /// What the model says of itself.
    pub description: String,
    /// The size of each item of the model's metadata.
    pub metadata: BTreeMap<String, usize>,
    /// The core that it was compiled for.
    pub core: &'static str,
    /// The arena and the state together. The stack is not counted.
    pub ram: usize,
    /// The memory that a run works in.
    pub arena: u32,
    /// The memory that is kept from run to run.
    pub state: u32,
    /// The image. Kernel code is not counted.
    pub flash: usize,
    /// The weights and tables in the image.
    pub constants: usize,
    /// The parameters and operands of all steps, as a linked model stores them.
    pub records: usize,
    /// The step during which the most of the arena is in use.
    pub peak: Option<StepName>,
    /// The functions. The first is the default.
    pub functions: Vec<Function>,
    /// Where each buffer lies.
    pub memory: Vec<Buffer>,
}

/// One function of a program.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// Its inputs.
    pub inputs: Vec<Port>,
    /// Its outputs.
    pub outputs: Vec<Port>,
    /// The sum of its steps' estimates, which counts each branch and the body of each loop once.
    pub estimated_cycles: u64,
    /// Its schedule.
    pub steps: Vec<Step>,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Port {
    /// Its name.
    pub name: String,
    /// The type of its elements.
    pub dtype: &'static str,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The real value of one step, if it is quantised.
    pub scale: Option<f32>,
    /// The stored value of real zero, if it is quantised.
    pub zero_point: Option<i32>,
    /// Whether it is an input that may be left out.
    pub optional: bool,
    /// The names of an output's classes.
    pub labels: Vec<String>,
}

/// What identifies a step to a reader.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepName {
    /// Its position in the program.
    pub step: usize,
    /// The node that it computes.
    pub label: String,
    /// That node's operator.
    pub operator: String,
    /// Its kernel.
    pub kernel: &'static str,
    /// Where the node came from.
    pub location: String,
}

/// One step of a schedule.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The step.
    #[serde(flatten)]
    pub name: StepName,
    /// The compiler's estimate for all its passes.
    pub estimated_cycles: u64,
    /// The variants that the core has for it. Their positions are the range of its tuning parameter.
    pub variants: Vec<String>,
    /// The position of the variant that runs.
    pub tuning: Option<usize>,
    /// The options that its kernel allows.
    pub options: Vec<&'static str>,
    /// Why its kernel was chosen, and why others were not.
    pub notes: Vec<String>,
}

/// One buffer in RAM.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Buffer {
    /// The value that it holds, or the node that works in it.
    pub name: String,
    /// `arena` or `state`.
    pub region: &'static str,
    /// Where it starts in its region.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
    /// The steps during which it is in use.
    pub steps: Range<usize>,
}

impl Inspection {
    /// Describes a program.
    pub fn new(compiled: &Compiled) -> Self {
        let mut memory: Vec<_> = compiled.placements.iter().map(Buffer::new).collect();
        memory.sort_by_key(|buffer| (buffer.region, buffer.steps.start, buffer.offset));
        Self {
            description: compiled.description.clone(),
            metadata: compiled.metadata.iter().map(|(key, value)| (key.clone(), value.len())).collect(),
            core: compiled.settings.core.name(),
            ram: compiled.ram(),
            arena: compiled.limits.arena,
            state: compiled.limits.state,
            flash: compiled.image.len(),
            constants: compiled.constants.len(),
            records: compiled.steps.iter().map(record_bytes).sum(),
            peak: compiled.peak().map(|step| StepName::new(compiled, step)),
            functions: compiled.functions.iter().map(|function| Function::new(compiled, function)).collect(),
            memory,
        }
    }
}

fn record_bytes(step: &CompiledStep) -> usize {
    let parameters = match &step.action {
        Action::Call { kernel, .. } => kernel.bytes().len(),
        Action::Flow(flow) => size_of_val(flow),
    };
    parameters + size_of_val(step.operands.as_slice())
}

impl Function {
    fn new(compiled: &Compiled, function: &CompiledFunction) -> Self {
        let decision = |step: usize| compiled.steps[step].decision.as_deref();
        let step = |step: usize| Step {
            name: StepName::new(compiled, step),
            estimated_cycles: compiled.steps[step].cost,
            variants: decision(step)
                .iter()
                .flat_map(|made| &made.variants)
                .map(|variant| variant.name.clone())
                .collect(),
            tuning: decision(step).map(|made| made.tuning),
            options: decision(step).iter().flat_map(|made| &made.allowed).map(|option| option.name()).collect(),
            notes: compiled.steps[step].notes.clone(),
        };
        let steps: Vec<_> = (function.schedule.start as usize..function.schedule.end as usize).map(step).collect();
        Self {
            name: function.name.clone(),
            inputs: function.inputs.iter().map(Port::new).collect(),
            outputs: function.outputs.iter().map(Port::new).collect(),
            estimated_cycles: steps.iter().map(|step| step.estimated_cycles).sum(),
            steps,
        }
    }
}

impl Port {
    fn new(port: &CompiledPort) -> Self {
        Self {
            name: port.name.clone(),
            dtype: port.ty.dtype.name(),
            shape: port.ty.shape.clone(),
            scale: port.ty.per_tensor().map(|quantization| quantization.scale),
            zero_point: port.ty.per_tensor().map(|quantization| quantization.zero_point),
            optional: port.default.is_some(),
            labels: port.labels.clone(),
        }
    }
}

impl StepName {
    pub(crate) fn new(compiled: &Compiled, step: usize) -> Self {
        let found = &compiled.steps[step];
        let (label, operator, location) = (found.label.clone(), found.operator.clone(), found.location.to_string());
        Self { step, label, operator, kernel: found.kernel_name(), location }
    }
}

impl Buffer {
    fn new(placement: &Placement) -> Self {
        let Placement { name, region, offset, bytes, steps } = placement.clone();
        Self { name, region: if region == Region::State { "state" } else { "arena" }, offset, bytes, steps }
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
