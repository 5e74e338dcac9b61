//! The `tinwork` program: arguments in, reports out. The work is done by `tinwork-sim` and `tinwork-compiler`.

mod arguments;
mod commands;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;

use crate::commands::{Command, Report};

/// Compiles, runs and checks neural networks for microcontrollers.
#[derive(Parser)]
#[command(name = "tinwork", version, after_help = "Exit status: 0 done, 1 a check failed, 2 bad usage or input.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let report = Arguments::parse().command.run();
    match report.and_then(print) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            tell("error", &error);
            ExitCode::from(2)
        }
    }
}

/// Prints a report and says whether it passed. A reader that has gone away changes neither.
fn print(Report { text, passed }: Report) -> tinwork_sim::Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(tinwork_sim::Error::file("standard output")(error))
        }
        _ => Ok(passed),
    }
}

/// Writes a message to standard error, if that can be written to.
fn tell(kind: &str, message: &impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}
