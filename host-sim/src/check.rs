//! Comparing what a program computes with expected outputs, or with the plain kernels.

use serde::Serialize;
use tinwork::tensor::{Comparison, Tolerance, Value};
use tinwork_compiler::{
    Archive, Compiled, CompiledPort, Graph, Options, compile, ensure,
    graph::{self, Function, Node, Source},
};

use crate::{Array, Cases, Place, PortFile, Result, array::refused, conform, files};

/// The error that a float tensor may have by default, as a share of the largest expected magnitude.
pub const FLOAT_ERROR: f64 = 1e-4;

/// How one tensor compares with its reference, over all cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The output or the layer.
    pub name: String,
    /// A layer's operator and where it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whether it is within the tolerance.
    pub passed: bool,
    /// The elements compared.
    pub elements: usize,
    /// The elements outside the tolerance.
    pub failures: usize,
    /// The largest error, in steps of the type.
    pub max_ulps: u64,
    /// The largest error, as a real value.
    pub max_absolute: f64,
    /// The peak signal-to-noise ratio in decibels: infinite if nothing differs.
    pub psnr: f64,
    /// The element furthest off, if any differs.
    pub worst: Option<Worst>,
}

/// The element of a tensor that is furthest from its reference.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Worst {
    /// Its position, starting with its case if the inputs have an axis of cases.
    pub position: Vec<usize>,
    /// Its real value.
    pub found: f64,
    /// That of the reference.
    pub expected: f64,
}

impl Verdict {
    /// Compares two arrays of one shape. With no tolerance, integers must be equal, and floats within [`FLOAT_ERROR`].
    pub fn new(name: &str, found: &Array, expected: &Array, tolerance: Option<Tolerance>) -> Result<Self> {
        let tolerance = tolerance.unwrap_or_else(|| usual_tolerance(found, expected));
        let Comparison { passed, failures, max_ulps, max_absolute, psnr, worst } =
            found.tensor().check(&expected.tensor(), tolerance).map_err(refused)?;
        let worst = worst.map(|worst| Worst {
            position: worst.position.to_vec(),
            found: worst.found.to_f64(),
            expected: worst.expected.to_f64(),
        });
        let elements = found.shape().iter().product();
        Ok(Self { name: name.into(), source: None, passed, elements, failures, max_ulps, max_absolute, psnr, worst })
    }
}

fn usual_tolerance(found: &Array, expected: &Array) -> Tolerance {
    if !found.dtype().is_float() {
        // Unlike `EXACT`, this first rounds a reference of real values to the output's steps.
        return Tolerance::ulps(0);
    }
    let expected = expected.tensor();
    let magnitudes = expected.values().map(Value::to_f64).map(f64::abs).filter(|size| size.is_finite());
    Tolerance::absolute(FLOAT_ERROR * magnitudes.fold(0.0, f64::max))
}

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Findings {
    /// The results of each layer in order, if the reference is the plain kernels.
    pub layers: Vec<Verdict>,
    /// The outputs that were compared.
    pub outputs: Vec<Verdict>,
    /// The outputs for which no file was given.
    pub unchecked: Vec<String>,
}

impl Findings {
    /// Whether everything compared is within the tolerance.
    pub fn passed(&self) -> bool {
        self.layers.iter().chain(&self.outputs).all(|verdict| verdict.passed)
    }

    /// The first layer that is not.
    pub fn first_departure(&self) -> Option<&Verdict> {
        self.layers.iter().find(|layer| !layer.passed)
    }
}

/// Cases to run through a model's first function, and how close their results must be.
#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    /// The program.
    pub compiled: &'a Compiled,
    /// Where it runs.
    pub place: Place,
    /// Its inputs.
    pub cases: &'a Cases,
    /// See [`Verdict::new`].
    pub tolerance: Option<Tolerance>,
}

impl Check<'_> {
    /// Compares the outputs with `.npy` files.
    pub fn against_files(&self, expected: &[PortFile]) -> Result<Findings> {
        ensure!(!expected.is_empty(), "no file of expected outputs was given");
        let ports = &self.compiled.functions[0].outputs;
        let read =
            |(port, path): (_, Option<_>)| path.map(|path| files::parse(path, |file| self.reference(file, port)));
        let expected = ports.iter().zip(PortFile::assign(expected, ports)?).map(read).map(Option::transpose);
        let expected = expected.collect::<Result<Vec<_>>>()?;

        let mut findings = Findings::default();
        for ((port, found), expected) in ports.iter().zip(self.cases.run_on(self.place, self.compiled)?).zip(expected) {
            match expected {
                Some(expected) => {
                    let expected = expected.with_shape(found.shape())?;
                    findings.outputs.push(Verdict::new(&port.name, &found, &expected, self.tolerance)?);
                }
                None => findings.unchecked.push(port.name.clone()),
            }
        }
        Ok(findings)
    }

    fn reference(&self, file: &[u8], port: &CompiledPort) -> Result<Array> {
        let array = Array::from_npy(file)?;
        let (count, inputs) = (conform::count_cases(&array, &port.ty)?.unwrap_or(1), self.cases.count());
        ensure!(count == inputs, "the number of cases is {count} here and {inputs} in the inputs");
        conform::expect_comparable(&array, &port.ty)?;
        Ok(array)
    }

    /// Compares each layer and output with the plain kernels on the host. The program came from `graph` and `options`.
    pub fn against_plain(&self, graph: &Graph, options: &Options) -> Result<Findings> {
        // Archiving drops the nodes that nothing needs.
        let graph = Archive::new(graph, &options.operators)?.graph;
        let function = &graph.functions[0];
        let outputs = self.compare(self.compiled, function, options)?;

        let layers = layers(function);
        let mut verdicts = self.compare_layers(function, &layers, options)?;
        if verdicts.iter().all(|layer| layer.passed) && outputs.iter().any(|output| !output.passed) {
            // Keeping every result stops layers from fusing and sharing memory, which has hidden the fault. Let each
            // layer in turn be the last, so that those before it compile as they do in the model.
            for (layer, verdict) in layers.iter().zip(&mut verdicts) {
                *verdict = self.compare_layers(function, &[*layer], options)?.remove(0);
                if !verdict.passed {
                    break;
                }
            }
        }
        Ok(Findings { layers: verdicts, outputs, unchecked: Vec::new() })
    }

    fn compare_layers(&self, function: &Function, layers: &[Layer], options: &Options) -> Result<Vec<Verdict>> {
        if layers.is_empty() {
            return Ok(Vec::new());
        }
        let exposed = function.with_outputs(layers.iter().map(|(_, value)| *value));
        let mut options = options.clone();
        options.settings.ram = None;
        options.settings.relax();
        let verdicts = self.compare(&compile(&exposed.clone().into(), &options)?, &exposed, &options)?;
        let sources = layers.iter().map(|(node, _)| Some(format!("{}, {}", node.operator, node.location)));
        Ok(verdicts.into_iter().zip(sources).map(|(verdict, source)| Verdict { source, ..verdict }).collect())
    }

    fn compare(&self, compiled: &Compiled, function: &Function, options: &Options) -> Result<Vec<Verdict>> {
        let plain = Options { operators: options.operators.clone(), ..Options::plain() };
        let expected = self.cases.run_on(Place::Host, &compile(&function.clone().into(), &plain)?)?;
        let pairs = self.cases.run_on(self.place, compiled)?.into_iter().zip(expected);
        let named = function.outputs().iter().zip(pairs);
        named.map(|(output, (found, expected))| Verdict::new(&output.name, &found, &expected, self.tolerance)).collect()
    }
}

/// One result of a node.
type Layer<'a> = (&'a Node, graph::Value);

/// The results that can differ from run to run, in order.
fn layers(function: &Function) -> Vec<Layer<'_>> {
    let is_given = |info: &graph::ValueInfo| matches!(info.source, Source::Input | Source::Variable { .. });
    let mut varies: Vec<bool> = function.values().iter().map(is_given).collect();
    let mut layers = Vec::new();
    for node in function.nodes() {
        if node.inputs.iter().flatten().any(|input| varies[input.index()]) {
            node.outputs.iter().for_each(|output| varies[output.index()] = true);
            layers.extend(node.outputs.iter().map(|output| (node, *output)));
        }
    }
    layers
}
