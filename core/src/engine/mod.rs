//! Runs any [`Program`], linked or loaded, by the names of its functions, inputs and outputs.
//!
//! An [`Engine`] describes a program and finds its [`Function`]s. A [`Session`] joins a function to an arena, and to a
//! [`Context`] if the model has state; it takes inputs and runs at once, in batches, or as a [`Run`] of single steps.
//! A [`Queue`] shares a pool of arenas between submitted requests.
//!
//! ```
//! use tinwork::{Engine, Program, engine::Error, tensor::Tensor};
//!
//! fn classify<'p>(program: &'p impl Program, arena: &mut [u8], features: Tensor<'_>) -> Result<&'p str, Error> {
//!     let mut session = Engine::new(program).function("main")?.session(arena)?;
//!     let [best] = session.predict(&features)?.top()?;
//!     Ok(best.label)
//! }
//! ```

mod classes;
pub mod conform;
mod context;
mod error;
mod function;
mod inputs;
mod outputs;
mod queue;
mod request;
mod run;
mod session;

pub use classes::{Class, Classes, class_count, top_classes};
pub use context::Context;
pub use error::{Error, Mismatch, Role, Sizes};
pub use function::Function;
pub use inputs::{Give, Inputs, Key};
pub use outputs::Outputs;
pub use queue::{Handler, Queue, Reader, Reply};
pub use request::{Refused, Request, Ticket};
pub use run::Run;
pub use session::{MAX_INPUTS, Session};

use core::ops::DerefMut;

use crate::{
    Program,
    image::{Name, format::FORMAT_VERSION},
    program::About,
    schedule::ALIGNMENT,
};

/// What an engine may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Configuration<'a> {
    units: Option<&'a [&'a str]>,
}

impl<'a> Configuration<'a> {
    /// Allows only the compute units with these names, such as [`CPU`](crate::program::CPU). The default allows all.
    pub const fn units(units: &'a [&'a str]) -> Self {
        Self { units: Some(units) }
    }

    fn allows(&self, unit: &str) -> bool {
        self.units.is_none_or(|units| units.contains(&unit))
    }
}

/// A program that is ready to run. It holds no memory, so copies of it can serve any number of callers.
pub struct Engine<'p, P> {
    program: &'p P,
}

impl<P> Clone for Engine<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Engine<'_, P> {}

impl<'p, P: Program> Engine<'p, P> {
    /// An engine for an [`Image`](crate::Image), or for the `Program` of a generated module.
    pub const fn new(program: &'p P) -> Self {
        Self { program }
    }

    /// An engine, unless a step was compiled for a compute unit that `configuration` does not allow.
    pub fn configured(program: &'p P, configuration: Configuration<'_>) -> Result<Self, Error> {
        let mut units = (0..).map_while(|step| Some((step, program.step(step)?.unit())));
        match units.find(|(_, unit)| !configuration.allows(unit)) {
            Some((step, unit)) => Err(Error::Unit { step, unit: Name::new(unit) }),
            None => Ok(Self::new(program)),
        }
    }

    /// The program.
    pub const fn program(&self) -> &'p P {
        self.program
    }

    /// The model's description, its core, and the version of the compiler that made it.
    pub fn about(&self) -> About<'p> {
        self.program.about()
    }

    /// The version of the program's format. Any other is refused when it is loaded.
    pub const fn format_version(&self) -> u32 {
        FORMAT_VERSION
    }

    /// Each key of the model's metadata, with its value.
    pub fn metadata(&self) -> impl Iterator<Item = (&'p str, &'p [u8])> + use<'p, P> {
        let program = self.program;
        (0..).map_while(|index| program.metadata(index))
    }

    /// The metadata under one key.
    pub fn metadata_value(&self, key: &str) -> Option<&'p [u8]> {
        self.metadata().find_map(|(found, value)| (found == key).then_some(value))
    }

    /// Every function. The first is the default.
    pub fn functions(&self) -> impl Iterator<Item = Function<'p, P>> + use<'p, P> {
        let program = self.program;
        (0..).map_while(|index| Function::new(program, index))
    }

    /// The function with this name, or at this position.
    pub fn function<'k>(&self, key: impl Into<Key<'k>>) -> Result<Function<'p, P>, Error> {
        let found = key.into().find(Role::Function, self.functions(), Function::name);
        found.map(|(_, function)| function)
    }

    /// The bytes of one arena, rounded up so that arenas can lie side by side.
    pub fn arena_bytes(&self) -> usize {
        (self.about().limits.arena as usize).div_ceil(ALIGNMENT).saturating_mul(ALIGNMENT)
    }

    /// The bytes of one context.
    pub fn state_bytes(&self) -> usize {
        self.about().limits.state as usize
    }

    /// A context in the model's initial state, which owns `storage`: [`state_bytes`](Self::state_bytes) or more, aligned.
    pub fn context<B: DerefMut<Target = [u8]>>(&self, mut storage: B) -> Result<Context<B>, Error> {
        region(Role::State, &mut storage, self.state_bytes())?;
        Ok(Context::new(self.about().fingerprint, self.state_bytes(), storage))
    }
}

/// The first `need` of `bytes`, if they can serve as a region.
fn region(role: Role, bytes: &mut [u8], need: usize) -> Result<&mut [u8], Error> {
    let have = bytes.len();
    let bytes = bytes.get_mut(..need).ok_or(Error::TooSmall { role, need, have })?;
    let is_aligned = need == 0 || bytes.as_ptr().addr().is_multiple_of(ALIGNMENT);
    if is_aligned { Ok(bytes) } else { Err(Error::Misaligned(role)) }
}
