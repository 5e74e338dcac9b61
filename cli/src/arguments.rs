//! The arguments that several commands share.

use std::path::{Path, PathBuf};

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use tinwork_compiler::{
    Compiled, CompiledFunction, Core, Graph, KernelOption, Optimize, Options, Setting, compile, import, invalid,
};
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
    /// What to favour when speed and memory pull apart [default: speed]
    #[arg(long, value_name = "GOAL", value_parser = goal(), help_heading = "Compiling")]
    optimize: Option<Optimize>,
    /// Take the fastest schedule that fits in this much RAM, or fail
    #[arg(long, value_name = "BYTES", help_heading = "Compiling")]
    ram: Option<usize>,
    /// Approximate float functions such as exp and tanh, which is faster
    #[arg(long, help_heading = "Compiling")]
    reduced_precision: bool,
    /// Approximate nothing, whatever an archive was compiled with
    #[arg(long, conflicts_with = "reduced_precision", help_heading = "Compiling")]
    full_precision: bool,
    /// Pick variant N for a step, or in place of N give it reduced-precision, no-tiling, trace-spans, verbose or auto
    #[arg(long, value_name = "LABEL=N", value_parser = tune, help_heading = "Compiling")]
    tune: Vec<Setting>,
    /// Say why each step has the kernel that it has, and what would make it faster
    #[arg(long, help_heading = "Compiling")]
    explain: bool,
}

impl Model {
    /// Reads the model, and gives the options that compile it for `core`.
    pub fn open(&self, core: Core) -> Result<(Graph, Options)> {
        let mut options = Options::from(core);
        let mut graph = import::open_with_settings(&self.path, &mut options)?;
        options.settings.extend(self.changes());
        if let Some(name) = &self.function {
            graph.keep_function(name)?;
        }
        if let Some(path) = &self.labels {
            graph.set_labels(&import::labels(path)?)?;
        }
        Ok((graph, options))
    }

    /// The files that [`open`](Self::open) reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        [Some(&*self.path), self.labels.as_deref()].into_iter().flatten()
    }

    /// The settings that the user gave, which override those of an archive.
    fn changes(&self) -> impl Iterator<Item = Setting> {
        let flags = [
            self.optimize.map(Setting::Optimize),
            self.ram.map(Setting::Ram),
            self.reduced_precision.then_some(Setting::Enable(KernelOption::ReducedPrecision)),
            self.full_precision.then_some(Setting::Disable(KernelOption::ReducedPrecision)),
            self.explain.then_some(Setting::Enable(KernelOption::Verbose)),
        ];
        flags.into_iter().flatten().chain(self.tune.iter().cloned())
    }

    /// Compiles what [`open`](Self::open) gave, and explains the result if the user asked for that.
    pub fn compile_graph(&self, graph: &Graph, options: &Options) -> Result<Compiled> {
        let compiled = compile(graph, options)?;
        compiled.explanation().for_each(|line| tell("note", &line));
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

fn tune(text: &str) -> Result<Setting> {
    let (label, tune) =
        text.rsplit_once('=').ok_or_else(|| invalid!("expected LABEL=N; `inspect` shows the labels"))?;
    Ok(Setting::Tune(label.into(), tune.parse()?))
}

/// Parses the name of a core.
pub fn core() -> impl TypedValueParser<Value = Core> {
    PossibleValuesParser::new(Core::ALL.iter().map(|core| core.name()))
        .try_map(|name| Core::from_name(&name).ok_or(name))
}
