//! The inputs of one or more runs.

use std::path::{Path, PathBuf};

use tinwork_compiler::{Compiled, CompiledFunction, CompiledPort, bail, ensure, invalid};

use crate::{Array, Place, PortFile, Result, Runner, array::refused, conform, files, npy, picture};

/// The inputs of one or more runs of a function, each in the type and shape that the function takes.
#[derive(Clone, Debug, Default)]
pub struct Cases {
    inputs: Vec<Column>,
    /// The length of the leading axis, if any input has one.
    axis: Option<usize>,
    notes: Vec<String>,
    files: Vec<PathBuf>,
}

/// One input's bytes: for each case in turn, or once for them all.
#[derive(Clone, Debug)]
struct Column {
    bytes: Vec<u8>,
    size: usize,
}

impl Cases {
    /// Reads `.npy` and PNG files. An input with no axis of cases is the same in each, as is one left to its default.
    pub fn read(function: &CompiledFunction, files: &[PortFile]) -> Result<Self> {
        let mut cases = Self::default();
        for (port, path) in function.inputs.iter().zip(PortFile::assign(files, &function.inputs)?) {
            let bytes = match (path, &port.default) {
                (Some(path), _) => cases.read_input(port, path)?,
                (None, Some(default)) => default.to_vec(),
                (None, None) => bail!("no file was given for the input `{}`, which is {}", port.name, port.ty),
            };
            cases.inputs.push(Column { bytes, size: port.ty.bytes() });
        }
        Ok(cases)
    }

    /// One made-up case, for timing: seeded noise in inputs that hold real values, and zeros in counts and indices.
    pub fn made_up(function: &CompiledFunction) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(0);
        let column = |port: &CompiledPort| {
            let mut array = Array::zeroed(&port.ty)?;
            if port.ty.dtype.is_float() {
                let noise: Vec<f32> = (0..port.ty.elements()).map(|_| random.f32()).collect();
                array.tensor_mut().import_slice(&noise).map_err(refused)?;
            } else if array.tensor().quantization().is_some() {
                random.fill(array.tensor_mut().as_bytes_mut().map_err(refused)?);
            }
            Ok(Column { bytes: port.default.as_deref().unwrap_or(array.bytes()).to_vec(), size: port.ty.bytes() })
        };
        Ok(Self { inputs: function.inputs.iter().map(column).collect::<Result<_>>()?, ..Self::default() })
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
        self.files.push(path.into());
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

    /// The files that they were read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// The bytes of each input in one case, which must be below [`count`](Self::count).
    pub fn inputs(&self, case: usize) -> Vec<&[u8]> {
        let columns = self.inputs.iter();
        columns
            .map(|Column { bytes, size }| &bytes[if bytes.len() == *size { 0 } else { case * size }..][..*size])
            .collect()
    }

    /// Runs them in order from the initial state, through the first function of a program.
    pub fn run_on(&self, place: Place, compiled: &Compiled) -> Result<Vec<Array>> {
        self.run(&mut *place.start(compiled)?, 0, &compiled.functions[0])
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
