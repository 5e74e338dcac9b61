//! Chooses the kernel for each step. Each family's file says when its tuned kernels apply, how their operands are
//! packed, and what they cost.

mod add;
mod alternatives;
mod approximate;
mod binary;
pub(crate) mod conv;
mod copy;
mod decide;
mod depthwise;
mod floats;
mod gemm;
mod integers;
mod pointwise;
mod pool;
pub(crate) mod requantize;
pub(crate) mod requests;
mod residual;
mod scalar;
mod vector;
mod winograd;

use std::collections::BTreeSet;

pub(crate) use decide::Menu;
use tinwork::{
    Core,
    schedule::{Access, Kernel},
};

use crate::{
    KernelOption, Optimize, Options, Result, Settings,
    plan::{self, Buffers, Call, Routine, Slot, Spare, Task, Work},
};

/// Looks at a call to a plain kernel, and offers what could replace it.
type Family = fn(&mut Choice<'_>);

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    add::offer,
    alternatives::offer,
    approximate::offer,
    conv::declare,
    binary::offer,
    conv::estimate,
    integers::estimate,
    depthwise::offer,
    pool::offer,
    copy::offer,
    floats::offer,
    gemm::offer,
    pointwise::offer,
    scalar::offer,
    vector::offer,
    winograd::offer,
];

/// Replaces each plain call by the cheapest variant that its options admit, or by the one that the user picked.
pub(crate) fn choose(routine: &mut Routine, buffers: &mut Buffers, options: &Options) -> Result<()> {
    let spare = plan::spare_bytes(routine, buffers);
    for (Task { origin, work }, spare) in std::mem::take(&mut routine.tasks).into_iter().zip(spare) {
        let Work::Call(plain) = work else {
            routine.tasks.push(Task { origin, work });
            continue;
        };
        let menu = Choice::of(plain, spare, &options.settings, &origin.name, buffers).menu();
        let calls = menu.pick(menu.cheapest());
        routine.tasks.extend(calls.into_iter().map(|call| Task { origin: origin.clone(), work: Work::Call(call) }));
    }
    residual::fuse(routine, buffers, &options.settings);
    Ok(())
}

/// One way to compute what a plain call does.
struct Variant {
    name: String,
    calls: Vec<Call>,
    is_approximate: bool,
}

impl Variant {
    fn cost(&self) -> u64 {
        self.calls.iter().map(|call| call.cost).sum()
    }
}

/// A plain call, and the variants offered for it so far.
struct Choice<'a> {
    plain: Call,
    spare: Spare,
    settings: &'a Settings,
    buffers: &'a mut Buffers,
    label: &'a str,
    allowed: BTreeSet<KernelOption>,
    variants: Vec<Variant>,
    notes: Vec<String>,
}

impl<'a> Choice<'a> {
    /// A plain call, with all that the families offer for it.
    fn of(plain: Call, spare: Spare, settings: &'a Settings, label: &'a str, buffers: &'a mut Buffers) -> Self {
        let allowed = BTreeSet::from([KernelOption::TraceSpans, KernelOption::Verbose]);
        let mut choice =
            Self { plain, spare, settings, buffers, label, allowed, variants: Vec::new(), notes: Vec::new() };
        FAMILIES.iter().for_each(|family| family(&mut choice));
        choice
    }

    /// The core to compile for, unless only plain kernels may be used.
    fn tuned_core(&self) -> Option<Core> {
        (!self.settings.plain).then_some(self.settings.core)
    }

    /// Whether kernels may use the DSP extension.
    fn has_dsp(&self) -> bool {
        self.tuned_core().is_some_and(Core::has_dsp)
    }

    /// The plain kernel's parameters, if it is a `K`.
    fn plain<K: Kernel>(&self) -> Option<K> {
        self.plain.kernel().copied()
    }

    /// One operand of the plain call.
    fn slot(&self, operand: usize) -> Slot {
        self.plain.slots[operand]
    }

    /// The values of one operand of the plain call, if it is constant.
    fn constant<T: zerocopy::FromBytes>(&self, operand: usize) -> Option<Vec<T>> {
        let used = self.plain.uses().nth(operand).filter(|used| used.span.access == Access::Read)?;
        let bytes = self.buffers.data(used.slot)?.get(..used.span.bytes as usize)?;
        bytes.chunks_exact(size_of::<T>()).map(|element| T::read_from_bytes(element).ok()).collect()
    }

    /// Whether the scratch of `kernel`, whose first operand is the plain call's, is worth its speed: it must leave the
    /// arena about as small as it would be with no scratch and no overlap.
    fn can_spare_scratch(&self, kernel: &impl Kernel) -> bool {
        let footprint = kernel.footprint();
        let of = |access| footprint.spans().iter().filter(move |span| span.access == access);
        let (Some(input), Some(output)) = (of(Access::Read).next(), of(Access::Write).next()) else { return false };
        let shared = if self.spare.frees_input { (output.bytes - output.clearance(input)).min(input.bytes) } else { 0 };
        let allowed =
            if self.settings.optimize == Optimize::Speed { self.spare.bytes + shared as usize + 4096 } else { 1024 };
        of(Access::Scratch).map(|span| span.bytes as usize).sum::<usize>() <= allowed
    }

    /// The first of `kernels`, which take less and less scratch, whose scratch can be spared. When RAM is favoured the
    /// last is offered at worst, since the planner then weighs it against the other variants.
    fn affordable<K: Kernel>(&self, kernels: impl Iterator<Item = K> + Clone) -> Option<K> {
        let leanest = || kernels.clone().last().filter(|_| self.settings.optimize == Optimize::Ram);
        kernels.clone().find(|kernel| self.can_spare_scratch(kernel)).or_else(leanest)
    }

    /// Room in the arena for what one call of a variant leaves to the next.
    fn temporary(&mut self, bytes: usize) -> Slot {
        self.buffers.add(tinwork::schedule::Region::Arena, "scratch", bytes)
    }

    /// Stores packed data. It takes no flash unless a variant that uses it is chosen.
    fn store(&mut self, bytes: &[u8]) -> Slot {
        self.buffers.constant(bytes)
    }

    /// A call for a variant, which takes `cost` cycles. It fails if the operands do not suit the kernel.
    fn call(&mut self, kernel: impl Kernel, operands: &[Slot], cost: u64) -> Result<Call> {
        Ok(Call { cost, ..Call::new(kernel, operands, self.plain.passes, self.buffers)? })
    }

    /// Offers the calls that `make` returns, or notes why the variant does not apply.
    fn offer(&mut self, name: &str, make: impl FnOnce(&mut Self) -> Result<Vec<Call>>) {
        match make(self) {
            Ok(calls) => self.variants.push(Variant { name: name.into(), calls, is_approximate: false }),
            Err(reason) => self.notes.push(format!("{name} does not apply: {reason}")),
        }
    }

    /// Declares that this step's kernel takes an option. Every kernel takes trace spans and verbose.
    fn allow(&mut self, option: KernelOption) {
        self.allowed.insert(option);
    }

    /// Says what would make the layer faster.
    fn advise(&mut self, advice: &str) {
        self.notes.push(advice.into());
    }
}
