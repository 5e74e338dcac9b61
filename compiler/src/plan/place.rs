//! Gives every buffer an offset in its region.
//!
//! Buffers whose lifetimes meet must not share bytes, with one exception: a step's output may overlap an input that
//! dies in that step, as far as the kernel's footprint allows, and so may that of a chain in bands.
//! Buffers are placed greedily, each at the lowest offset
//! that is free, in several orders, and the smallest arena wins.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use tinwork::schedule::{ALIGNMENT, Limits, Operand, Region};

use super::{
    BufferId, Buffers, Routine, Slot,
    lifetimes::{Lifetime, lifetimes},
    task::Use,
};
use crate::{Core, Result, aligned::CACHE_LINE, ensure};

/// Words are loaded fastest from a multiple of this, whatever a footprint requires.
const MIN_ALIGNMENT: usize = 4;

/// How many conflicts between blocks the search may look at, from each starting order.
const SEARCH_EFFORT: usize = 50_000;

/// How many sizes are tried as the least that counts as large.
const LARGE_SIZES: usize = 8;

/// Where and when a buffer lies in RAM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The value that it holds, or the node that works in it.
    pub name: String,
    /// The arena or the state.
    pub region: Region,
    /// Its offset in the region.
    pub offset: usize,
    /// Its length.
    pub bytes: usize,
    /// The program's steps during which it is in use.
    pub steps: std::ops::Range<usize>,
}

/// The place of every buffer that is used.
pub(crate) struct Layout {
    offsets: HashMap<BufferId, usize>,
    pub limits: Limits,
    pub constants: Vec<u8>,
    pub placements: Vec<Placement>,
}

impl Layout {
    pub fn operand(&self, buffers: &Buffers, slot: Slot, bytes: usize) -> Operand {
        let offset = if bytes == 0 { 0 } else { self.offsets[&slot.buffer] + slot.offset };
        Operand::new(buffers[slot.buffer].region, offset as u32, bytes as u32).advancing(slot.advance as i32)
    }
}

/// Places the buffers of routines that never run at the same time, and so share the arena.
pub(crate) fn place(routines: &[Routine], buffers: &Buffers, core: Core) -> Result<Layout> {
    let mut alignments: BTreeMap<BufferId, usize> = BTreeMap::new();
    let mut align = |buffer, alignment: usize| {
        let needed = alignments.entry(buffer).or_insert(MIN_ALIGNMENT);
        // On a host, what asks for the most is read as vectors.
        *needed = if core == Core::Host && alignment == ALIGNMENT { CACHE_LINE } else { alignment.max(*needed) };
    };
    for routine in routines {
        routine.inputs.iter().chain(&routine.outputs).for_each(|port| align(port.slot.buffer, port.dtype.size()));
        let uses = routine.tasks.iter().flat_map(|task| task.uses());
        uses.for_each(|used| align(used.slot.buffer, used.span.alignment as usize));
    }

    let (mut offsets, mut placements, mut constants) = (HashMap::new(), Vec::new(), Vec::new());
    let (mut stored, mut state, mut arena, mut first_step) = (HashMap::new(), 0_usize, 0, 0);
    let mut note = |id: BufferId, offset, steps| {
        let (name, region, bytes) = (buffers[id].name.clone(), buffers[id].region, buffers[id].bytes);
        placements.push(Placement { name, region, offset, bytes, steps });
    };
    for routine in routines {
        let blocks = blocks(routine, buffers, &alignments)?;
        let (size, places) = pack(&blocks);
        arena = size.max(arena);
        let steps_before = routine.steps_before();
        let step = |task: usize| first_step + steps_before[task.min(routine.tasks.len())];
        for (block, offset) in blocks.iter().zip(places) {
            offsets.insert(block.id, offset);
            note(block.id, offset, step(block.life.first.saturating_sub(1))..step(block.life.last));
        }
        first_step = step(routine.tasks.len());
    }
    for (id, alignment) in alignments {
        if let Some(data) = &buffers[id].data {
            let offset = stored.entry((data.clone(), alignment)).or_insert_with(|| {
                constants.resize(constants.len().next_multiple_of(alignment), 0);
                constants.extend_from_slice(data);
                constants.len() - data.len()
            });
            offsets.insert(id, *offset);
        } else if buffers[id].region == Region::State {
            let offset = state.next_multiple_of(alignment);
            offsets.insert(id, offset);
            note(id, offset, 0..first_step);
            state = offset + buffers[id].bytes;
        }
    }

    // A linked model keeps its state right after its arena.
    let arena = if state > 0 { arena.next_multiple_of(ALIGNMENT) } else { arena };
    let limit = Operand::MAX_OFFSET as usize;
    ensure!(constants.len().max(state).max(arena) <= limit, "the model needs more than the limit of {limit} bytes");
    let limits = Limits { constants: constants.len() as u32, state: state as u32, arena: arena as u32 };
    Ok(Layout { offsets, limits, constants, placements })
}

/// The most pairs of arena buffers that may be alive together. Each pair takes memory and time to place.
const MAX_MEETINGS: usize = 1 << 23;

/// An arena buffer, and how it must lie relative to the others.
struct Block {
    id: BufferId,
    bytes: usize,
    alignment: usize,
    life: Lifetime,
    /// For each block that it meets: that block's position, and the offsets relative to it that this one cannot have.
    conflicts: Vec<(usize, std::ops::Range<isize>)>,
}

fn blocks(routine: &Routine, buffers: &Buffers, alignments: &BTreeMap<BufferId, usize>) -> Result<Vec<Block>> {
    let in_arena = lifetimes(routine).into_iter().filter(|(id, _)| buffers[*id].region == Region::Arena);
    let block =
        |(id, life)| Block { id, bytes: buffers[id].bytes, alignment: alignments[&id], life, conflicts: Vec::new() };
    let mut blocks: Vec<Block> = in_arena.map(block).collect();
    blocks.sort_by_key(|block| block.life.first);

    let (mut alive, mut meetings) = (Vec::<usize>::new(), 0);
    for new in 0..blocks.len() {
        alive.retain(|old| blocks[*old].life.last >= blocks[new].life.first);
        meetings += alive.len();
        ensure!(meetings <= MAX_MEETINGS, "more than the limit of {MAX_MEETINGS} pairs of tensors are in use together");
        for old in alive.iter().copied() {
            let (before, after) =
                (clearance(&blocks[new], &blocks[old], routine), clearance(&blocks[old], &blocks[new], routine));
            blocks[new].conflicts.push((old, 1 - before..after));
            blocks[old].conflicts.push((new, 1 - after..before));
        }
        alive.push(new);
    }
    Ok(blocks)
}

/// How many bytes before `other` the block must start.
fn clearance(block: &Block, other: &Block, routine: &Routine) -> isize {
    let whole = block.bytes as isize;
    if let Some(lead) = routine.leads.get(&(block.id, other.id)) {
        return whole.min(*lead as isize);
    }
    let handover = (block.life.first == other.life.last).then(|| routine.tasks.get(block.life.first.checked_sub(1)?));
    let uses = handover.flatten().map(|task| task.uses()).unwrap_or_default();
    let of = |id| uses.iter().filter(move |used| used.slot.buffer == id);
    let needed = |(own, theirs): (&Use, &Use)| match (own.slot.advance, theirs.slot.advance) {
        (0, 0) if own.span.clearance(&theirs.span) < own.span.bytes => {
            own.span.clearance(&theirs.span) as isize + own.slot.offset as isize - theirs.slot.offset as isize
        }
        _ => whole,
    };
    let pairs = of(block.id).flat_map(|own| of(other.id).map(move |theirs| (own, theirs)));
    pairs.map(needed).max().map_or(whole, |needed| needed.min(whole))
}

/// The size of the arena, and each block's offset.
fn pack(blocks: &[Block]) -> (usize, Vec<usize>) {
    type Order = fn(&Block) -> (Reverse<usize>, usize);
    let orders: [Order; 4] = [
        |block| (Reverse(block.bytes), block.life.first),
        |block| (Reverse(block.bytes), usize::MAX - block.life.last),
        |block| (Reverse(block.bytes * (block.life.last - block.life.first + 1)), 0),
        |block| (Reverse(block.life.last), 0),
    ];
    // The search is bounded, so that compile time stays linear in the size of a large model.
    let rounds =
        (SEARCH_EFFORT / blocks.iter().map(|block| block.conflicts.len() + 1).sum::<usize>().max(1)).clamp(1, 64);
    let mut best: Option<(usize, Vec<usize>)> = None;
    let sorted = |key: &dyn Fn(&Block) -> (Reverse<usize>, usize)| {
        let mut order: Vec<usize> = (0..blocks.len()).collect();
        order.sort_by_key(|at| key(&blocks[*at]));
        order
    };
    // Each output that lies over its input starts before it. So the large blocks go in from the last to the first, and
    // the smaller ones, which would only add to that creep, go around them.
    let sizes: BTreeSet<_> = blocks.iter().map(|block| block.bytes).collect();
    let creeping = sizes.into_iter().rev().skip(1).take(LARGE_SIZES).map(|large| {
        (sorted(&|block| (Reverse(block.bytes.min(large)), usize::MAX - block.life.last)), rounds.div_ceil(8))
    });
    for (mut order, rounds) in orders.iter().map(|key| (sorted(key), rounds)).chain(creeping) {
        for _ in 0..rounds {
            let mut offsets = vec![None; blocks.len()];
            for at in order.iter().copied() {
                offsets[at] = Some(lowest_free(&blocks[at], &offsets));
            }
            let offsets: Vec<usize> = offsets.into_iter().flatten().collect();
            let ends = order.iter().map(|at| offsets[*at] + blocks[*at].bytes);
            let (topmost, size) = ends.enumerate().max_by_key(|(_, end)| *end).unwrap_or_default();
            if best.as_ref().is_none_or(|(least, _)| size < *least) {
                best = Some((size, offsets));
            }
            if topmost == 0 {
                break;
            }
            // The block that decided the size gets first choice in the next round.
            order[..=topmost].rotate_right(1);
        }
    }
    best.unwrap_or_default()
}

fn lowest_free(block: &Block, offsets: &[Option<usize>]) -> usize {
    let placed = |(other, relative): &(usize, std::ops::Range<isize>)| {
        offsets[*other].map(|base| (base as isize + relative.start, base as isize + relative.end))
    };
    let mut taken: Vec<_> = block.conflicts.iter().filter_map(placed).collect();
    taken.sort_unstable();
    taken.into_iter().fold(0, |offset: usize, (start, end)| {
        if (start..end).contains(&(offset as isize)) {
            (end as usize).next_multiple_of(block.alignment)
        } else {
            offset
        }
    })
}
