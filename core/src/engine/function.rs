//! One function of a program.

use core::ops::{DerefMut, Range};

use super::{Context, Error, Key, Role, Session};
use crate::{
    Program,
    program::{Port, StepInfo},
    schedule::Schedule,
};

/// One function of a program: its inputs, outputs and steps.
pub struct Function<'p, P> {
    pub(super) program: &'p P,
    name: &'p str,
    /// The first input, the first output, and one past the last output.
    ports: [u32; 3],
    pub(super) schedule: Schedule,
}

impl<P> Clone for Function<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Function<'_, P> {}

impl<'p, P: Program> Function<'p, P> {
    pub(super) fn new(program: &'p P, index: u32) -> Option<Self> {
        let signature = program.function(index)?;
        let ports = [signature.inputs.start, signature.outputs.start, signature.outputs.end];
        Some(Self { program, name: signature.name, ports, schedule: signature.schedule })
    }

    /// Its name.
    pub fn name(&self) -> &'p str {
        self.name
    }

    /// Its inputs, in order.
    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = Port<'p>> + use<'p, P> {
        self.ports(self.ports[0]..self.ports[1])
    }

    /// Its outputs, in order.
    pub fn outputs(&self) -> impl DoubleEndedIterator<Item = Port<'p>> + use<'p, P> {
        self.ports(self.ports[1]..self.ports[2])
    }

    /// The input with this name, or at this position.
    pub fn input<'k>(&self, key: impl Into<Key<'k>>) -> Result<Port<'p>, Error> {
        self.find_input(key.into()).map(|(_, port)| port)
    }

    /// The output with this name, or at this position.
    pub fn output<'k>(&self, key: impl Into<Key<'k>>) -> Result<Port<'p>, Error> {
        key.into().find(Role::Output, self.outputs(), |port| port.name).map(|(_, port)| port)
    }

    /// Its schedule: each step's position in the program, as errors and tracers give it, and what the step does.
    pub fn steps(&self) -> impl Iterator<Item = (u32, StepInfo<'p>)> + use<'p, P> {
        let program = self.program;
        (self.schedule.start..self.schedule.end).filter_map(|step| Some((step, program.step(step)?)))
    }

    /// Prepares to run a model that has no state in `arena`: [`arena_bytes`](super::Engine::arena_bytes) or more, aligned.
    pub fn session<'s>(&self, arena: &'s mut [u8]) -> Result<Session<'p, 's, P>, Error> {
        Session::new(*self, arena, None)
    }

    /// Prepares to run in `arena`, with the state of `context`.
    pub fn session_with<'s>(
        &self,
        arena: &'s mut [u8],
        context: &'s mut Context<impl DerefMut<Target = [u8]> + ?Sized>,
    ) -> Result<Session<'p, 's, P>, Error> {
        Session::new(*self, arena, Some(context.lend(self.program.about().fingerprint)?))
    }

    pub(super) fn input_count(&self) -> usize {
        (self.ports[0]..self.ports[1]).len()
    }

    pub(super) fn find_input(&self, key: Key<'_>) -> Result<(usize, Port<'p>), Error> {
        key.find(Role::Input, self.inputs(), |port| port.name)
    }

    fn ports(&self, range: Range<u32>) -> impl DoubleEndedIterator<Item = Port<'p>> + use<'p, P> {
        let program = self.program;
        range.filter_map(|index| program.port(index))
    }
}
