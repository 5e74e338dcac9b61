//! The innermost loops in Rust. RISC-V runs them too, but for spread lanes it takes most pixels in threes.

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

unsafe extern "C" fn spread_tile(work: &Work) {
    // SAFETY: these are the work's pixels.
    unsafe {
        let (pixels, mut done) = (work.words_end.offset_from_unsigned(work.words) / 5, 0);
        if cfg!(all(target_arch = "riscv32", target_feature = "m")) && pixels >= 3 {
            done = pixels / 3 * 3;
            #[cfg(all(target_arch = "riscv32", target_feature = "m"))]
            triples(work, work.words.add(5 * done));
        }
        (done..pixels).for_each(|pixel| sum::<5>(work, pixel));
    }
}

unsafe extern "C" fn byte_tile(work: &Work) {
    // SAFETY: these are the work's pixels.
    unsafe { (0..work.words_end.offset_from_unsigned(work.words) / 7).for_each(|pixel| sum::<7>(work, pixel)) }
}

/// Three pixels share each load of weights, which takes every register that there is.
///
/// # Safety
///
/// As for a [`Tile`] whose words end at `end`, after a multiple of three pixels.
#[cfg(all(target_arch = "riscv32", target_feature = "m"))]
#[unsafe(naked)]
unsafe extern "C" fn triples(work: &Work, end: *mut u32) {
    use core::mem::offset_of;
    core::arch::naked_asm!(
        include_str!("triples.s"),
        input = const offset_of!(Work, input),
        weights = const offset_of!(Work, weights),
        words = const offset_of!(Work, words),
        pixel_pitch = const offset_of!(Work, pixel_pitch),
        starts = const offset_of!(Work, starts),
        rows = const offset_of!(Work, rows),
        length = const offset_of!(Work, length),
        input_gap = const offset_of!(Work, input_gap),
        weight_gap = const offset_of!(Work, weight_gap),
        zero_point = const offset_of!(Work, zero_point),
    )
}

/// Writes the `WORDS` words of one pixel.
///
/// # Safety
///
/// As for a [`Tile`], of whose pixels this is one.
#[inline(never)]
unsafe fn sum<const WORDS: usize>(work: &Work, pixel: usize) {
    let bundling = if WORDS == Bundling::Spread.sum_words() { Bundling::Spread } else { Bundling::Bytes };
    let (mut input, mut weights) = (work.input.wrapping_add(pixel.wrapping_mul(work.pixel_pitch)), work.weights);
    // SAFETY: the caller vouches for the starts, the values, their weights and the words.
    unsafe {
        let mut sums =
            if bundling == Bundling::Spread { work.starts.cast::<[u32; WORDS]>().read() } else { [0; WORDS] };
        for _ in 0..work.rows {
            let (whole, end) = (input.add(work.length & !3), input.add(work.length));
            while input != whole {
                step(&mut sums, input, weights, 0, work.zero_point);
                step(&mut sums, input, weights, 1, work.zero_point);
                step(&mut sums, input, weights, 2, work.zero_point);
                step(&mut sums, input, weights, 3, work.zero_point);
                (input, weights) = (input.add(4), weights.add(4 * bundling.step_words()));
            }
            while input != end {
                step(&mut sums, input, weights, 0, work.zero_point);
                (input, weights) = (input.add(1), weights.add(bundling.step_words()));
            }
            (input, weights) = (input.wrapping_add(work.input_gap), weights.wrapping_byte_add(work.weight_gap));
        }
        work.words.cast::<[u32; WORDS]>().add(pixel).write(sums);
    }
}

/// # Safety
///
/// Value `at` is readable, and so are its weights.
#[inline(always)]
unsafe fn step<const WORDS: usize>(
    sums: &mut [u32; WORDS],
    input: *const i8,
    weights: *const u32,
    at: usize,
    zero_point: i32,
) {
    // SAFETY: the caller vouches for the value.
    let value = i32::from(unsafe { input.add(at).read() });
    if value == zero_point {
        return;
    }
    for (word, sum) in sums.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the value's weights.
        let factor = unsafe {
            match word {
                _ if WORDS == Bundling::Spread.sum_words() => weights.add(WORDS * at + word).read(),
                6 => 1,
                _ => byte_factors(weights.add(2 * at + word / 3).read())[word % 3],
            }
        };
        *sum = sum.wrapping_add(factor.wrapping_mul(value.wrapping_sub(zero_point) as u32));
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
