//! How to compile.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tinwork::Core;

use crate::{KernelOption, StepSettings, Tune, operators::OperatorSet};

/// What to favour when speed and memory pull apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Optimize {
    /// The fewest cycles.
    #[default]
    Speed,
    /// The least product of RAM and cycles: memory is saved for as long as each percent costs less than one of speed.
    Ram,
}

/// Everything besides the graph that decides an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The core to compile for.
    pub core: Core,
    /// What to favour.
    pub optimize: Optimize,
    /// The most bytes that arena and state may take together. The fastest schedule that fits is chosen.
    pub ram: Option<usize>,
    /// Uses only plain kernels and rewrites nothing: the reference that everything else is compared with.
    pub plain: bool,
    /// Options for every step whose kernel allows them.
    pub kernel_options: BTreeSet<KernelOption>,
    /// What is asked of particular steps, by label.
    pub steps: BTreeMap<String, StepSettings>,
}

/// One change to [`Settings`]. Archives store these, so new variants go at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Setting {
    /// What to favour.
    Optimize(Optimize),
    /// The most bytes of RAM.
    Ram(usize),
    /// See [`Settings::plain`].
    Plain,
    /// Turns an option on for every step that allows it.
    Enable(KernelOption),
    /// Turns an option off for every step.
    Disable(KernelOption),
    /// Asks something of the steps with a label.
    Tune(String, Tune),
}

impl Settings {
    /// Turns an option on for every step whose kernel allows it.
    pub fn enable(&mut self, option: KernelOption) -> &mut Self {
        self.kernel_options.insert(option);
        self
    }

    /// Picks the variant of the steps with this label, or gives them an option. Compiling fails if they cannot comply.
    pub fn tune(&mut self, label: &str, tune: impl Into<Tune>) -> &mut Self {
        let step = self.steps.entry(label.into()).or_default();
        step.is_required = true;
        match tune.into() {
            Tune::Variant(number) => step.tuning = Some(number),
            Tune::Option(option) => _ = step.options.insert(option),
            Tune::Auto => (step.tuning, step.options) = Default::default(),
        }
        self
    }

    /// Whether `option` is on for the steps with this label.
    pub fn asks(&self, label: &str, option: KernelOption) -> bool {
        self.kernel_options.contains(&option)
            || self.steps.get(label).is_some_and(|step| step.options.contains(&option))
    }

    /// Lets what has been asked of labelled steps so far lapse where it cannot be met.
    pub fn relax(&mut self) {
        self.steps.values_mut().for_each(|step| step.is_required = false);
    }

    /// The changes that lead from the defaults to these settings.
    pub fn changes(&self) -> Vec<Setting> {
        let mut changes =
            Vec::from_iter((self.optimize != Optimize::default()).then_some(Setting::Optimize(self.optimize)));
        changes.extend(self.ram.map(Setting::Ram));
        changes.extend(self.plain.then_some(Setting::Plain));
        changes.extend(self.kernel_options.iter().copied().map(Setting::Enable));
        for (label, step) in &self.steps {
            let tunes = step.options.iter().copied().map(Tune::Option).chain(step.tuning.map(Tune::Variant));
            changes.extend(tunes.map(|tune| Setting::Tune(label.clone(), tune)));
        }
        changes
    }
}

impl Extend<Setting> for Settings {
    fn extend<I: IntoIterator<Item = Setting>>(&mut self, changes: I) {
        for change in changes {
            match change {
                Setting::Optimize(optimize) => self.optimize = optimize,
                Setting::Ram(bytes) => self.ram = Some(bytes),
                Setting::Plain => self.plain = true,
                Setting::Enable(option) => _ = self.enable(option),
                Setting::Disable(option) => {
                    self.kernel_options.remove(&option);
                    self.steps.values_mut().for_each(|step| _ = step.options.remove(&option));
                }
                Setting::Tune(label, tune) => _ = self.tune(&label, tune),
            }
        }
    }
}

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    /// What decides the image.
    pub settings: Settings,
    /// The operators that the graph may use.
    pub operators: OperatorSet,
}

impl From<Core> for Options {
    fn from(core: Core) -> Self {
        let settings = Settings {
            core,
            optimize: Optimize::default(),
            ram: None,
            plain: false,
            kernel_options: BTreeSet::new(),
            steps: BTreeMap::new(),
        };
        Self { settings, operators: OperatorSet::default() }
    }
}

impl Options {
    /// The options of the reference: see [`Settings::plain`].
    pub fn plain() -> Self {
        let mut options = Self::from(Core::Host);
        options.settings.plain = true;
        options
    }
}
