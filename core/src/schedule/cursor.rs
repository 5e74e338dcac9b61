//! The order in which steps run.

use core::{fmt, future, mem, task::Poll};

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Memory, Operand, Tracer};
use crate::{Fault, Program};

/// The steps of one function, as a range of its program's steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Schedule {
    /// The first step.
    pub start: u32,
    /// One past the last step.
    pub end: u32,
    /// How many passes all the loops of one run may take together.
    pub loop_limit: u32,
}

crate::choice! {
    /// What a [`Flow`] step does.
    pub enum FlowKind {
        /// Ends a pass over the kernel calls from the target on, and goes back until `count` passes are done.
        Repeat,
        /// Goes forward to the target if its operand, one byte, is zero.
        Branch,
        /// Goes forward to the target.
        Jump,
        /// Goes back to the target, which counts against the schedule's loop limit.
        Loop,
    }
}

crate::record! {
    /// A step that chooses the next step.
    pub struct Flow {
        /// What it does.
        pub kind: FlowKind,
        /// The step that it may go to.
        pub target: u32,
        /// The passes of a repeat; otherwise unused.
        pub count: u32,
    }
}

impl Flow {
    /// Stands in an image where a kernel call has its kernel's name.
    pub const NAME: &str = "flow";
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Progress {
    /// A step ran, and more follow.
    Running,
    /// The outputs are ready.
    Done,
}

/// A step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RunError {
    /// The step's position in its program.
    pub step: u32,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {}: {}", self.step, self.fault)
    }
}

impl core::error::Error for RunError {}

/// A position in a run. [`advance`](Self::advance) is the primitive that every way of running is a loop over.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    position: u32,
    end: u32,
    pass: u32,
    loops_left: u32,
}

impl Cursor {
    /// The start of `schedule`.
    #[inline]
    pub const fn new(schedule: Schedule) -> Self {
        Self { position: schedule.start, end: schedule.end, pass: 0, loops_left: schedule.loop_limit }
    }

    /// The step that runs next.
    #[inline]
    pub const fn position(&self) -> u32 {
        self.position
    }

    /// The pass of the repeat that the next step is in, or 0.
    #[inline]
    pub const fn pass(&self) -> u32 {
        self.pass
    }

    /// Whether no step is left.
    #[inline]
    pub const fn is_done(&self) -> bool {
        self.position >= self.end
    }

    /// Runs the next step, if there is one.
    #[inline]
    pub fn advance(&mut self, program: &(impl Program + ?Sized), memory: &Memory<'_>) -> Result<Progress, RunError> {
        if !self.is_done() {
            let step = self.position;
            self.position += 1;
            if let Err(fault) = program.execute(step, self, memory) {
                // Stay on the failed step, so that advancing again cannot report a run with a hole in it as done.
                self.position = step;
                return Err(RunError { step, fault });
            }
        }
        Ok(if self.is_done() { Progress::Done } else { Progress::Running })
    }

    /// Runs the next step, if there is one, between calls to `tracer`.
    #[inline]
    pub fn advance_traced(
        &mut self,
        program: &(impl Program + ?Sized),
        memory: &Memory<'_>,
        tracer: &mut impl Tracer,
    ) -> Result<Progress, RunError> {
        if self.is_done() {
            return Ok(Progress::Done);
        }
        let step = self.position;
        tracer.begin(step);
        let progress = self.advance(program, memory);
        tracer.end(step);
        progress
    }

    /// Runs all the steps that are left.
    #[inline]
    pub fn finish(mut self, program: &(impl Program + ?Sized), memory: &Memory<'_>) -> Result<(), RunError> {
        while self.advance(program, memory)? != Progress::Done {}
        Ok(())
    }

    /// Carries out a flow step. For implementations of [`Program::execute`].
    #[inline]
    pub fn follow(&mut self, flow: &Flow, operands: &[Operand], memory: &Memory<'_>) -> Result<(), Fault> {
        let taken = match flow.kind {
            FlowKind::Repeat => {
                self.pass = if self.pass.saturating_add(1) < flow.count { self.pass + 1 } else { 0 };
                self.pass != 0
            }
            FlowKind::Branch => {
                memory.resolve(operands.first().ok_or(Fault::OutOfBounds)?, 0)?.view::<u8>()?.get(0)? == 0
            }
            FlowKind::Jump => true,
            FlowKind::Loop => {
                self.loops_left = self.loops_left.checked_sub(1).ok_or(Fault::LoopLimit)?;
                true
            }
        };
        if taken {
            self.position = flow.target;
        }
        Ok(())
    }
}

/// Lets an executor run its other tasks once.
pub(crate) fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    future::poll_fn(move |task| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}
