//! `cargo xtask bench`: the benchmarks need the compiler, so they are a program of the tests' crate.

use std::{env, path};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{setup, test::CORPUS};

/// Sets up, and runs that program with `arguments`.
pub fn run(sh: &Shell, arguments: &[String]) -> Result<()> {
    if let Some(corpus) = env::var_os(CORPUS) {
        sh.set_var(CORPUS, path::absolute(corpus)?);
    }
    setup::run(sh, &[])?;
    Ok(cmd!(sh, "cargo run --package tinwork-tests --features bench --bin bench -- {arguments...}").quiet().run()?)
}
