//! The private module that holds the steps and implements `tinwork::Program`.

use std::collections::BTreeSet;

use tinwork::program::CPU;

use super::quantization;
use crate::{Action, Compiled, CompiledPort, CompiledStep, VERSION};

pub(super) fn write(
    out: &mut String,
    compiled: &Compiled,
    constants_file: &str,
    section: Option<&str>,
    fingerprint: u32,
) {
    let kernels = compiled.steps.iter().filter_map(|step| match &step.action {
        Action::Call { kernel, .. } => Some(kernel.module()).filter(|module| !module.starts_with("tinwork::")),
        Action::Flow(_) => None,
    });
    emit!(out, "\n#[allow(unused_imports, clippy::approx_constant, clippy::octal_escapes)]\nmod program {{");
    kernels.collect::<BTreeSet<_>>().iter().for_each(|module| emit!(out, "use {module}::*;"));
    let placement = section.map(|name| format!("#[allow(unsafe_code)]\n#[unsafe(link_section = {name:?})]\n"));
    let placement = placement.unwrap_or_default();
    let Compiled { limits, reset, settings, .. } = compiled;
    emit!(
        out,
        "use tinwork::linked::{{require, shape, valid}};
        use tinwork::program::{{About, Port, Signature, StepInfo}};
        use tinwork::{{Core, Fault, kernels::*, schedule::*, tensor::Quantization}};

        const CORE: Core = {:?};
        const _: () = require(CORE);
        const LIMITS: Limits = {limits:?};
        {placement}static CONSTANTS: Aligned<[u8; {}]> = Aligned(*include_bytes!({constants_file:?}));
        pub(super) const RESET: Schedule = {reset:?};",
        settings.core,
        limits.constants
    );
    tables(out, compiled);
    implementation(out, compiled, fingerprint);
    compiled.steps.iter().enumerate().for_each(|(index, compiled)| step(out, index, compiled));
    emit!(out, "}}");
}

fn tables(out: &mut String, compiled: &Compiled) {
    let mut first = 0;
    let functions = compiled.functions.iter().map(|function| {
        let (start, middle) = (first, first + function.inputs.len());
        first = middle + function.outputs.len();
        let (name, schedule) = (&function.name, function.schedule);
        format!("Signature {{ name: {name:?}, inputs: {start}..{middle}, outputs: {middle}..{first}, schedule: {schedule:?} }}")
    });
    table(out, "pub(super) const FUNCTIONS: &[Signature<'static>]", functions);
    let ports = compiled.functions.iter().flat_map(|function| function.inputs.iter().chain(&function.outputs));
    table(out, "const PORTS: &[Port<'static>]", ports.map(port));
    let info = |step: &CompiledStep| {
        let (kernel, label, cost) = (step.kernel_name(), &step.label, u32::try_from(step.cost).unwrap_or(u32::MAX));
        format!("StepInfo {{ kernel: {kernel:?}, label: {label:?}, cost: {cost}, units: {CPU:?} }}")
    };
    table(out, "const STEPS: &[StepInfo<'static>]", compiled.steps.iter().map(info));
    let metadata = compiled.metadata.iter().map(|(key, value)| format!("({key:?}, b\"{}\")", value.escape_ascii()));
    table(out, "const METADATA: &[(&str, &[u8])]", metadata);
}

fn table(out: &mut String, declaration: &str, rows: impl Iterator<Item = String>) {
    emit!(out, "\n{declaration} = &[{}];", rows.collect::<Vec<_>>().join(", "));
}

fn port(port: &CompiledPort) -> String {
    let CompiledPort { name, ty, operand, .. } = port;
    let option = |value: Option<String>| value.map_or("None".into(), |value| format!("Some({value})"));
    let default = option(port.default.as_ref().map(|bytes| format!("b\"{}\"", bytes.escape_ascii())));
    let (quantization, labels) = (option(ty.per_tensor().map(quantization)), port.labels.join("\n"));
    format!(
        "Port {{ name: {name:?}, dtype: {:?}, shape: shape(&{:?}), quantization: {quantization}, operand: {operand:?}, \
         default: {default}, labels: {labels:?} }}",
        ty.dtype, ty.shape
    )
}

fn implementation(out: &mut String, compiled: &Compiled, fingerprint: u32) {
    emit!(
        out,
        "
        /// The model as a program, for the engine.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Program;

        impl tinwork::Program for Program {{
            #[inline]
            fn about(&self) -> About<'_> {{
                About {{
                    core: CORE,
                    compiler: {VERSION:?},
                    description: {:?},
                    fingerprint: {fingerprint:#010x},
                    limits: LIMITS,
                    reset: RESET,
                }}
            }}

            #[inline]
            fn constants(&self) -> &[u8] {{
                &CONSTANTS.0
            }}

            #[inline]
            fn function(&self, index: u32) -> Option<Signature<'_>> {{
                FUNCTIONS.get(index as usize).cloned()
            }}

            #[inline]
            fn port(&self, index: u32) -> Option<Port<'_>> {{
                PORTS.get(index as usize).copied()
            }}

            fn step(&self, index: u32) -> Option<StepInfo<'_>> {{
                STEPS.get(index as usize).copied()
            }}

            fn metadata(&self, index: u32) -> Option<(&str, &[u8])> {{
                METADATA.get(index as usize).copied()
            }}

            #[allow(unused_variables, clippy::match_single_binding)]
            fn execute(&self, step: u32, cursor: &mut Cursor, memory: &Memory<'_>) -> Result<(), Fault> {{
                match step {{",
        compiled.description
    );
    for (index, CompiledStep { action, operands, .. }) in compiled.steps.iter().enumerate() {
        match action {
            Action::Call { passes: 1, .. } => emit!(out, "{index} => STEP_{index}.run(memory, 0),"),
            Action::Call { .. } => emit!(out, "{index} => STEP_{index}.run(memory, cursor.pass()),"),
            Action::Flow(_) => {
                emit!(out, "{index} => cursor.follow(&STEP_{index}, const {{ &{operands:?} }}, memory),")
            }
        }
    }
    emit!(out, "_ => Err(Fault::OutOfBounds),\n}}\n}}\n}}");
}

fn step(out: &mut String, index: usize, step: &CompiledStep) {
    emit!(out, "\n// {:?}: {}", step.label, step.operator.escape_debug());
    let (kernel, passes) = match &step.action {
        Action::Call { kernel, passes } => (kernel, passes),
        Action::Flow(flow) => return emit!(out, "const STEP_{index}: Flow = {flow:?};"),
    };
    let parameters = format!("{kernel:?}");
    let (ty, form) = (parameters.split(' ').next().unwrap_or_default(), kernel.footprint().form());
    emit!(
        out,
        "const STEP_{index}: Step<'static, {ty}, {form:#x}> = {{
            const PARAMETERS: &{ty} = &{parameters};
            const OPERANDS: &[Operand] = &{:?};
            valid(PARAMETERS.step(OPERANDS, &LIMITS, {passes}))
        }};",
        step.operands
    );
}
