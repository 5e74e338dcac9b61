//! How to compile.

use tinwork::Core;

use crate::operators::OperatorSet;

/// What to favour when speed and memory pull apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimize {
    /// The fewest cycles.
    #[default]
    Speed,
    /// The smallest arena.
    Ram,
}

/// Everything besides the graph that decides an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The core to compile for.
    pub core: Core,
    /// What to favour.
    pub optimize: Optimize,
    /// The most bytes that arena and state may take together.
    pub ram: Option<usize>,
    /// Uses only plain kernels and rewrites nothing: the reference that everything else is compared with.
    pub plain: bool,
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
        let settings = Settings { core, optimize: Optimize::default(), ram: None, plain: false };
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
