//! Chooses which channels the tensors between layers hold, and in what order. Only a function's own are fixed.

use tinwork::kernels::Pointwise;

use super::{Layer, Role};
use crate::{Optimize, Settings, graph::Function};

/// Kernels work on this many channels at a time, so a remainder costs more than the channels that fill it up.
const MULTIPLE: usize = 4;

/// For each value, the original channel that each of its channels holds. One may occur twice.
pub(super) fn channel_maps(
    function: &Function,
    roles: &[Role],
    needed: &[Vec<bool>],
    settings: &Settings,
) -> Vec<Vec<usize>> {
    let mut classes = Classes((0..needed.len()).collect());
    let mut is_free = vec![false; needed.len()];
    for (node, role) in function.nodes().iter().zip(roles) {
        let joined = match role {
            Role::Opaque => continue,
            Role::Passes => node.inputs.len(),
            Role::Layer(layer) => layer.is_depthwise.into(),
        };
        is_free[node.outputs[0].index()] = true;
        node.inputs
            .iter()
            .flatten()
            .take(joined)
            .for_each(|input| classes.join(input.index(), node.outputs[0].index()));
    }
    let opaque = function.nodes().iter().zip(roles).filter(|(_, role)| matches!(role, Role::Opaque));
    let fixed = opaque
        .flat_map(|(node, _)| node.inputs.iter().flatten())
        .chain(function.outputs().iter().map(|output| &output.value));
    fixed.for_each(|value| is_free[value.index()] = false);

    let mut stays = needed.to_vec();
    for (value, needed) in needed.iter().enumerate() {
        let class = classes.of(value);
        is_free[class] &= is_free[value];
        stays[class].iter_mut().zip(needed).for_each(|(stays, needed)| *stays |= *needed);
    }
    let may_grow = settings.core.has_dsp() && settings.optimize == Optimize::Speed;
    let map = |(stays, is_free): (&Vec<bool>, &bool)| {
        if *is_free { filled(stays, may_grow) } else { (0..stays.len()).collect() }
    };
    let mut maps: Vec<Vec<usize>> = stays.iter().zip(&is_free).map(map).collect();
    for (node, role) in function.nodes().iter().zip(roles).filter(|_| settings.core.has_dsp()) {
        if let Role::Layer(layer) = role
            && let class = classes.of(node.outputs[0].index())
            && is_free[class]
        {
            balance(&mut maps[class], layer);
        }
    }
    (0..needed.len()).map(|value| maps[classes.of(value)].clone()).collect()
}

/// The channels that stay, made up to a multiple with others, or if that adds at most a quarter, with repeats.
fn filled(stays: &[bool], may_grow: bool) -> Vec<usize> {
    let count = stays.iter().filter(|stays| **stays).count();
    let mut fillers = count.max(1).next_multiple_of(MULTIPLE) - count;
    let is_kept = |channel: &usize| stays[*channel] || fillers.checked_sub(1).map(|left| fillers = left).is_some();
    let mut map: Vec<usize> = (0..stays.len()).filter(is_kept).collect();
    if may_grow && 4 * fillers <= map.len() {
        map.extend_from_within(..fillers);
    }
    map
}

/// Pairs heavy filters with light ones, where only then do the sums of neighbours fit a field of [`Pointwise`].
fn balance(map: &mut Vec<usize>, layer: &Layer) {
    let weight = |channel: &usize| {
        layer.filters[*channel].weights.iter().map(|weight| u64::from(weight.unsigned_abs())).sum::<u64>()
    };
    let fits = |map: &[usize]| {
        map.chunks(2).all(|pair| 255 * pair.iter().map(weight).sum::<u64>() < 1 << Pointwise::FIELD_BITS)
    };
    if layer.conv.window.taps() == 1 && !layer.is_depthwise && !fits(map) {
        let mut sorted = map.clone();
        sorted.sort_by_cached_key(weight);
        let paired: Vec<_> = sorted
            .iter()
            .zip(sorted.iter().rev())
            .flat_map(|(light, heavy)| [*light, *heavy])
            .take(map.len())
            .collect();
        if fits(&paired) {
            *map = paired;
        }
    }
}

/// Sets of values that must have the same channels, as a forest.
struct Classes(Vec<usize>);

impl Classes {
    fn of(&mut self, mut value: usize) -> usize {
        while self.0[value] != value {
            self.0[value] = self.0[self.0[value]];
            value = self.0[value];
        }
        value
    }

    fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.of(first), self.of(second));
        self.0[second] = first;
    }
}
