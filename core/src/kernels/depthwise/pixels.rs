//! Depthwise convolution, a pixel at a time.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Attenuation, Finish, Levels};
use crate::{
    Fault,
    kernels::{
        DType, Multiplier, Patch, Window,
        lanes::{add_even_bytes, add_high_product, add_low_product, add_odd_bytes, even_bytes, odd_bytes, splat_half},
    },
    schedule::{Call, Footprint, GENERAL, View, product},
};

crate::record! {
    /// Depthwise convolution over any window. It spends nothing on taps that are padding.
    ///
    /// Operands: input; a word of weights for each tap of each [quad](Self::quads); a [`PixelScale`] for each channel;
    /// output.
    pub struct DepthwisePixels {
        /// The positions to compute.
        pub window: Window,
        /// Channels, at least four.
        pub channels: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The outputs.
        pub levels: Levels,
        /// Non-zero if the scales hold [`Multiplier`]s, which can be of any size, in place of [`Attenuation`]s.
        pub amplifies: u32,
    }
}

crate::kernel!(DepthwisePixels, "depthwise_pixels_i8_dsp", version 1);

/// The constants of one channel of a [`DepthwisePixels`].
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PixelScale {
    /// The bias.
    pub bias: i32,
    /// The words of an [`Attenuation`] or a [`Multiplier`].
    pub factor: [i32; 2],
}

/// One output pixel, with the step's whole input, weights and scales.
#[cfg(arm_dsp)]
pub(super) struct Pixel<'a> {
    pub kernel: &'a DepthwisePixels,
    pub runs: crate::kernels::Runs,
    pub input: View<'a, i8>,
    pub weights: View<'a, u32>,
    pub scales: View<'a, PixelScale>,
    pub output: crate::schedule::ViewMut<'a, i8>,
}

#[inline(always)]
pub(super) fn quads(channels: u32) -> impl Iterator<Item = usize> {
    let last = channels.saturating_sub(4) as usize;
    (0..channels.div_ceil(4) as usize).map(move |quad| last.min(quad * 4))
}

impl DepthwisePixels {
    /// The first channel of each set of four that is computed together. The last set may overlap the one before.
    #[inline(always)]
    pub fn quads(&self) -> impl Iterator<Item = usize> + use<> {
        quads(self.channels)
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.window.is_valid() && self.channels >= 4, "an empty window, or fewer than four channels")
            .read(DType::I8, self.window.input_extent(self.channels))
            .overlap(self.window.band_lead(1, self.channels))
            .read(DType::I32, product(&[self.channels.div_ceil(4), self.window.taps()]))
            .read(DType::I32, product(&[self.channels, 3]))
            .write(DType::I8, self.window.output_extent(self.channels))
            .with_form(self.levels.finish().form() | ((self.amplifies != 0) as u64) << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, weights, scales, output] = call.operands()?;
        let (input, weights, output) = (input.view()?, weights.view::<u32>()?, output.view_mut::<i8>()?);
        let (scales, finish) = (scales.view::<PixelScale>()?, Finish::Clamped.unless_fixed(FORM));
        let amplifies = if FORM == GENERAL { call.amplifies != 0 } else { FORM >> 8 != 0 };
        let (levels, taps) = (call.levels, call.window.taps() as usize);
        let level = |sum: i32, PixelScale { bias, factor: [first, second] }| {
            let sum = sum.wrapping_add(bias);
            if amplifies {
                let scaled = Multiplier { mantissa: first, shift: second }.apply(sum);
                levels.clamp.integer(scaled.wrapping_add(levels.zero_point)) as i8
            } else {
                Attenuation { fraction: first, divisor: second }.apply(sum, &levels, finish)
            }
        };
        call.window.for_each_patch(|pixel, patch| {
            #[cfg(arm_dsp)]
            if !amplifies {
                let output = output.slice(pixel, call.channels as usize)?;
                super::dsp::pixel::<FORM>(&Pixel { kernel: &call, runs: patch.runs(), input, weights, scales, output });
                return Ok(());
            }
            call.quads().enumerate().try_for_each(|(quad, channel)| {
                let sums = call.sums(patch, input, channel, weights.slice(quad * taps, taps)?)?;
                let scales = scales.slice(channel, 4)?.iter();
                output
                    .slice(pixel + channel, 4)?
                    .assign(sums.into_iter().zip(scales).map(|(sum, scale)| level(sum, scale)));
                Ok(())
            })
        })
    }

    /// The portable tile. `channel` is the first of a quad, and `filter` is that quad's.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn sums(
        &self,
        patch: &Patch<'_>,
        input: View<'_, i8>,
        channel: usize,
        filter: View<'_, u32>,
    ) -> Result<[i32; 4], Fault> {
        let offset = splat_half(self.input_zero_point.wrapping_neg());
        patch.fold([0; 4], |[a, b, c, d], tap, at| {
            // SAFETY: the footprint covers every channel at each position that a patch visits, and each tap's weights.
            let (values, weights) = unsafe {
                (input.as_ptr().add(at + channel).cast::<u32>().read_unaligned(), filter.as_ptr().add(tap).read())
            };
            let (even, odd) = (add_even_bytes(offset, values), add_odd_bytes(offset, values));
            let (even_weights, odd_weights) = (even_bytes(weights), odd_bytes(weights));
            Ok([
                add_low_product(a, even, even_weights),
                add_low_product(b, odd, odd_weights),
                add_high_product(c, even, even_weights),
                add_high_product(d, odd, odd_weights),
            ])
        })
    }
}
