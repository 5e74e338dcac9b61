//! The `tinwork` program: arguments in, reports out. The work is done by `tinwork-sim` and `tinwork-compiler`.

mod arguments;
mod commands;
mod print;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;

/// Compiles, runs and checks neural networks for microcontrollers.
#[derive(Parser)]
#[command(name = "tinwork", version, after_help = "Exit status: 0 done, 1 a check failed, 2 bad usage or input.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    match Arguments::parse().command.run().and_then(|report| report.print().map(|()| report.passed)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            print::tell("error", &error.to_string());
            ExitCode::from(2)
        }
    }
}
