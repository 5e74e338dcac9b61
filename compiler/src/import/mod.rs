//! Reads model files. An importer only translates: it calls the builder, which checks everything.

#[cfg(feature = "tflite")]
pub mod tflite;

use std::{fs, path::Path};

use crate::{Archive, Error, Graph, Options, Result, bail, invalid, operators::OperatorSet};

/// Reads the model at `path`, whatever its name says that it is.
pub fn open(path: &Path, operators: &OperatorSet) -> Result<Graph> {
    parse(path, |bytes| from_bytes(bytes, operators))
}

/// As [`open`], and if the model is an archive, [restores](Archive::restore) its settings into `options`.
pub fn open_with_settings(path: &Path, options: &mut Options) -> Result<Graph> {
    parse(path, |bytes| {
        if bytes.starts_with(&Archive::MAGIC) {
            Archive::from_bytes(bytes)?.restore(&mut options.settings);
        }
        from_bytes(bytes, &options.operators)
    })
}

fn parse(path: &Path, read: impl FnOnce(&[u8]) -> Result<Graph>) -> Result<Graph> {
    read(&fs::read(path).map_err(Error::file(path))?).map_err(|error| match error {
        Error::Invalid(problem) => invalid!("{}: {problem}", path.display()),
        other => other,
    })
}

/// Reads a model or an archive.
pub fn from_bytes(bytes: &[u8], operators: &OperatorSet) -> Result<Graph> {
    match bytes {
        _ if bytes.starts_with(&Archive::MAGIC) => {
            // Archiving the graph again checks it, so that callers can look its values up.
            Ok(Archive::new(&Archive::from_bytes(bytes)?.graph, operators)?.graph)
        }
        _ if bytes.starts_with(&tinwork::image::format::MAGIC) => {
            bail!("this is an image for a device; give the model or the archive that it was compiled from")
        }
        #[cfg(feature = "tflite")]
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => tflite::import(bytes, operators),
        [] => bail!("the file is empty"),
        _ => bail!("not a TensorFlow Lite model or a tinwork archive"),
    }
}

/// Reads class names from a text file, one a line.
pub fn labels(path: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(path).map_err(Error::file(path))?.replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.trim_start_matches('\u{feff}').trim().lines().map(|line| line.trim().to_owned()).collect())
}
