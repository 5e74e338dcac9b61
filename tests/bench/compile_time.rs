//! How long a build script takes to import and compile a model, and to write its module.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use tinwork_tests::{Folder, project};

use crate::{cargo_build, table::Table};

pub fn measure(folders: &[Folder]) -> Result<Table> {
    let (optimized, unoptimized) = (script("release")?, script("unoptimized")?);
    let mut table = Table::new(&["Model"], &["Optimised, s", "Unoptimised, s"]);
    for folder in folders {
        let seconds = |script| seconds(script, &folder.model).map(|seconds| format!("{seconds:.2}"));
        table.push([folder.name(), seconds(&optimized)?, seconds(&unoptimized)?]);
    }
    Ok(table)
}

/// Builds the script, the compiler and the core with a profile of cargo's.
fn script(profile: &str) -> Result<PathBuf> {
    let target = project("target");
    cargo_build("compiler", &target, &["--example=build_script", "--profile", profile])?;
    Ok(target.join(profile).join("examples/build_script"))
}

/// User CPU time, which a busy machine hardly changes.
fn seconds(script: &Path, model: &Path) -> Result<f64> {
    let so_far = || getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| usage.user_time().num_microseconds() as f64 / 1e6);
    let (before, out) = (so_far()?, script.with_file_name("out"));
    fs::create_dir_all(&out)?;
    let mut command = Command::new(script);
    command.arg(model).env("TARGET", "thumbv7em-none-eabihf").env("OUT_DIR", out).stdout(Stdio::null());
    ensure!(command.status()?.success(), "{} does not compile", model.display());
    Ok(so_far()? - before)
}
