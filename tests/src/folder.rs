//! A model with its cases, laid out as `fixtures/README.md` says.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tinwork::tensor::Tolerance;
use tinwork_compiler::{DType, Graph, compile, ensure, graph::Node, import, invalid};
use tinwork_sim::{Array, Cases, Place, PortFile, Result, check::Check, files};

/// How near the logits of a model with hybrid layers must be. LiteRT rounds the input of each such layer to 8 bits, and
/// tinwork does not. The `*-hybrid-exact` fixtures check the arithmetic itself.
const HYBRID_LOGITS_DECIBELS: f64 = 40.0;

/// A model, beside its inputs and expected outputs.
#[derive(Clone, Debug)]
pub struct Folder {
    /// The model's file.
    pub model: PathBuf,
}

impl Folder {
    /// The folder that holds this model.
    pub fn new(model: PathBuf) -> Self {
        Self { model }
    }

    /// The folders in `parent` that hold a `model.tflite` and cases for it, by name. Panics if there are none.
    pub fn all_in(parent: &Path) -> Vec<Self> {
        let folders = entries(parent).into_iter().map(|folder| Self::new(folder.join("model.tflite")));
        let folders: Vec<_> =
            folders.filter(|folder| folder.model.exists() && folder.file("output0.npy").exists()).collect();
        assert!(!folders.is_empty(), "{} holds no model with cases", parent.display());
        folders
    }

    /// The folder's name.
    pub fn name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// A file in the folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.model.with_file_name(name)
    }

    /// Imports the model.
    pub fn graph(&self) -> Result<Graph> {
        import::open(&self.model, &Default::default())
    }

    /// The files `STEM0.npy`, `STEM1.npy` and so on.
    pub fn numbered(&self, stem: &str) -> Vec<PortFile> {
        let paths = (0..).map(|index| self.file(&format!("{stem}{index}.npy")));
        paths.take_while(|path| path.exists()).map(PortFile::from).collect()
    }

    /// Runs the cases of each function at `place`, and fails unless they give the expected outputs.
    pub fn check(&self, place: Place) -> Result<()> {
        self.check_graph(&self.graph()?, place)
    }

    /// [`check`](Self::check) for a graph that should compute what the model does.
    pub fn check_graph(&self, graph: &Graph, place: Place) -> Result<()> {
        for path in entries(self.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Some(prefix) = name.strip_suffix("output0.npy") else { continue };
            let mut graph = graph.clone();
            if let Some(function) = prefix.strip_suffix('-').filter(|function| *function != "omitted") {
                graph.keep_function(function)?;
            }
            self.compare(&graph, place, prefix, &self.numbered(&format!("{prefix}output")), self.tolerance()?)?;
        }
        Ok(())
    }

    /// Checks `logits.npy`, if there is one: the input of the last softmax or logistic that has its type and shape.
    pub fn check_logits(&self, place: Place) -> Result<()> {
        let path = self.file("logits.npy");
        if !path.exists() {
            return Ok(());
        }
        let (graph, logits) = (self.graph()?, files::parse(&path, Array::from_npy)?);
        let function = &graph.functions[0];
        let squashed = function.nodes().iter().filter(|node| matches!(&*node.operator, "softmax" | "logistic"));
        // A `u8` model's logits are converted on their way in.
        let with_source = |value| [function.producer(value).and_then(|node| node.input(0)), Some(value)];
        let value = squashed.filter_map(|node| node.input(0)).flat_map(with_source).flatten().rfind(|value| {
            let ty = &function.value(*value).ty;
            ty.dtype == logits.dtype() && logits.shape().get(1..) == Some(&ty.shape)
        });
        let value = value.ok_or_else(|| invalid!("no softmax or logistic takes {logits}"))?;
        let is_hybrid = |node: &Node| {
            let dtype = |position| node.input(position).map(|value| function.value(value).ty.dtype);
            (dtype(0), dtype(1)) == (Some(DType::F32), Some(DType::I8))
        };
        let tolerance = match function.nodes().iter().any(is_hybrid) {
            true => Some(Tolerance::psnr(HYBRID_LOGITS_DECIBELS)),
            false => self.tolerance()?,
        };
        self.compare(&function.with_outputs([value]).into(), place, "", &[path.into()], tolerance)
    }

    fn compare(
        &self,
        graph: &Graph,
        place: Place,
        prefix: &str,
        expected: &[PortFile],
        tolerance: Option<Tolerance>,
    ) -> Result<()> {
        let compiled = &compile(graph, &place.core().into())?;
        let cases = &Cases::read(&compiled.functions[0], &self.numbered(&format!("{prefix}input")))?;
        ensure!(cases.notes().is_empty(), "the inputs are not in the model's own types: {:?}", cases.notes());
        let findings = Check { compiled, place, cases, tolerance }.against_files(expected)?;
        ensure!(findings.unchecked.is_empty(), "the outputs {:?} have no file", findings.unchecked);
        findings.outputs.iter().filter(|output| !output.passed).try_for_each(|output| {
            let (name, failures, elements, error) =
                (&output.name, output.failures, output.elements, output.max_absolute);
            Err(invalid!(
                "{failures} of {elements} values of `{name}` differ, by up to {error} ({} ulps)",
                output.max_ulps
            ))
        })
    }

    /// What `tolerance.txt` allows. It counts stored values: steps of an integer type, and the real error of a float.
    pub fn tolerance(&self) -> Result<Option<Tolerance>> {
        let path = self.file("tolerance.txt");
        if !path.exists() {
            return Ok(None);
        }
        let parse = |text: &[u8]| String::from_utf8_lossy(text).trim().parse().map_err(|error| invalid!("{error}"));
        let error: f64 = files::parse(&path, parse)?;
        let is_quantized = self.graph()?.functions.iter().any(|function| {
            function.outputs().iter().any(|output| function.value(output.value).ty.per_tensor().is_some())
        });
        Ok(Some(if is_quantized { Tolerance::ulps(error as u64) } else { Tolerance::absolute(error) }))
    }

    fn path(&self) -> &Path {
        self.model.parent().expect("a model is in a folder")
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = listed.unwrap_or_else(|error| panic!("cannot read {}: {error}", folder.display()));
    paths.sort();
    paths
}
