//! The inputs of one or more runs.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use tinwork_compiler::{CompiledFunction, CompiledPort, bail, ensure, invalid};

use crate::{Array, Result, Runner, conform, files, npy, picture};

/// A file for one port, written `FILE` for the next port in order, or `NAME=FILE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile(PathBuf);

impl<T: Into<OsString>> From<T> for InputFile {
    fn from(argument: T) -> Self {
        Self(argument.into().into())
    }
}

impl InputFile {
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
        ensure!(files.len() <= ports.len(), "{} files were given for {}", files.len(), list(ports));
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
    if ports.is_empty() { "no inputs".into() } else { ports.join(", ") }
}

/// The inputs of one or more runs of a function, each in the type and shape that the function takes.
#[derive(Clone, Debug)]
pub struct Cases {
    inputs: Vec<Column>,
    /// The length of the leading axis, if any input has one.
    axis: Option<usize>,
    notes: Vec<String>,
}

/// One input's bytes: for each case in turn, or once for them all.
#[derive(Clone, Debug)]
struct Column {
    bytes: Vec<u8>,
    size: usize,
}

impl Cases {
    /// Reads `.npy` and PNG files. An input with no axis of cases is the same in each, as is one left to its default.
    pub fn read(function: &CompiledFunction, files: &[InputFile]) -> Result<Self> {
        let mut cases = Self { inputs: Vec::new(), axis: None, notes: Vec::new() };
        for (port, path) in function.inputs.iter().zip(InputFile::assign(files, &function.inputs)?) {
            let bytes = match (path, &port.default) {
                (Some(path), _) => cases.read_input(port, path)?,
                (None, Some(default)) => default.to_vec(),
                (None, None) => bail!("no file was given for the input `{}`, which is {}", port.name, port.ty),
            };
            cases.inputs.push(Column { bytes, size: port.ty.bytes() });
        }
        Ok(cases)
    }

    fn read_input(&mut self, port: &CompiledPort, path: &Path) -> Result<Vec<u8>> {
        let mut notes = Vec::new();
        let array = files::parse(path, |file| {
            let array = match file {
                _ if file.starts_with(npy::MAGIC) => Array::from_npy(file)?,
                _ if file.starts_with(picture::MAGIC) => picture::read(file, &port.ty, &mut notes)?,
                _ => bail!("not a .npy or PNG file"),
            };
            if let Some(count) = conform::count_cases(&array, &port.ty)? {
                let before = *self.axis.get_or_insert(count);
                ensure!(count == before, "the file holds {count} cases, and an earlier input has {before}");
            }
            conform::convert(array, &port.ty, &mut notes)
        })?;
        self.notes.extend(notes.iter().map(|note| format!("{}: {note}", path.display())));
        Ok(array.bytes().to_vec())
    }

    /// How many there are: at least one.
    pub fn count(&self) -> usize {
        self.axis.unwrap_or(1)
    }

    /// Whether they came along a leading axis, which their outputs then have too.
    pub fn has_axis(&self) -> bool {
        self.axis.is_some()
    }

    /// What was done to the files to make them fit, for the user to read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The bytes of each input in one case, which must be below [`count`](Self::count).
    pub fn inputs(&self, case: usize) -> Vec<&[u8]> {
        let columns = self.inputs.iter();
        columns
            .map(|Column { bytes, size }| &bytes[if bytes.len() == *size { 0 } else { case * size }..][..*size])
            .collect()
    }

    /// Runs them in order, with the state carried, on a runner whose function at `position` is `function`.
    pub fn run(&self, runner: &mut dyn Runner, position: usize, function: &CompiledFunction) -> Result<Vec<Array>> {
        let mut outputs = vec![Vec::new(); function.outputs.len()];
        for case in 0..self.count() {
            let results = runner.run(position, &self.inputs(case));
            let results =
                results.map_err(|error| if self.has_axis() { invalid!("case {case}: {error}") } else { error });
            outputs.iter_mut().zip(results?).for_each(|(all, one)| all.extend(one));
        }
        let stacked = |(port, bytes): (&CompiledPort, _)| {
            Array::new(&port.ty.shaped([self.axis.as_slice(), &port.ty.shape].concat()), bytes)
        };
        function.outputs.iter().zip(outputs).map(stacked).collect()
    }
}
