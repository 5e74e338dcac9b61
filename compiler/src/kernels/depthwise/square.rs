//! Packs and prices [`Depthwise3x3`].

use std::array;

use tinwork::kernels::{Clamp, Depthwise3x3, Finish, SquareFilter, Window};
use zerocopy::IntoBytes;

use super::{Choice, Filter, Layer, attenuation, call, real_taps};
use crate::{Optimize, Result, plan::Call};

/// The bits that are dropped from the product of a sum and a fitted factor.
const BITS: u32 = 32 + Depthwise3x3::FITTED_SHIFT;

pub(super) fn calls(choice: &mut Choice<'_>, layer: &Layer) -> Result<Vec<Call>> {
    let fitted: Option<Vec<_>> = layer.filters_by_copy().map(fit).collect();
    let is_fitted = fitted.is_some();
    let filters = fitted.map_or_else(|| layer.filters_by_copy().map(exact).collect(), Ok)?;
    let filters = choice.store(filters.as_bytes());
    // Each band loads every filter anew, and a higher one lets the output overlap less of the input.
    let least_pixels: u32 = if choice.settings.optimize == Optimize::Ram { 48 } else { 256 };
    let calls = layer.undilated()?.into_iter().map(|part| {
        let Window { rows, columns } = part.window;
        let kernel = Depthwise3x3 {
            window: part.window,
            channels: layer.conv.groups,
            multiplier: layer.conv.channels,
            band: least_pixels.div_ceil(columns.output).min(rows.output),
            input_zero_point: layer.conv.input_zero_point,
            levels: layer.levels(),
            fitted: is_fitted.into(),
        };
        call(choice, kernel, &part, filters, cost(&kernel))
    });
    calls.collect()
}

/// A filter whose weights are `gain` times the layer's.
fn arranged(filter: &Filter, gain: i64, bias: i32, factor: i32) -> SquareFilter {
    let weight = |tap: usize| (i64::from(filter.weights[tap]) * gain) as i16;
    let outer = array::from_fn(|column| [weight(column), weight(6 + column)]);
    SquareFilter { outer, middle: array::from_fn(|column| weight(3 + column)), divisor_shift: 0, bias, factor }
}

fn exact(filter: &Filter) -> Result<SquareFilter> {
    let attenuation = attenuation(filter)?;
    let arranged = arranged(filter, 1, filter.channel.bias as i32, attenuation.fraction);
    Ok(SquareFilter { divisor_shift: attenuation.divisor.trailing_zeros() as u16, ..arranged })
}

/// Constants with which one multiplication and a shift give every output exactly, if a search finds them.
///
/// A gain on the weights makes the bias finer than a unit of the sum, and each gain offers other slopes to try.
fn fit(filter: &Filter) -> Option<SquareFilter> {
    /// The gains to try.
    const GAINS: usize = 256;
    /// Where the true slope leaves the bias almost no room, one a little to either side leaves more.
    const NUDGES: [i64; 13] = [0, 1, -1, 2, -2, 4, -4, 8, -8, 16, -16, 48, -48];
    let channel = &filter.channel;
    if let Some(level) = channel.constant() {
        return Some(arranged(filter, 0, level << (BITS - 30), 1 << 30));
    }
    // The tile saturates to a whole byte, so the proof must not count on a narrower clamp.
    let ramp = channel.ramp()?.within(Clamp { min: -128, max: 127 });
    let (least, greatest) = (*channel.sums.start(), *channel.sums.end());
    let slope = libm::ldexp(channel.multiplier.mantissa.into(), channel.multiplier.shift - 31 + BITS as i32);
    // With a single threshold the slope is free, and one that is very small would need too large a bias.
    let is_step = channel.result(greatest) - channel.result(least) == 1;
    let slope = if is_step { slope.max(libm::ldexp(0.5, BITS as i32) / (greatest - least) as f64) } else { slope };
    let farthest = greatest - least + (1 << (BITS + 7)) / (slope as i64).max(1);
    let largest = filter.weights.iter().map(|weight| i64::from(*weight).abs()).max()?;
    let most_gain = (i64::from(i16::MAX) / largest).min(i64::from(i32::MAX) / farthest).max(1);
    let mut candidates = NUDGES.into_iter().flat_map(|nudge| {
        (1..=most_gain)
            .rev()
            .take(GAINS)
            .map(move |gain| (gain, ((slope / gain as f64).round() as i64).saturating_add(nudge)))
    });
    candidates.find_map(|(gain, factor)| {
        let stored = i32::try_from(factor).ok().filter(|factor| *factor > 0)?;
        let offsets = ramp.offsets(gain * factor, BITS)?;
        let bias = i64::try_from(offsets.end().div_euclid(factor.into())).ok()?;
        let never_wraps = [least, greatest].iter().all(|sum| i32::try_from(gain * sum + bias).is_ok());
        let is_exact = never_wraps && offsets.contains(&(i128::from(bias) * i128::from(factor)));
        is_exact.then(|| arranged(filter, gain, bias as i32, stored))
    })
}

fn cost(kernel: &Depthwise3x3) -> u64 {
    let Window { rows, columns } = &kernel.window;
    let [stride, width, height] = [columns.stride, columns.output, rows.output].map(u64::from);
    let finish = match kernel.levels.finish() {
        _ if kernel.fitted != 0 => 3,
        Finish::Rectified => 7,
        Finish::Saturated => 8,
        Finish::Clamped => 16,
    };
    let loaded = ((width - 1) * stride + 3).saturating_sub(3 * width - real_taps(columns));
    let edges = 3 * height - real_taps(rows);
    let row = 5 * loaded + width * (6 + finish) + width * 2 / 3 + 14;
    let bands = u64::from(rows.output.div_ceil(kernel.band));
    let channel = (height * row).saturating_sub(edges * (loaded + 3 * width)) + 22 * edges + 30 * bands;
    300 + u64::from(kernel.multiplier) * (200 * bands + u64::from(kernel.channels) * channel)
}
