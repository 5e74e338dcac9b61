//! Packs and prices [`DepthwiseRows`].

use tinwork::kernels::{Axis, DepthwiseRows, Finish, Window};
use zerocopy::IntoBytes;

use super::{Choice, Filter, Layer, attenuation, call, real_taps};
use crate::{Optimize, Result, plan::Call};

pub(super) fn calls(choice: &mut Choice<'_>, layer: &Layer) -> Result<Vec<Call>> {
    let most_scratch = if choice.settings.optimize == Optimize::Ram { 2048 } else { 5120 };
    let kernel = |window, band| DepthwiseRows {
        window,
        channels: layer.conv.groups,
        multiplier: layer.conv.channels,
        band,
        input_zero_point: layer.conv.input_zero_point,
        levels: layer.levels(),
    };
    let fits = |window, band| kernel(window, band).scratch_bytes() <= most_scratch;
    let mut records = Vec::new();
    for filter in layer.filters_by_copy() {
        records.extend(layer.centred_bias(filter).as_bytes());
        pack(&kernel(layer.conv.window, 1), filter, &mut records);
        records.extend(attenuation(filter)?.as_bytes());
    }
    let records = choice.store(&records);

    let mut calls = Vec::new();
    for part in layer.undilated()? {
        // Rows that are too long are cut into strips, which leave room for a band as high as the filter.
        let Window { rows, columns } = part.window;
        let is_narrow = |output: &u32| {
            fits(Window { rows, columns: Axis { output: *output, ..columns } }, rows.taps.div_ceil(rows.stride))
        };
        let widths = (1..=columns.output).map(|strips| columns.output.div_ceil(strips).next_multiple_of(6));
        for strip in part.strips(widths.take_while(|width| *width > 6).find(is_narrow).unwrap_or(6)) {
            let highest = (1..=rows.output).take_while(|band| fits(strip.window, *band)).last().unwrap_or(1);
            let kernel = kernel(strip.window, rows.output.div_ceil(rows.output.div_ceil(highest)));
            calls.push(call(choice, kernel, &strip, records, cost(&kernel))?);
        }
    }
    Ok(calls)
}

/// Appends the pieces of a filter.
fn pack(kernel: &DepthwiseRows, filter: &Filter, records: &mut Vec<u8>) {
    let (pieces, pairs) = kernel.pieces();
    for row in filter.weights.chunks(kernel.window.columns.taps as usize) {
        for piece in 0..pieces {
            let taps = (0..pairs.div_ceil(2)).flat_map(|word| [0, 2, 1, 3].map(|tap| 4 * word + tap));
            let weight = |tap| row.get((2 * pairs * piece + tap) as usize).filter(|_| tap < 2 * pairs);
            records.extend(taps.map(|tap| weight(tap).map_or(0, |weight| *weight as u8)));
        }
    }
}

fn cost(kernel: &DepthwiseRows) -> u64 {
    let Window { rows, columns } = &kernel.window;
    let [pieces, pairs, stride, width, height] =
        [kernel.pieces().0, kernel.pieces().1, columns.stride, columns.output, rows.output].map(u64::from);
    let blocks = u64::from(columns.output.div_ceil(kernel.block()));
    let is_single = rows.taps == 1 && pieces == 1;
    let piece = width * pairs + width * 3 / 2 + blocks * (4 * pairs + if is_single { 0 } else { 9 });
    let finish = match kernel.levels.finish() {
        Finish::Rectified => 4,
        Finish::Saturated => 5,
        Finish::Clamped => 10,
    };
    let row = width * (finish + u64::from(!is_single)) + blocks * if is_single { 18 } else { 30 };
    let channel = real_taps(rows) * pieces * piece + height * row;

    let widened = u64::from(rows.output.div_ceil(kernel.band) * kernel.band_rows());
    let values = u64::from(columns.input).min(width * stride + 2 * pairs * pieces);
    let (groups, short) = (u64::from(kernel.channels.div_ceil(8)), u64::from(kernel.channels % 8));
    let widening = widened * (groups * (90 + 20 * values) + values * if short > 0 { 20 + 8 * short } else { 0 });
    let calls = groups * u64::from(kernel.multiplier) * height * (220 + 25 * blocks);
    let clearing = u64::from(kernel.scratch_bytes()) / 2;
    700 + clearing + groups * 200 + widening + calls + u64::from(kernel.channels * kernel.multiplier) * channel
}
