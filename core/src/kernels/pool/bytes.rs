//! Int8 pooling for cores with the DSP extension, four channels to a word.

use super::Pooling;
use crate::{
    Fault,
    kernels::{
        Clamp, DType, Patch, Runs, Window,
        lanes::{add_even_bytes, add_odd_bytes, add_rounded_product, max_bytes, min_bytes, splat_byte},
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

crate::choice! {
    /// The code that a [`PoolBytes`] runs, with the channels that it takes at once.
    pub enum PoolMethod { Max4, Max8, Max16, Average4, Average8, LargeAverage4, LargeAverage8 }
}

impl PoolBytes {
    const fn method(&self) -> PoolMethod {
        match (self.pooling, self.channels, self.window.taps() > HALF_TAPS) {
            (Pooling::Max, 16.., _) => PoolMethod::Max16,
            (Pooling::Max, 8.., _) => PoolMethod::Max8,
            (Pooling::Max, ..) => PoolMethod::Max4,
            (_, 8.., false) => PoolMethod::Average8,
            (_, 8.., true) => PoolMethod::LargeAverage8,
            (.., false) => PoolMethod::Average4,
            (.., true) => PoolMethod::LargeAverage4,
        }
    }

    const fn footprint(&self) -> Footprint {
        let can_average = self.window.columns.taps <= HALF_TAPS && self.window.taps() <= MOST_TAPS;
        Footprint::new()
            .require(self.window.is_valid() && self.channels >= 4, "an empty window, or fewer than four channels")
            .require(!matches!(self.pooling, Pooling::L2), "L2 pooling")
            .require(matches!(self.pooling, Pooling::Max) || can_average, "so large a patch")
            .read(DType::I8, self.window.input_extent(self.channels))
            .overlap(self.window.band_lead(1, self.channels))
            .write(DType::I8, self.window.output_extent(self.channels))
            .with_form(self.method().form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, output] = call.operands()?;
        let (input, output) = (input.view()?, output.view_mut()?);
        match call.method().unless_fixed(FORM) {
            PoolMethod::Max4 => call.max::<1>(input, output),
            PoolMethod::Max8 => call.max::<2>(input, output),
            PoolMethod::Max16 => call.max::<4>(input, output),
            PoolMethod::Average4 => call.average(input, output, small_sums::<1>),
            PoolMethod::Average8 => call.average(input, output, small_sums::<2>),
            PoolMethod::LargeAverage4 => call.average(input, output, large_sums::<1>),
            PoolMethod::LargeAverage8 => call.average(input, output, large_sums::<2>),
        }
    }

    #[inline(never)]
    fn max<const WORDS: usize>(&self, input: View<'_, i8>, output: ViewMut<'_, i8>) -> Result<(), Fault> {
        let (min, max) = (splat_byte(self.clamp.min), splat_byte(self.clamp.max));
        self.window.for_each_patch(|pixel, patch| {
            let runs = patch.runs();
            fill_pixel::<WORDS>(output.slice(pixel, self.channels as usize)?, |channel| {
                let mut most = [min; WORDS];
                for_each_tap(&runs, input, channel, |words: [u32; WORDS]| {
                    most.iter_mut().zip(words).for_each(|(most, word)| *most = max_bytes(*most, word));
                });
                if max == splat_byte(127) { most } else { most.map(|most| min_bytes(most, max)) }
            })
        })
    }

    #[inline(never)]
    fn average<const WORDS: usize>(
        &self,
        input: View<'_, i8>,
        output: ViewMut<'_, i8>,
        sums: impl Fn(&Patch<'_>, View<'_, i8>, usize) -> [[i32; 4]; WORDS],
    ) -> Result<(), Fault> {
        let (min, max) = (splat_byte(self.clamp.min), splat_byte(self.clamp.max));
        let is_clamped = (min, max) != (splat_byte(-128), splat_byte(127));
        self.window.for_each_patch(|pixel, patch| {
            // A little over 2^30 / taps. The excess rounds halves away from zero, and is too small to do more.
            let reciprocal = (1_u32 << 30).checked_div(patch.count()).map_or(0, |quotient| quotient + 1) as i32;
            let mean = |sum: i32| add_rounded_product(0, sum * 4, reciprocal) as u8;
            fill_pixel::<WORDS>(output.slice(pixel, self.channels as usize)?, |channel| {
                let means = sums(patch, input, channel).map(|sums| u32::from_le_bytes(sums.map(mean)));
                if is_clamped { means.map(|means| min_bytes(max_bytes(means, min), max)) } else { means }
            })
        })
    }
}

/// The sums of some channels over a patch of at most [`HALF_TAPS`].
#[inline(always)]
fn small_sums<const WORDS: usize>(patch: &Patch<'_>, input: View<'_, i8>, channel: usize) -> [[i32; 4]; WORDS] {
    let mut halves = [[0; 2]; WORDS];
    let runs = patch.runs();
    #[cfg(arm_dsp)]
    let runs = super::dsp::sum_most(runs, input, channel, &mut halves);
    for_each_tap(&runs, input, channel, |words: [u32; WORDS]| {
        for ([even, odd], word) in halves.iter_mut().zip(words) {
            (*even, *odd) = (add_even_bytes(*even, word), add_odd_bytes(*odd, word));
        }
    });
    halves.map(|[even, odd]| [even, odd, even >> 16, odd >> 16].map(|half| i32::from(half as i16)))
}

#[inline(always)]
fn large_sums<const WORDS: usize>(patch: &Patch<'_>, input: View<'_, i8>, channel: usize) -> [[i32; 4]; WORDS] {
    let mut totals = [[0; 4]; WORDS];
    for part in patch.parts(HALF_TAPS) {
        let sums = small_sums::<WORDS>(&part, input, channel);
        totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()).for_each(|(total, sum)| *total += sum);
    }
    totals
}

/// Fills a pixel with what `pool` returns for each set of channels. The last set may overlap the one before.
#[inline(always)]
fn fill_pixel<const WORDS: usize>(pixel: ViewMut<'_, i8>, pool: impl Fn(usize) -> [u32; WORDS]) -> Result<(), Fault> {
    let last = pixel.len().checked_sub(4 * WORDS).ok_or(Fault::OutOfBounds)?;
    let mut channel = 0;
    loop {
        let words = pool(channel);
        // SAFETY: the set ends within the pixel.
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

/// Visits a set of channels that [`fill_pixel`] gave, at each tap of a patch of the step's window.
#[inline(always)]
fn for_each_tap<const WORDS: usize>(
    runs: &Runs,
    input: View<'_, i8>,
    channel: usize,
    mut visit: impl FnMut([u32; WORDS]),
) {
    // SAFETY: the footprint covers every channel at each tap of a patch.
    #[allow(unsafe_code)]
    let read = |tap: *const i8| unsafe { tap.cast::<[u32; WORDS]>().read_unaligned() };
    let (mut first, pitch) =
        (input.as_ptr().wrapping_add(channel).wrapping_add(runs.start as usize), runs.pitch as usize);
    for _ in 0..runs.count {
        let mut tap = first;
        if runs.length % 2 == 1 {
            visit(read(tap));
            tap = tap.wrapping_add(pitch);
        }
        for _ in 0..runs.length / 2 {
            let (this, next) = (read(tap), read(tap.wrapping_add(pitch)));
            visit(this);
            visit(next);
            tap = tap.wrapping_add(pitch.wrapping_mul(2));
        }
        first = first.wrapping_add(runs.run_pitch as usize);
    }
}
