//! Packs and prices [`WideDepthwise`].

use tinwork::kernels::{Arithmetic, Conv, WideDepthwise, WideScale};
use zerocopy::IntoBytes;

use super::{Choice, Filter, real_taps};
use crate::{Result, ensure, invalid, plan::Call};

pub(super) fn offer(choice: &mut Choice<'_>) {
    let is_wide = |conv: &Conv| matches!(conv.arithmetic, Arithmetic::I16 | Arithmetic::I16Wide) && conv.depth == 1;
    if let Some(conv) = choice.plain::<Conv>().filter(|conv| is_wide(conv) && choice.has_dsp()) {
        choice.offer("int16 depthwise, by pixels", |choice| calls(choice, &conv));
    }
}

fn calls(choice: &mut Choice<'_>, conv: &Conv) -> Result<Vec<Call>> {
    ensure!(conv.channels == 1 && conv.groups >= 4, "it has a depth multiplier, or fewer than four channels");
    ensure!(conv.input_zero_point == 0 && conv.output_zero_point == 0, "it has zero points");
    let (filters, rounds_twice) = (Filter::all(choice, conv)?, conv.arithmetic == Arithmetic::I16);
    let scale = |Filter { channel, .. }: &Filter| {
        let fits = [channel.sums.start(), channel.sums.end()].iter().all(|sum| i32::try_from(**sum).is_ok());
        ensure!(fits, "its sums need more than 32 bits");
        let scale = match channel.constant() {
            _ if !rounds_twice => WideScale::rounding_once(channel.bias, channel.multiplier),
            Some(level) => WideScale::rounding_twice(4 * level, tinwork::kernels::Multiplier::from_real(0.25)),
            None => WideScale::rounding_twice(channel.bias as i32, channel.multiplier),
        };
        scale.ok_or_else(|| invalid!("a channel's scale is one half or more"))
    };
    let scales = choice.store(filters.iter().map(scale).collect::<Result<Vec<_>>>()?.as_bytes());
    let Conv { window, groups: channels, clamp, .. } = *conv;
    let kernel = WideDepthwise { window, channels, rounds_twice: rounds_twice.into(), clamp };
    let word = |first: usize, tap: usize| [0, 2, 1, 3].map(|lane| filters[first + lane].weights[tap]);
    let quad = |first| (0..window.taps() as usize).map(move |tap| word(first, tap));
    let weights = choice.store(kernel.quads().flat_map(quad).collect::<Vec<_>>().as_bytes());

    let (pixels, runs) = (u64::from(window.pixels()), real_taps(&window.rows));
    let quad = runs * (16 * real_taps(&window.columns) + 14 * u64::from(window.columns.output)) + 90 * pixels;
    let cost = 250 + 200 * pixels + u64::from(channels.div_ceil(4)) * quad;
    Ok(vec![choice.call(kernel, &[choice.slot(0), weights, scales, choice.slot(4)], cost)?])
}
