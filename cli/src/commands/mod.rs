//! One module for each command.

mod check;
mod compile;
mod firmware;
mod inspect;
mod profile;
mod run;

use clap::Subcommand;
use tinwork_sim::Result;

use crate::print::Report;

/// What the program can do.
#[derive(Subcommand)]
pub enum Command {
    /// Run a model, and print its best classes or its values
    Run(run::Run),
    /// Write a model as an archive, a device's image or a Rust module
    Compile(compile::Compile),
    /// Show a model's inputs and outputs, schedule, memory map, RAM and flash
    Inspect(inspect::Inspect),
    /// Compare a model's outputs with expected ones, or each layer with the plain kernels
    Check(check::Check),
    /// Time a model and each of its steps, on this machine or in modelled cycles
    Profile(profile::Profile),
    /// Build benchmark firmware for an emulated board: one inference between marker instructions
    Firmware(firmware::Firmware),
}

impl Command {
    /// Carries the command out.
    pub fn run(&self) -> Result<Report> {
        match self {
            Self::Run(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Profile(command) => command.run(),
            Self::Firmware(command) => command.run(),
        }
    }
}
