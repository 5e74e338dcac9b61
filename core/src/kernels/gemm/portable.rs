//! The twins of the DSP loops, with the same wrapping arithmetic over the same packed data.

#![allow(unsafe_code)]

use super::{Epilogue, form::Form, tile, widen};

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
            for lane in (0..lanes).rev() {
                // SAFETY: the caller vouches for a whole group of weights and scales, a tile of panel, and its results.
                unsafe {
                    let mut sums = weights.cast::<[i32; 4]>().read();
                    for step in 0..steps {
                        let values = panel.add(step * lanes + lane).read();
                        accumulate(form, &mut sums, weights.add(4 + 2 * step).cast::<[u32; 2]>().read(), values);
                    }
                    for channel in 0..4 {
                        let result = match form.epilogue() {
                            Epilogue::Fitted => fitted(
                                &sums,
                                channel,
                                weights.add(4 + 2 * steps + 2 * channel).cast::<[i32; 2]>().read(),
                            ),
                            Epilogue::Plain | Epilogue::PlainWide => sums[channel],
                            Epilogue::Rounded => {
                                let [mantissa, addend, shift] = scales.cast::<[i32; 3]>().add(channel).read();
                                rounded(
                                    form,
                                    &sums,
                                    channel,
                                    [mantissa, addend, if is_scaled(form, channel) { 7 } else { 1 }, shift | i32::MIN],
                                )
                            }
                            _ => rounded(form, &sums, channel, scales.cast::<[i32; 4]>().add(channel).read()),
                        };
                        let limit = (u32::MAX >> (33 - 8 * size)) as i32;
                        let bytes = result.max(!limit).min(limit).to_le_bytes();
                        output
                            .add(lane * work.lane_pitch + channel * size)
                            .copy_from_nonoverlapping(bytes.as_ptr(), size);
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
