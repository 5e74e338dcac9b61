//! Hooks around each step.

/// Is told when each step starts and ends, to time it or to feed a watchdog.
///
/// It is a type parameter, so a run without one has no code for it. `step` is the position that
/// [`Program::step`](crate::Program::step) describes.
pub trait Tracer {
    /// The step is about to run.
    fn begin(&mut self, step: u32) {
        _ = step;
    }

    /// The step has run, or failed.
    fn end(&mut self, step: u32) {
        _ = step;
    }
}

/// No tracing.
impl Tracer for () {}
