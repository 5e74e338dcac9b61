//! `tinwork run`.

use std::path::PathBuf;

use clap::Args;
use tinwork_compiler::compile;
use tinwork_sim::{Result, files};

use super::Report;
use crate::arguments::{Inputs, Model, On};

/// The arguments of `tinwork run`.
#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    inputs: Inputs,
    /// Write output0.npy, output1.npy, ... into this folder instead of printing
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    on: On,
    #[command(flatten)]
    model: Model,
}

impl Run {
    pub fn run(&self) -> Result<Report> {
        let place = self.on.place()?;
        let (graph, options) = self.model.open(place.core())?;
        let compiled = compile(&graph, &options)?;
        let function = &compiled.functions[0];
        let outputs = self.inputs.read(function)?.run(&mut *place.start(&compiled)?, 0, function)?;
        if let Some(folder) = &self.output {
            return files::write_outputs(folder, &outputs).map(|()| String::new().into());
        }
        let lines =
            function.outputs.iter().zip(&outputs).map(|(port, output)| format!("{}: {}\n", port.name, output.tensor()));
        Ok(lines.collect::<String>().into())
    }
}
