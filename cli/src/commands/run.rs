//! `tinwork run`.

use std::{num::NonZero, path::PathBuf};

use clap::Args;
use serde_json::json;
use tinwork_compiler::tinwork::{
    engine::Class,
    tensor::{Tensor, Value},
};
use tinwork_sim::{Result, Results, files};

use crate::{
    arguments::{Inputs, Model, On},
    print::{Report, printable},
};

/// The classes shown unless `--top` says otherwise.
const TOP: usize = 3;

/// The arguments of `tinwork run`.
#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    inputs: Inputs,
    /// Write output0.npy, output1.npy, ... into this folder instead of printing
    #[arg(long, short, value_name = "DIR", conflicts_with_all = ["top", "values", "json"])]
    output: Option<PathBuf>,
    /// Print this many of the best classes [default: 3, if the final output is a vector]
    #[arg(long, value_name = "K")]
    top: Option<NonZero<usize>>,
    /// Print every value, and no classes
    #[arg(long, conflicts_with = "top")]
    values: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    on: On,
    #[command(flatten)]
    model: Model,
}

impl Run {
    pub fn run(&self) -> Result<Report> {
        let place = self.on.place()?;
        let compiled = self.model.compile(place.core())?;
        let cases = self.inputs.read(&compiled.functions[0])?;
        let outputs = cases.run_on(place, &compiled)?;
        let mut report = Report::new();
        if let Some(folder) = &self.output {
            let sources: Vec<_> = self.model.files().chain(cases.files()).collect();
            return files::write_outputs(folder, &outputs, &sources).map(|()| report);
        }
        let results = Results::new(&compiled.functions[0], &outputs);
        if self.json {
            let cases =
                (0..cases.count()).map(|case| Ok(json(&results.outputs(case)?, &self.classes(&results, case)?)));
            return Report::json(&json!({ "cases": cases.collect::<Result<Vec<_>>>()? }));
        }
        for case in 0..cases.count() {
            if cases.has_axis() {
                report.line(format!("case {case}"));
            }
            self.text(&mut report, &results.outputs(case)?, &self.classes(&results, case)?);
        }
        Ok(report)
    }

    fn classes<'a>(&self, results: &'a Results<'_>, case: usize) -> Result<Vec<Class<'a>>> {
        match self.top {
            Some(count) => results.top(case, count.get()),
            None if self.values => Ok(Vec::new()),
            None => Ok(results.top(case, TOP).unwrap_or_default()),
        }
    }

    /// Classes stand for the final output.
    fn text(&self, report: &mut Report, outputs: &[(&str, Tensor<'_>)], classes: &[Class<'_>]) {
        for (name, tensor) in &outputs[..outputs.len() - usize::from(!classes.is_empty())] {
            let name = printable(name);
            report.line(if self.values { format!("  {name}: {tensor:#}") } else { format!("  {name}: {tensor}") });
        }
        let rows = classes.iter().map(|class| {
            let label = if class.label.is_empty() { format!("class {}", class.index) } else { class.label.into() };
            [label, format!("{:.4}", class.probability)]
        });
        report.table(b"<>", rows);
    }
}

fn json(outputs: &[(&str, Tensor<'_>)], classes: &[Class<'_>]) -> serde_json::Value {
    let value = |value| match value {
        Value::Float(real) => json!(real),
        Value::Int(integer) => json!(integer),
        Value::Bool(truth) => json!(truth),
    };
    let output = |(name, tensor): &(&str, Tensor<'_>)| json!({ "name": name, "shape": **tensor.shape(), "values": tensor.values().map(value).collect::<Vec<_>>() });
    let class = |class: &Class<'_>| json!({ "index": class.index, "label": class.label, "score": class.probability });
    json!({ "outputs": outputs.iter().map(output).collect::<Vec<_>>(), "classes": classes.iter().map(class).collect::<Vec<_>>() })
}
