//! Matching files to a function's inputs or outputs.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use tinwork_compiler::{CompiledPort, bail, ensure};

use crate::Result;

/// A file for one port, written `FILE` for the next port in order, or `NAME=FILE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortFile(PathBuf);

impl<T: Into<OsString>> From<T> for PortFile {
    fn from(argument: T) -> Self {
        Self(argument.into().into())
    }
}

impl PortFile {
    /// The port that it names, if any, and the file. Names and paths may both hold `=`.
    fn split(&self, ports: &[CompiledPort]) -> Result<(Option<usize>, &Path)> {
        let text = self.0.to_str().unwrap_or_default();
        let named = ports.iter().enumerate().filter_map(|(position, port)| {
            text.strip_prefix(&port.name)?.strip_prefix('=').map(|path| (position, path))
        });
        match (named.min_by_key(|(_, path)| path.len()), text.split_once('=')) {
            (Some((position, path)), _) => Ok((Some(position), path.as_ref())),
            (None, Some((name, path))) if !self.0.exists() && Path::new(path).exists() => {
                bail!("nothing is called `{name}`; the model has {}", list(ports))
            }
            (None, _) => Ok((None, &self.0)),
        }
    }

    /// The file of each port, if it has one: those that are named, and then the rest in order.
    pub(crate) fn assign<'a>(files: &'a [Self], ports: &[CompiledPort]) -> Result<Vec<Option<&'a Path>>> {
        ensure!(files.len() <= ports.len(), "too many files were given; the model has {}", list(ports));
        let mut files = files.iter().map(|file| file.split(ports)).collect::<Result<Vec<_>>>()?;
        files.sort_by_key(|(named, _)| named.is_none());
        let mut assigned = vec![None; ports.len()];
        for (named, path) in files {
            let position = named.or_else(|| assigned.iter().position(Option::is_none)).unwrap_or_default();
            ensure!(assigned[position].replace(path).is_none(), "`{}` is given twice", ports[position].name);
        }
        Ok(assigned)
    }
}

fn list(ports: &[CompiledPort]) -> String {
    let ports: Vec<_> = ports.iter().map(|port| format!("`{}` {}", port.name, port.ty)).collect();
    if ports.is_empty() { "none".into() } else { ports.join(", ") }
}
