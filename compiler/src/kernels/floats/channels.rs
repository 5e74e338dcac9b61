//! Packs and prices [`FloatDepthwise`] and [`FloatPool`].

use tinwork::kernels::{Conv, DType, FloatDepthwise, FloatPool, Pool, Pooling, Window};
use zerocopy::IntoBytes;

use super::{super::depthwise::real_taps, Choice, Weights, unit};
use crate::{Result, invalid, plan::Call};

pub(super) fn depthwise(choice: &mut Choice<'_>, conv: &Conv) -> Result<Vec<Call>> {
    let weights = Weights::of(choice, conv)?;
    let bias = choice.constant::<f32>(2).ok_or_else(|| invalid!("the bias is not constant"))?;
    let Conv { window, groups: channels, channels: spacing, clamp, .. } = *conv;
    let kernel = FloatDepthwise { window, channels, spacing, unit: unit(choice), weights: weights.dtype, clamp };
    let step = match weights.dtype {
        DType::F32 if spacing == 1 && channels >= 8 => 4,
        DType::F16 if spacing == 1 && channels >= 8 => 5,
        _ => 8,
    };
    let cost = cost(&window, channels, step, 10);
    let call = |copy: u32| {
        let outputs = (copy..conv.outputs()).step_by(spacing as usize);
        let taps = (0..window.taps()).flat_map(|tap| outputs.clone().map(move |channel| (channel, tap)));
        let packed: Vec<u8> = taps.flat_map(|(channel, tap)| weights.get(channel, tap)).copied().collect();
        let [bias, scales] = [&bias, &weights.scales].map(|all| {
            let own: Vec<f32> = outputs.clone().filter_map(|channel| all.get(channel as usize)).copied().collect();
            choice.store(own.as_bytes())
        });
        let operands = [choice.slot(0), choice.store(&packed), bias, scales, choice.slot(4).plus(4 * copy as isize)];
        choice.call(kernel, &operands, cost)
    };
    (0..spacing).map(call).collect()
}

pub(super) fn pool(
    choice: &mut Choice<'_>,
    &Pool { pooling, window, channels, clamp, .. }: &Pool,
) -> Result<Vec<Call>> {
    let cost = if pooling == Pooling::Max { cost(&window, channels, 6, 10) } else { cost(&window, channels, 2, 24) };
    Ok(vec![choice.call(FloatPool { pooling, window, channels, clamp }, &[choice.slot(0), choice.slot(1)], cost)?])
}

/// The cycles of a step that pays `step` for each value and `finish` for each result.
fn cost(window: &Window, channels: u32, step: u64, finish: u64) -> u64 {
    let (pixels, channels) = (u64::from(window.pixels()), u64::from(channels));
    let taps = real_taps(&window.rows) * real_taps(&window.columns);
    let walks = channels / 8 + channels % 8 / 3 + channels % 8 % 3;
    100 + 130 * pixels + walks * (6 * taps + 40 * pixels) + channels * (step * taps + finish * pixels)
}
