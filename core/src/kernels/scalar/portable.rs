//! The innermost loops in Rust, which are also those of RISC-V.

#![allow(unsafe_code)]

use super::{
    Bundling,
    bundling::byte_factors,
    driver::{Tile, Work},
    scale::Column,
};

#[inline(always)]
pub(super) fn tile<const FORM: u64>(is_spread: bool, _zero_point: i32) -> Tile {
    if is_spread { spread_tile } else { byte_tile }
}

/// Three pixels share each load of weights, which takes every register that RISC-V has.
unsafe extern "C" fn spread_tile(work: &Work) {
    let (mut input, mut words) = (work.input, work.words);
    // SAFETY: these are the work's pixels.
    unsafe {
        while words != work.words_end {
            let is_triple = work.words_end.offset_from_unsigned(words) >= 15;
            let pixels = if is_triple { sum::<3, 5>(work, input, words) } else { sum::<1, 5>(work, input, words) };
            (input, words) = (input.wrapping_add(work.pixel_pitch.wrapping_mul(pixels)), words.add(5 * pixels));
        }
    }
}

unsafe extern "C" fn byte_tile(work: &Work) {
    let (mut input, mut words) = (work.input, work.words);
    while words != work.words_end {
        // SAFETY: this is one of the work's pixels.
        unsafe { sum::<1, 7>(work, input, words) };
        (input, words) = (input.wrapping_add(work.pixel_pitch), words.wrapping_add(7));
    }
}

/// Writes the `WORDS` words of each of `PIXELS` pixels, and returns how many pixels that is.
///
/// # Safety
///
/// As for a [`Tile`], of whose pixels these are some.
#[inline(always)]
unsafe fn sum<const PIXELS: usize, const WORDS: usize>(work: &Work, input: *const i8, words: *mut u32) -> usize {
    let bundling = if WORDS == Bundling::Spread.sum_words() { Bundling::Spread } else { Bundling::Bytes };
    let mut inputs: [_; PIXELS] = core::array::from_fn(|at| input.wrapping_add(at.wrapping_mul(work.pixel_pitch)));
    let (mut weights, zero_point) = (work.weights, work.zero_point);
    // SAFETY: the caller vouches for the starts, the values, their weights and the words.
    unsafe {
        let mut sums =
            [if bundling == Bundling::Spread { work.starts.cast::<[u32; WORDS]>().read() } else { [0; WORDS] }; PIXELS];
        for _ in 0..work.rows {
            let end = weights.add(work.length * bundling.step_words());
            let whole = weights.add((work.length & !3) * bundling.step_words());
            while weights != whole {
                step(&mut sums, inputs, weights, 0, zero_point);
                step(&mut sums, inputs, weights, 1, zero_point);
                step(&mut sums, inputs, weights, 2, zero_point);
                step(&mut sums, inputs, weights, 3, zero_point);
                (inputs, weights) = (inputs.map(|input| input.add(4)), weights.add(4 * bundling.step_words()));
            }
            while weights != end {
                step(&mut sums, inputs, weights, 0, zero_point);
                (inputs, weights) = (inputs.map(|input| input.add(1)), weights.add(bundling.step_words()));
            }
            inputs = inputs.map(|input| input.wrapping_add(work.input_gap));
            weights = weights.wrapping_byte_add(work.weight_gap);
        }
        words.cast::<[[u32; WORDS]; PIXELS]>().write(sums);
    }
    PIXELS
}

/// # Safety
///
/// Element `at` of each input is readable, and so are its weights.
#[inline(always)]
unsafe fn step<const PIXELS: usize, const WORDS: usize>(
    sums: &mut [[u32; WORDS]; PIXELS],
    inputs: [*const i8; PIXELS],
    weights: *const u32,
    at: usize,
    zero_point: i32,
) {
    // SAFETY: the caller vouches for the element's weights.
    let factors: [u32; WORDS] = core::array::from_fn(|word| unsafe {
        match word {
            _ if WORDS == Bundling::Spread.sum_words() => weights.add(WORDS * at + word).read(),
            6 => 1,
            _ => byte_factors(weights.add(2 * at + word / 3).read())[word % 3],
        }
    });
    for pixel in 0..PIXELS {
        // SAFETY: the caller vouches for the element.
        let value = i32::from(unsafe { inputs[pixel].add(at).read() });
        if value != zero_point {
            for (sum, factor) in sums[pixel].iter_mut().zip(factors) {
                *sum = sum.wrapping_add(factor.wrapping_mul(value.wrapping_sub(zero_point) as u32));
            }
        }
    }
}

/// Writes results, and says whether it stopped at one that is in doubt, where it then leaves the column.
///
/// # Safety
///
/// See [`Column::finish`].
#[inline(always)]
pub(super) unsafe fn finish_until_doubt<const STRIDE: usize>(column: &mut Column<'_>) -> bool {
    // SAFETY: the caller vouches for the column.
    unsafe {
        let (scale, levels) = (column.scale.read(), *column.levels);
        while let Some(result) = scale.quick(column.sums.read().wrapping_add(column.bias), &levels) {
            column.output.write(result);
            (column.sums, column.output) = (column.sums.wrapping_add(STRIDE), column.output.wrapping_add(column.pitch));
            if column.sums == column.end {
                return false;
            }
        }
    }
    true
}
