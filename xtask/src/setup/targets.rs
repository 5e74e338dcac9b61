//! Bare-metal Rust targets: downloaded by rustup or, where it cannot, built from the standard library's source.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::project;

/// The crates that make up a bare-metal target.
const LIBRARIES: [&str; 3] = ["core", "alloc", "compiler_builtins"];
/// Where the `rust-src` package puts the standard library, under a toolchain or a conda prefix.
const SOURCE: &str = "lib/rustlib/src/rust/library";

/// Gives the active toolchain those of the targets that it lacks.
pub fn ensure<'a>(sh: &Shell, targets: impl IntoIterator<Item = &'a str>) -> Result<()> {
    for target in targets {
        let folder = PathBuf::from(cmd!(sh, "rustc --print target-libdir --target {target}").read()?);
        if sh.read_dir(&folder).is_ok_and(|files| files.iter().any(|file| is_library(file, "core"))) {
            continue;
        }
        eprintln!("Installing the Rust target {target}");
        if cmd!(sh, "rustup target add {target}").env("RUST_BACKTRACE", "0").run().is_err() {
            eprintln!("rustup cannot add {target}: building it from source into {}", folder.display());
            build(sh, target, &folder).with_context(|| format!("cannot install the Rust target {target}"))?;
        }
    }
    Ok(())
}

/// Builds the target's libraries and puts them where rustup would, so that stable cargo finds them.
fn build(sh: &Shell, target: &str, folder: &Path) -> Result<()> {
    let source = standard_library_source(sh)?;
    let empty_crate = sh.create_temp_dir()?;
    let _inside = sh.push_dir(empty_crate.path());
    sh.write_file("Cargo.toml", "[package]\nname = \"empty\"\nedition = \"2024\"\n[workspace]\n")?;
    sh.write_file("src/lib.rs", "#![no_std]\n")?;
    cmd!(sh, "cargo build --quiet --release --target {target} --target-dir target")
        .args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"])
        .env("RUSTC_BOOTSTRAP", "1")
        // Cargo has no other way to take the source from outside the toolchain.
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
        // As in rustup's own libraries: internals stay unstable, and bitcode lets firmware use LTO.
        .env("RUSTFLAGS", "-Zforce-unstable-if-unmarked -Cembed-bitcode=yes")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .run()?;

    // The folder gets its name last, so that an interrupted run does not pass for a finished one.
    let partial = folder.with_extension("partial");
    sh.remove_path(&partial)?;
    sh.create_dir(&partial)?;
    for file in sh.read_dir(format!("target/{target}/release/deps"))? {
        if LIBRARIES.iter().any(|name| is_library(&file, name)) {
            sh.copy_file(file, &partial)?;
        }
    }
    Ok(fs::rename(partial, folder)?)
}

/// The toolchain's own `rust-src` component, or else conda-forge's package of the same version.
fn standard_library_source(sh: &Shell) -> Result<PathBuf> {
    let component = Path::new(&cmd!(sh, "rustc --print sysroot").read()?).join(SOURCE);
    if component.exists() {
        return Ok(component);
    }

    let banner = cmd!(sh, "rustc --version").read()?;
    let version = banner.split(' ').nth(1).context("rustc names no version")?;
    let prefix = project::cache(&format!("rust-src-{version}"));
    if !prefix.join(SOURCE).exists() {
        eprintln!("Installing rust-src {version} from conda-forge into {}", prefix.display());
        cmd!(
            sh,
            "micromamba create --yes --quiet --no-deps --prefix {prefix} --channel conda-forge rust-src={version}"
        )
        .run()
        .context("building a target needs rustup's rust-src component, or micromamba to fetch that source")?;
    }
    Ok(prefix.join(SOURCE))
}

/// Whether `file` is the code or the metadata of the crate `name`.
fn is_library(file: &Path, name: &str) -> bool {
    file.file_name().is_some_and(|file| file.to_string_lossy().starts_with(&format!("lib{name}-")))
}
