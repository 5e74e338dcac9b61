//! Compiling a model from a firmware's build script.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use tinwork::Core;

use crate::{
    Compiled, Error, Graph, KernelOption, Optimize, Options, Result, Setting, Tune, compile, emit, ensure,
    graph::Function, import, invalid, operators::Declared,
};

/// Starts to compile the model at `path`, for `tinwork::include_model!` to include under the file's name.
///
/// ```no_run
/// tinwork_compiler::build("models/kws.tflite").labels("models/labels.txt").run()?;
/// # Ok::<(), tinwork_compiler::Error>(())
/// ```
pub fn build(path: impl AsRef<Path>) -> Build {
    let stem = path.as_ref().file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    Build::new(name, Model::File(path.as_ref().into()))
}

enum Model {
    File(PathBuf),
    Graph(Graph),
}

/// A model that a build script is about to compile.
#[must_use = "nothing is compiled until `run` is called"]
pub struct Build {
    name: String,
    model: Model,
    labels: Option<PathBuf>,
    function: Option<String>,
    core: Option<Core>,
    section: Option<String>,
    options: Options,
    /// These override the settings that an archive stores.
    changes: Vec<Setting>,
}

impl Build {
    /// Starts to compile a graph that the script built, for `tinwork::include_model!(name)`.
    pub fn graph(name: &str, graph: Graph) -> Self {
        Self::new(name.into(), Model::Graph(graph))
    }

    fn new(name: String, model: Model) -> Self {
        Self {
            name,
            model,
            labels: None,
            function: None,
            core: None,
            section: None,
            options: Core::Host.into(),
            changes: Vec::new(),
        }
    }

    /// Names the module, in place of the model's file name.
    pub fn name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Names the classes from a text file, one a line.
    pub fn labels(self, path: impl Into<PathBuf>) -> Self {
        Self { labels: Some(path.into()), ..self }
    }

    /// Compiles only this function.
    pub fn function(self, name: &str) -> Self {
        Self { function: Some(name.into()), ..self }
    }

    /// Names the core. The target decides it otherwise, except that Armv8-M Mainline does not say what it has.
    pub fn core(self, core: Core) -> Self {
        Self { core: Some(core), ..self }
    }

    /// Puts the weights in the link section of this name, which the firmware's linker script must place.
    pub fn weights_section(self, name: &str) -> Self {
        Self { section: Some(name.into()), ..self }
    }

    /// Says what to favour.
    pub fn optimize(self, optimize: Optimize) -> Self {
        self.set(Setting::Optimize(optimize))
    }

    /// Takes the fastest schedule that fits in this much RAM, and fails the build if none does.
    pub fn ram(self, bytes: usize) -> Self {
        self.set(Setting::Ram(bytes))
    }

    /// Turns an option on for every step whose kernel allows it. Verbose steps are explained in cargo's warnings.
    pub fn enable(self, option: KernelOption) -> Self {
        self.set(Setting::Enable(option))
    }

    /// Picks the variant of the steps with this label, or gives them an option.
    pub fn tune(self, label: &str, tune: impl Into<Tune>) -> Self {
        self.set(Setting::Tune(label.into(), tune.into()))
    }

    /// Changes any setting, from its default or from what an archive stores.
    pub fn set(mut self, setting: Setting) -> Self {
        self.changes.push(setting);
        self
    }

    /// Adds a custom operator.
    pub fn operator<O: Declared>(mut self) -> Self {
        self.options.operators = self.options.operators.with::<O>();
        self
    }

    /// Compiles the model and writes its module to `OUT_DIR`.
    pub fn run(mut self) -> Result<Compiled> {
        let variable = |name| env::var(name).map_err(|_| invalid!("{name} is not set: call this from a build script"));
        let (out, name) = (PathBuf::from(variable("OUT_DIR")?), &self.name);
        let is_identifier = !name.starts_with(|letter: char| letter.is_ascii_digit())
            && !name.is_empty()
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        ensure!(is_identifier, "{name:?} cannot name a Rust module; give another with `.name(..)`");
        self.options.settings.core = core_for(&variable("TARGET")?, self.core)?;

        let watch = |path: &Path| println!("cargo::rerun-if-changed={}", path.display());
        let mut graph = match self.model {
            Model::Graph(graph) => graph,
            Model::File(path) => {
                watch(&path);
                import::open_with_settings(&path, &mut self.options)?
            }
        };
        if let Some(function) = &self.function {
            graph.keep_function(function)?;
        }
        if let Some(path) = &self.labels {
            watch(path);
            graph.set_labels(&import::labels(path)?)?;
        }
        graph.functions.iter().flat_map(Function::files).for_each(watch);
        self.options.settings.extend(self.changes);
        let compiled = compile(&graph, &self.options)?;
        compiled.explanation().for_each(|line| println!("cargo::warning={line}"));
        let module = emit::rust_in_section(&compiled, &format!("{name}.bin"), self.section.as_deref());
        for (extension, bytes) in [("rs", module.source.as_bytes()), ("bin", &module.constants)] {
            let path = out.join(name).with_extension(extension);
            fs::write(&path, bytes).map_err(Error::file(&path))?;
        }
        Ok(compiled)
    }
}

fn core_for(target: &str, named: Option<Core>) -> Result<Core> {
    match (Core::for_target(target), named) {
        // A firmware's host tests run the very steps that the device will.
        ([Core::Host], Some(core)) => Ok(core),
        (cores, Some(core)) => {
            // The kernels of a Cortex-M3 suit an Armv8-M core that lacks the DSP extension.
            ensure!(cores.contains(&core) || !core.has_dsp(), "the target {target} cannot run kernels for {core}");
            Ok(core)
        }
        ([Core::M33, ..], None) => Err(invalid!(
            "the target {target} does not say which core it is; add `.core(Core::M33)` or `.core(Core::M55)`, or \
             `.core(Core::M3)` for a core without the DSP extension"
        )),
        (cores, None) => Ok(cores[0]),
    }
}
