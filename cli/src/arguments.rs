//! The arguments that several commands share.

use std::path::PathBuf;

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use tinwork_compiler::{Compiled, CompiledFunction, Core, Graph, Optimize, Options, compile, import};
use tinwork_sim::{Cases, Place, PortFile, Result};

use crate::print::tell;

/// A model, and how to compile it.
#[derive(Args)]
pub struct Model {
    /// A .tflite model or a .tin archive
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    /// Use only this function of the model [default: the first runs]
    #[arg(long, value_name = "NAME", help_heading = "Compiling")]
    function: Option<String>,
    /// A text file that names the classes, one a line
    #[arg(long, value_name = "FILE", help_heading = "Compiling")]
    labels: Option<PathBuf>,
    /// What to favour when speed and memory pull apart
    #[arg(long, value_name = "GOAL", default_value = "speed", value_parser = goal(), help_heading = "Compiling")]
    optimize: Optimize,
    /// Fail if the model needs more RAM than this
    #[arg(long, value_name = "BYTES", help_heading = "Compiling")]
    ram: Option<usize>,
    /// Say why each step has the kernel that it has
    #[arg(long, help_heading = "Compiling")]
    pub explain: bool,
}

impl Model {
    /// Reads the model, and gives the options that compile it for `core`.
    pub fn open(&self, core: Core) -> Result<(Graph, Options)> {
        let mut options = Options::from(core);
        (options.settings.optimize, options.settings.ram) = (self.optimize, self.ram);
        let mut graph = import::open(&self.path, &options.operators)?;
        if let Some(name) = &self.function {
            graph.keep_function(name)?;
        }
        if let Some(path) = &self.labels {
            graph.set_labels(&import::labels(path)?)?;
        }
        Ok((graph, options))
    }

    /// Compiles what [`open`](Self::open) gave, and explains the result if the user asked for that.
    pub fn compile_graph(&self, graph: &Graph, options: &Options) -> Result<Compiled> {
        let compiled = compile(graph, options)?;
        for step in compiled.steps.iter().filter(|_| self.explain) {
            step.notes
                .iter()
                .for_each(|note| tell("note", &format!("`{}` ({}): {note}", step.label, step.kernel_name())));
        }
        Ok(compiled)
    }

    /// Reads the model and compiles it for `core`.
    pub fn compile(&self, core: Core) -> Result<Compiled> {
        let (graph, options) = self.open(core)?;
        self.compile_graph(&graph, &options)
    }
}

/// The files that a model runs on.
#[derive(Args)]
pub struct Inputs {
    /// A .npy or PNG file, once for each input: in order, or as NAME=FILE
    #[arg(long, short, value_name = "FILE")]
    pub input: Vec<PortFile>,
}

impl Inputs {
    /// Reads the files, and tells the user what was done to make them fit.
    pub fn read(&self, function: &CompiledFunction) -> Result<Cases> {
        let cases = Cases::read(function, &self.input)?;
        cases.notes().iter().for_each(|note| tell("note", note));
        Ok(cases)
    }
}

/// Where a model runs.
#[derive(Args)]
pub struct On {
    /// Where to run: host, sim:CORE (that core's image, on this machine) or qemu:CORE
    #[arg(long, value_name = "PLACE", default_value_t)]
    on: Place,
    /// Under QEMU, link the model into firmware of its own instead of loading its image
    #[arg(long)]
    linked: bool,
}

impl On {
    /// The place that the arguments name.
    pub fn place(&self) -> Result<Place> {
        if self.linked { self.on.linked() } else { Ok(self.on) }
    }
}

fn goal() -> impl TypedValueParser<Value = Optimize> {
    PossibleValuesParser::new(["speed", "ram"]).map(|name| if name == "ram" { Optimize::Ram } else { Optimize::Speed })
}

/// Parses the name of a core.
pub fn core() -> impl TypedValueParser<Value = Core> {
    PossibleValuesParser::new(Core::ALL.iter().map(|core| core.name()))
        .try_map(|name| Core::from_name(&name).ok_or(name))
}
