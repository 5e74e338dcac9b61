//! Work on frames of samples.

use super::Sample;
use crate::{
    Fault,
    schedule::{View, ViewMut},
};

/// Multiplies samples by a window whose weights have `shift` fractional bits, saturating.
#[inline]
pub fn taper(samples: View<'_, i16>, weights: View<'_, i16>, shift: u32, output: ViewMut<'_, i16>) {
    let weigh = |(sample, weight)| (i32::from(sample) * i32::from(weight)) >> shift.min(31);
    let products = samples.iter().zip(weights.iter()).map(weigh);
    output.assign(products.map(|product| product.clamp(i16::MIN.into(), i16::MAX.into()) as i16));
}

/// Shifts samples left as far as they all allow, so that a fixed-point transform loses less. Returns the shift.
#[inline]
pub fn auto_scale(samples: View<'_, i16>, output: ViewMut<'_, i16>) -> u32 {
    let magnitudes = samples.iter().fold(0, |bits, sample| bits | i32::from(sample).unsigned_abs());
    let shift = if magnitudes == 0 { 0 } else { magnitudes.leading_zeros().saturating_sub(17) };
    output.assign(samples.iter().map(|sample| (i32::from(sample) << shift) as i16));
    shift
}

/// Adds a frame to the `pending` tail of earlier ones, saturating. The start of the sum fills `output`, and the rest is
/// pending, so the two are together as long as the frame.
#[inline]
pub fn overlap_add<T: Sample>(
    frame: View<'_, T>,
    pending: ViewMut<'_, T>,
    output: ViewMut<'_, T>,
) -> Result<(), Fault> {
    let sums = |start: usize, count: usize| {
        let earlier = (start..).map(move |index| pending.get(index).unwrap_or_default());
        frame.slice(start, count).map(|part| part.iter().zip(earlier).map(|(new, old)| old.saturating_plus(new)))
    };
    output.assign(sums(0, output.len())?);
    pending.assign(sums(output.len(), pending.len())?);
    Ok(())
}
