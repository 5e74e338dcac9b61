//! Packs and prices [`DepthwisePixels`].

use tinwork::kernels::{Attenuation, DepthwisePixels, PixelScale};
use zerocopy::IntoBytes;

use super::{Choice, Filter, Layer, attenuation, real_taps};
use crate::{Result, ensure, plan::Call};

pub(super) fn calls(choice: &mut Choice<'_>, layer: &Layer) -> Result<Vec<Call>> {
    let (conv, filters) = (&layer.conv, &layer.filters);
    ensure!(conv.channels == 1 && conv.groups >= 4, "it has a depth multiplier, or fewer than four channels");
    let amplifies = filters.iter().any(|filter| attenuation(filter).is_err());
    let kernel = DepthwisePixels {
        window: conv.window,
        channels: conv.groups,
        input_zero_point: conv.input_zero_point,
        levels: layer.levels(),
        amplifies: amplifies.into(),
    };
    let word = |first: usize, tap: usize| filters[first..first + 4].iter().map(move |filter| filter.weights[tap]);
    let quad = |first| (0..conv.window.taps() as usize).flat_map(move |tap| word(first, tap));
    let weights = choice.store(kernel.quads().flat_map(quad).collect::<Vec<_>>().as_bytes());
    let scale = |filter: &Filter| {
        let factor = match attenuation(filter) {
            Ok(Attenuation { fraction, divisor }) if !amplifies => [fraction, divisor],
            _ => [filter.channel.multiplier.mantissa, filter.channel.multiplier.shift],
        };
        PixelScale { bias: layer.centred_bias(filter), factor }
    };
    let scales = choice.store(filters.iter().map(scale).collect::<Vec<_>>().as_bytes());

    let (window, pixels) = (&conv.window, u64::from(conv.window.pixels()));
    let taps = real_taps(&window.rows) * real_taps(&window.columns);
    let is_one_run = window.columns.taps == 1 || window.columns.output == 1 && window.columns.padding == 0;
    let runs = if is_one_run { pixels } else { real_taps(&window.rows) * u64::from(window.columns.output) };
    let quad = if amplifies { 20 * taps + 45 * runs + 150 * pixels } else { 15 * taps + 16 * runs + 56 * pixels };
    let cost = 250 + 200 * pixels + u64::from(conv.groups.div_ceil(4)) * quad;
    Ok(vec![choice.call(kernel, &[choice.slot(0), weights, scales, choice.slot(4)], cost)?])
}
