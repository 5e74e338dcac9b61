//! `cargo xtask test`: every test, on a machine that may have nothing but Rust.

use std::{env, fs, path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{project, setup};

/// The variable that names a folder of real models.
pub const CORPUS: &str = "TINWORK_CORPUS";

/// Sets up, builds the core for every target and runs the workspace's tests.
pub fn run(sh: &Shell) -> Result<()> {
    match env::var_os(CORPUS) {
        Some(corpus) => {
            fs::read_dir(&corpus).with_context(|| format!("cannot read {corpus:?}, which {CORPUS} names"))?;
            // Cargo runs each test in the folder of its crate.
            sh.set_var(CORPUS, path::absolute(corpus)?);
        }
        None => eprintln!("Corpus tests are skipped: {CORPUS} names no folder of models"),
    }
    setup::run(sh, &[])?;

    let targets = project::target_arguments();
    cmd!(sh, "cargo build --package tinwork {targets...}").run()?;
    cmd!(sh, "cargo test --workspace --no-fail-fast").run()?;
    Ok(())
}
