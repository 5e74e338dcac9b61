//! `tinwork profile`.

use clap::Args;
use tinwork_compiler::ensure;
use tinwork_sim::{Cases, Place, Result, profile};

use crate::{
    arguments::{Inputs, Model},
    print::{Report, grouped},
};

/// The arguments of `tinwork profile`.
#[derive(Args)]
#[command(after_help = "Without --input, the model runs on seeded noise.")]
pub struct Profile {
    #[command(flatten)]
    inputs: Inputs,
    /// Where to run: only host can be timed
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
        ensure!(self.on == Place::Host, "only `host` can be timed; `tinwork inspect --core {core}` estimates cycles");
        let compiled = self.model.compile(core)?;
        let function = &compiled.functions[0];
        let cases =
            if self.inputs.input.is_empty() { Cases::made_up(function)? } else { self.inputs.read(function)? };
        let profile = profile::Profile::measure(&compiled, &cases)?;
        if self.json {
            return Report::json(&profile);
        }
        let mut report = Report::new();
        report.line(format!(
            "{} ns on host, the median of {} runs",
            grouped(profile.nanoseconds),
            grouped(profile.runs)
        ));
        super::inspect::steps(&mut report, "ns", profile.steps.iter().map(|step| (&step.name, step.nanoseconds)));
        Ok(report)
    }
}
