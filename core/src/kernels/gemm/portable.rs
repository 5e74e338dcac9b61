//! The twins of the DSP loops, with the same wrapping arithmetic over the same packed data.

#![allow(unsafe_code)]

use super::{Epilogue, GemmAdd, form::Form, tile, widen};

/// Bytes 0 and 2, and bytes 1 and 3, each extended to a halfword.
#[inline(always)]
fn spread(word: u32) -> [u32; 2] {
    let byte = |index: u32| u32::from((word >> (8 * index)) as i8 as u16);
    [byte(0) | byte(2) << 16, byte(1) | byte(3) << 16]
}

/// # Safety
///
/// See [`Widen`](widen::Widen).
pub(super) unsafe extern "C" fn widen<const FORM: u64>(work: &widen::Work) {
    let form = const { Form::from_bits(FORM) };
    let (lanes, size, words) = (form.lanes as usize, form.input_bytes as usize, work.run_bytes / 4);
    let leftovers = [work.leftovers[0], work.leftovers[1], work.leftovers[0].wrapping_add(4 * lanes)];
    for pixel in 0..work.pixels {
        let input = work.input.wrapping_add(pixel * work.input_pitch);
        let panel = work.panel.wrapping_add(pixel % 2 * work.panel_pitches[0] + pixel / 2 * work.panel_pitches[1]);
        // SAFETY: this reads the pixel's run, and writes a halfword of the panel for each value in it.
        unsafe {
            for index in 0..words {
                let word = input.cast::<u32>().add(index).read_unaligned();
                let widened = if size == 1 { &spread(word)[..] } else { &[word] };
                for (step, word) in (index * widened.len()..).zip(widened) {
                    panel.cast::<u32>().add(step * lanes).write(*word);
                }
            }
            for (from, to) in (4 * words..work.run_bytes).step_by(size).map(|at| input.add(at)).zip(leftovers) {
                let value =
                    if size == 1 { from.cast::<i8>().read().into() } else { from.cast::<i16>().read_unaligned() };
                panel.wrapping_add(to).cast::<i16>().write(value);
            }
        }
    }
}

/// # Safety
///
/// See [`Tile`](tile::Tile).
pub(super) unsafe extern "C" fn tile<const FORM: u64, const IN_TWOS: bool>(work: &tile::Work) {
    let form = const { Form::from_bits(FORM) };
    let (lanes, size) = (form.lanes as usize, form.result_bytes as usize);
    let steps = work.panel_pitch / (4 * lanes);
    let (mut panel, mut output) = (work.panel, work.output);
    for _ in 0..work.tiles {
        let (mut weights, mut scales) = (work.weights, work.scales);
        while weights < work.weights_end {
            // SAFETY: the caller vouches for a whole group of weights and scales, a tile of panel, its results, and
            // anything that is added to them.
            unsafe {
                let mut results = [[0; 4]; 2];
                for (lane, results) in results.iter_mut().enumerate().take(lanes) {
                    let mut sums = weights.cast::<[i32; 4]>().read();
                    for step in 0..steps {
                        let values = panel.add(step * lanes + lane).read();
                        accumulate(form, &mut sums, weights.add(4 + 2 * step).cast::<[u32; 2]>().read(), values);
                    }
                    let limit = (u32::MAX >> (33 - 8 * size)) as i32;
                    let result = |channel| result(form, &sums, channel, weights.add(4 + 2 * steps).cast(), scales);
                    *results = core::array::from_fn(|channel| result(channel).max(!limit).min(limit));
                    if form.adds == 1 {
                        add(results, &*work.residual, output.add(lane * work.lane_pitch));
                    }
                }
                for (lane, results) in results.into_iter().enumerate().take(lanes).rev() {
                    for (channel, result) in results.into_iter().enumerate() {
                        output
                            .add(lane * work.lane_pitch + channel * size)
                            .copy_from(result.to_le_bytes().as_ptr(), size);
                    }
                }
            }
            weights = weights.wrapping_add(form.epilogue().group_words(steps as u32) as usize);
            scales = scales.wrapping_byte_add(work.scale_pitch);
            output = output.wrapping_add(4 * size);
        }
        panel = panel.wrapping_byte_add(work.panel_pitch);
        output = output.wrapping_add(work.output_gap);
    }
}

#[inline(always)]
fn accumulate(form: Form, sums: &mut [i32; 4], weights: [u32; 2], values: u32) {
    let half = |word: u32, index: u32| i32::from((word >> (16 * index)) as i16);
    let dot = |weights| (half(weights, 0) * half(values, 0)).wrapping_add(half(weights, 1) * half(values, 1));
    for ([even, odd], word) in sums.as_chunks_mut().0.iter_mut().zip(weights) {
        let [low, high] = spread(word);
        *even = even.wrapping_add(dot(if form.is_summed == 1 { word } else { high }));
        *odd = odd.wrapping_add(dot(low));
    }
}

/// # Safety
///
/// Of the words after the group's weights and of its scales, those that the epilogue has can be read.
#[inline(always)]
unsafe fn result(form: Form, sums: &[i32; 4], channel: usize, fits: *const [i32; 2], scales: *const i32) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        match form.epilogue() {
            Epilogue::Fitted => fitted(sums, channel, fits.add(channel).read()),
            Epilogue::Rounded => {
                let [mantissa, addend, shift] = scales.cast::<[i32; 3]>().add(channel).read();
                let before = if is_scaled(form, channel) { 7 } else { 1 };
                rounded(form, sums, channel, [mantissa, addend, before, shift | i32::MIN])
            }
            Epilogue::Mixed | Epilogue::Enlarged => {
                rounded(form, sums, channel, scales.cast::<[i32; 4]>().add(channel).read())
            }
            Epilogue::Plain | Epilogue::PlainWide => sums[channel & 3],
        }
    }
}

/// # Safety
///
/// Four values can be read at the residual's distance from `output`.
unsafe fn add(results: &mut [i32; 4], residual: &tile::Residual, output: *const u8) {
    let others = core::ptr::with_exposed_provenance::<[i8; 4]>(output.addr().wrapping_add(residual.distance));
    // SAFETY: the caller's promise.
    for (result, other) in results.iter_mut().zip(unsafe { others.read() }) {
        let sum =
            result.wrapping_mul(residual.factors[0]).wrapping_add(i32::from(other).wrapping_mul(residual.factors[1]));
        *result = (sum.wrapping_add(residual.offset) >> GemmAdd::SHIFT).clamp(i8::MIN.into(), i8::MAX.into());
    }
}

/// The sum of one channel of summed weights: 256 times too large for an even one.
fn separate(sums: &[i32; 4], channel: usize) -> i32 {
    sums[channel & 3].wrapping_sub(if channel.is_multiple_of(2) { sums[channel & 3 | 1] } else { 0 })
}

fn shift_right(value: i32, by: i32) -> i32 {
    value >> (by & 0xff).min(31)
}

fn fitted(sums: &[i32; 4], channel: usize, [multiplier, addend]: [i32; 2]) -> i32 {
    let high = (i64::from(separate(sums, channel)) * i64::from(multiplier)) >> 32;
    shift_right((high as i32).wrapping_add(addend), addend)
}

fn is_scaled(form: Form, channel: usize) -> bool {
    form.is_summed == 1 && channel.is_multiple_of(2)
}

fn rounded(form: Form, sums: &[i32; 4], channel: usize, [mantissa, addend, before, after]: [i32; 4]) -> i32 {
    let doubled = match is_scaled(form, channel) {
        true => shift_right(separate(sums, channel), before),
        false => sums[channel & 3].unbounded_shl(before as u32 & 0xff),
    };
    let high = ((i64::from(doubled) * i64::from(mantissa) + (1 << 31)) >> 32) as i32;
    shift_right(high.wrapping_add(addend).wrapping_add((doubled & after) >> 31), after)
}
