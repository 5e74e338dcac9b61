//! Removes copies, by making one side a view of the other.
//!
//! A contiguous copy needs only new addresses. A strided one goes too if every kernel on one side of it has pitches.
//! Either way the guest's whole buffer moves into the host's, which then lives for as long as either did.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::RangeInclusive,
};

use tinwork::{
    kernels::StridedCopy,
    schedule::{FlowKind, Region},
};

use super::{
    BufferId, Buffers, Call, Routine, Slot, Task, Work,
    lifetimes::{Lifetime, lifetimes, moment},
    pitches::Embedding,
    task::Use,
};
use crate::Settings;

/// The most other uses of a buffer that are looked at for one copy. Beyond that it stays, so that a huge model compiles.
const MAX_OTHER_USES: usize = 512;

/// Turns reshapes, slices, concatenations and transposes into addresses and pitches.
///
/// A part that lies in a larger buffer keeps all of it alive, so that is allowed only where the peak does not rise.
pub(crate) fn make_views(routine: &mut Routine, buffers: &Buffers, settings: &Settings) {
    let start = Views::new(routine.clone(), buffers, !settings.plain);
    // A copy that stays at first may go once the reshape after it has.
    let boldest = start.clone().join_all(Some(usize::MAX)).join_all(Some(usize::MAX));
    let safest = start.join_all(None);
    let peak = safest.peak();
    *routine = if boldest.peak() <= peak { boldest } else { safest.join_all(Some(peak)) }.finish();
}

/// A copy that might be needless.
struct Candidate {
    now: usize,
    /// Its operands.
    uses: [Use; 2],
    /// Which of them is the guest.
    guest: usize,
    embedding: Embedding,
}

#[derive(Clone)]
struct Views<'a> {
    routine: Routine,
    buffers: &'a Buffers,
    may_change_pitches: bool,
    lifetimes: BTreeMap<BufferId, Lifetime>,
    /// The moments at which each buffer is used.
    users: HashMap<BufferId, BTreeSet<usize>>,
    /// Those at which it is written.
    writers: HashMap<BufferId, BTreeSet<usize>>,
    /// The moments of branches and loops, and of the labels that they go to.
    detours: BTreeSet<usize>,
    /// The moments of the copies that are gone.
    dropped: HashSet<usize>,
    /// The bytes of arena that are alive at each moment.
    alive: Vec<usize>,
}

impl<'a> Views<'a> {
    fn new(routine: Routine, buffers: &'a Buffers, may_change_pitches: bool) -> Self {
        let (mut labels, mut detours) = (HashMap::new(), Vec::new());
        for (index, task) in routine.tasks.iter().enumerate() {
            match task.work {
                Work::Label(label) => _ = labels.insert(label, moment(index)),
                Work::Flow { kind, target, .. } if kind != FlowKind::Repeat => detours.push((moment(index), target)),
                _ => {}
            }
        }
        let detours = detours.iter().flat_map(|(at, target)| [*at, labels.get(target).copied().unwrap_or(0)]).collect();
        let (lifetimes, mut alive) = (lifetimes(&routine), vec![0; moment(routine.tasks.len()) + 1]);
        for (buffer, life) in &lifetimes {
            alive[life.moments()].iter_mut().for_each(|bytes| *bytes += arena_bytes(buffers, *buffer));
        }
        let (users, writers, dropped) = Default::default();
        let mut views =
            Self { routine, buffers, may_change_pitches, lifetimes, users, writers, detours, dropped, alive };
        (0..views.routine.tasks.len()).for_each(|index| views.note_uses(moment(index)));
        views
    }

    fn note_uses(&mut self, at: usize) {
        for used in self.task(at).uses() {
            self.users.entry(used.slot.buffer).or_default().insert(at);
            self.writers.entry(used.slot.buffer).or_default().extend(used.writes().then_some(at));
        }
    }

    fn peak(&self) -> usize {
        self.alive.iter().copied().max().unwrap_or(0)
    }

    fn finish(mut self) -> Routine {
        let mut moments = (0..).map(moment);
        self.routine.tasks.retain(|_| moments.next().is_some_and(|at| !self.dropped.contains(&at)));
        self.routine
    }

    /// Drops every copy that it can without more than `budget` bytes being alive. Without one, only guests that fill
    /// their hosts move.
    fn join_all(mut self, budget: Option<usize>) -> Self {
        for now in (0..self.routine.tasks.len()).map(moment) {
            if !self.dropped.contains(&now) && self.join(now, budget).is_some() {
                self.dropped.insert(now);
            }
        }
        self
    }

    fn task(&self, at: usize) -> &Task {
        &self.routine.tasks[at - moment(0)]
    }

    /// The moment at which outputs are read.
    fn end(&self) -> usize {
        moment(self.routine.tasks.len())
    }

    /// Makes the task at `now` needless, if it is a copy and that changes nothing that any other task sees.
    fn join(&mut self, now: usize, budget: Option<usize>) -> Option<()> {
        let Work::Call(call) = &self.task(now).work else { return None };
        let copy = *call.kernel::<StridedCopy>().filter(|_| call.passes == 1)?;
        let uses: [Use; 2] = self.task(now).uses().try_into().ok()?;
        if uses[0].slot.buffer == uses[1].slot.buffer {
            return (uses[0].slot == uses[1].slot && copy.input == copy.output).then_some(());
        }
        [1, 0].into_iter().find_map(|guest| {
            let candidate =
                Candidate { now, uses, guest, embedding: Embedding::new(&copy, guest, uses[1 - guest].slot)? };
            (self.can_move(&candidate) && self.fits(&candidate, budget) && self.is_unseen(&candidate)).then_some(())?;
            let tasks = self.redirected(&candidate)?;
            self.commit(&candidate, tasks);
            Some(())
        })
    }

    /// Only a whole arena buffer can move, and inputs and outputs stay dense and in the arena.
    fn can_move(&self, copy: &Candidate) -> bool {
        let ([guest, host], is_contiguous) = (copy.buffers(), copy.embedding.is_contiguous());
        let is_port = self.lifetimes[&guest].first == 0 || self.lifetimes[&guest].last == self.end();
        arena_bytes(self.buffers, guest) == copy.embedding.bytes()
            && (is_contiguous || self.may_change_pitches)
            && (!is_port || is_contiguous && self.buffers[host].region == Region::Arena)
    }

    fn fits(&self, copy: &Candidate, budget: Option<usize>) -> bool {
        let [guest, host] = copy.buffers().map(|buffer| arena_bytes(self.buffers, buffer));
        let [guest_life, host_life] = copy.buffers().map(|buffer| self.lifetimes[&buffer]);
        let mut added = guest_life.moments().filter(|at| !host_life.moments().contains(at));
        host <= guest || budget.is_some_and(|budget| added.all(|at| self.alive[at] - guest + host <= budget))
    }

    /// Whether every other task would read the same values if both sides of the copy were the same bytes.
    fn is_unseen(&self, copy: &Candidate) -> bool {
        let (now, [source, target]) = (copy.now, copy.uses.map(|used| self.lifetimes[&used.slot.buffer]));
        let is_written = |side, moments| self.is_touched(copy, side, moments, true);
        if copy.guest == 1 {
            return target.first == now && !is_written(1, now..=self.end()) && !is_written(0, now..=target.last);
        }
        // The target is now written early: by the source's writers, or by the caller, who may have another input there.
        (source.first > 0 || target.first > 0)
            && self.detours.range(source.moments()).next().is_none()
            && !self.is_touched(copy, 1, source.first..=now, false)
            && !is_written(1, now..=source.last)
            && !is_written(0, now..=self.end())
    }

    /// Whether, during `moments`, another task may use the bytes on one side of the copy, or if `by_writing` write them.
    fn is_touched(&self, copy: &Candidate, side: usize, moments: RangeInclusive<usize>, by_writing: bool) -> bool {
        let own = &copy.uses[side];
        let counts = |used: &Use| !by_writing || used.writes();
        let users = if by_writing { &self.writers } else { &self.users };
        let mut others =
            users[&own.slot.buffer].range(moments).filter(|at| **at != copy.now && !self.dropped.contains(at));
        let is_touched = others.by_ref().take(MAX_OTHER_USES).map(|at| self.task(*at)).any(|task| {
            let misses = |operand| {
                side != copy.guest && matches!(&task.work, Work::Call(call) if copy.embedding.misses(call, operand))
            };
            task.uses().iter().enumerate().any(|(operand, used)| counts(used) && used.meets(own) && !misses(operand))
        });
        is_touched || others.next().is_some()
    }

    /// The tasks that use the guest, as they would be if they used the host.
    fn redirected(&self, copy: &Candidate) -> Option<Vec<(usize, Task)>> {
        let (guest, embedding) = (copy.buffers()[0], &copy.embedding);
        let redirect = |at: usize| {
            let mut task = self.task(at).clone();
            for (operand, used) in task.uses().iter().enumerate().filter(|(_, used)| used.slot.buffer == guest) {
                if embedding.is_contiguous() {
                    embedding.host.offset.is_multiple_of(used.span.alignment as usize).then_some(())?;
                    task.slots_mut()[operand] = copy.moved(used.slot);
                } else {
                    let Work::Call(call) = &mut task.work else { return None };
                    embedding.redirect(call, operand).filter(|()| !interleaves(call))?;
                }
            }
            Some((at, task))
        };
        self.users[&guest]
            .iter()
            .copied()
            .filter(|at| *at != copy.now && !self.dropped.contains(at))
            .map(redirect)
            .collect()
    }

    fn commit(&mut self, copy: &Candidate, tasks: Vec<(usize, Task)>) {
        let [guest, host] = copy.buffers();
        for (at, task) in tasks {
            self.routine.tasks[at - moment(0)] = task;
            self.note_uses(at);
        }
        let ports = self.routine.inputs.iter_mut().chain(&mut self.routine.outputs);
        ports.filter(|port| port.slot.buffer == guest).for_each(|port| port.slot = copy.moved(port.slot));

        let (guest_life, host_life) = (self.lifetimes[&guest], self.lifetimes[&host]);
        for at in guest_life.moments() {
            self.alive[at] += if host_life.moments().contains(&at) { 0 } else { arena_bytes(self.buffers, host) };
            self.alive[at] -= arena_bytes(self.buffers, guest);
        }
        let life = Lifetime { first: guest_life.first.min(host_life.first), last: guest_life.last.max(host_life.last) };
        self.lifetimes.insert(host, life);
    }
}

impl Candidate {
    /// The guest's buffer and the host's.
    fn buffers(&self) -> [BufferId; 2] {
        [self.uses[self.guest].slot.buffer, self.embedding.host.buffer]
    }

    /// Where a slot of a contiguous guest lies in the host.
    fn moved(&self, slot: Slot) -> Slot {
        Slot { advance: slot.advance, ..self.embedding.host.plus(slot.offset as isize) }
    }
}

fn arena_bytes(buffers: &Buffers, buffer: BufferId) -> usize {
    if buffers[buffer].region == Region::Arena { buffers[buffer].bytes } else { 0 }
}

/// Whether the call writes among the bytes of another of its operands, which no step may do.
fn interleaves(call: &Call) -> bool {
    let uses: Vec<_> = call.uses().collect();
    let clash = |a: &Use, b: &Use| (a.writes() || b.writes()) && a.meets(b);
    (0..uses.len()).any(|at| uses[..at].iter().any(|earlier| clash(earlier, &uses[at])))
}
