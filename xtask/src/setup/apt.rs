//! Debian's package manager, kept from removing or downgrading anything.

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use super::succeeds;

/// Without `--no-remove`, apt settles a conflict by removing the user's package. `--yes` refuses downgrades.
const ONLY_ADD: [&str; 3] = ["--yes", "--no-remove", "--no-install-recommends"];

/// Refreshes the package lists, which a new machine lacks.
pub fn update(sh: &Shell) -> Result<()> {
    Ok(as_root(sh)?.arg("update").run()?)
}

/// Whether the packages can join those that are installed.
pub fn can_install(sh: &Shell, packages: &[&str]) -> bool {
    succeeds(cmd!(sh, "apt-get install --simulate {ONLY_ADD...} {packages...}"))
}

/// Installs packages, given by name or as relations such as `libfdt1 (>= 1.6)`.
pub fn install(sh: &Shell, packages: &[&str]) -> Result<()> {
    Ok(as_root(sh)?.arg("satisfy").args(ONLY_ADD).args(packages).run()?)
}

fn as_root(sh: &Shell) -> Result<Cmd<'_>> {
    let command = if cmd!(sh, "id -u").read()? == "0" { cmd!(sh, "env") } else { cmd!(sh, "sudo env") };
    Ok(command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]))
}
