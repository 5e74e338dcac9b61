//! `tinwork check`.

use clap::Args;
use serde::Serialize;
use tinwork_compiler::tinwork::tensor::Tolerance;
use tinwork_sim::{
    PortFile, Result,
    check::{self, Findings, Verdict},
};

use crate::{
    arguments::{Inputs, Model, On},
    print::{Report, grouped, printable},
};

/// The arguments of `tinwork check`.
#[derive(Args)]
#[command(
    after_help = "With no limit given, integers must be equal, and floats within 1e-4 of the largest expected value."
)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
    /// A .npy file, once for each output: in order, or as NAME=FILE [default: compare with the plain kernels]
    #[arg(long, value_name = "FILE")]
    expect: Vec<PortFile>,
    /// Allow an element to be this many steps of its type off
    #[arg(long, value_name = "N")]
    ulps: Option<u64>,
    /// Allow an element's real value to be this far off
    #[arg(long, value_name = "ERROR", value_parser = limit)]
    abs: Option<f64>,
    /// Require this peak signal-to-noise ratio of each tensor
    #[arg(long, value_name = "DB", value_parser = limit)]
    psnr: Option<f64>,
    #[command(flatten)]
    on: On,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: Model,
}

fn limit(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|limit: &f64| limit.is_finite() && *limit >= 0.0).ok_or("expected a number, zero or more")
}

#[derive(Serialize)]
struct Json<'a> {
    passed: bool,
    first_departure: Option<&'a str>,
    #[serde(flatten)]
    findings: &'a Findings,
}

impl Check {
    pub fn run(&self) -> Result<Report> {
        let place = self.on.place()?;
        let (graph, options) = self.model.open(place.core())?;
        let compiled = &self.model.compile_graph(&graph, &options)?;
        let cases = &self.inputs.read(&compiled.functions[0])?;
        let given = Tolerance { ulps: self.ulps, absolute: self.abs, psnr: self.psnr };
        let check = check::Check { compiled, place, cases, tolerance: (given != Tolerance::EXACT).then_some(given) };
        let findings = &match *self.expect {
            [] => check.against_plain(&graph, &options)?,
            _ => check.against_files(&self.expect)?,
        };
        let (passed, first_departure) = (findings.passed(), findings.first_departure().map(|layer| &*layer.name));
        let mut report =
            if self.json { Report::json(&Json { passed, first_departure, findings })? } else { text(findings) };
        report.passed = passed;
        Ok(report)
    }
}

fn text(findings: &Findings) -> Report {
    let mut report = Report::new();
    let row = |verdict: &Verdict| {
        let (status, source) = (if verdict.passed { "ok" } else { "FAILED" }, verdict.source.as_deref());
        [status.into(), source.unwrap_or("output").into(), difference(verdict), verdict.name.clone()]
    };
    let unchecked = findings.unchecked.iter().map(|name| ["-", "output", "not checked", name].map(String::from));
    report.table(b"<<<<", findings.layers.iter().chain(&findings.outputs).map(row).chain(unchecked));
    let Some(first) = findings.layers.iter().chain(&findings.outputs).find(|verdict| !verdict.passed) else {
        report.line("passed");
        return report;
    };
    let mut line = match &first.source {
        Some(source) => {
            format!("failed: the first layer to depart from the plain kernels is `{}` ({source})", first.name)
        }
        None => format!("failed: `{}` departs from its reference", first.name),
    };
    if let Some(worst) = &first.worst {
        line += &format!("; at {:?} it is {}, not {}", worst.position, number(worst.found), number(worst.expected));
    }
    report.line(printable(&line));
    report
}

fn difference(verdict: &Verdict) -> String {
    if verdict.worst.is_none() {
        return "equal".into();
    }
    let size = match verdict.max_absolute.is_finite() {
        true => format!(
            "off by up to {} ({} ulps), PSNR {:.1} dB",
            number(verdict.max_absolute),
            verdict.max_ulps,
            verdict.psnr
        ),
        false => "off by NaN or an infinity".into(),
    };
    match verdict.failures {
        0 => size,
        failures => format!("{} of {} values {size}", grouped(failures), grouped(verdict.elements)),
    }
}

/// Real values come from an `f32`, and only integers need more digits than it has.
fn number(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
}
