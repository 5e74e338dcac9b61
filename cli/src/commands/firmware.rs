//! `tinwork firmware`.

use std::path::PathBuf;

use clap::Args;
use tinwork_compiler::Core;
use tinwork_sim::{Result, files, firmware};

use crate::{
    arguments::{Inputs, Model, core},
    print::Report,
};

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
        let compiled = self.model.compile(self.core)?;
        let cases = self.inputs.read(&compiled.functions[0])?;
        files::expect_distinct(&self.model.files().chain(cases.files()).collect::<Vec<_>>(), &self.output)?;
        files::write(&self.output, &firmware::benchmark(&compiled, &cases.inputs(0))?)?;
        Ok(Report::new())
    }
}
