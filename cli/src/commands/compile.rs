//! `tinwork compile`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tinwork_compiler::Core;
use tinwork_sim::{Result, artifact, files};

use crate::{
    arguments::{Model, core},
    print::{Report, grouped},
};

/// The arguments of `tinwork compile`.
#[derive(Args)]
pub struct Compile {
    /// The core to compile for
    #[arg(long, value_parser = core())]
    core: Core,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "archive")]
    emit: Form,
    #[command(flatten)]
    model: Model,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// A .tin file, which works wherever a model does
    Archive,
    /// What firmware loads at run time
    Image,
    /// A module to link into firmware, with its constants in FILE.bin
    Rust,
}

impl Compile {
    pub fn run(&self) -> Result<Report> {
        let sources: Vec<_> = self.model.files().collect();
        files::expect_distinct(&sources, &self.output)?;
        let (graph, options) = self.model.open(self.core)?;
        let compiled = self.model.compile_graph(&graph, &options)?;
        match self.emit {
            Form::Archive => artifact::write_archive(&self.output, &graph, &options, &compiled)?,
            Form::Image => files::write(&self.output, &compiled.image)?,
            Form::Rust => artifact::write_rust(&self.output, &compiled, &sources)?,
        }
        let (path, ram, flash) = (self.output.display(), grouped(compiled.ram()), grouped(compiled.image.len()));
        let mut report = Report::new();
        report.line(format!("{path}: {ram} bytes of RAM and {flash} of flash on {}", self.core));
        Ok(report)
    }
}
