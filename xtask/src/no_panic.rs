//! `cargo xtask no-panic`: proves at link time that loading and running a model cannot panic.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use anyhow::{Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::{project, setup};

/// The function that the firmware's panic handler calls, and that nothing defines.
const UNDEFINED: &str = "a_panic_is_reachable";

/// Links the firmware in `xtask/no-panic` for each of `targets`, or for all of the project's if there are none.
pub fn run(sh: &Shell, targets: &[String]) -> Result<()> {
    let targets =
        if targets.is_empty() { project::TARGETS.into() } else { Vec::from_iter(targets.iter().map(|t| &**t)) };
    setup::targets::ensure(sh, targets.iter().copied())?;
    let sh = project::firmware_shell(sh, "xtask/no-panic".as_ref());

    let planted = panics(&sh, targets[0], "planted")?.unwrap_or_default();
    let is_found = planted.iter().any(|site| site.contains("main.rs:") && site.contains("no_panic::planted"));
    ensure!(is_found, "the check is broken: it does not find a planted panic, but {planted:?}");
    for target in targets {
        if let Some(sites) = panics(&sh, target, "")? {
            bail!("on {target}, a panic can be reached from:\n  {}", Vec::from_iter(sites).join("\n  "));
        }
        eprintln!("{target}: no panic");
    }
    Ok(())
}

/// Where the firmware can panic, unless it links.
fn panics(sh: &Shell, target: &str, features: &str) -> Result<Option<BTreeSet<String>>> {
    let listing = sh.create_dir(project::cache("no-panic"))?.join(format!("{target}-{features}.s"));
    let build =
        cmd!(sh, "cargo rustc --quiet --release --target {target} --features={features} -- --emit=asm={listing}");
    let build = build.quiet().ignore_status().output()?;
    if build.status.success() {
        return Ok(None);
    }
    let log = String::from_utf8_lossy(&build.stderr);
    ensure!(log.contains(&format!("undefined symbol: {UNDEFINED}")), "the firmware does not build:\n{log}");
    Ok(Some(sites(&sh.read_file(listing)?)))
}

/// Each call of the standard library's panicking functions in an assembly listing, with its source line and caller.
fn sites(listing: &str) -> BTreeSet<String> {
    let name = |symbol| format!("{:#}", rustc_demangle::demangle(symbol));
    let panics = |name: &str| name.starts_with("core::") && (name.contains("panic") || name.contains("fail"));
    let (mut files, mut function, mut line, mut sites) =
        (HashMap::new(), String::new(), String::new(), BTreeSet::new());
    for text in listing.lines() {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [".file", number, ..] => {
                let parts = text.split('"').skip(1).step_by(2);
                files.insert(number, parts.collect::<PathBuf>());
            }
            // The line is 0 where the optimiser has merged calls from several.
            [".loc", file, number, ..] => {
                line = files.get(file).map_or("?".into(), |file| format!("{}:{number}", file.display()))
            }
            [label] if label.ends_with(':') && !label.starts_with('.') => function = name(label.trim_end_matches(':')),
            [instruction, callee] if !instruction.starts_with('.') && panics(&name(callee)) && !panics(&function) => {
                sites.insert(format!("{line}, in {function}: {}", name(callee)));
            }
            _ => {}
        }
    }
    sites
}
