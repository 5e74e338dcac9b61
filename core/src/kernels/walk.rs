//! The geometry of kernels that visit the elements of strided operands in step.

use crate::Fault;

/// The axes of a walk. The compiler merges what it can, and makes several steps of what is left over.
pub const WALK_RANK: usize = 4;

/// The positions along each axis of a walk, outermost first.
pub type Counts = [u32; WALK_RANK];

/// The elements from one position to the next along each axis. Zero broadcasts; a negative stride reverses, and starts
/// at the far end of the operand.
pub type Strides = [i32; WALK_RANK];

/// The elements that an operand of a walk spans, and the offset of the one that is visited first.
pub const fn walk_span(counts: &Counts, strides: &Strides) -> (u32, u32) {
    let (mut total, mut first, mut axis) = (1u32, 0u32, 0);
    while axis < WALK_RANK {
        if counts[axis] == 0 {
            return (0, 0);
        }
        let length = (counts[axis] - 1).saturating_mul(strides[axis].unsigned_abs());
        total = total.saturating_add(length);
        first = first.saturating_add(if strides[axis] < 0 { length } else { 0 });
        axis += 1;
    }
    (total, first)
}

/// The elements that an operand of a walk spans.
pub const fn walk_extent(counts: &Counts, strides: &Strides) -> u32 {
    walk_span(counts, strides).0
}

/// Whether a walk visits an operand's elements in the order of their addresses, each once.
pub const fn is_ascending(counts: &Counts, strides: &Strides) -> bool {
    let (mut covered, mut axis) = (1i64, WALK_RANK);
    while axis > 0 {
        axis -= 1;
        if counts[axis] > 1 {
            if (strides[axis] as i64) < covered {
                return false;
            }
            covered = covered.saturating_add((counts[axis] as i64 - 1) * strides[axis] as i64);
        }
    }
    true
}

/// The [overlap](crate::schedule::Footprint::overlap) that an input allows an output of the same element size, in a
/// kernel that reads each element before it writes the matching one.
pub const fn walk_overlap(counts: &Counts, input: &Strides, output: &Strides) -> Option<u32> {
    let mut axis = 0;
    while axis < WALK_RANK {
        if counts[axis] > 1 && input[axis] != output[axis] {
            return None;
        }
        axis += 1;
    }
    if is_ascending(counts, output) { Some(0) } else { None }
}

/// The offsets of one operand's elements along the innermost axis.
#[derive(Clone, Copy)]
pub struct Row {
    /// The offset of the first.
    pub start: usize,
    /// The distance between neighbours.
    pub stride: isize,
}

impl Row {
    /// The offset of one element.
    #[inline(always)]
    pub const fn at(self, index: usize) -> usize {
        self.start.wrapping_add_signed(self.stride.wrapping_mul(index as isize))
    }
}

/// Calls `visit` for each run along the innermost axis, with its length and where it lies in each operand.
#[inline(always)]
pub fn for_each_row<const N: usize>(
    counts: &Counts,
    strides: [&Strides; N],
    mut visit: impl FnMut(usize, [Row; N]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let advance = |rows: &mut [Row; N], axis: usize| {
        for (row, strides) in rows.iter_mut().zip(strides) {
            row.start = row.start.wrapping_add_signed(strides[axis] as isize);
        }
    };
    let mut outer = [Row { start: 0, stride: 0 }; N];
    for (row, strides) in outer.iter_mut().zip(strides) {
        let back = |axis: usize| counts[axis].wrapping_sub(1).wrapping_mul(strides[axis].min(0) as u32);
        let start = (0..WALK_RANK).fold(0_u32, |start, axis| start.wrapping_sub(back(axis)));
        *row = Row { start: start as usize, stride: strides[3] as isize };
    }
    for _ in 0..counts[0] {
        let mut middle = outer;
        for _ in 0..counts[1] {
            let mut inner = middle;
            for _ in 0..counts[2] {
                visit(counts[3] as usize, inner)?;
                advance(&mut inner, 2);
            }
            advance(&mut middle, 1);
        }
        advance(&mut outer, 0);
    }
    Ok(())
}
