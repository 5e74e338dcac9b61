//! One module for each command.

mod firmware;
mod run;

use clap::Subcommand;
use tinwork_sim::Result;

/// What the program can do.
#[derive(Subcommand)]
pub enum Command {
    /// Run a model, and print its best classes or its values
    Run(run::Run),
    /// Build benchmark firmware for an emulated board: one inference between marker instructions
    Firmware(firmware::Firmware),
}

impl Command {
    /// Carries the command out.
    pub fn run(&self) -> Result<Report> {
        match self {
            Self::Run(command) => command.run(),
            Self::Firmware(command) => command.run(),
        }
    }
}

/// What a command has to say.
pub struct Report {
    /// What goes to standard output.
    pub text: String,
    /// Whether any check that it made passed.
    pub passed: bool,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, passed: true }
    }
}
