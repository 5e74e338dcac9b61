//! A run that goes one step at a time.

use super::{
    Error, Function, Outputs,
    context::{Condition, State},
};
use crate::{
    Program,
    schedule::{Cursor, Memory, Progress, RunError, Tracer, yield_now},
};

/// A run in progress, from [`Session::start`](super::Session::start).
///
/// Dropping it cancels it. If it has taken a step and not its last, its context is then
/// [interrupted](super::Context::is_interrupted), as it is when a step fails.
#[must_use = "a run does nothing until it is advanced"]
pub struct Run<'p, 's, P> {
    pub(super) function: Function<'p, P>,
    pub(super) arena: &'s mut [u8],
    pub(super) state: Option<State<'s>>,
    pub(super) cursor: Cursor,
}

impl<'p, 's, P: Program> Run<'p, 's, P> {
    /// The position in the program of the step that runs next, if any is left.
    pub fn next_step(&self) -> Option<u32> {
        (!self.cursor.is_done()).then_some(self.cursor.position())
    }

    /// Runs the next step, if there is one.
    pub fn advance(&mut self) -> Result<Progress, Error> {
        self.advance_traced(&mut ())
    }

    /// Runs the next step, if there is one, between calls to `tracer`.
    pub fn advance_traced(&mut self, tracer: &mut impl Tracer) -> Result<Progress, Error> {
        let (program, step) = (self.function.program, self.cursor.position());
        self.mark(Condition::Changing);
        let state = self.state.as_mut().map(|state| &mut *state.bytes).unwrap_or_default();
        let memory = Memory::new(program.constants(), state, self.arena).map_err(|fault| RunError { step, fault })?;
        let progress = self.cursor.advance_traced(program, &memory, tracer)?;
        if progress == Progress::Done {
            self.mark(Condition::Settled);
        }
        Ok(progress)
    }

    /// Runs all the steps that are left.
    pub fn finish(self) -> Result<Outputs<'p, 's, P>, Error> {
        self.finish_traced(&mut ())
    }

    /// Runs all the steps that are left, each between calls to `tracer`.
    pub fn finish_traced(mut self, tracer: &mut impl Tracer) -> Result<Outputs<'p, 's, P>, Error> {
        while self.advance_traced(tracer)? != Progress::Done {}
        Ok(Outputs::new(self.function, self.arena))
    }

    /// Runs all the steps that are left, and lets other tasks run between them.
    pub async fn finish_async(mut self) -> Result<Outputs<'p, 's, P>, Error> {
        while self.advance()? != Progress::Done {
            yield_now().await;
        }
        self.finish()
    }

    /// Abandons the run, as dropping it does.
    pub fn cancel(self) {}

    fn mark(&mut self, condition: Condition) {
        if let Some(state) = self.state.as_mut().filter(|state| !state.bytes.is_empty()) {
            *state.condition = condition;
        }
    }
}
