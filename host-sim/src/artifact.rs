//! The files that a compiled model is stored as.

use std::path::Path;

use tinwork_compiler::{Archive, Compiled, Graph, Options, emit, ensure, invalid};

use crate::{Result, files};

/// Writes an archive of `graph`, with the image that `options` gave it.
pub fn write_archive(path: &Path, graph: &Graph, options: &Options, compiled: &Compiled) -> Result<()> {
    let mut archive = Archive::new(graph, &options.operators)?;
    archive.add(compiled);
    files::write(path, &archive.to_bytes()?)
}

/// Writes a Rust module, and beside it the constants that it includes, under the same name with `.bin` added.
///
/// The constants may not replace one of `sources`.
pub fn write_rust(path: &Path, compiled: &Compiled, sources: &[&Path]) -> Result<()> {
    ensure!(
        path.extension().is_some_and(|extension| extension == "rs"),
        "{}: a Rust module's name ends in .rs",
        path.display()
    );
    let constants = path.with_added_extension("bin");
    files::expect_distinct(sources, &constants)?;
    let name = constants.file_name().and_then(|name| name.to_str());
    let module = emit::rust(compiled, name.ok_or_else(|| invalid!("{}: the name is not UTF-8", path.display()))?);
    files::write_all(&[(&*constants, &*module.constants), (path, module.source.as_bytes())])
}
