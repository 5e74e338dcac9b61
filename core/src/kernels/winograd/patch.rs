//! The transform of patches.
//!
//! It works on two channels at once, as `low + 65536 * high` in plain 32-bit arithmetic. With
//! `0x8000` added, the low half borrows nothing from the high one, and flipping that bit again leaves two halfwords.

use core::num::Wrapping as W;

use super::{LANES, Transformed};

pub(super) const BORROW: W<u32> = W(0x8000);

/// Bytes 0 and 2 of a word, or bytes 1 and 3.
#[inline(always)]
pub(super) fn pair(word: u32, which: usize) -> W<u32> {
    W(word >> (8 * which) & 0x00ff_00ff)
}

/// One axis of a patch's transform. `offset` is added to every result.
#[inline(always)]
fn forward([a, b, c, d, e, f]: [W<u32>; 6], offset: W<u32>) -> [W<u32>; 6] {
    let (e, slope) = (e + offset, d - b);
    let (odd, even, inner) = (d - (b << 2), e - (c << 2), e - c);
    [
        inner + ((a - c) << 2),
        even + odd,
        even - odd,
        inner + (slope << 1),
        inner - (slope << 1),
        f + offset - d - (slope << 2),
    ]
}

/// Transforms one patch, with 128 added to each value, into one lane of `steps` steps.
///
/// # Safety
///
/// `from` has `2 * steps` bytes at each of 6x6 positions, `to` has `steps` elements, and `lane` is below [`LANES`].
#[inline(never)]
pub(super) unsafe fn transform(
    from: *const u8,
    [row_pitch, column_pitch]: [usize; 2],
    steps: usize,
    to: *mut Transformed<LANES>,
    lane: usize,
) {
    for word in 0..steps / 2 {
        // SAFETY: the caller's promise.
        unsafe {
            // Rows are transformed into the place of the result, and then its columns where they lie.
            let to = to.add(2 * word).cast::<u32>().add(lane);
            let at = |step: usize, row: usize, column: usize| to.add(((step * 6 + row) * 6 + column) * LANES);
            for row in 0..opaque(6) {
                let start = from.add(row * row_pitch + 4 * word);
                let words: [u32; 6] =
                    core::array::from_fn(|x| start.add(x * column_pitch).cast::<u32>().read_unaligned());
                let words = words.map(|word| word ^ 0x8080_8080);
                for step in 0..2 {
                    let values = forward(words.map(|word| pair(word, step)), W(0));
                    (0..6).for_each(|column| at(step, row, column).write(values[column].0));
                }
            }
            for column in 0..opaque(6) {
                for step in 0..2 {
                    let values = forward(core::array::from_fn(|row| W(at(step, row, column).read())), BORROW);
                    (0..6).for_each(|row| at(step, row, column).write((values[row] ^ BORROW).0));
                }
            }
        }
    }
}

/// Keeps a loop from being written out, which would overflow the code cache.
#[inline(always)]
fn opaque(count: usize) -> usize {
    core::hint::black_box(count).min(count)
}
