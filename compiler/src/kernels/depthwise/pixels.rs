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
    let (taps, rows) = (real_taps(&window.rows) * real_taps(&window.columns), real_taps(&window.rows));
    let quad = 16 * taps + 10 * rows * u64::from(window.columns.output) + pixels * if amplifies { 150 } else { 70 };
    let cost = 300 + 60 * pixels + u64::from(conv.groups.div_ceil(4)) * quad;
    Ok(vec![choice.call(kernel, &[choice.slot(0), weights, scales, choice.slot(4)], cost)?])
}
