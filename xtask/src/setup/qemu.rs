//! QEMU from Debian's packages: installed for the machine, or unpacked under `target/` where they conflict with it.

use std::path::Path;
use std::{env, fs, iter};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::{apt, succeeds};
use crate::project;

const PROGRAMS: [&str; 2] = ["qemu-system-arm", "qemu-system-riscv32"];
const PACKAGES: [&str; 3] = ["qemu-system-arm", "qemu-system-misc", "qemu-system-data"];

/// Makes QEMU available on the `PATH` of `sh`.
pub fn ensure(sh: &Shell) -> Result<()> {
    let on_path = Path::new("");
    if runs_from(sh, on_path) {
        return Ok(());
    }

    let private = project::cache("qemu");
    let programs = private.join("usr/bin");
    if !runs_from(sh, &programs) {
        eprintln!("Installing QEMU from Debian's packages: {}", PACKAGES.join(", "));
        apt::update(sh)?;
        if apt::can_install(sh, &PACKAGES) {
            apt::install(sh, &PACKAGES)?;
        } else {
            eprintln!("They conflict with installed packages: unpacking them into {}", private.display());
            unpack(sh, &private)?;
        }
    }
    if programs.exists() {
        let path = sh.var_os("PATH").unwrap_or_default();
        sh.set_var("PATH", env::join_paths(iter::once(programs.clone()).chain(env::split_paths(&path)))?);
        eprintln!("To use QEMU outside `cargo xtask`:\n    export PATH=\"{}:$PATH\"", programs.display());
    }
    ensure!(runs_from(sh, on_path), "the packages are in place, but their programs do not run");
    Ok(())
}

fn runs_from(sh: &Shell, folder: &Path) -> bool {
    PROGRAMS.iter().all(|program| succeeds(sh.cmd(folder.join(program)).arg("--version")))
}

/// Unpacks the packages into `folder` and installs only the libraries that they need.
fn unpack(sh: &Shell, folder: &Path) -> Result<()> {
    let downloads = sh.create_temp_dir()?;
    let _inside = sh.push_dir(downloads.path());
    cmd!(sh, "apt-get --quiet -o APT::Sandbox::User=root download {PACKAGES...}").run()?;

    // The folder gets its name last, so that an interrupted run does not pass for a finished one.
    let partial = folder.with_extension("partial");
    sh.remove_path(&partial)?;
    sh.create_dir(&partial)?;
    let mut depends = Vec::new();
    for package in sh.read_dir(".")? {
        cmd!(sh, "dpkg --extract {package} {partial}").run()?;
        depends.push(cmd!(sh, "dpkg --field {package} Depends").read()?);
    }
    apt::install(sh, &libraries(&depends.join(",")))?;
    sh.remove_path(folder)?;
    Ok(fs::rename(partial, folder)?)
}

/// The relations of a `Depends` field, less those on QEMU's own packages.
fn libraries(depends: &str) -> Vec<&str> {
    let mut relations: Vec<_> = depends.split(',').map(str::trim).collect();
    relations.retain(|relation| !relation.is_empty() && !relation.starts_with("qemu"));
    relations.sort_unstable();
    relations.dedup();
    relations
}

#[cfg(test)]
mod tests {
    #[test]
    fn libraries_keep_versions_and_alternatives_and_leave_out_qemu() {
        let depends = "libc6 (>= 2.34), qemu-system-common (= 1:7.2), liba | libb,,libc6 (>= 2.34)";
        assert_eq!(super::libraries(depends), ["liba | libb", "libc6 (>= 2.34)"]);
    }
}
