//! Variants that take the plain call's own operands, such as those that a custom operator offers.

use tinwork::schedule::Access;

use super::{Choice, Variant};
use crate::{
    KernelOption,
    plan::{Alternative, Call},
};

pub(super) fn offer(choice: &mut Choice<'_>) {
    for alternative in std::mem::take(&mut choice.plain.alternatives) {
        choice.offer_alternative(alternative);
    }
}

impl Choice<'_> {
    pub(super) fn offer_alternative(&mut self, Alternative { kernel, cost, is_approximate }: Alternative) {
        if self.tuned_core().is_none() {
            return;
        }
        if is_approximate {
            self.allow(KernelOption::ReducedPrecision);
        }
        let operands = self.plain.uses().filter(|used| used.span.access != Access::Scratch).map(|used| used.slot);
        let name = kernel.name().into();
        match Call::of_any(kernel, &Vec::from_iter(operands), self.plain.passes, self.buffers) {
            Ok(call) => self.variants.push(Variant { name, calls: vec![Call { cost, ..call }], is_approximate }),
            Err(reason) => self.notes.push(format!("{name} does not apply: {reason}")),
        }
    }
}
