//! The ways to run each stretch of a routine, with the RAM and the cycles that each takes.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use tinwork::schedule::{Access, Region};

use crate::{
    Result,
    kernels::Menu,
    plan::{
        BufferId, Buffers, Call, Routine, Task,
        bands::{Bands, Chain, Stage},
        lifetimes::{Lifetime, lifetimes, moment},
    },
};

/// The cycles that it takes to get from one step to the next.
pub(super) const STEP_CYCLES: u64 = 60;

/// The flash of a step that is written out weighs as much as this many cycles.
const FLASH_CYCLES: u64 = 400;

/// The rows in a band of a chain's last layer. Strides multiply them, so with powers of two chains share their bands.
const HEIGHTS: [u32; 4] = [1, 2, 4, 8];

/// The most layers in a chain.
const LONGEST_CHAIN: usize = 12;

/// Layers that take less than the peak divided by this are not worth running in bands.
const LEAST_SHARE: usize = 5;

/// One way to run some consecutive tasks: one task whole, or a chain in bands.
pub(super) struct Segment<'a> {
    pub tasks: Range<usize>,
    pub chain: Option<Chain<'a>>,
    /// The largest buffer that is read for the last time, and the one that is written for the first.
    pub input: Option<BufferId>,
    pub output: Option<BufferId>,
    /// How far before the input the output must start, if it can lie over it.
    pub lead: Option<usize>,
    /// The bytes of all other buffers that live throughout.
    pub others: usize,
    /// The cycles that do not depend on the variants.
    pub cycles: u64,
    /// For each call, the variants that it can take.
    pub ways: Vec<Vec<Way>>,
}

/// A variant of one task in a segment.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub variant: usize,
    /// What it needs only while it runs.
    pub bytes: usize,
    pub cycles: u64,
}

/// What a routine of plain calls keeps in the arena, apart from scratch.
pub(super) struct Survey<'a> {
    routine: &'a Routine,
    lives: BTreeMap<BufferId, Lifetime>,
    /// For each moment, the bytes that are left to it by earlier ones, and those that it adds.
    inherited: Vec<usize>,
    born: Vec<usize>,
    /// How many operands write each buffer.
    writers: HashMap<BufferId, usize>,
}

impl<'a> Survey<'a> {
    pub fn new(routine: &'a Routine, buffers: &Buffers) -> Self {
        let (mut lives, mut writers) = (lifetimes(routine), HashMap::new());
        lives.retain(|buffer, _| buffers[*buffer].region == Region::Arena);
        for used in routine.tasks.iter().flat_map(Task::uses).filter(|used| used.writes()) {
            *writers.entry(used.slot.buffer).or_default() += 1;
            if used.span.access == Access::Scratch {
                lives.remove(&used.slot.buffer);
            }
        }
        let [mut inherited, mut born, mut freed] = [(); 3].map(|()| vec![0; moment(routine.tasks.len()) + 1]);
        for (buffer, life) in &lives {
            born[life.first] += buffers[*buffer].bytes;
            freed[life.last] += buffers[*buffer].bytes;
        }
        (1..born.len()).for_each(|at| inherited[at] = inherited[at - 1] + born[at - 1] - freed[at - 1]);
        Self { routine, lives, inherited, born, writers }
    }

    /// The most bytes that live at once, if nothing overlaps.
    pub fn peak(&self) -> usize {
        (0..self.born.len()).map(|at| self.inherited[at] + self.born[at]).max().unwrap_or(0)
    }

    /// A segment for each variant of a task.
    pub fn whole<'s>(&self, task: usize, menu: Option<&Menu>, buffers: &Buffers) -> Vec<Segment<'s>> {
        let bare = || self.segment(task..task + 1, self.born[moment(task)], buffers);
        let Some(menu) = menu else { return vec![bare()] };
        let with = |way: Way| {
            let segment = bare();
            Segment { lead: lead(menu.calls(way.variant), &segment), ways: vec![vec![way]], ..segment }
        };
        ways(menu, buffers).map(with).collect()
    }

    /// A segment for each chain of `stages` and each height of its bands.
    pub fn banded<'s>(
        &self,
        stages: &'s [Option<Stage>],
        bands: &mut Bands<'_>,
        buffers: &mut Buffers,
    ) -> Result<Vec<Segment<'s>>> {
        let least = (self.peak() / LEAST_SHARE).max(self.born[0]);
        let is_crowded = |stage: &&Stage| self.inherited[moment(stage.task)] + self.born[moment(stage.task)] > least;
        let mut segments = Vec::new();
        for first in 0..stages.len() {
            let run = stages[first..].iter().take(LONGEST_CHAIN).map_while(|stage| stage.as_ref().filter(is_crowded));
            let run: Vec<_> = run.collect();
            for stages in (1..=run.len()).map(|length| &run[..length]) {
                if self.is_closed(stages, buffers) {
                    for chain in HEIGHTS.iter().filter_map(|height| Chain::new(stages.to_vec(), *height)) {
                        segments.push(self.chained(chain, bands, buffers)?);
                    }
                }
            }
        }
        Ok(segments)
    }

    /// Whether nothing else touches what the stages before the last one write.
    fn is_closed(&self, stages: &[&Stage], buffers: &Buffers) -> bool {
        let Some((last, inner)) = stages.split_last() else { return false };
        inner.iter().all(|stage| {
            let (slot, bytes) = (stage.output().slot, stage.output().pitch * stage.rows.output as usize);
            let is_inside = |life: &Lifetime| life.first == moment(stage.task) && life.last <= moment(last.task);
            self.lives.get(&slot.buffer).is_some_and(is_inside)
                && (self.writers[&slot.buffer], slot.offset, buffers[slot.buffer].bytes) == (1, 0, bytes)
        })
    }

    fn chained<'s>(&self, chain: Chain<'s>, bands: &mut Bands<'_>, buffers: &mut Buffers) -> Result<Segment<'s>> {
        let (first, last) = (chain.stages[0].task, chain.stages.len() - 1);
        let mut segment = self.segment(first..first + last + 1, self.born[moment(first + last)], buffers);
        segment.lead = segment.input.map(|input| chain.estimated_lead(input));
        let edge_passes = 3 + chain.passes().start().unsigned_abs();
        for (at, (stage, line)) in chain.stages.iter().zip(&chain.lines).enumerate() {
            let (rows, rate) = (u64::from(stage.rows.output), line.rate as u64);
            segment.cycles += edge_passes * FLASH_CYCLES;
            if line.carried_rows() > 0 {
                segment.others += chain.line_bytes(at);
                segment.cycles += rows / rate * (3 * STEP_CYCLES + (line.carried_rows() * stage.output().pitch) as u64);
            }
            let is_passing = |own: &usize| chain.lines[*own].carried_rows() == 0 && chain.lines[*own].last_reader >= at;
            let passing: usize = (0..last.min(at + 1)).filter(is_passing).map(|own| chain.line_bytes(own)).sum();
            let template = bands.typical(&chain, at, buffers)?;
            let in_all = |way: Way| Way { bytes: way.bytes + passing, cycles: way.cycles * rows / rate, ..way };
            segment.ways.push(ways(&template.menu, buffers).map(in_all).collect());
        }
        Ok(Segment { chain: Some(chain), ..segment })
    }

    /// A segment without calls, in which `born` bytes of whole buffers come to life.
    fn segment<'s>(&self, tasks: Range<usize>, born: usize, buffers: &Buffers) -> Segment<'s> {
        let (start, end) = (moment(tasks.start), moment(tasks.end - 1));
        let uses: Vec<_> = self.routine.tasks[tasks.clone()].iter().flat_map(Task::uses).collect();
        let largest = |suits: &dyn Fn(&Lifetime) -> bool| {
            let found = uses.iter().map(|used| used.slot.buffer).filter(|id| self.lives.get(id).is_some_and(suits));
            found.max_by_key(|id| buffers[*id].bytes)
        };
        let input = largest(&|life| life.first < start && life.last <= end);
        let output = largest(&|life| life.first == end);
        let own: usize = input.iter().chain(&output).map(|id| buffers[*id].bytes).sum();
        let others = self.inherited[start] + born - own;
        Segment { tasks, chain: None, input, output, lead: None, others, cycles: 0, ways: Vec::new() }
    }
}

fn ways(menu: &Menu, buffers: &Buffers) -> impl Iterator<Item = Way> {
    let operands = menu.calls(0).iter().flat_map(Call::uses).filter(|used| used.span.access != Access::Scratch);
    let operands: HashSet<_> = operands.map(|used| used.slot.buffer).collect();
    menu.choices().map(move |variant| {
        let scratch = |call: &Call| {
            let own =
                call.slots.iter().filter(|slot| !operands.contains(&slot.buffer)).map(|slot| &buffers[slot.buffer]);
            own.filter(|buffer| buffer.region == Region::Arena).map(|buffer| buffer.bytes).sum()
        };
        let calls = menu.calls(variant);
        Way { variant, bytes: calls.iter().map(scratch).max().unwrap_or(0), cycles: calls.iter().map(cycles).sum() }
    })
}

/// The cycles of all passes of a call.
pub(super) fn cycles(call: &Call) -> u64 {
    (call.cost + STEP_CYCLES) * u64::from(call.passes)
}

/// The lead of a variant, which can write over its input only if it is one call.
fn lead(calls: &[Call], segment: &Segment<'_>) -> Option<usize> {
    let [call] = calls else { return None };
    let find = |buffer: Option<BufferId>| call.uses().find(|used| Some(used.slot.buffer) == buffer);
    Some(find(segment.output)?.span.clearance(&find(segment.input)?.span) as usize)
}
