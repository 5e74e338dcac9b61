//! From a spectrum to features: energies, a filter bank, noise reduction, gain control and a logarithm.

use super::Complex;
use crate::{
    Fault,
    schedule::{View, ViewMut},
};

/// The squared magnitude of each bin.
#[inline]
pub fn energy(spectrum: View<'_, Complex<i16>>, output: ViewMut<'_, u32>) {
    let square = |part: i16| (i32::from(part) * i32::from(part)) as u32;
    output.assign(spectrum.iter().map(|[real, imaginary]| square(real) + square(imaginary)));
}

/// Sums energies under overlapping triangular filters.
///
/// Each of `bands` is the first bin and the number of bins between the peaks of two filters, so there is one more than
/// there are outputs. For each of those bins in turn, `weights` has its weight in the lower filter and in the upper.
#[inline]
pub fn filter_bank(
    energies: View<'_, u32>,
    bands: View<'_, [u16; 2]>,
    mut weights: View<'_, [u16; 2]>,
    output: ViewMut<'_, u64>,
) -> Result<(), Fault> {
    let mut upper = 0_u64;
    for (band, [start, width]) in bands.iter().enumerate() {
        let (bins, mut lower) = (energies.slice(start.into(), width.into())?, core::mem::take(&mut upper));
        for (energy, [falling, rising]) in bins.iter().zip(weights.slice(0, bins.len())?.iter()) {
            lower = lower.wrapping_add(u64::from(energy) * u64::from(falling));
            upper = upper.wrapping_add(u64::from(energy) * u64::from(rising));
        }
        weights = weights.skip(bins.len())?;
        if band > 0 {
            output.set(band - 1, lower)?;
        }
    }
    Ok(())
}

/// The nearest square root of each value, shifted right by `shift`. The root of a 32-bit value is held to 16 bits.
#[inline]
pub fn square_root(values: View<'_, u64>, shift: u32, output: ViewMut<'_, u32>) {
    output.assign(values.iter().map(|value| {
        let (root, limit) = match u32::try_from(value) {
            Ok(narrow) => (narrow.isqrt(), u16::MAX.into()),
            Err(_) => (value.isqrt() as u32, u32::MAX),
        };
        let rounds_up = value > u64::from(root) * u64::from(root) + u64::from(root) && root < limit;
        (root + u32::from(rounds_up)).unbounded_shr(shift)
    }));
}

/// Tracks the noise in each channel with a low-pass filter, and subtracts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoiseReduction {
    /// The weights of the new value and of the old estimate, for even channels and for odd ones.
    pub smoothing: [[u32; 2]; 2],
    /// The share of a value that remains at the least.
    pub floor: u32,
    /// The fractional bits of `smoothing` and `floor`.
    pub weight_bits: u32,
    /// The fractional bits of the estimates.
    pub estimate_bits: u32,
    /// Whether an estimate drops at once to a value that is below it.
    pub clamping: bool,
}

impl NoiseReduction {
    /// Updates the estimates in `noise`, which start as zeros, and writes what is left of `values`.
    #[inline]
    pub fn apply(&self, values: View<'_, u32>, noise: ViewMut<'_, u32>, output: ViewMut<'_, u32>) -> Result<(), Fault> {
        let weigh = |value: u32, weight: u32| u64::from(value) * u64::from(weight);
        for (channel, value) in values.iter().enumerate() {
            let ([new, old], raised) = (self.smoothing[channel % 2], value.wrapping_shl(self.estimate_bits));
            let estimate = weigh(raised, new).wrapping_add(weigh(noise.get(channel)?, old));
            let estimate = estimate.wrapping_shr(self.weight_bits) as u32;
            let removed = estimate.min(raised);
            noise.set(channel, if self.clamping { removed } else { estimate })?;
            let floor = weigh(value, self.floor).wrapping_shr(self.weight_bits) as u32;
            output.set(channel, (raised - removed).wrapping_shr(self.estimate_bits).max(floor))?;
        }
        Ok(())
    }
}

/// The entries in the gain curve of [`gain_control`].
pub const GAIN_ENTRIES: usize = 125;

/// Per-channel amplitude normalisation (PCAN): applies a gain that depends on the noise, and compresses the result.
///
/// `curve` has the gains for a noise of 0 and 1, and then, four entries apart, the constant, linear and quadratic terms
/// for each octave. A product shifted right by `shift` is a signal-to-noise ratio with 12 fractional bits.
#[inline]
pub fn gain_control(
    values: View<'_, u32>,
    noise: View<'_, u32>,
    curve: View<'_, i16>,
    shift: u32,
    output: ViewMut<'_, u32>,
) -> Result<(), Fault> {
    let curve = curve.slice(0, GAIN_ENTRIES)?;
    for (channel, (value, noise)) in values.iter().zip(noise.iter()).enumerate() {
        let gain = if noise <= 2 {
            curve.get(noise as usize)?
        } else {
            let (octave, along) = split::<10>(noise);
            let term = |power: usize| curve.get(4 * octave as usize - 2 + power).map(i32::from);
            let slope = ((term(2)? * along) >> 5) + (term(1)? << 5);
            (term(0)? + (slope.wrapping_mul(along).wrapping_add(1 << 14) >> 15)) as i16
        };
        let ratio = (u64::from(value) * u64::from(gain as u32)).wrapping_shr(shift) as u32;
        output.set(channel, if ratio < 2 << 12 { (ratio * ratio) >> 20 } else { (ratio >> 6) - 64 })?;
    }
    Ok(())
}

/// The entries in [`log_table`].
pub const LOG_ENTRIES: usize = 129;

/// The table for [`logarithm`]: how far the binary logarithm lies above its chord along an octave.
pub fn log_table() -> impl Iterator<Item = u16> {
    (0..LOG_ENTRIES).map(|entry| entry as f64 / 128.0).map(|x| libm::round(65536.0 * (libm::log2(1.0 + x) - x)) as u16)
}

/// `scale` times the natural logarithm of each value, after a left shift by `shift`. Zero gives zero.
#[inline]
pub fn logarithm(
    values: View<'_, u32>,
    table: View<'_, u16>,
    shift: u32,
    scale: u32,
    output: ViewMut<'_, i16>,
) -> Result<(), Fault> {
    const LN_2: u64 = 45426;
    const HALF: u32 = 1 << 15;
    let table = table.slice(0, LOG_ENTRIES)?;
    for (channel, value) in values.iter().enumerate() {
        let (octave, along) = split::<16>(value.wrapping_shl(shift).max(1));
        let entry = |offset: usize| table.get((along >> 9) as usize + offset).map(i32::from);
        // TFLM interpolates with a shift of 16 where 9 would be exact, and models are trained on the result.
        let bulge = entry(0)? + (((entry(1)? - entry(0)?) * (along & 511)) >> 16);
        let binary = (octave << 16).wrapping_add_signed(along + bulge);
        let natural = ((LN_2 * u64::from(binary) + u64::from(HALF)) >> 16) as u32;
        output.set(channel, (natural.wrapping_mul(scale).wrapping_add(HALF) >> 16).min(i16::MAX as u32) as i16)?;
    }
    Ok(())
}

/// The position of the top bit of a value that is not zero, and the `BITS` bits below it.
#[inline(always)]
fn split<const BITS: u32>(value: u32) -> (u32, i32) {
    let zeros = (value | 1).leading_zeros();
    (31 - zeros, (value << zeros << 1 >> (32 - BITS)) as i32)
}
