//! Int8 pooling for cores with the DSP extension, four channels to a word.

use super::Pooling;
use crate::{
    Fault,
    kernels::{
        Clamp, DType, Patch, Window,
        lanes::{add_even_bytes, add_odd_bytes, max_bytes, min_bytes, splat_byte},
    },
    schedule::{Call, Footprint, View, ViewMut},
};

crate::record! {
    /// Average or max pooling of int8 values.
    ///
    /// Operands: input, output.
    pub struct PoolBytes {
        /// What it computes.
        pub pooling: Pooling,
        /// The positions to compute.
        pub window: Window,
        /// Channels, at least four.
        pub channels: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(PoolBytes, "pool_i8_dsp", version 1);

/// The most bytes whose sum is sure to fit a half.
const HALF_TAPS: u32 = 256;

/// The most taps for which a multiplication by a reciprocal divides every sum exactly: `256 * taps^2 < 2^30`.
const MOST_TAPS: u32 = 2047;

impl PoolBytes {
    const fn footprint(&self) -> Footprint {
        let can_average = self.window.columns.taps <= HALF_TAPS && self.window.taps() <= MOST_TAPS;
        Footprint::new()
            .require(self.window.is_valid() && self.channels >= 4, "an empty window, or fewer than four channels")
            .require(!matches!(self.pooling, Pooling::L2), "L2 pooling")
            .require(matches!(self.pooling, Pooling::Max) || can_average, "so large a patch")
            .read(DType::I8, self.window.input_extent(self.channels))
            .overlap(self.window.band_lead(1, self.channels))
            .write(DType::I8, self.window.output_extent(self.channels))
            .with_form(self.pooling.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, output] = call.operands()?;
        let (input, output, channels) = (input.view()?, output.view_mut()?, call.channels as usize);
        let pooling = call.pooling.unless_fixed(FORM);
        call.window.for_each_patch(|pixel, patch| {
            let output = output.slice(pixel, channels)?;
            match (pooling, channels) {
                (Pooling::Max, 16..) => call.max::<4>(patch, input, output),
                (Pooling::Max, 8..) => call.max::<2>(patch, input, output),
                (Pooling::Max, _) => call.max::<1>(patch, input, output),
                (_, 16..) => call.average::<4>(patch, input, output),
                (_, _) => call.average::<1>(patch, input, output),
            }
        })
    }

    #[inline(never)]
    fn max<const WORDS: usize>(
        &self,
        patch: &Patch<'_>,
        input: View<'_, i8>,
        output: ViewMut<'_, i8>,
    ) -> Result<(), Fault> {
        let (min, max) = (splat_byte(self.clamp.min), splat_byte(self.clamp.max));
        for_each_run::<WORDS>(output, |channel| {
            let mut most = [min; WORDS];
            for_each_tap(patch, input, channel, |words: [u32; WORDS]| {
                most.iter_mut().zip(words).for_each(|(most, word)| *most = max_bytes(*most, word));
            });
            if max == splat_byte(127) { most } else { most.map(|most| min_bytes(most, max)) }
        })
    }

    #[inline(never)]
    fn average<const WORDS: usize>(
        &self,
        patch: &Patch<'_>,
        input: View<'_, i8>,
        output: ViewMut<'_, i8>,
    ) -> Result<(), Fault> {
        let (min, max, taps) = (splat_byte(self.clamp.min), splat_byte(self.clamp.max), patch.count());
        // A little over 2^30 / taps. The excess rounds halves away from zero, and is too small to change anything else.
        let reciprocal = (1_u32 << 30).checked_div(taps).map_or(0, |quotient| quotient + 1) as i32;
        let mean = |sum: i32| ((i64::from(sum * 4) * i64::from(reciprocal) + (1 << 31)) >> 32) as u8;
        for_each_run::<WORDS>(output, |channel| {
            let mut sums = [[0; 4]; WORDS];
            for part in patch.parts(HALF_TAPS) {
                let mut halves = [[0; 2]; WORDS];
                for_each_tap(&part, input, channel, |words: [u32; WORDS]| {
                    for ([even, odd], word) in halves.iter_mut().zip(words) {
                        (*even, *odd) = (add_even_bytes(*even, word), add_odd_bytes(*odd, word));
                    }
                });
                for (sums, [even, odd]) in sums.iter_mut().zip(halves) {
                    let halves = [even, odd, even >> 16, odd >> 16];
                    sums.iter_mut().zip(halves).for_each(|(sum, half)| *sum += i32::from(half as i16));
                }
            }
            sums.map(|sums| min_bytes(max_bytes(u32::from_le_bytes(sums.map(mean)), min), max))
        })
    }
}

/// Fills a pixel with what `pool` returns for each run of channels. The last run may overlap the one before.
#[inline(always)]
fn for_each_run<const WORDS: usize>(pixel: ViewMut<'_, i8>, pool: impl Fn(usize) -> [u32; WORDS]) -> Result<(), Fault> {
    let last = pixel.len().checked_sub(4 * WORDS).ok_or(Fault::OutOfBounds)?;
    let mut channel = 0;
    loop {
        let words = pool(channel);
        // SAFETY: the run ends within the pixel.
        #[allow(unsafe_code)]
        unsafe {
            pixel.as_mut_ptr().add(channel).cast::<[u32; WORDS]>().write_unaligned(words)
        };
        if channel == last {
            return Ok(());
        }
        channel = last.min(channel + 4 * WORDS);
    }
}

/// Visits a run of channels that [`for_each_run`] gave, at each tap of a patch of the step's window.
#[inline(always)]
fn for_each_tap<const WORDS: usize>(
    patch: &Patch<'_>,
    input: View<'_, i8>,
    channel: usize,
    mut visit: impl FnMut([u32; WORDS]),
) {
    let start = input.as_ptr().wrapping_add(channel);
    let Ok(()) = patch.fold((), |(), _, at| {
        // SAFETY: the footprint covers every channel at each position that a patch visits.
        #[allow(unsafe_code)]
        visit(unsafe { start.add(at).cast::<[u32; WORDS]>().read_unaligned() });
        Ok::<(), core::convert::Infallible>(())
    });
}
