//! What the project consists of, and where its build products go.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

/// The Rust targets of the supported cores.
pub const TARGETS: [&str; 5] = [
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "thumbv7em-none-eabihf",
    "thumbv8m.main-none-eabihf",
    "riscv32imc-unknown-none-elf",
];

/// The arguments that make one cargo command cover all of [`TARGETS`].
pub fn target_arguments() -> [String; TARGETS.len()] {
    TARGETS.map(|target| format!("--target={target}"))
}

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// A folder under `target/`, for tools and build products that are kept between runs.
pub fn cache(name: &str) -> PathBuf {
    root().join("target").join(name)
}

/// The source files that match a glob, committed or not, relative to the root.
pub fn files(sh: &Shell, glob: &str) -> Result<Vec<PathBuf>> {
    let listing = cmd!(sh, "git ls-files -z --cached --others --exclude-standard -- :(glob){glob}").read()?;
    Ok(listing.split_terminator('\0').map(PathBuf::from).filter(|file| sh.path_exists(file)).collect())
}

/// The folders of all firmware, each a workspace of its own.
pub fn firmware_crates(sh: &Shell) -> Result<Vec<PathBuf>> {
    let mut manifests = files(sh, "firmware-examples/**/Cargo.toml")?;
    manifests.extend(
        ["host-sim/templates/board/Cargo.toml", "host-sim/templates/plugin/Cargo.toml", "xtask/no-panic/Cargo.toml"]
            .map(PathBuf::from),
    );
    Ok(manifests.iter().filter_map(|manifest| manifest.parent()).map(Path::to_owned).collect())
}

/// A shell in a firmware crate, where its own `.cargo/config.toml` applies.
///
/// All firmware shares one target folder, so that common dependencies build once.
pub fn firmware_shell(sh: &Shell, folder: &Path) -> Shell {
    let sh = sh.clone();
    sh.change_dir(folder);
    sh.set_var("CARGO_TARGET_DIR", cache("firmware"));
    sh
}
