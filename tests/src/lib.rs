//! What the tests across crates share: folders that hold a model with its cases, and a way to try many at once.
//!
//! `TINWORK_FILTER` narrows any such test to the folders that match a pattern, such as `conv_2d-i8*`, and
//! `TINWORK_CORPUS` names a folder of real models.

pub mod differential;
mod folder;
pub mod layers;

use std::{
    env,
    io::{self, Write},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
};

pub use folder::Folder;
use rayon::prelude::*;
use tinwork_sim::Result;
use wildmatch::WildMatch;

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The example model.
pub fn shapes() -> Folder {
    Folder::new(project("models/shapes/shapes.tflite"))
}

/// The operator fixture with this name.
pub fn fixture(name: &str) -> Folder {
    Folder::new(project("tests/fixtures/operators").join(name).join("model.tflite"))
}

/// Every operator fixture.
pub fn fixtures() -> Vec<Folder> {
    Folder::all_in(&project("tests/fixtures/operators"))
}

/// The real models in the folder that `TINWORK_CORPUS` names. If it is not set, says that `test` is skipped.
pub fn corpus(test: &str) -> Option<Vec<Folder>> {
    let corpus = env::var_os("TINWORK_CORPUS");
    if corpus.is_none() {
        // Unlike `eprintln!`, this gets past the harness's capture.
        _ = writeln!(io::stderr(), "skipped: {test}, as TINWORK_CORPUS names no folder of models");
    }
    // Cargo runs a test in its crate's folder, and a relative path is meant from the project's.
    corpus.map(|corpus| Folder::all_in(&project("").join(corpus)))
}

/// Tries every folder that `TINWORK_FILTER` lets through, and then panics with all the failures.
pub fn try_all(folders: &[Folder], test: impl Fn(&Folder) -> Result<()> + Sync) {
    let filter = env::var("TINWORK_FILTER").unwrap_or("*".into());
    let pattern = WildMatch::new(&filter);
    let chosen: Vec<_> = folders.iter().filter(|folder| pattern.matches(&folder.name())).collect();
    assert!(!chosen.is_empty(), "no folder matches {filter:?}");
    let failure = |folder: &&Folder| match panic::catch_unwind(AssertUnwindSafe(|| test(folder))) {
        Ok(result) => result.err().map(|error| format!("{}: {error}", folder.name())),
        Err(_) => Some(format!("{}: panicked", folder.name())),
    };
    let failures: Vec<_> = chosen.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}\n{} of {} failed", failures.join("\n"), failures.len(), chosen.len());
}
