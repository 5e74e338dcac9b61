//! `tinwork firmware`.

use std::path::PathBuf;

use clap::Args;
use tinwork_compiler::{Core, compile};
use tinwork_sim::{Result, files, firmware};

use super::Report;
use crate::arguments::{Inputs, Model, core};

/// The arguments of `tinwork firmware`.
#[derive(Args)]
pub struct Firmware {
    /// The core whose emulated board the firmware is for
    #[arg(long, value_name = "CORE", value_parser = core())]
    core: Core,
    #[command(flatten)]
    inputs: Inputs,
    /// The ELF file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    model: Model,
}

impl Firmware {
    pub fn run(&self) -> Result<Report> {
        let (graph, options) = self.model.open(self.core)?;
        let compiled = compile(&graph, &options)?;
        let cases = self.inputs.read(&compiled.functions[0])?;
        files::write(&self.output, &firmware::benchmark(&compiled, &cases.inputs(0))?)?;
        Ok(String::new().into())
    }
}
