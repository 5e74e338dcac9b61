//! Packs and prices [`ScalarDepthwise`].

use tinwork::{
    Core,
    kernels::{ScalarDepthwise, Sweep, Window},
};
use zerocopy::IntoBytes;

use super::{Choice, Filter, Layer};
use crate::{Optimize, Result, plan::Call};

pub(super) fn offer(choice: &mut Choice<'_>, layer: &Layer) {
    let window @ Window { rows, columns } = layer.conv.window;
    let sweep = if Sweep::Pixels.suits(&window) { Sweep::Pixels } else { Sweep::PaddedPixels };
    let by_tap =
        (0..window.taps() as usize).flat_map(|tap| layer.filters.iter().map(move |filter| filter.weights[tap]));
    choice.offer("depthwise, by pixels", |choice| calls(choice, layer, window, sweep, by_tap));

    let ways = [
        ("along rows", window, [0, 1, 2, 3, 4, 5, 6, 7, 8]),
        ("down columns", Window { rows: columns, columns: rows }, [0, 3, 6, 1, 4, 7, 2, 5, 8]),
    ];
    // Only a kernel that finishes whole rows in order can write over its input.
    for (direction, window, taps) in ways.into_iter().take(1 + usize::from(choice.settings.optimize == Optimize::Speed))
    {
        if let Some(sweep) = [Sweep::Square, Sweep::StridedSquare].into_iter().find(|sweep| sweep.suits(&window)) {
            let weights = layer.filters.iter().flat_map(|filter| taps.map(|tap| filter.weights[tap]));
            choice.offer(&format!("depthwise 3x3, {direction}"), |choice| calls(choice, layer, window, sweep, weights));
        }
    }
}

fn calls(
    choice: &mut Choice<'_>,
    layer: &Layer,
    window: Window,
    sweep: Sweep,
    weights: impl Iterator<Item = i8>,
) -> Result<Vec<Call>> {
    let conv = &layer.conv;
    let kernel = ScalarDepthwise {
        window,
        channels: conv.groups,
        copies: conv.channels,
        sweep,
        scale_pitch: conv.scale_pitch,
        input_zero_point: conv.input_zero_point,
        levels: layer.levels(),
    };
    let zero_point = if sweep == Sweep::PaddedPixels { 0 } else { conv.input_zero_point };
    let bias = |(filter, bias): (&Filter, &i32)| {
        bias.wrapping_sub(zero_point.wrapping_mul(filter.weights.iter().copied().map(i32::from).sum()))
    };
    let biases = choice.store(layer.filters.iter().zip(&layer.biases).map(bias).collect::<Vec<_>>().as_bytes());
    let weights = choice.store(weights.collect::<Vec<_>>().as_bytes());
    let operands = [choice.slot(0), weights, biases, layer.scales, choice.slot(4)];
    Ok(vec![choice.call(kernel, &operands, cost(&kernel, layer.core))?])
}

/// Modelled cycles.
fn cost(kernel: &ScalarDepthwise, core: Core) -> u64 {
    let window = &kernel.window;
    let [rows, pixels, taps] = [window.rows.output, window.pixels(), window.taps()].map(u64::from);
    let tap = if kernel.copies == 1 && kernel.channels >= 4 { 5 } else { 7 };
    let channel = match kernel.sweep {
        Sweep::Square => 42 * pixels + 90 * rows,
        Sweep::StridedSquare => 50 * pixels + 80 * rows,
        Sweep::Pixels => pixels * (tap * taps + 30),
        Sweep::PaddedPixels => pixels * (tap * taps + taps / 2 + 30),
    };
    let slowness = if core == Core::M0Plus { 3 } else { 2 };
    u64::from(kernel.channels) * u64::from(kernel.copies) * channel * slowness / 2 + 100 * rows + 250
}
