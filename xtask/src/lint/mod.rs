//! `cargo xtask lint`: formatters and linters on all code, with warnings denied.

mod python;
mod rust;

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell};

/// Runs every check, even after one has failed, and lists the failures at the end.
pub fn run(sh: &Shell) -> Result<()> {
    let mut checks = Checks::default();
    rust::lint(sh, &mut checks)?;
    python::lint(sh, &mut checks)?;
    ensure!(checks.failed.is_empty(), "these checks failed:\n  {}", checks.failed.join("\n  "));
    eprintln!("All lint checks passed");
    Ok(())
}

/// Runs commands and remembers which of them failed.
#[derive(Default)]
struct Checks {
    failed: Vec<String>,
}

impl Checks {
    fn run(&mut self, command: Cmd) {
        if let Err(error) = command.run() {
            self.failed.push(error.to_string());
        }
    }
}
