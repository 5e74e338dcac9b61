//! ruff and mypy, from a virtual environment under `target/`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::Checks;
use crate::project;
use crate::setup::{apt, succeeds};

const LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
/// Prefixes of packages that only making a model needs. They are large, so `mypy.ini` does without their types.
const FRAMEWORKS: [&str; 4] = ["tensorflow", "keras", "tflite-micro", "ai-edge-litert"];

/// Checks all the project's Python.
pub fn lint(sh: &Shell, checks: &mut Checks) -> Result<()> {
    let python = &environment(sh)?;
    let scripts = &project::files(sh, "**/*.py")?;
    checks.run(cmd!(sh, "{python} -m ruff check {scripts...}"));
    checks.run(cmd!(sh, "{python} -m ruff format --check {scripts...}"));

    // Scripts import their neighbours, and those of different folders may share a name.
    for folder in scripts.iter().filter_map(|script| script.parent()).collect::<BTreeSet<_>>() {
        let neighbours = scripts.iter().filter(|script| script.parent() == Some(folder));
        checks.run(cmd!(sh, "{python} -m mypy {neighbours...}"));
    }
    Ok(())
}

/// The interpreter of an environment that has the linters and the packages that the scripts import.
fn environment(sh: &Shell) -> Result<PathBuf> {
    let folder = project::cache("venv");
    let python = folder.join("bin/python");
    if !succeeds(cmd!(sh, "{python} -m pip --version")) {
        if !succeeds(cmd!(sh, "python3 -c 'import ensurepip'")) {
            eprintln!("Installing Debian's package python3-venv");
            apt::update(sh)?;
            apt::install(sh, &["python3-venv"])?;
        }
        cmd!(sh, "python3 -m venv --clear {folder}").run()?;
    }

    let mut packages = BTreeSet::from(LINTERS.map(String::from));
    for file in project::files(sh, "**/requirements.txt")? {
        packages.extend(light_requirements(&sh.read_file(file)?).map(String::from));
    }
    cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check {packages...}").run()?;
    Ok(python)
}

/// The requirements in a `requirements.txt`, less the [`FRAMEWORKS`].
fn light_requirements(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next()).map(str::trim).filter(|requirement| {
        let normalised = requirement.to_lowercase().replace('_', "-");
        !requirement.is_empty() && !FRAMEWORKS.iter().any(|framework| normalised.starts_with(framework))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn frameworks_and_comments_are_left_out() {
        let text = "# Pinned.\r\nnumpy==2.4.6  # arrays\r\n\r\nTensorFlow-cpu==2.22\ntflite_micro\ntflite==2.18\n";
        assert_eq!(super::light_requirements(text).collect::<Vec<_>>(), ["numpy==2.4.6", "tflite==2.18"]);
    }
}
