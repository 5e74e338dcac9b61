//! `cargo xtask setup`: installs what the tests need, and says what it installs.

pub mod apt;
mod qemu;
pub mod targets;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell};

use crate::project;

/// Makes the Rust targets and QEMU available to the commands that `sh` starts.
pub fn run(sh: &Shell, extra_targets: &[String]) -> Result<()> {
    targets::ensure(sh, project::TARGETS.into_iter().chain(extra_targets.iter().map(String::as_str)))?;
    qemu::ensure(sh).context("cannot set up QEMU; put qemu-system-arm and qemu-system-riscv32 on PATH")?;
    eprintln!("The Rust targets and QEMU are ready");
    Ok(())
}

/// Whether a command exists and succeeds. Its output is not shown.
pub fn succeeds(command: Cmd) -> bool {
    command.quiet().ignore_status().output().is_ok_and(|output| output.status.success())
}
