//! Steps, the memory that they work on, and the order in which they run.
//!
//! A step is a kernel's parameters and a list of [`Operand`]s, or a [`Flow`] that chooses the next step. Each kernel
//! states a [`Footprint`], and a [`Step`] exists only once its operands have been checked against it. Kernels see their
//! operands as bounded [`View`]s, never as references, so operands that overlap are harmless to memory safety.

mod cursor;
mod footprint;
mod kernel;
mod marks;
mod memory;
mod operand;
mod step;
mod trace;
mod view;

pub(crate) use cursor::yield_now;
pub use cursor::{Cursor, Flow, FlowKind, Progress, RunError, Schedule};
pub use footprint::{Access, Footprint, MAX_OPERANDS, Span, extent, product};
pub use kernel::{Call, Entry, GENERAL, Kernel, KernelSet};
pub use marks::{Marks, Spans};
pub use memory::{ALIGNMENT, Aligned, Memory};
pub use operand::{Limits, Operand, Region};
pub use step::Step;
pub use trace::Tracer;
pub use view::{Bytes, View, ViewMut};
