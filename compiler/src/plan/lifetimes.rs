//! When each buffer holds something that is still needed.

use std::collections::{BTreeMap, HashMap};

use tinwork::schedule::{Access, FlowKind};

use super::{BufferId, Routine, Work};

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
