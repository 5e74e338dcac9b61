//! Picks one of the variants that were offered, and says why.

use std::sync::Arc;

use tinwork::schedule::Access;

use super::{Choice, Variant};
use crate::{Decision, KernelOption, plan::Call};

impl Variant {
    fn is_tiled(&self) -> bool {
        let mut uses = self.calls.iter().flat_map(Call::uses);
        self.calls.len() > 1 || uses.any(|used| used.span.access == Access::Scratch && used.span.bytes > 0)
    }

    fn describe(&self) -> crate::Variant {
        crate::Variant { name: self.name.clone(), cycles: self.cost(), is_approximate: self.is_approximate }
    }
}

impl Choice<'_> {
    /// The calls of the variant that is to run. Each has the decision, and the first has the notes.
    pub(super) fn decide(self) -> Vec<Call> {
        let Self { plain, variants: offered, notes: mut advice, settings, label, allowed, .. } = self;
        let is_on = |option| allowed.contains(&option) && settings.asks(label, option);
        let name = format!("plain {}", plain.kernel.name());
        let mut variants = vec![Variant { name, calls: vec![plain], is_approximate: false }];
        for variant in offered {
            if variant.is_approximate && !is_on(KernelOption::ReducedPrecision) {
                advice.push(format!("reduced-precision would admit {}", variant.describe()));
            } else if variant.is_tiled() && is_on(KernelOption::NoTiling) {
                advice.push(format!("no-tiling rules out {}", variant.describe()));
            } else {
                variants.push(variant);
            }
        }

        let cheapest = (0..variants.len()).min_by_key(|number| variants[*number].cost()).unwrap_or(0);
        let asked = settings.steps.get(label).and_then(|step| step.tuning).filter(|number| *number < variants.len());
        let tuning = asked.unwrap_or(cheapest);
        let decision =
            Arc::new(Decision { variants: variants.iter().map(Variant::describe).collect(), tuning, allowed });
        let mut calls = variants.swap_remove(tuning).calls;
        calls.iter_mut().for_each(|call| call.decision = Some(Arc::clone(&decision)));
        if let Some(first) = calls.first_mut() {
            first.notes = comparison(&decision, asked.is_some()).chain(advice).collect();
        }
        calls
    }
}

/// A line for the chosen variant, and one for each of the others.
fn comparison(decision: &Decision, was_asked: bool) -> impl Iterator<Item = String> {
    let Decision { variants, tuning, .. } = decision;
    let reason = match variants.len() - 1 {
        0 => "the only one that applies".into(),
        last if was_asked => format!("as tuned, from 0 to {last}"),
        last => format!("the cheapest from 0 to {last}"),
    };
    let others = variants.iter().enumerate().filter(move |(number, _)| number != tuning);
    let chosen = format!("variant {tuning} runs: {} ({reason})", decision.chosen());
    [chosen].into_iter().chain(others.map(|(number, variant)| format!("variant {number}: {variant}")))
}
