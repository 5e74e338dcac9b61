//! When each buffer holds something that is still needed.

use std::collections::{BTreeMap, HashMap};

use tinwork::schedule::{Access, FlowKind, Region};

use super::{BufferId, Buffers, Routine, Work};

/// The first and last moment of a buffer. Task `i` runs at moment `i + 1`; inputs are written at 0, and outputs are
/// read after the last task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lifetime {
    pub first: usize,
    pub last: usize,
}

impl Lifetime {
    pub fn moments(self) -> std::ops::RangeInclusive<usize> {
        self.first..=self.last
    }
}

/// The moment of a task.
pub(super) fn moment(task: usize) -> usize {
    task + 1
}

/// The lifetime of every buffer that `routine` touches.
pub(super) fn lifetimes(routine: &Routine) -> BTreeMap<BufferId, Lifetime> {
    // Whether the first thing done to the buffer is a write to the same place on every pass.
    let mut found: BTreeMap<BufferId, (Lifetime, bool)> = BTreeMap::new();
    let mut touch = |buffer, at, is_fresh| {
        found.entry(buffer).or_insert((Lifetime { first: at, last: at }, is_fresh)).0.last = at;
    };
    routine.inputs.iter().for_each(|input| touch(input.slot.buffer, 0, false));
    let (mut labels, mut loops) = (HashMap::new(), Vec::new());
    for (index, task) in routine.tasks.iter().enumerate() {
        for operand in task.uses() {
            let overwrites = matches!(operand.span.access, Access::Write | Access::Scratch);
            touch(operand.slot.buffer, moment(index), overwrites && operand.slot.advance == 0);
        }
        match task.work {
            Work::Label(label) => drop(labels.insert(label, moment(index))),
            Work::Flow { kind: FlowKind::Repeat | FlowKind::Loop, target, .. } => {
                loops.push(Lifetime { first: labels.get(&target).copied().unwrap_or(0), last: moment(index) });
            }
            _ => {}
        }
    }
    routine.outputs.iter().for_each(|output| touch(output.slot.buffer, moment(routine.tasks.len()), false));

    // What one pass leaves to the next, or to the steps around the loop, lives for the whole loop. Inner loops end first.
    for (life, is_fresh) in found.values_mut() {
        for body in &loops {
            let meets = life.first <= body.last && body.first <= life.last;
            let is_inside = body.first <= life.first && life.last <= body.last;
            if meets && !(is_inside && *is_fresh) {
                *life = Lifetime { first: life.first.min(body.first), last: life.last.max(body.last) };
                // In any loop around this one, the buffer is written anew on each pass if it lies inside.
                *is_fresh |= is_inside;
            }
        }
    }
    found.into_iter().map(|(buffer, (life, _))| (buffer, life)).collect()
}

/// The room that a task has before it becomes the peak of the arena.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spare {
    /// How many fewer bytes are in use during it than at the peak.
    pub bytes: usize,
    /// Whether nothing later needs its first operand.
    pub frees_input: bool,
}

/// The room of each task.
pub(crate) fn spare_bytes(routine: &Routine, buffers: &Buffers) -> Vec<Spare> {
    let mut lifetimes = lifetimes(routine);
    lifetimes.retain(|buffer, _| buffers[*buffer].region == Region::Arena);
    let mut in_use = vec![0; moment(routine.tasks.len()) + 2];
    for (buffer, life) in &lifetimes {
        in_use[life.first] += buffers[*buffer].bytes as isize;
        in_use[life.last + 1] -= buffers[*buffer].bytes as isize;
    }
    (1..in_use.len()).for_each(|at| in_use[at] += in_use[at - 1]);
    let peak = in_use.iter().copied().max().unwrap_or(0);
    let spare = |(index, task): (usize, &super::Task)| {
        let input = task.uses().first().and_then(|used| lifetimes.get(&used.slot.buffer));
        Spare {
            bytes: (peak - in_use[moment(index)]) as usize,
            frees_input: input.is_some_and(|life| life.last == moment(index)),
        }
    };
    routine.tasks.iter().enumerate().map(spare).collect()
}
