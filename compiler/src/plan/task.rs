//! Steps, before their operands have places.

use std::{any::Any, fmt::Debug, ops::Range, sync::Arc};

use tinwork::schedule::{Access, FlowKind, Footprint, Kernel, Region, Span};

use super::{Buffers, Slot};
use crate::{Decision, Result, bail, ensure, graph::Location};

/// Any kernel's parameters. `Debug` prints them as a Rust expression.
pub trait AnyKernel: Any + Debug + Send + Sync {
    /// See [`Kernel::NAME`].
    fn name(&self) -> &'static str;
    /// See [`Kernel::VERSION`].
    fn version(&self) -> u32;
    /// See [`Kernel::MODULE`].
    fn module(&self) -> &'static str;
    /// See [`Kernel::footprint`].
    fn footprint(&self) -> Footprint;
    /// The parameters as an image stores them.
    fn bytes(&self) -> &[u8];
}

impl<K: Kernel> AnyKernel for K {
    fn name(&self) -> &'static str {
        K::NAME
    }

    fn version(&self) -> u32 {
        K::VERSION
    }

    fn module(&self) -> &'static str {
        K::MODULE
    }

    fn footprint(&self) -> Footprint {
        Kernel::footprint(self)
    }

    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// A place in a routine that a flow step can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) usize);

/// The node that a task computes.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub name: String,
    pub operator: String,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub origin: Arc<Origin>,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub(crate) enum Work {
    Call(Call),
    Label(Label),
    /// `count` is the passes of a repeat, or the most that a loop may take in one run.
    Flow {
        kind: FlowKind,
        target: Label,
        count: u32,
        flag: Option<Slot>,
    },
}

/// A kernel call.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub kernel: Arc<dyn AnyKernel>,
    /// One for each span of the footprint.
    pub slots: Vec<Slot>,
    /// How many times in a row it runs.
    pub passes: u32,
    /// Estimated cycles for one pass.
    pub cost: u64,
    /// Why this kernel was chosen, and what would be faster.
    pub notes: Vec<String>,
    /// The variants that it was chosen from.
    pub decision: Option<Arc<Decision>>,
    /// The variants that its operator offers.
    pub alternatives: Vec<Alternative>,
}

/// A kernel that can take a call's place, with the same operands but for scratch.
#[derive(Clone, Debug)]
pub(crate) struct Alternative {
    pub kernel: Arc<dyn AnyKernel>,
    pub cost: u64,
    pub is_approximate: bool,
}

impl Call {
    /// A call with `operands` for the footprint's spans other than scratch, which is added here.
    pub fn new(kernel: impl Kernel, operands: &[Slot], passes: u32, buffers: &mut Buffers) -> Result<Self> {
        Self::of_any(Arc::new(kernel), operands, passes, buffers)
    }

    pub fn of_any(kernel: Arc<dyn AnyKernel>, operands: &[Slot], passes: u32, buffers: &mut Buffers) -> Result<Self> {
        /// A guess for kernels that have no cost model.
        const CYCLES_PER_BYTE: u64 = 6;
        let (name, footprint) = (kernel.name(), kernel.footprint());
        if let Some(reason) = footprint.unmet() {
            bail!("kernel `{name}` cannot take {reason}");
        }
        let wanted = footprint.spans().iter().filter(|span| span.access != Access::Scratch).count();
        ensure!(wanted == operands.len(), "kernel `{name}` takes {wanted} operands, not {}", operands.len());
        let mut slots = operands.to_vec();
        for (position, span) in footprint.spans().iter().enumerate() {
            if span.access == Access::Scratch {
                slots.insert(position, buffers.add(Region::Arena, "scratch", span.bytes as usize));
            }
        }
        let cost = footprint.spans().iter().map(|span| u64::from(span.bytes) * CYCLES_PER_BYTE).sum();
        let call = Self { kernel, slots, passes, cost, notes: Vec::new(), decision: None, alternatives: Vec::new() };
        for (position, operand) in call.uses().enumerate() {
            let (Use { slot, span, .. }, bytes) = (operand, operand.bytes());
            let fits = span.bytes == 0 || bytes.start <= bytes.end && bytes.end <= buffers[slot.buffer].bytes;
            ensure!(fits, "operand {position} of kernel `{name}` reaches outside its tensor");
            let is_aligned = (slot.offset | slot.advance.unsigned_abs()).is_multiple_of(span.alignment as usize);
            ensure!(is_aligned, "operand {position} of kernel `{name}` is not aligned to {} bytes", span.alignment);
        }
        Ok(call)
    }

    /// The parameters, if this calls a `K`.
    pub fn kernel<K: Kernel>(&self) -> Option<&K> {
        (&*self.kernel as &dyn Any).downcast_ref()
    }

    pub fn uses(&self) -> impl Iterator<Item = Use> + use<> {
        let (footprint, passes) = (self.kernel.footprint(), self.passes);
        self.slots.clone().into_iter().enumerate().map(move |(at, slot)| Use {
            slot,
            span: footprint.spans()[at],
            passes,
        })
    }
}

/// What a task does with one operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub slot: Slot,
    pub span: Span,
    pub passes: u32,
}

impl Use {
    /// The bytes of the buffer that all passes span together.
    pub fn bytes(&self) -> Range<usize> {
        let (first, last) = (self.slot.offset, self.slot.plus(self.slot.advance * (self.passes as isize - 1)).offset);
        first.min(last)..first.max(last).wrapping_add(self.span.bytes as usize)
    }

    /// Whether the two span any of the same bytes.
    pub fn meets(&self, other: &Self) -> bool {
        let (own, theirs) = (self.bytes(), other.bytes());
        self.slot.buffer == other.slot.buffer && own.start < theirs.end && theirs.start < own.end
    }

    pub fn writes(&self) -> bool {
        self.span.access != Access::Read
    }
}

impl Task {
    pub fn uses(&self) -> Vec<Use> {
        let span = Span { access: Access::Read, bytes: 1, alignment: 1, lead: None };
        match &self.work {
            Work::Call(call) => call.uses().collect(),
            Work::Flow { flag: Some(slot), .. } => vec![Use { slot: *slot, span, passes: 1 }],
            _ => Vec::new(),
        }
    }

    pub fn slots_mut(&mut self) -> &mut [Slot] {
        match &mut self.work {
            Work::Call(call) => &mut call.slots,
            Work::Flow { flag, .. } => flag.as_mut_slice(),
            Work::Label(_) => &mut [],
        }
    }
}
