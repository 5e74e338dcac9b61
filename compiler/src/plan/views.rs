//! Removes contiguous copies, by making one side a view of the other.

use std::collections::{BTreeMap, HashMap};

use tinwork::{kernels::StridedCopy, schedule::Region};

use super::{
    BufferId, Buffers, Routine, Slot, Work,
    lifetimes::{Lifetime, lifetimes, moment},
    task::Use,
};

/// Turns reshapes, contiguous slices and contiguous concatenations into addresses.
pub(crate) fn make_views(routine: &mut Routine, buffers: &Buffers) {
    let mut uses: HashMap<BufferId, Vec<(usize, Use)>> = HashMap::new();
    let mut flows = Vec::new();
    for (index, task) in routine.tasks.iter().enumerate() {
        task.uses().into_iter().for_each(|used| uses.entry(used.slot.buffer).or_default().push((moment(index), used)));
        flows.extend((!matches!(task.work, Work::Call(_))).then_some(moment(index)));
    }
    let end = moment(routine.tasks.len());
    let mut views = Views { buffers, lifetimes: lifetimes(routine), uses, flows, end, aliases: HashMap::new() };

    let mut index = 0;
    routine.tasks.retain(|task| {
        index += 1;
        let Work::Call(call) = &task.work else { return true };
        let contiguous = |copy: &&StridedCopy| copy.counts[..3] == [1; 3] && (copy.input[3], copy.output[3]) == (1, 1);
        let Some(copy) = call.kernel::<StridedCopy>().filter(contiguous).filter(|_| call.passes == 1) else {
            return true;
        };
        let [from, to] = [0, 1].map(|operand| views.resolve(call.slots[operand]));
        !views.join(moment(index - 1), from, to, copy.counts[3] as usize * copy.dtype.size())
    });

    let ports = routine.inputs.iter_mut().chain(&mut routine.outputs).map(|port| &mut port.slot);
    for slot in routine.tasks.iter_mut().flat_map(|task| task.slots_mut()).chain(ports) {
        *slot = views.resolve(*slot);
    }
}

struct Views<'a> {
    buffers: &'a Buffers,
    lifetimes: BTreeMap<BufferId, Lifetime>,
    /// The moments at which each buffer is used, with those of the buffers that have become views of it.
    uses: HashMap<BufferId, Vec<(usize, Use)>>,
    /// The moments of labels and flow steps.
    flows: Vec<usize>,
    /// The moment at which outputs are read.
    end: usize,
    aliases: HashMap<BufferId, Slot>,
}

impl Views<'_> {
    fn resolve(&self, mut slot: Slot) -> Slot {
        while let Some(host) = self.aliases.get(&slot.buffer) {
            slot = Slot { buffer: host.buffer, offset: host.offset + slot.offset, ..slot };
        }
        slot
    }

    /// Makes the copy of `bytes` at moment `now` needless, if that changes nothing that any other task sees.
    fn join(&mut self, now: usize, from: Slot, to: Slot, bytes: usize) -> bool {
        if from.buffer == to.buffer {
            return from == to;
        }
        let (source, target) = (self.lifetimes[&from.buffer], self.lifetimes[&to.buffer]);
        let others = |slot: Slot| {
            let meets = move |used: &Use| used.bytes().start < slot.offset + bytes && slot.offset < used.bytes().end;
            self.uses[&slot.buffer].iter().filter(move |(at, used)| *at != now && meets(used))
        };
        // Only a whole arena buffer can move, and inputs and outputs stay in the arena.
        let can_move = |guest: Slot, life: Lifetime, host: Slot| {
            let is_port = life.first == 0 || life.last == self.end;
            let is_aligned = |(_, used): &(usize, Use)| host.offset.is_multiple_of(used.span.alignment as usize);
            (self.buffers[guest.buffer].region, self.buffers[guest.buffer].bytes) == (Region::Arena, bytes)
                && (!is_port || self.buffers[host.buffer].region == Region::Arena)
                && self.uses[&guest.buffer].iter().all(is_aligned)
        };
        let is_written = |slot, after: usize, until: usize| {
            others(slot).any(|(at, used)| used.writes() && (after..=until).contains(at))
        };

        let reads_source = can_move(to, target, from)
            && target.first == now
            && !is_written(to, 0, self.end)
            && !is_written(from, now, target.last);
        let writes_target = can_move(from, source, to)
            && (source.first > 0 || self.lifetimes[&to.buffer].first > 0)
            && !self.flows.iter().any(|at| (source.first..=source.last).contains(at))
            && !others(to).any(|(at, _)| (source.first..now).contains(at))
            && !is_written(to, now, source.last)
            && !is_written(from, now, self.end);
        let (guest, host) = match (reads_source, writes_target) {
            (true, _) => (to.buffer, from),
            (_, true) => (from.buffer, to),
            _ => return false,
        };

        let moved = self.uses.remove(&guest).unwrap_or_default();
        self.aliases.insert(guest, host);
        let moved: Vec<_> =
            moved.into_iter().map(|(at, used)| (at, Use { slot: self.resolve(used.slot), ..used })).collect();
        let uses = self.uses.entry(host.buffer).or_default();
        uses.extend(moved);
        uses.retain(|(at, _)| *at != now);
        let life = Lifetime { first: source.first.min(target.first), last: source.last.max(target.last) };
        self.lifetimes.insert(host.buffer, life);
        true
    }
}
