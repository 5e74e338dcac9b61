//! Copies runs of the input into the panel, as 16-bit values.
//!
//! Each whole word of a run becomes whole words of the panel, in the order that is cheapest to make. What is left over
//! from all the runs follows, one value at a time. The compiler orders the weights to match, by [`Gemm::position`].

#![allow(unsafe_code)]

use super::{Gemm, isa, tile::Form};
use crate::schedule::GENERAL;

impl Gemm {
    /// The halfword of a pixel's panel that holds one element of its patch.
    pub fn position(&self, element: u32) -> u32 {
        let (length, whole) = (self.patches.run_length().max(1), self.whole_values());
        let (run, index) = (element / length, element % length);
        match (index.checked_sub(whole), self.patches.dtype.size()) {
            (Some(extra), _) => self.first_leftover(run) + extra,
            (None, 1) => run * whole + (index & !3 | (index & 1) << 1 | (index & 2) >> 1),
            (None, _) => run * whole + index,
        }
    }

    /// The values of a run that lie in whole words.
    pub(super) const fn whole_values(&self) -> u32 {
        self.patches.run_length() & if self.patches.dtype.size() == 1 { !3 } else { !1 }
    }

    /// The halfword for the first value of `run` that is not in a whole word.
    pub(super) const fn first_leftover(&self, run: u32) -> u32 {
        self.patches.runs() * self.whole_values() + run * (self.patches.run_length() - self.whole_values())
    }
}

/// One run of each of several pixels.
pub(super) struct Work {
    pub input: *const u8,
    /// Bytes from one pixel's run to the next's.
    pub input_pitch: usize,
    pub run_bytes: usize,
    pub pixels: usize,
    /// The first word of the first pixel's panel.
    pub panel: *mut u8,
    /// Bytes from the first pixel's panel to the second's, and from the second's to the third's; and so on in turn.
    pub panel_pitches: [usize; 2],
    /// The halfword for the run's first whole word, and that for its first value left over.
    pub positions: [usize; 2],
}

/// Does `Work`, whose runs must lie in the input and whose positions must lie in the panel.
pub(super) type Widen = unsafe fn(&Work);

#[inline(always)]
pub(super) fn select<const FORM: u64>(gemm: &Gemm) -> Widen {
    let form = const { Form::from_bits(FORM) };
    let kind = if FORM == GENERAL {
        (gemm.lanes as u8, gemm.patches.dtype.size() as u8)
    } else {
        (form.lanes, form.input_bytes)
    };
    match kind {
        _ if form.run_bytes > 0 => fixed_length::<FORM>,
        (1, 1) => any_length::<1, 1>,
        (1, _) => any_length::<1, 2>,
        (_, 1) => any_length::<2, 1>,
        _ => any_length::<2, 2>,
    }
}

unsafe fn fixed_length<const FORM: u64>(work: &Work) {
    let form = const { Form::from_bits(FORM) };
    // SAFETY: the caller's promise, and a form is used only with the run length that it was made for.
    unsafe { widen(work, form.lanes.into(), form.input_bytes.into(), form.run_bytes.into()) }
}

unsafe fn any_length<const LANES: usize, const SIZE: usize>(work: &Work) {
    // SAFETY: the caller's promise.
    unsafe { widen(work, LANES, SIZE, work.run_bytes) }
}

#[inline(always)]
unsafe fn widen(work: &Work, lanes: usize, size: usize, run_bytes: usize) {
    let offset = |position: usize| position / 2 * 4 * lanes + position % 2 * 2;
    let [whole, leftover] = work.positions;
    let leftovers = [0, 1, 2].map(|extra| offset(leftover + extra).wrapping_sub(offset(whole)));
    let (mut input, mut panel) = (work.input, work.panel.wrapping_add(offset(whole)));
    let (mut pitch, both_pitches) = (work.panel_pitches[0], work.panel_pitches[0] + work.panel_pitches[1]);
    for _ in 0..work.pixels {
        // SAFETY: this reads `run_bytes` of the input, and writes a halfword of the panel for each value in them.
        unsafe {
            let (mut from, mut to) = (input, panel.cast::<u32>());
            for _ in 0..run_bytes / 16 {
                (from, to) = words::<4>(from, to, lanes, size);
            }
            if run_bytes & 8 != 0 {
                (from, to) = words::<2>(from, to, lanes, size);
            }
            if run_bytes & 4 != 0 {
                (from, _) = words::<1>(from, to, lanes, size);
            }
            for (index, at) in leftovers.into_iter().enumerate().take(run_bytes % 4 / size) {
                let value = if size == 1 {
                    from.add(index).cast::<i8>().read().into()
                } else {
                    from.cast::<i16>().read_unaligned()
                };
                panel.wrapping_add(at).cast::<i16>().write(value);
            }
        }
        input = input.wrapping_add(work.input_pitch);
        panel = panel.wrapping_add(pitch);
        pitch = both_pitches - pitch;
    }
}

/// Widens `N` words, loading them all first, and returns where the next ones lie.
#[inline(always)]
unsafe fn words<const N: usize>(from: *const u8, mut to: *mut u32, lanes: usize, size: usize) -> (*const u8, *mut u32) {
    // SAFETY: the caller has `N` words to read, and room for their values.
    unsafe {
        let loaded: [u32; N] = core::array::from_fn(|word| from.cast::<u32>().add(word).read_unaligned());
        for word in loaded {
            if size == 1 {
                let [even, odd] = isa::spread(word);
                to.write(even);
                to.add(lanes).write(odd);
            } else {
                to.write(word);
            }
            to = to.wrapping_add(lanes * (3 - size));
        }
        (from.add(4 * N), to)
    }
}
