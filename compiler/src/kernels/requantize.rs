//! Cheaper formulas for requantisation, and the proofs that they are exact.
//!
//! A channel's result never falls as its sum rises. So a formula that never falls either is exact if it agrees with the
//! reference on both sides of each threshold that the sum can reach, and for 8-bit results there are at most 255.

use std::ops::RangeInclusive;

use tinwork::kernels::{Clamp, Multiplier};

/// How one output channel turns a sum of products of *stored* values and weights into a result.
#[derive(Clone, Debug)]
pub(crate) struct Channel {
    /// The layer's bias, less the input's zero point times the sum of the weights.
    pub bias: i64,
    pub multiplier: Multiplier,
    pub zero_point: i32,
    pub clamp: Clamp,
    /// The sums that some input gives.
    pub sums: RangeInclusive<i64>,
}

/// The least and greatest sum of `weights` times values from `values`.
pub(crate) fn reachable_sums(weights: impl IntoIterator<Item = i64>, (low, high): (i32, i32)) -> RangeInclusive<i64> {
    let (least, greatest) = weights.into_iter().fold((0, 0), |(least, greatest), weight| {
        let (a, b) = (weight * i64::from(low), weight * i64::from(high));
        (least + a.min(b), greatest + a.max(b))
    });
    least..=greatest
}

impl Channel {
    /// The reference's result, for 32-bit sums.
    pub fn result(&self, sum: i64) -> i32 {
        self.clamp.integer(self.multiplier.apply((sum + self.bias) as i32).wrapping_add(self.zero_point))
    }

    /// Whether every reachable sum, with its bias and times `2^bits`, fits 32 bits.
    pub fn has_headroom(&self, bits: u32) -> bool {
        [self.sums.start(), self.sums.end()]
            .iter()
            .all(|sum| i32::try_from(i128::from(*sum + self.bias) << bits).is_ok())
    }

    /// Whether nothing overflows in the reference, so that its result never falls.
    pub fn is_monotone(&self) -> bool {
        self.multiplier.mantissa >= 0
            && self.has_headroom(self.multiplier.shift.clamp(0, 32) as u32)
            && self.scaled_fits()
    }

    /// Whether adding the zero point to a scaled sum cannot wrap.
    fn scaled_fits(&self) -> bool {
        let scaled = |sum: &i64| self.multiplier.apply((sum + self.bias) as i32);
        [self.sums.start(), self.sums.end()].into_iter().all(|sum| scaled(sum).checked_add(self.zero_point).is_some())
    }

    /// The least and the greatest result.
    pub fn results(&self) -> (i32, i32) {
        match self.is_monotone() {
            true => (self.result(*self.sums.start()), self.result(*self.sums.end())),
            false => (self.clamp.min, self.clamp.max),
        }
    }

    /// The result, if it is the same for every input.
    pub fn constant(&self) -> Option<i32> {
        let (least, greatest) = self.results();
        (least == greatest).then_some(least)
    }

    /// The largest shift for a [`Fit`]: the one at which its multiplier is the whole mantissa.
    pub fn finest_shift(&self) -> i32 {
        if self.constant().is_some() { 12 } else { (-self.multiplier.shift - 1).min(14) }
    }

    /// The thresholds, unless results show negative sums. The reference rounds those the other way, which no straight
    /// line follows.
    pub(super) fn straight_ramp(&self) -> Option<Ramp> {
        (self.results().0 >= self.zero_point || self.constant().is_some()).then(|| self.ramp())?
    }

    /// The thresholds, unless the reference overflows.
    pub(super) fn ramp(&self) -> Option<Ramp> {
        if !self.is_monotone() {
            return None;
        }
        let (low, high) = (*self.sums.start(), *self.sums.end());
        let factor = libm::ldexp(self.multiplier.mantissa.into(), self.multiplier.shift - 31);
        let mut points = vec![(low, self.result(low))];
        for level in self.result(low) + 1..=self.result(high) {
            let estimate = (f64::from(level - self.zero_point) - 0.5) / factor - self.bias as f64;
            let mut sum = (estimate as i64).clamp(low + 1, high);
            while self.result(sum) < level {
                sum += 1;
            }
            while self.result(sum - 1) >= level {
                sum -= 1;
            }
            points.extend([(sum - 1, self.result(sum - 1)), (sum, self.result(sum))]);
        }
        points.push((high, self.result(high)));
        Some(Ramp { points, clamp: self.clamp })
    }
}

/// The sums on each side of every threshold and at both ends, with their results.
#[derive(Clone, Debug)]
pub(super) struct Ramp {
    points: Vec<(i64, i32)>,
    clamp: Clamp,
}

impl Ramp {
    /// The same results, for a formula that ends in the wider `clamp`.
    pub fn within(self, clamp: Clamp) -> Self {
        Self { clamp, ..self }
    }

    /// The offsets for which `clamp((sum * slope + offset) >> bits)` is the reference's result for every reachable sum.
    ///
    /// `slope` is not negative. Where only one side bounds the offset, the other is set one result away.
    pub fn offsets(&self, slope: i64, bits: u32) -> Option<RangeInclusive<i128>> {
        let (least, greatest) = self.bounds(slope, bits);
        (least <= greatest).then_some(least..=greatest)
    }

    /// The least offset for which that formula is never too low, and the greatest for which it is never too high.
    pub fn bounds(&self, slope: i64, bits: u32) -> (i128, i128) {
        let start = |sum: i64, level: i32| (i128::from(level) << bits) - i128::from(sum) * i128::from(slope);
        let above =
            self.points.iter().filter(|(_, level)| *level > self.clamp.min).map(|(sum, level)| start(*sum, *level));
        let below = self
            .points
            .iter()
            .filter(|(_, level)| *level < self.clamp.max)
            .map(|(sum, level)| start(*sum, level + 1) - 1);
        let one = (1 << bits) - 1;
        match (above.max(), below.min()) {
            (Some(least), Some(greatest)) => (least, greatest),
            (Some(least), None) => (least, least + one),
            (None, Some(greatest)) => (greatest - one, greatest),
            (None, None) => (0, one),
        }
    }
}

/// Constants for which `((((sum << extra) + start) * multiplier >> 32) + addend) >> (shift + extra)` is a channel's
/// result, before it is clamped, and in which nothing exceeds 32 bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub start: i32,
    pub multiplier: i32,
    pub addend: i32,
}

impl Fit {
    /// The start supplies the fraction that the addend cannot, and is the first from `least_start` on that does. With
    /// `is_tagged`, the addend's low byte is also the whole shift, so that one register serves as both.
    pub fn search(
        channel: &Channel,
        ramp: &Ramp,
        shift: u32,
        extra: u32,
        least_start: i64,
        is_tagged: bool,
    ) -> Option<Self> {
        let nominal = match channel.constant() {
            Some(_) => 0x3779_b97f,
            None => i64::from(channel.multiplier.mantissa) >> (-channel.multiplier.shift - 1 - shift as i32),
        };
        let (tag, tag_bits) = if is_tagged { (i128::from(shift + extra), 8) } else { (0, 0) };
        [0, 1, -1, 2].into_iter().find_map(|nudge| {
            let multiplier = i32::try_from(nominal + nudge).ok().filter(|multiplier| *multiplier > 0)?;
            let offsets = ramp.offsets(i64::from(multiplier) << extra, 32 + shift + extra)?;
            let step = i128::from(multiplier);
            let missing = |start: i128| offsets.start() - start * step - (tag << 32);
            let (first, width) = (missing(least_start.into()), offsets.end() - offsets.start());
            let start = i128::from(least_start) + first_multiple_in(step, 1 << (32 + tag_bits), first..=first + width)?;
            let addend = (-(-missing(start) >> (32 + tag_bits)) << tag_bits) + tag;
            let fits = |sum: &i64| {
                let value = (i128::from(*sum) << extra) + start;
                i32::try_from(value).is_ok() && i32::try_from(((value * step) >> 32) + addend).is_ok()
            };
            let fit = Self { start: start as i32, multiplier, addend: addend as i32 };
            (fits(channel.sums.start()) && fits(channel.sums.end())).then_some(fit)
        })
    }
}

/// The least `k >= 0` for which `k * step`, modulo `modulus`, is congruent to some number in `window`.
pub(super) fn first_multiple_in(step: i128, modulus: i128, window: RangeInclusive<i128>) -> Option<i128> {
    let low = window.start().rem_euclid(modulus);
    let high = low + (window.end() - window.start());
    if low == 0 || high >= modulus {
        return Some(0);
    }
    let step = step.rem_euclid(modulus);
    let first = (low + step - 1).checked_div(step)?;
    if first * step <= high {
        return Some(first);
    }
    // The window lies between two multiples. Asking how many times to wrap is the same problem, modulo `step`.
    let wraps = first_multiple_in(modulus, step, -high..=-low)?;
    Some((low + wraps * modulus + step - 1) / step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_multiple_matches_a_search() {
        for (modulus, step, low, width) in
            (1..24).flat_map(|m| (0..m).flat_map(move |s| (-3..m).flat_map(move |l| (0..3).map(move |w| (m, s, l, w)))))
        {
            let expected = (0..modulus).find(|k: &i128| (k * step - low).rem_euclid(modulus) <= width);
            assert_eq!(first_multiple_in(step, modulus, low..=low + width), expected, "{step} {modulus} {low} {width}");
        }
    }

    #[test]
    fn offsets_are_exact_up_to_their_bounds_and_not_past_them() {
        let (multiplier, clamp) = (Multiplier::from_real(0.00713), Clamp { min: -128, max: 127 });
        let channel = Channel { bias: 1234, multiplier, zero_point: -128, clamp, sums: -50_000..=50_000 };
        let (slope, bits) = (i64::from(multiplier.mantissa), (31 - multiplier.shift) as u32);
        let offsets = channel.ramp().unwrap().offsets(slope, bits).unwrap();
        let is_exact = |offset: i128| {
            channel
                .sums
                .clone()
                .all(|sum| clamp.integer(((i128::from(sum * slope) + offset) >> bits) as i32) == channel.result(sum))
        };
        assert!(is_exact(*offsets.start()) && is_exact(*offsets.end()));
        assert!(!is_exact(offsets.start() - 1) && !is_exact(offsets.end() + 1));
    }

    #[test]
    fn a_reference_that_overflows_has_no_ramp() {
        let (multiplier, clamp) = (Multiplier::from_real(3.0), Clamp { min: -128, max: 127 });
        let channel = |bias| Channel { bias, multiplier, zero_point: 0, clamp, sums: 0..=100 };
        assert!(channel((1 << 29) - 101).ramp().is_some());
        assert!(channel((1 << 29) - 100).ramp().is_none());
    }
}
