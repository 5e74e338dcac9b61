//! Depthwise convolution and pooling, which walk a patch once for several neighbouring channels.

#![allow(unsafe_code)]

use core::array::from_fn;

use half::f16;

use super::{FloatUnit, lead, widen};
use crate::{
    Fault,
    kernels::{Clamp, DType, Pooling, Runs, Window},
    schedule::{Bytes, Call, Footprint, extent, product},
    tensor::Scalar,
};

crate::record! {
    /// A depthwise convolution of f32 values. A depth multiplier takes a step for each of a channel's outputs.
    ///
    /// Operands: input; for each tap, a weight for each channel; a bias for each channel; for int8 weights, a scale for
    /// each; output.
    pub struct FloatDepthwise {
        /// The positions to compute.
        pub window: Window,
        /// Channels.
        pub channels: u32,
        /// Elements from one channel's result to the next's.
        pub spacing: u32,
        /// What multiplies.
        pub unit: FloatUnit,
        /// The type of the weights: f32, finite f16 or int8.
        pub weights: DType,
        /// The fused activation.
        pub clamp: Clamp,
    }

    /// Pooling of f32 values.
    ///
    /// Operands: input, output.
    pub struct FloatPool {
        /// What it computes.
        pub pooling: Pooling,
        /// The positions to compute.
        pub window: Window,
        /// Channels.
        pub channels: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(FloatDepthwise, "depthwise_f32_c8", version 1);
crate::kernel!(FloatPool, "pool_f32_c8", version 1);

/// Bits in the second byte of the form.
const NO_REMAINDER: u64 = 1 << 8;
const DENSE: u64 = 1 << 9;

/// The channels that are walked together.
const WIDTH: usize = 8;

const fn remainder_form(channels: u32) -> u64 {
    if (channels as usize).is_multiple_of(WIDTH) { NO_REMAINDER } else { 0 }
}

impl FloatDepthwise {
    const fn footprint(&self) -> Footprint {
        let Self { window, channels, spacing, weights, .. } = *self;
        let results = extent(&[(channels, spacing)]);
        Footprint::new()
            .require(window.is_valid() && channels > 0, "an empty window")
            .require(matches!(weights, DType::F32 | DType::F16 | DType::I8), "an unknown type")
            .read(DType::F32, window.input_extent(channels))
            .overlap(lead(&window, results, 1))
            .read(weights, product(&[window.taps(), channels]))
            .read(DType::F32, channels)
            .read(DType::F32, if matches!(weights, DType::I8) { channels } else { 0 })
            .write(DType::F32, window.output_extent(results))
            .with_form(
                weights.form()
                    | remainder_form(channels)
                    | self.clamp.form() << 16
                    | self.unit.form() << 24
                    | if spacing == 1 { DENSE } else { 0 },
            )
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let operands = call.operands()?;
        match call.weights.unless_fixed(FORM) {
            DType::F32 => call.convolve::<FORM, _>(operands, |weight: f32| weight),
            DType::F16 => call.convolve::<FORM, f16>(operands, widen),
            _ => call.convolve::<FORM, i8>(operands, f32::from),
        }
    }

    #[inline(always)]
    fn convolve<const FORM: u64, W: Scalar>(
        &self,
        [input, weights, bias, scales, output]: [Bytes<'_>; 5],
        widen: impl Fn(W) -> f32,
    ) -> Result<(), Fault> {
        let (weights, clamp) = (weights.view::<W>()?.as_ptr(), self.clamp);
        let (bias, scales) = (bias.view::<f32>()?.as_ptr(), scales.view::<f32>()?.as_ptr());
        let fold = Fold {
            start: 0.0,
            // SAFETY: the footprint has a weight for each channel of each tap.
            step: |sum, value, at| sum + value * widen(unsafe { weights.add(at).read() }),
            // SAFETY: it has a bias for each channel, and with int8 weights a scale.
            finish: |sum: f32, channel, _| unsafe {
                let scale = if size_of::<W>() == 1 { scales.add(channel).read() } else { 1.0 };
                clamp.unless_fixed(FORM >> 16).float(sum * scale + bias.add(channel).read())
            },
            channels: self.channels as usize,
            spacing: if FORM & DENSE != 0 { 1 } else { self.spacing as usize },
        };
        #[cfg(arm_fpu)]
        if size_of::<W>() > 1 && fold.spacing == 1 {
            let unit = self.unit.unless_fixed(FORM >> 24);
            // SAFETY: the footprint covers the window's input and results, and each channel's weights and bias.
            return unsafe {
                fold.over_with::<FORM>(&self.window, [input, output], |input, runs, output| {
                    super::arm::depthwise(self, unit, (input, runs), (weights, bias), output)
                })
            };
        }
        // SAFETY: the footprint covers the window's input and results.
        unsafe { fold.over::<FORM>(&self.window, [input, output]) }
    }
}

impl FloatPool {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.window.is_valid() && self.channels > 0, "an empty window")
            .require(!matches!(self.pooling, Pooling::L2), "L2 pooling")
            .read(DType::F32, self.window.input_extent(self.channels))
            .overlap(lead(&self.window, self.channels, 1))
            .write(DType::F32, self.window.output_extent(self.channels))
            .with_form(self.pooling.form() | remainder_form(self.channels) | self.clamp.form() << 16)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, channels, clamp) = (call.operands()?, call.channels as usize, call.clamp);
        // SAFETY: the footprint covers the window's input and results.
        unsafe {
            if call.pooling.unless_fixed(FORM) == Pooling::Max {
                let step = |max, value, _| if value > max { value } else { max };
                let finish = |max, _, _| clamp.unless_fixed(FORM >> 16).float(max);
                Fold { start: f32::MIN, step, finish, channels, spacing: 1 }.over::<FORM>(&call.window, operands)
            } else {
                let (step, finish) = (
                    |sum, value, _| sum + value,
                    |sum, _, taps| clamp.unless_fixed(FORM >> 16).float(sum / taps as f32),
                );
                Fold { start: 0.0, step, finish, channels, spacing: 1 }.over::<FORM>(&call.window, operands)
            }
        }
    }
}

/// What becomes of each channel of a patch.
struct Fold<Step, Finish> {
    start: f32,
    /// Takes the total so far, a value, and `tap * channels + channel`.
    step: Step,
    /// Takes the total, the channel, and the number of taps that are not padding.
    finish: Finish,
    channels: usize,
    spacing: usize,
}

impl<Step: Fn(f32, f32, usize) -> f32, Finish: Fn(f32, usize, u32) -> f32> Fold<Step, Finish> {
    /// # Safety
    ///
    /// The operands cover the input and the results of `window`, which is valid.
    #[inline(always)]
    unsafe fn over<const FORM: u64>(&self, window: &Window, operands: [Bytes<'_>; 2]) -> Result<(), Fault> {
        let row_taps = window.columns.taps as usize;
        // SAFETY: the caller vouches for the operands.
        unsafe {
            self.over_with::<FORM>(window, operands, |input, runs, output| {
                self.channels::<WIDTH>(input, runs, row_taps, output, 0)
            })
        }
    }

    /// As [`over`](Self::over), with `eights` to compute a pixel's whole eights of channels and count them.
    #[inline(always)]
    unsafe fn over_with<const FORM: u64>(
        &self,
        window: &Window,
        [input, output]: [Bytes<'_>; 2],
        eights: impl Fn(*const f32, &Runs, *mut f32) -> usize,
    ) -> Result<(), Fault> {
        let (input, output) = (input.view::<f32>()?.as_ptr(), output.view_mut::<f32>()?.as_mut_ptr());
        let row_taps = window.columns.taps as usize;
        window.for_each_patch(|pixel, patch| {
            let (runs, output) = (patch.runs(), output.wrapping_add(pixel));
            // SAFETY: a patch lies inside the input, and no call goes past the last channel.
            unsafe {
                let mut done = eights(input, &runs, output);
                if FORM & NO_REMAINDER == 0 && done < self.channels {
                    done = self.channels::<3>(input, &runs, row_taps, output, done);
                    self.channels::<1>(input, &runs, row_taps, output, done);
                }
            }
            Ok(())
        })
    }

    /// Computes one pixel's channels from `first` on, `N` at a time, and returns the first that is left over.
    #[inline(never)]
    unsafe fn channels<const N: usize>(
        &self,
        input: *const f32,
        runs: &Runs,
        row_taps: usize,
        output: *mut f32,
        mut first: usize,
    ) -> usize {
        let (channels, taps) = (self.channels, runs.count.wrapping_mul(runs.length));
        while first + N <= channels {
            let mut totals = [self.start; N];
            let mut run = input.wrapping_add(first).wrapping_add(runs.start as usize);
            let mut run_at = (runs.first_tap as usize).wrapping_mul(channels).wrapping_add(first);
            for _ in 0..runs.count {
                let (mut values, mut at) = (run, run_at);
                for _ in 0..runs.length {
                    // SAFETY: this is a tap of the patch, and `N` channels are left.
                    let tap = unsafe { values.cast::<[f32; N]>().read() };
                    totals = from_fn(|lane| (self.step)(totals[lane], tap[lane], at + lane));
                    (values, at) = (values.wrapping_add(runs.pitch as usize), at.wrapping_add(channels));
                }
                run = run.wrapping_add(runs.run_pitch as usize);
                run_at = run_at.wrapping_add(row_taps.wrapping_mul(channels));
            }
            let results: [f32; N] = from_fn(|lane| (self.finish)(totals[lane], first + lane, taps));
            for (lane, result) in results.into_iter().enumerate() {
                // SAFETY: this is one of the pixel's results.
                unsafe { output.add((first + lane) * self.spacing).write(result) };
            }
            first += N;
        }
        first
    }
}
