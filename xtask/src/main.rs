//! The project's set-up and checks. Each verb of `cargo xtask` is a module with a `run` function.

mod bench;
mod lint;
mod no_panic;
mod project;
mod setup;
mod test;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Sets up, tests and lints tinwork.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Verb {
    /// Install the bare-metal Rust targets and QEMU, where they are missing
    Setup {
        /// A Rust target to install beside the project's own
        #[arg(long = "target", value_name = "TARGET")]
        extra_targets: Vec<String>,
    },
    /// Set up, build the core for every target and run all tests (on a folder of models too, if TINWORK_CORPUS names one)
    Test,
    /// Run rustfmt, clippy, rustdoc, ruff and mypy, with warnings denied
    Lint,
    /// Check at link time that loading and running a model cannot panic, and list the places that can
    NoPanic {
        /// The Rust targets to check [default: all of the project's]
        targets: Vec<String>,
    },
    /// Measure and print the tables of docs/performance.md
    #[command(disable_help_flag = true)]
    Bench {
        /// Which tables, and how: see `cargo xtask bench --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Test, check for panics, then lint
    Ci,
}

fn run(verb: Verb) -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(project::root());
    match verb {
        Verb::Setup { extra_targets } => setup::run(&sh, &extra_targets),
        Verb::Test => test::run(&sh),
        Verb::Lint => lint::run(&sh),
        Verb::NoPanic { targets } => no_panic::run(&sh, &targets),
        Verb::Bench { arguments } => bench::run(&sh, &arguments),
        Verb::Ci => test::run(&sh).and_then(|()| no_panic::run(&sh, &[])).and_then(|()| lint::run(&sh)),
    }
}

fn main() -> ExitCode {
    match run(Verb::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
