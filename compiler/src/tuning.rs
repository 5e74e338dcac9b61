//! What a user can ask of a step's kernel, and what the compiler decided for it.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, invalid};

/// A choice about how a kernel works. Archives store these, so new variants go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum KernelOption {
    /// Approximates functions of floats with `micromath`. No other option changes a result.
    ReducedPrecision,
    /// Computes the layer in one step that gathers no tiles in scratch.
    NoTiling,
    /// Marks the step for [`Spans`](tinwork::schedule::Spans).
    TraceSpans,
    /// Puts the step's notes in [`Compiled::explanation`](crate::Compiled::explanation).
    Verbose,
}

impl KernelOption {
    /// Every option.
    pub const ALL: [Self; 4] = [Self::ReducedPrecision, Self::NoTiling, Self::TraceSpans, Self::Verbose];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::ReducedPrecision => "reduced-precision",
            Self::NoTiling => "no-tiling",
            Self::TraceSpans => "trace-spans",
            Self::Verbose => "verbose",
        }
    }

    pub(crate) fn list<'a>(options: impl IntoIterator<Item = &'a Self>) -> String {
        options.into_iter().map(|option| option.name()).collect::<Vec<_>>().join(", ")
    }
}

/// Something asked of the steps with one label. It parses from a number, an option's name or `auto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tune {
    /// Sets the tuning parameter: the position of a variant in [`Decision::variants`].
    Variant(usize),
    /// Turns an option on.
    Option(KernelOption),
    /// Withdraws what was asked of them before.
    Auto,
}

impl From<usize> for Tune {
    fn from(number: usize) -> Self {
        Self::Variant(number)
    }
}

impl From<KernelOption> for Tune {
    fn from(option: KernelOption) -> Self {
        Self::Option(option)
    }
}

impl FromStr for Tune {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let option = KernelOption::ALL.into_iter().find(|option| option.name() == text).map(Self::Option);
        let tune = option.or(text.parse().ok().map(Self::Variant)).or((text == "auto").then_some(Self::Auto));
        tune.ok_or_else(|| {
            invalid!("expected a variant's number, auto, or one of {}", KernelOption::list(&KernelOption::ALL))
        })
    }
}

/// All that is asked of the steps with one label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepSettings {
    /// Their options.
    pub options: BTreeSet<KernelOption>,
    /// Their tuning parameter, unless the cost model is to set it.
    pub tuning: Option<usize>,
    /// Whether it is an error if there are no such steps, or they cannot comply.
    pub is_required: bool,
}

/// The ways in which one core can compute a step, and the one that was taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The variants that apply, starting with the plain kernel. Their positions are the tuning parameter's range.
    pub variants: Vec<Variant>,
    /// The position of the one that runs.
    pub tuning: usize,
    /// The options that the kernel allows.
    pub allowed: BTreeSet<KernelOption>,
}

impl Decision {
    /// The variant that runs.
    pub fn chosen(&self) -> &Variant {
        &self.variants[self.tuning]
    }
}

/// One way to compute a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// What it does, in a few words.
    pub name: String,
    /// The cost model's estimate for one pass.
    pub cycles: u64,
    /// Whether it has reduced precision.
    pub is_approximate: bool,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, about {} cycles", self.name, self.cycles)
    }
}
