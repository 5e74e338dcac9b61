//! rustfmt, clippy and rustdoc: on the host, on each bare-metal target and on each firmware example.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::Checks;
use crate::{project, setup};

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];

/// Checks all the project's Rust.
pub fn lint(sh: &Shell, checks: &mut Checks) -> Result<()> {
    setup::targets::ensure(sh, project::TARGETS)?;

    checks.run(cmd!(sh, "cargo fmt --all --check"));
    checks.run(cmd!(sh, "cargo clippy --workspace --all-targets --all-features {DENY_WARNINGS...}"));
    // Libraries only: the pages of the `tinwork` program would overwrite those of the `tinwork` crate.
    checks.run(cmd!(sh, "cargo doc --workspace --lib --no-deps --all-features").env("RUSTDOCFLAGS", "--deny warnings"));

    let targets = &project::target_arguments();
    for manifest in no_std_manifests(sh)? {
        for features in ["--no-default-features", "--all-features"] {
            checks.run(cmd!(sh, "cargo clippy --manifest-path {manifest} {features} {targets...} {DENY_WARNINGS...}"));
        }
    }

    for folder in project::firmware_crates(sh)? {
        let sh = project::firmware_shell(sh, &folder);
        // Redundant for cargo, but it names the crate in the log and in the list of failures.
        let manifest = sh.current_dir().join("Cargo.toml");
        checks.run(cmd!(sh, "cargo fmt --manifest-path {manifest} --check"));
        // Not `--all-targets`: bare-metal targets have no test harness.
        checks.run(cmd!(sh, "cargo clippy --manifest-path {manifest} {DENY_WARNINGS...}"));
    }
    Ok(())
}

/// The manifests of the workspace's libraries that declare themselves `no_std`.
fn no_std_manifests(sh: &Shell) -> Result<Vec<PathBuf>> {
    let mut manifests = project::files(sh, "*/Cargo.toml")?;
    manifests.retain(|manifest| {
        let library = sh.read_file(manifest.with_file_name("src/lib.rs")).unwrap_or_default();
        library.lines().any(|line| line.starts_with("#![") && line.contains("no_std"))
    });
    Ok(manifests)
}
