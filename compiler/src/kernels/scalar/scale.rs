//! Fits a [`QuickScale`], and proves how far its line can be from the reference.

use std::ops::RangeInclusive;

use tinwork::kernels::{Clamp, DType, QuickScale};

use crate::kernels::{conv::Filter, requantize::Channel};

const FRACTION_BITS: u32 = 24;

/// The scale for filters that have the same multiplier.
pub(super) fn fit(filters: &[Filter], output: DType) -> QuickScale {
    let ends = filters
        .iter()
        .map(|filter| &filter.channel)
        .flat_map(|channel| [channel.sums.start(), channel.sums.end()].map(|sum| sum + channel.bias));
    let sums = ends.clone().min().unwrap_or(0)..=ends.max().unwrap_or(0);
    let channel = Channel { bias: 0, sums, ..filters[0].channel.clone() };
    (output == DType::I8).then(|| line(&channel)).flatten().unwrap_or(QuickScale::plain(channel.multiplier))
}

fn line(channel: &Channel) -> Option<QuickScale> {
    let (&Channel { clamp, multiplier, .. }, low, high) = (channel, *channel.sums.start(), *channel.sums.end());
    // A position must keep its sign.
    if !channel.is_monotone() || i32::try_from(high - low).is_err() {
        return None;
    }
    let first = first_where(low..=high, |sum| channel.result(sum) > clamp.min).min(high);
    let last = (first_where(low..=high, |sum| channel.result(sum) >= clamp.max) - 1).max(first);
    let slope = libm::round(libm::ldexp(multiplier.mantissa.into(), multiplier.shift - 31 + FRACTION_BITS as i32));
    let ramp = Channel { bias: first, sums: 0..=last - first, ..channel.clone() }.ramp()?;
    // With the one offset the line is never below the result, and with the other never a whole level above it.
    let (upper, lower) = ramp.within(Clamp { min: i32::MIN, max: i32::MAX }).bounds(slope as i64, FRACTION_BITS);
    Some(QuickScale {
        last: (last - first) as u32,
        slope: slope as i64 as u32,
        offset: upper as u32,
        doubt: u32::try_from((upper - lower).max(0) << (32 - FRACTION_BITS)).ok()?,
        first: first as i32,
        multiplier,
    })
}

/// The first sum from which on `holds` does, or one past the last.
fn first_where(sums: RangeInclusive<i64>, holds: impl Fn(i64) -> bool) -> i64 {
    let (mut low, mut high) = (*sums.start(), sums.end() + 1);
    while low < high {
        let middle = (low + high) >> 1;
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
