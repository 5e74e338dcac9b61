//! The fastest sequence of segments for each size of arena.
//!
//! Sizes here are estimates. An output that lies over its input starts before it, so a run of such steps creeps towards
//! the front of the arena, until a step has room to write elsewhere. The search keeps track of that.

use super::segments::{Segment, Way};
use crate::plan::{BufferId, Buffers};

/// Each budget is smaller than the last plan by at least one part in this many.
const FINENESS: usize = 40;

/// How many partial plans are kept for each task.
const BREADTH: usize = 6;

/// The segments that a routine is run in, each with the variants of its calls.
pub(super) struct Plan {
    pub choices: Vec<(usize, Vec<usize>)>,
    pub bytes: usize,
    pub cycles: u64,
}

/// Plans from the fastest to the smallest. `segments` are in the order of their first task.
pub(super) fn frontier(segments: &[Segment<'_>], tasks: usize, buffers: &Buffers) -> Vec<Plan> {
    let (mut plans, mut budget) = (Vec::<Plan>::new(), Some(usize::MAX));
    while let Some(plan) = budget.and_then(|budget| fastest(segments, tasks, budget, buffers)) {
        budget = plan.bytes.checked_sub(1 + plan.bytes / FINENESS);
        plans.pop_if(|larger| larger.choices == plan.choices);
        plans.push(plan);
    }
    plans
}

/// A plan for the tasks up to some point.
#[derive(Clone, Copy, Default)]
struct Partial {
    cycles: u64,
    peak: usize,
    /// The latest output, and the bytes from its start to the end of all that it has crept away from.
    latest: Option<BufferId>,
    trail: usize,
    /// The last segment, the room that its variants had, and the partial plan before it.
    segment: usize,
    room: usize,
    parent: usize,
}

fn fastest(segments: &[Segment<'_>], tasks: usize, budget: usize, buffers: &Buffers) -> Option<Plan> {
    let mut partials = vec![Vec::new(); tasks + 1];
    partials[0].push(Partial::default());
    for (number, segment) in segments.iter().enumerate() {
        let [input, output] = [segment.input, segment.output].map(|id| id.map_or(0, |id| buffers[id].bytes));
        for parent in 0..partials[segment.tasks.start].len() {
            let before = partials[segment.tasks.start][parent];
            let behind = if before.latest == segment.input { before.trail.max(input) } else { input };
            let over = segment.lead.map(|lead| (behind + lead).max(output)).filter(|span| *span < input + output);
            // Writing elsewhere is always an option, and ends the creep.
            for (span, trail) in [(input + output, output)].into_iter().chain(over.map(|span| (span, span))) {
                let Some(room) = budget.checked_sub(span + segment.others) else { continue };
                let add = |(bytes, cycles): (usize, u64), ways: &Vec<Way>| {
                    best(ways, room).map(|way| (bytes.max(way.bytes), cycles + way.cycles))
                };
                if let Some((bytes, cycles)) = segment.ways.iter().try_fold((0, before.cycles + segment.cycles), add) {
                    let (peak, latest) = (before.peak.max(span + segment.others + bytes), segment.output);
                    let partial = Partial { cycles, peak, latest, trail, segment: number, room, parent };
                    keep(&mut partials[segment.tasks.end], partial);
                }
            }
        }
    }

    let whole = *partials[tasks].first()?;
    let (mut choices, mut partial, mut end) = (Vec::new(), whole, tasks);
    while end > 0 {
        let segment = &segments[partial.segment];
        let variants = segment.ways.iter().filter_map(|ways| best(ways, partial.room)).map(|way| way.variant);
        choices.push((partial.segment, variants.collect()));
        end = segment.tasks.start;
        partial = partials[end][partial.parent];
    }
    choices.reverse();
    Some(Plan { choices, bytes: whole.peak, cycles: whole.cycles })
}

fn best(ways: &[Way], room: usize) -> Option<&Way> {
    ways.iter().filter(|way| way.bytes <= room).min_by_key(|way| (way.cycles, way.bytes))
}

/// Adds `new` unless another is as fast and has crept no further. The fastest come first.
fn keep(partials: &mut Vec<Partial>, new: Partial) {
    let beats = |a: &Partial, b: &Partial| a.cycles <= b.cycles && a.trail <= b.trail;
    if !partials.iter().any(|old| beats(old, &new)) {
        partials.retain(|old| !beats(&new, old));
        partials.insert(partials.partition_point(|old| old.cycles < new.cycles), new);
        if partials.len() > BREADTH {
            partials.remove(BREADTH / 2);
        }
    }
}
