//! Copies the input of a [`VectorConv`] to scratch, so that no tile has to think of padding, pitches or signs.

use core::ops::Range;

use super::VectorConv;
use crate::{
    Fault,
    kernels::{Axis, Window},
    schedule::{View, ViewMut},
};

/// The bytes that move at a time.
pub(super) const BLOCK: usize = 64;

/// Fills `staged` with every position that the window spans, adding `offset` to each value.
#[inline(always)]
pub(super) fn stage(conv: &VectorConv, input: View<'_, u8>, staged: ViewMut<'_, u8>, offset: u8) -> Result<(), Fault> {
    let Window { rows, columns } = conv.window;
    let real = |axis: Axis, span: u32| axis.input.min(span.saturating_sub(axis.padding)) as usize;
    let (height, width) = (real(rows, rows.span()), real(columns, conv.staged_width()));
    let (depth, copies, row_bytes) = (conv.depth as usize, conv.copies as usize, conv.row_bytes() as usize);
    let is_one_run = width == 1 || columns.input_pitch == conv.depth;
    let (runs, length) = if is_one_run { (1, width * depth) } else { (width, depth) };
    let (padding, mut done) = ([(conv.input_zero_point as u8).wrapping_add(offset); BLOCK], 0);
    for y in 0..if width == 0 { 0 } else { height } {
        let start = (y + rows.padding as usize) * row_bytes + columns.padding as usize * depth * copies;
        pad(staged, done..start, &padding)?;
        done = start;
        for run in 0..runs {
            let from = input.slice(y * rows.input_pitch as usize + run * columns.input_pitch as usize, length)?;
            let to = staged.skip(done)?;
            match length {
                _ if copies > 1 => repeat(from, to, offset, copies)?,
                BLOCK.. => copy::<BLOCK>(from, to, offset)?,
                8.. => copy::<8>(from, to, offset)?,
                _ => copy::<1>(from, to, offset)?,
            }
            done += length * copies;
        }
    }
    pad(staged, done..staged.len().saturating_sub(BLOCK), &padding)
}

/// Fills a range with whole blocks. What they spoil after it is written later, or is never used.
#[inline(always)]
fn pad(staged: ViewMut<'_, u8>, mut range: Range<usize>, padding: &[u8; BLOCK]) -> Result<(), Fault> {
    while !range.is_empty() {
        staged.skip(range.start)?.copy_from(padding.as_slice().into())?;
        range.start += BLOCK;
    }
    Ok(())
}

/// Copies at least `N` values, `N` at a time. The last block may overlap the one before.
#[inline(always)]
fn copy<const N: usize>(from: View<'_, u8>, to: ViewMut<'_, u8>, offset: u8) -> Result<(), Fault> {
    let (to, last) = (to.slice(0, from.len())?, from.len().checked_sub(N).ok_or(Fault::OutOfBounds)?);
    let mut start = 0;
    while start < last {
        copy_block::<N>(from, to, offset, start)?;
        start += N;
    }
    copy_block::<N>(from, to, offset, last)
}

#[inline(always)]
fn copy_block<const N: usize>(from: View<'_, u8>, to: ViewMut<'_, u8>, offset: u8, start: usize) -> Result<(), Fault> {
    let mut values = from.slice(start, N)?.array::<N>();
    for value in &mut values {
        *value = value.wrapping_add(offset);
    }
    to.skip(start)?.copy_from(values.as_slice().into())
}

fn repeat(from: View<'_, u8>, to: ViewMut<'_, u8>, offset: u8, copies: usize) -> Result<(), Fault> {
    from.iter()
        .enumerate()
        .try_for_each(|(at, value)| to.slice(at * copies, copies).map(|to| to.fill(value.wrapping_add(offset))))
}
