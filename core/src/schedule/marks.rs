//! The kernel options that a program records for its steps.

use super::Tracer;
use crate::Program;

/// The steps of a program that were compiled with one option. They are stored as metadata, a bit for each step.
#[derive(Clone, Copy, Debug)]
pub struct Marks<'a>(&'a [u8]);

impl<'a> Marks<'a> {
    /// The key for steps whose kernels have reduced precision.
    pub const REDUCED_PRECISION: &'static str = "tinwork.reduced_precision";
    /// The key for steps that [`Spans`] reports.
    pub const TRACE_SPANS: &'static str = "tinwork.trace_spans";

    /// The steps that `program` lists under `key`.
    pub fn of(program: &'a impl Program, key: &str) -> Self {
        let found = (0..u32::MAX).map_while(|index| program.metadata(index)).find(|(name, _)| *name == key);
        Self(found.map_or(&[], |(_, bits)| bits))
    }

    /// Whether no step has the option.
    pub fn is_empty(self) -> bool {
        self.0.iter().all(|bits| *bits == 0)
    }

    /// Whether this step has the option.
    pub fn contains(self, step: u32) -> bool {
        self.0.get(step as usize / 8).is_some_and(|bits| (bits >> (step % 8)) & 1 == 1)
    }
}

/// Tells a [`Tracer`] of only the steps that were compiled with trace spans.
#[derive(Debug)]
pub struct Spans<'a, T> {
    marks: Marks<'a>,
    tracer: &'a mut T,
}

impl<'a, T: Tracer> Spans<'a, T> {
    /// A tracer for the runs of `program`.
    pub fn new(program: &'a impl Program, tracer: &'a mut T) -> Self {
        Self { marks: Marks::of(program, Marks::TRACE_SPANS), tracer }
    }
}

impl<T: Tracer> Tracer for Spans<'_, T> {
    fn begin(&mut self, step: u32) {
        if self.marks.contains(step) {
            self.tracer.begin(step);
        }
    }

    fn end(&mut self, step: u32) {
        if self.marks.contains(step) {
            self.tracer.end(step);
        }
    }
}
