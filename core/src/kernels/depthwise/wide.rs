//! Depthwise convolution of int16 values.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{
    Fault,
    kernels::{
        Attenuation, Clamp, DType, Multiplier, Runs, Window,
        lanes::{add_high_product, add_low_product, even_bytes, odd_bytes},
    },
    schedule::{Call, Footprint, GENERAL, View, ViewMut, product},
};

crate::record! {
    /// Depthwise convolution of int16 by int8 over any window, with zero points of 0 and sums that fit 32 bits.
    ///
    /// Operands: input; a word for each tap of each [quad](Self::quads), with its weights in the order 0, 2, 1, 3; a
    /// [`WideScale`] for each channel; output.
    pub struct WideDepthwise {
        /// The positions to compute.
        pub window: Window,
        /// Channels, at least four.
        pub channels: u32,
        /// Non-zero if the scales are [`WideScale::rounding_twice`].
        pub rounds_twice: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(WideDepthwise, "depthwise_pixels_i16_dsp", version 1);

/// The range of a ReLU, which like the whole range takes one instruction.
const RECTIFIED: Clamp = Clamp { min: 0, max: i16::MAX as i32 };

/// The bias and the factor of one channel of a [`WideDepthwise`].
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct WideScale([i32; 4]);

impl WideScale {
    /// Gives what [`Multiplier::apply_wide`] does, if the factor is below one half.
    ///
    /// The bias and the half that rounds become one offset, and all is shifted up until the result is in the high word.
    pub fn rounding_once(bias: i64, multiplier: Multiplier) -> Option<Self> {
        let shift = u32::try_from(15 - i64::from(multiplier.shift)).ok().filter(|shift| (1..64).contains(shift))?;
        let (mantissa, up) = (i64::from(multiplier.wide_mantissa()), 32_u32.saturating_sub(shift));
        let offset = bias.wrapping_mul(mantissa).wrapping_add(1 << (shift - 1)) << up;
        let factor = i32::try_from(mantissa << up).ok()?;
        Some(Self([offset as i32, (offset >> 32) as i32, factor, shift.saturating_sub(32) as i32]))
    }

    /// Gives what [`Multiplier::apply`] does, if the factor is positive and below one half.
    pub fn rounding_twice(bias: i32, multiplier: Multiplier) -> Option<Self> {
        Attenuation::new(multiplier).map(|Attenuation { fraction, divisor }| Self([bias, fraction, divisor, 0]))
    }

    #[inline(always)]
    fn apply(self, sum: i32, rounds_twice: bool) -> i32 {
        if rounds_twice {
            let [bias, fraction, divisor, _] = self.0;
            return Attenuation { fraction, divisor }.scale(sum.wrapping_add(bias), 0);
        }
        let [low, high, factor, shift] = self.0;
        let offset = i64::from(high) << 32 | i64::from(low as u32);
        ((offset.wrapping_add(i64::from(sum) * i64::from(factor)) >> 32) as i32).wrapping_shr(shift as u32)
    }
}

impl WideDepthwise {
    /// The first channel of each set of four that is computed together. The last set may overlap the one before.
    #[inline(always)]
    pub fn quads(&self) -> impl Iterator<Item = usize> + use<> {
        super::pixels::quads(self.channels)
    }

    const fn footprint(&self) -> Footprint {
        let lead = match self.window.band_lead(1, self.channels) {
            Some(elements) => Some(elements.saturating_mul(2)),
            None => None,
        };
        let rectifies = matches!(self.clamp, RECTIFIED);
        Footprint::new()
            .require(self.window.is_valid() && self.channels >= 4, "an empty window, or fewer than four channels")
            .read(DType::I16, self.window.input_extent(self.channels))
            .overlap(lead)
            .read(DType::I32, product(&[self.channels.div_ceil(4), self.window.taps()]))
            .read(DType::I32, product(&[self.channels, 4]))
            .write(DType::I16, self.window.output_extent(self.channels))
            .with_form(
                1 | ((self.rounds_twice != 0) as u64) << 1
                    | (self.clamp.is_all_of(DType::I16) as u64) << 2
                    | (rectifies as u64) << 3,
            )
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, weights, scales, output] = call.operands()?;
        let (input, weights, scales, output) = (input.view()?, weights.view()?, scales.view()?, output.view_mut()?);
        call.window.for_each_patch(|pixel, patch| {
            call.pixel::<FORM>(&patch.runs(), input, weights, scales, output.slice(pixel, call.channels as usize)?)
        })
    }

    #[inline(never)]
    #[allow(unsafe_code)]
    fn pixel<const FORM: u64>(
        &self,
        runs: &Runs,
        input: View<'_, i16>,
        weights: View<'_, u32>,
        scales: View<'_, WideScale>,
        output: ViewMut<'_, i16>,
    ) -> Result<(), Fault> {
        let rounds_twice = if FORM == GENERAL { self.rounds_twice != 0 } else { FORM & 2 != 0 };
        let clamp = match FORM >> 2 & 3 {
            1 => self.clamp.or_all_of::<i16>(true),
            2 => RECTIFIED,
            _ => self.clamp,
        };
        let (taps, channels) = (self.window.taps() as usize, output.len());
        let scales = scales.slice(0, channels)?;
        let (first, mut filter) =
            (input.as_ptr().wrapping_add(runs.start as usize), weights.as_ptr().wrapping_add(runs.first_tap as usize));
        for channel in super::pixels::quads(channels as u32) {
            let (mut sums, mut row, mut row_filter) = ([0; 4], first.wrapping_add(channel), filter);
            for _ in 0..runs.count {
                let (mut values, mut weight) = (row, row_filter);
                let mut tap = || {
                    // SAFETY: the footprint covers every channel at each position of a run, and each tap's weights.
                    let (low, high, word) = unsafe {
                        (values.cast::<u32>().read_unaligned(), values.add(2).cast::<u32>().read_unaligned(), *weight)
                    };
                    let (even, odd, [a, b, c, d]) = (even_bytes(word), odd_bytes(word), sums);
                    sums = [
                        add_low_product(a, low, even),
                        add_high_product(b, low, even),
                        add_low_product(c, high, odd),
                        add_high_product(d, high, odd),
                    ];
                    (values, weight) = (values.wrapping_add(runs.pitch as usize), weight.wrapping_add(1));
                };
                match runs.length {
                    3 => (0..3).for_each(|_| tap()),
                    2 => (0..2).for_each(|_| tap()),
                    length => (0..length).for_each(|_| tap()),
                }
                row = row.wrapping_add(runs.run_pitch as usize);
                row_filter = row_filter.wrapping_add(self.window.columns.taps as usize);
            }
            let (scales, to) = (scales.slice(channel, 4)?, output.slice(channel, 4)?);
            for (lane, sum) in sums.into_iter().enumerate() {
                to.set(lane, clamp.integer(scales.get(lane)?.apply(sum, rounds_twice)) as i16)?;
            }
            filter = filter.wrapping_add(taps);
        }
        Ok(())
    }
}
