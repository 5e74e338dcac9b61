//! Picks one of the variants that were offered, and says why.

use std::{collections::BTreeSet, sync::Arc};

use tinwork::schedule::Access;

use super::{Choice, Variant};
use crate::{
    Decision, KernelOption, Optimize, Options, Settings,
    plan::{Buffers, Call, Spare},
};

/// Ends the name of a variant that gives up some speed for less scratch or more overlap.
const LEAN: &str = ", in less RAM";

impl Variant {
    fn is_tiled(&self) -> bool {
        let mut uses = self.calls.iter().flat_map(Call::uses);
        self.calls.len() > 1 || uses.any(|used| used.span.access == Access::Scratch && used.span.bytes > 0)
    }

    fn scratch_bytes(&self) -> u32 {
        let uses = self.calls.iter().flat_map(Call::uses);
        uses.filter(|used| used.span.access == Access::Scratch).map(|used| used.span.bytes).max().unwrap_or(0)
    }

    fn kernels(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.calls.iter().map(|call| (call.kernel.name(), call.kernel.bytes()))
    }

    fn describe(&self) -> crate::Variant {
        crate::Variant { name: self.name.clone(), cycles: self.cost(), is_approximate: self.is_approximate }
    }
}

impl Choice<'_> {
    /// The variants that the step's options admit.
    pub(super) fn menu(self) -> Menu {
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

        let asked = settings.steps.get(label).and_then(|step| step.tuning).filter(|number| *number < variants.len());
        Menu { variants, advice, allowed, asked }
    }
}

/// The variants of one plain call, by number. The plain call itself is the first.
pub(crate) struct Menu {
    variants: Vec<Variant>,
    advice: Vec<String>,
    allowed: BTreeSet<KernelOption>,
    /// The variant that the user picked.
    asked: Option<usize>,
}

impl Menu {
    /// The fastest variants whatever their scratch, and after them those that take less RAM.
    pub fn wide(plain: Call, label: &str, buffers: &mut Buffers, options: &Options) -> Self {
        let spare = Spare { bytes: usize::MAX / 2, frees_input: false };
        let [fast, lean] =
            [Optimize::Speed, Optimize::Ram].map(|optimize| Settings { optimize, ..options.settings.clone() });
        let leaner = Choice::of(plain.clone(), spare, &lean, label, buffers).variants;
        let mut choice = Choice::of(plain, spare, &fast, label, buffers);
        for variant in leaner {
            if !choice.variants.iter().any(|other| other.kernels().eq(variant.kernels())) {
                choice.variants.push(Variant { name: variant.name + LEAN, ..variant });
            }
        }
        choice.menu()
    }

    /// The variants that may run: the one that the user picked, or else all.
    pub fn choices(&self) -> std::ops::Range<usize> {
        self.asked.map_or(0..self.variants.len(), |asked| asked..asked + 1)
    }

    pub fn cheapest(&self) -> usize {
        self.choices().min_by_key(|number| self.variants[*number].cost()).unwrap_or(0)
    }

    /// The variant that is most like one for another band of the same layer, so that they share weights and code.
    pub fn nearest(&self, other: &Self, number: usize) -> usize {
        let wanted = &other.variants[number];
        let distance = |number: &usize| {
            let own = &self.variants[*number];
            let [own_kind, kind] = [own, wanted].map(|variant| variant.name.trim_end_matches(LEAN));
            let excess = own.scratch_bytes().saturating_sub(wanted.scratch_bytes());
            (own_kind != kind, own.name != wanted.name, *number == 0, excess, own.cost())
        };
        self.choices().min_by_key(distance).unwrap_or(0)
    }

    pub fn calls(&self, number: usize) -> &[Call] {
        &self.variants[number].calls
    }

    /// The calls of the variant that is to run. Each has the decision, and the first has the notes.
    pub fn pick(&self, tuning: usize) -> Vec<Call> {
        let (variants, allowed) = (self.variants.iter().map(Variant::describe).collect(), self.allowed.clone());
        let (decision, mut calls) = (Arc::new(Decision { variants, tuning, allowed }), self.calls(tuning).to_vec());
        calls.iter_mut().for_each(|call| call.decision = Some(Arc::clone(&decision)));
        if let Some(first) = calls.first_mut() {
            first.notes = comparison(&decision, self.asked.is_some()).chain(self.advice.iter().cloned()).collect();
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
        last if variants.iter().any(|other| other.cycles < decision.chosen().cycles) => {
            format!("the cheapest that the RAM allows, from 0 to {last}")
        }
        last => format!("the cheapest from 0 to {last}"),
    };
    let others = variants.iter().enumerate().filter(move |(number, _)| number != tuning);
    let chosen = format!("variant {tuning} runs: {} ({reason})", decision.chosen());
    [chosen].into_iter().chain(others.map(|(number, variant)| format!("variant {number}: {variant}")))
}
