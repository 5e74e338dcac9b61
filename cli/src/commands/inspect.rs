//! `tinwork inspect`.

use std::iter::once;

use clap::Args;
use tinwork_compiler::{Core, KernelOption, Settings, compile};
use tinwork_sim::{
    Result,
    inspect::{Buffer, Function, Inspection, Port, StepName},
};

use crate::{
    arguments::{Model, core},
    print::{Report, grouped, printable, share},
};

/// The arguments of `tinwork inspect`.
#[derive(Args)]
pub struct Inspect {
    /// The core to compile for
    #[arg(long, value_parser = core(), default_value = "m4")]
    core: Core,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: Model,
}

impl Inspect {
    pub fn run(&self) -> Result<Report> {
        let (graph, options) = self.model.open(self.core)?;
        let inspection = Inspection::new(&compile(&graph, &options)?);
        if self.json {
            return Report::json(&inspection);
        }
        let mut report = Report::new();
        report.line(format!("{} on {}", self.model.path.display(), inspection.core));
        summary(&mut report, &inspection);
        for function in &inspection.functions {
            report.line(format!("\nFunction `{}`", printable(&function.name)));
            let (inputs, outputs) = (function.inputs.iter(), function.outputs.iter());
            report.table(
                b"<<<<",
                inputs.map(|input| port("input", input)).chain(outputs.map(|output| port("output", output))),
            );
            schedule(&mut report, function);
            explanation(&mut report, function, &options.settings);
        }
        report.line("\nMemory map");
        let header = ["region", "offset", "bytes", "steps", "buffer"].map(String::from);
        report.table(b"<>>><", once(header).chain(inspection.memory.iter().map(buffer)));
        Ok(report)
    }
}

fn summary(report: &mut Report, inspection: &Inspection) {
    let [ram, flash, constants, records] =
        [inspection.ram, inspection.flash, inspection.constants, inspection.records].map(grouped);
    let [arena, state] = [inspection.arena, inspection.state].map(grouped);
    let metadata: Vec<_> = inspection.metadata.keys().map(String::as_str).collect();
    let peak = inspection.peak.as_ref().map(|peak| format!("step {}, `{}`", peak.step, peak.label));
    let rows = [
        ["description".into(), inspection.description.clone()],
        ["metadata".into(), metadata.join(", ")],
        ["RAM".into(), format!("{ram} bytes: an arena of {arena} and {state} of state")],
        ["peak".into(), peak.unwrap_or_default()],
        [
            "flash".into(),
            format!(
                "{flash} bytes as an image, of which {constants} are constants and {records} steps; kernel code is extra"
            ),
        ],
    ];
    report.table(b"<<", rows.into_iter().filter(|[_, value]| !value.is_empty()));
}

fn port(role: &str, port: &Port) -> [String; 4] {
    let facts = [
        port.scale.zip(port.zero_point).map(|(scale, zero_point)| format!("scale {scale}, zero point {zero_point}")),
        port.optional.then(|| "optional".into()),
        (!port.labels.is_empty()).then(|| format!("{} labels", port.labels.len())),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    [role.into(), port.name.clone(), format!("{}{:?}", port.dtype, port.shape), facts.join(", ")]
}

fn schedule(report: &mut Report, function: &Function) {
    report.line(format!("\nSchedule: {} cycles by the compiler's estimate", grouped(function.estimated_cycles)));
    steps(report, "cycles", function.steps.iter().map(|step| (&step.name, step.estimated_cycles)));
}

/// Adds a table of steps, each with a cost in `unit`.
pub(super) fn steps<'a>(report: &mut Report, unit: &str, steps: impl Iterator<Item = (&'a StepName, u64)> + Clone) {
    let total = steps.clone().map(|(_, cost)| cost).sum();
    let rows = steps.map(|(name, cost)| {
        let StepName { step, label, operator, kernel, location } = name.clone();
        [step.to_string(), operator, kernel.into(), grouped(cost), share(cost, total), location, label]
    });
    let header = ["step", "operator", "kernel", unit, "share", "source", "name"].map(String::from);
    report.table(b"><<>><<", once(header).chain(rows));
}

fn explanation(report: &mut Report, function: &Function, settings: &Settings) {
    let mut verbose =
        function.steps.iter().filter(|step| settings.asks(&step.name.label, KernelOption::Verbose)).peekable();
    if verbose.peek().is_none() {
        return;
    }
    report.line("\nChoice of kernels");
    let rows = verbose.flat_map(|step| {
        step.notes.iter().map(|note| [step.name.step.to_string(), step.name.kernel.into(), note.clone()])
    });
    report.table(b"><<", rows);
}

fn buffer(buffer: &Buffer) -> [String; 5] {
    let steps = match buffer.steps.len() {
        0 => "-".into(),
        1 => buffer.steps.start.to_string(),
        _ => format!("{}-{}", buffer.steps.start, buffer.steps.end - 1),
    };
    [buffer.region.into(), grouped(buffer.offset), grouped(buffer.bytes), steps, buffer.name.clone()]
}
