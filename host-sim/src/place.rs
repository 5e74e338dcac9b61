//! Where a program runs.

use std::{fmt, str::FromStr};

use tinwork::{Core, schedule::RunError};
use tinwork_compiler::{Compiled, CompiledFunction, bail, ensure, invalid};

use crate::{
    Error, Result, Simulator,
    qemu::{Emulator, Loaded},
};

/// Somewhere that holds one compiled program and its state. A new one starts in the initial state.
pub trait Runner {
    /// Gives the state its initial value.
    fn reset(&mut self) -> Result<()>;

    /// Runs the function at this position once, from the bytes of all its inputs to those of its outputs.
    ///
    /// The state carries over to the next run.
    fn run(&mut self, function: usize, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>>;
}

/// The function at `position`, if `inputs` are the size of its own.
pub(crate) fn function_for<'a>(
    compiled: &'a Compiled,
    position: usize,
    inputs: &[&[u8]],
) -> Result<&'a CompiledFunction> {
    let function = compiled.functions.get(position).ok_or_else(|| invalid!("there is no function {position}"))?;
    let fits = inputs.iter().map(|input| input.len()).eq(function.inputs.iter().map(|port| port.ty.bytes()));
    ensure!(fits, "the inputs given are not the size of those of `{}`", function.name);
    Ok(function)
}

/// Names the node whose step failed.
pub(crate) fn step_failed(compiled: &Compiled, error: RunError) -> Error {
    match compiled.steps.get(error.step as usize) {
        Some(step) => invalid!("`{}` ({}, {}): {}", step.label, step.operator, step.location, error.fault),
        None => invalid!("{error}"),
    }
}

/// A kind of [`Runner`], written `host`, `sim:CORE` or `qemu:CORE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// This machine, with the kernels that suit it.
    #[default]
    Host,
    /// This machine, with a core's image and the portable twins of its kernels.
    Sim(Core),
    /// An emulated board.
    Qemu {
        /// Its core.
        core: Core,
        /// Whether the program is linked into firmware of its own, rather than loaded by the general runner.
        linked: bool,
    },
}

impl Place {
    /// The core to compile for.
    pub fn core(self) -> Core {
        match self {
            Self::Host => Core::Host,
            Self::Sim(core) | Self::Qemu { core, .. } => core,
        }
    }

    /// The same place, with the program linked into firmware.
    pub fn linked(self) -> Result<Self> {
        let Self::Qemu { core, .. } = self else {
            bail!("only `qemu:CORE` runs linked firmware, and this is `{self}`")
        };
        Ok(Self::Qemu { core, linked: true })
    }

    /// Starts a program that was compiled for [`core`](Self::core).
    pub fn start(self, compiled: &Compiled) -> Result<Box<dyn Runner + '_>> {
        let core = compiled.settings.core;
        ensure!(core == self.core(), "a program for {core} cannot run on `{self}`");
        match self {
            Self::Host | Self::Sim(_) => Ok(Box::new(Simulator::new(compiled)?)),
            Self::Qemu { linked: false, .. } => Ok(Box::new(Loaded::new(Emulator::general(core)?, compiled)?)),
            Self::Qemu { .. } => Ok(Box::new(Loaded::new(Emulator::linked(core, &[compiled])?, compiled)?)),
        }
    }
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let core = |name| {
            let names: Vec<_> = Core::ALL.iter().map(|core| core.name()).collect();
            Core::from_name(name).ok_or_else(|| invalid!("the cores are {}", names.join(", ")))
        };
        match text.split_once(':') {
            None if text == "host" => Ok(Self::Host),
            Some(("sim", name)) => Ok(Self::Sim(core(name)?)),
            Some(("qemu", name)) => Ok(Self::Qemu { core: core(name)?, linked: false }),
            _ => bail!("a place is `host`, `sim:CORE` or `qemu:CORE`"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Sim(core) => write!(f, "sim:{core}"),
            Self::Qemu { core, .. } => write!(f, "qemu:{core}"),
        }
    }
}
