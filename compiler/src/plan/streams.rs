//! Keeps the windows of streaming layers in the state.
//!
//! Such a layer copies its history into a window, appends new rows, and copies the window's end back as the next
//! history. Here the history grows to hold the whole window instead: the new rows are computed into place behind it,
//! kernels read the window where it is, and one move towards the front readies it for the next run. Between runs the
//! variable lies where it always did, so other functions and the reset need not know.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use tinwork::{
    kernels::{DType, StridedCopy},
    schedule::{FlowKind, Region},
};

use super::{BufferId, Buffers, Call, Dense, Routine, Slot, Task, Work, lifetimes::lifetimes};
use crate::Result;

/// A variable that passes through a window.
struct Stream {
    state: Slot,
    window: BufferId,
    /// The tasks that copy the variable out, and back.
    copies: [usize; 2],
    /// The bytes that are kept, and how far they move in each run.
    kept: usize,
    shift: usize,
    /// The task after which the window is no longer needed.
    last: usize,
}

/// Moves into the state every window that can lie there.
pub(crate) fn stream_in_place(routine: &mut Routine, buffers: &mut Buffers) -> Result<()> {
    let (mut dropped, mut homes, mut added) = (HashSet::new(), HashMap::new(), Vec::new());
    for Stream { state, window, copies, kept, shift, last } in streams(routine, buffers) {
        if homes.contains_key(&window) {
            continue;
        }
        buffers.all[state.buffer.0].bytes = buffers[state.buffer].bytes.max(buffers[window].bytes);
        homes.insert(window, state.buffer);
        dropped.extend(copies);
        let origin = &routine.tasks[copies[1]].origin;
        let mut add = |before: usize, from, to, bytes, buffers: &mut Buffers| -> Result<()> {
            added.push((before, Task { origin: origin.clone(), work: Work::Call(copy(from, to, bytes, buffers)?) }));
            Ok(())
        };
        // Callers put inputs in the arena.
        for input in routine.inputs.iter_mut().filter(|input| input.slot.buffer == window) {
            let inside = Slot { buffer: state.buffer, ..input.slot };
            input.slot = buffers.add(Region::Arena, &origin.name, input.bytes());
            add(0, input.slot, inside, input.bytes(), buffers)?;
        }
        if shift > 0 {
            add(last + 1, state.plus(shift as isize), state, kept, buffers)?;
        }
    }

    let tasks = std::mem::take(&mut routine.tasks).into_iter().enumerate();
    added.extend(tasks.filter(|(index, _)| !dropped.contains(index)));
    added.sort_by_key(|(before, _)| *before);
    routine.tasks = added.into_iter().map(|(_, task)| task).collect();
    for slot in routine.tasks.iter_mut().flat_map(Task::slots_mut) {
        slot.buffer = homes.get(&slot.buffer).copied().unwrap_or(slot.buffer);
    }
    Ok(())
}

fn streams(routine: &Routine, buffers: &Buffers) -> Vec<Stream> {
    let (lives, mut uses) = (lifetimes(routine), HashMap::<_, Vec<_>>::new());
    for (index, task) in routine.tasks.iter().enumerate() {
        task.uses().into_iter().for_each(|used| uses.entry(used.slot.buffer).or_default().push((index, used)));
    }
    let detours = detours(routine);
    let stream = |(variable, _): &(Dense, _)| {
        let (state, kept) = (variable.slot, variable.bytes());
        let [(out, _), (back, _)] = uses.get(&state.buffer)?[..] else { return None };
        let ([from, window], [end, to]) = (copied(&routine.tasks[out], kept)?, copied(&routine.tasks[back], kept)?);
        let is_round_trip = (from, to) == (state, state) && window.offset == 0 && end.buffer == window.buffer;
        // Before the copy out only new rows are touched, and after the copy back nothing changes.
        let is_undisturbed = uses[&window.buffer]
            .iter()
            .all(|(at, used)| (*at >= out || used.bytes().start >= kept) && (*at <= back || !used.writes()));
        let mut inputs = routine.inputs.iter().filter(|input| input.slot.buffer == window.buffer);
        let is_private = buffers[window.buffer].region == Region::Arena
            && routine.outputs.iter().all(|output| output.slot.buffer != window.buffer)
            && inputs.all(|input| input.slot.offset >= kept && input.bytes() < kept);
        if !(is_round_trip && is_undisturbed && is_private) {
            return None;
        }
        let life = lives[&window.buffer];
        let last = settled(&detours, life.first.saturating_sub(1)..back, life.last - 1)?;
        Some(Stream { state, window: window.buffer, copies: [out, back], kept, shift: end.offset, last })
    };
    buffers.variables().filter_map(stream).collect()
}

/// The first and last task of each stretch that a run may skip or go round again, in the order of their first.
fn detours(routine: &Routine) -> Vec<[usize; 2]> {
    let tasks = routine.tasks.iter().enumerate();
    let labels = tasks
        .clone()
        .filter_map(|(at, task)| if let Work::Label(label) = task.work { Some((label, at)) } else { None });
    let labels: HashMap<_, _> = labels.collect();
    let detours = tasks.filter_map(|(at, task)| match task.work {
        Work::Flow { kind, target, .. } if kind != FlowKind::Repeat => {
            labels.get(&target).map(|to| [at.min(*to), at.max(*to)])
        }
        _ => None,
    });
    let mut detours: Vec<_> = detours.collect();
    detours.sort_unstable();
    detours
}

/// The first task from `last` on that is reached exactly when `straight` is, provided that no detour cuts that short.
fn settled(detours: &[[usize; 2]], straight: Range<usize>, mut last: usize) -> Option<usize> {
    for [start, end] in detours {
        if (straight.end..=last).contains(start) {
            last = last.max(*end);
        }
    }
    let cuts = |[start, end]: &[usize; 2]| {
        straight.contains(start) || *start < straight.start && (straight.start..=last).contains(end)
    };
    (!detours.iter().any(cuts)).then_some(last)
}

/// The source and the target, if `task` copies just `bytes` adjacent bytes.
fn copied(task: &Task, bytes: usize) -> Option<[Slot; 2]> {
    let Work::Call(call) = &task.work else { return None };
    let copy = call.kernel::<StridedCopy>().filter(|_| call.passes == 1)?;
    let is_run = copy.counts[..3] == [1; 3] && (copy.input[3], copy.output[3]) == (1, 1);
    (is_run && copy.counts[3] as usize * copy.dtype.size() == bytes).then(|| [call.slots[0], call.slots[1]])
}

/// A copy of adjacent bytes.
pub(super) fn copy(from: Slot, to: Slot, bytes: usize, buffers: &mut Buffers) -> Result<Call> {
    let (counts, strides) = ([1, 1, 1, bytes as u32], [0, 0, 0, 1]);
    Call::new(StridedCopy { dtype: DType::I8, counts, input: strides, output: strides }, &[from, to], 1, buffers)
}
