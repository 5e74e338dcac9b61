//! `tinwork profile`.

use clap::Args;
use tinwork_compiler::ensure;
use tinwork_sim::{Cases, Place, Result, cycles, firmware::Inference, profile};

use super::inspect::steps;
use crate::{
    arguments::{Inputs, Model},
    print::{Report, grouped, tell},
};

/// The arguments of `tinwork profile`.
#[derive(Args)]
#[command(after_help = "Without --input, the model runs on seeded noise.")]
pub struct Profile {
    #[command(flatten)]
    inputs: Inputs,
    /// Where to run: host gives time, and qemu:CORE modelled cycles
    #[arg(long, value_name = "PLACE", default_value_t)]
    on: Place,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: Model,
}

impl Profile {
    pub fn run(&self) -> Result<Report> {
        let core = self.on.core();
        ensure!(!matches!(self.on, Place::Sim(_)), "`{}` has no timing; `qemu:{core}` gives modelled cycles", self.on);
        let compiled = self.model.compile(core)?;
        let function = &compiled.functions[0];
        let cases =
            if self.inputs.input.is_empty() { Cases::made_up(function)? } else { self.inputs.read(function)? };
        match self.on {
            Place::Host => self.time(&profile::Profile::measure(&compiled, &cases)?),
            _ => self.cycles(&cycles::Profile::measure(&Inference { compiled: &compiled, inputs: cases.inputs(0) })?),
        }
    }

    fn time(&self, profile: &profile::Profile) -> Result<Report> {
        if self.json {
            return Report::json(profile);
        }
        let mut report = Report::new();
        let (nanoseconds, runs) = (grouped(profile.nanoseconds), grouped(profile.runs));
        report.line(format!("{nanoseconds} ns on host, the median of {runs} runs"));
        steps(&mut report, "ns", profile.steps.iter().map(|step| (&step.name, step.nanoseconds)));
        Ok(report)
    }

    fn cycles(&self, profile: &cycles::Profile) -> Result<Report> {
        profile.notes.iter().for_each(|note| tell("note", note));
        if self.json {
            return Report::json(profile);
        }
        let (mut report, core, instructions) = (Report::new(), self.on.core(), grouped(profile.instructions));
        report.line(match profile.cycles.map(grouped).zip(profile.stack.map(grouped)) {
            Some((cycles, stack)) => {
                format!("{cycles} modelled cycles on {core}, in {instructions} instructions and {stack} bytes of stack")
            }
            None => format!("{instructions} instructions on {core}"),
        });
        let costs = profile.steps.iter().map(|step| (&step.name, step.cycles.unwrap_or(step.instructions)));
        steps(&mut report, if profile.cycles.is_some() { "cycles" } else { "instructions" }, costs);
        Ok(report)
    }
}
