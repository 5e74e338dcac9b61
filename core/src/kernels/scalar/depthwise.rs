//! Depthwise convolution over any window.

#![allow(unsafe_code)]

use super::{QuickScale, loops, scale::Pixel, square};
use crate::{
    Fault,
    kernels::{DType, Levels, Window},
    schedule::{Call, Footprint, GENERAL, ViewMut, extent, product},
};

crate::choice! {
    /// How a [`ScalarDepthwise`] goes through its outputs, which decides the order of its weights.
    pub enum Sweep {
        /// Along each row of one channel, with its 3x3 filter at hand, at a stride of 1. Each channel has nine weights.
        Square,
        /// The same at a stride of 2.
        StridedSquare,
        /// A pixel at a time, for a window with no padding. Each tap has a weight for each channel.
        Pixels,
        /// The same for any window. It takes the zero point from each value, so the biases do not.
        PaddedPixels,
    }
}

crate::record! {
    /// Depthwise convolution of int8 values.
    ///
    /// Operands: input; weights; for each output channel, what turns its sum into a position; [`QuickScale`]s; scratch;
    /// output.
    pub struct ScalarDepthwise {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub channels: u32,
        /// Output channels for each input channel.
        pub copies: u32,
        /// The order of the work.
        pub sweep: Sweep,
        /// 1 if each output channel has its own scale, 0 if they share one.
        pub scale_pitch: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The outputs.
        pub levels: Levels,
    }
}

crate::kernel!(ScalarDepthwise, "depthwise_i8_scalar", version 1);

/// The operands of a step.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub input: *const i8,
    pub weights: *const i8,
    pub bias: *const i32,
    pub scale: *const QuickScale,
    pub output: *mut i8,
}

/// Some evenly spaced taps of a pixel, and the sums of the channels that are still to take them.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Run {
    /// Bytes from one tap to the next, in the values and in the weights.
    pitch: usize,
    weight_pitch: usize,
    zero_point: i32,
    /// Where the sums of whole quads end.
    pub sums_end: *mut i32,
    pub sums: *mut i32,
    /// Where the weights of the tap after the last would be.
    weights_end: *const i8,
    pub values: *const i8,
    weights: *const i8,
}

impl Run {
    /// Adds to the next `COUNT` sums, from as many input channels, and moves on in all but the values.
    ///
    /// # Safety
    ///
    /// Those channels exist.
    #[inline(always)]
    pub unsafe fn add<const COUNT: usize, const CENTRES: bool>(&mut self) {
        let (mut values, mut weights, zero_point) = (self.values, self.weights, self.zero_point * i32::from(CENTRES));
        // SAFETY: the caller vouches for these channels.
        unsafe {
            let mut sums = self.sums.cast::<[i32; COUNT]>().read();
            while weights != self.weights_end {
                for (channel, sum) in sums.iter_mut().enumerate() {
                    let value = i32::from(values.add(channel).read()).wrapping_sub(zero_point);
                    *sum = sum.wrapping_add(value.wrapping_mul(weights.add(channel).read().into()));
                }
                (values, weights) = (values.wrapping_add(self.pitch), weights.wrapping_add(self.weight_pitch));
            }
            self.sums.cast::<[i32; COUNT]>().write(sums);
        }
        self.sums = self.sums.wrapping_add(COUNT);
        (self.weights, self.weights_end) = (self.weights.wrapping_add(COUNT), self.weights_end.wrapping_add(COUNT));
    }
}

impl Sweep {
    /// Whether it can compute `window`.
    pub const fn suits(self, window: &Window) -> bool {
        let Window { rows, columns } = window;
        let has_no_start = rows.padding == 0 && columns.padding == 0;
        let reached = columns.input.saturating_add(columns.padding);
        // At most one column on each side is padding, and a middle tap never is.
        let is_square = rows.taps == 3 && columns.taps == 3 && columns.dilation == 1 && rows.input > 0;
        let slides = is_square && columns.padding <= 1 && columns.span().saturating_sub(1) <= reached;
        match self {
            Self::Square => slides && columns.stride == 1,
            Self::StridedSquare => slides && columns.stride == 2,
            Self::Pixels => has_no_start && rows.span() <= rows.input && columns.span() <= columns.input,
            Self::PaddedPixels => true,
        }
    }
}

impl ScalarDepthwise {
    const fn footprint(&self) -> Footprint {
        let (window, outputs) = (&self.window, self.channels.saturating_mul(self.copies));
        let is_square = matches!(self.sweep, Sweep::Square | Sweep::StridedSquare);
        Footprint::new()
            .require(window.is_valid() && outputs > 0, "an empty window")
            .require(self.sweep.suits(window) && self.scale_pitch <= 1, "no tile")
            .read(DType::I8, window.input_extent(self.channels))
            .overlap(window.band_lead(1, outputs))
            .read(DType::I8, product(&[outputs, window.taps()]))
            .read(DType::I32, outputs)
            .read(DType::I32, product(&[extent(&[(outputs, self.scale_pitch)]), QuickScale::WORDS]))
            .scratch(DType::I32, if is_square { window.columns.output } else { outputs })
            .write(DType::I8, window.output_extent(outputs))
            .with_form(self.sweep.form() | ((self.copies == 1) as u64) << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, weights, biases, scales, scratch, output] = call.operands()?;
        let start = Operands {
            input: input.view()?.as_ptr(),
            weights: weights.view()?.as_ptr(),
            bias: biases.view()?.as_ptr(),
            scale: scales.view()?.as_ptr(),
            output: output.view_mut()?.as_mut_ptr(),
        };
        let sums = scratch.view_mut()?;
        let is_single = if FORM == GENERAL { call.copies == 1 } else { FORM >> 8 != 0 };
        // SAFETY: these are the step's operands, and its footprint says that the sweep suits its window.
        unsafe {
            match call.sweep.unless_fixed(FORM) {
                Sweep::Square => square::run::<1>(&call, start, sums.as_mut_ptr()),
                Sweep::StridedSquare => square::run::<2>(&call, start, sums.as_mut_ptr()),
                Sweep::Pixels => call.pixels::<false>(start, sums, is_single)?,
                Sweep::PaddedPixels => call.pixels::<true>(start, sums, is_single)?,
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `start` and `sums` are the step's operands.
    #[inline(always)]
    unsafe fn pixels<const CENTRES: bool>(
        &self,
        start: Operands,
        sums: ViewMut<'_, i32>,
        is_single: bool,
    ) -> Result<(), Fault> {
        let (outputs, in_quads) = (sums.len(), if is_single { self.channels as usize & !3 } else { 0 });
        self.window.for_each_patch(|pixel, patch| {
            let runs = patch.runs();
            let mut values = start.input.wrapping_add(runs.start as usize);
            let mut weights = start.weights.wrapping_add((runs.first_tap as usize).wrapping_mul(outputs));
            sums.fill(0);
            for _ in 0..if runs.length > 0 { runs.count } else { 0 } {
                let run = |first: usize| Run {
                    pitch: runs.pitch as usize,
                    weight_pitch: outputs,
                    zero_point: self.input_zero_point,
                    sums_end: sums.as_mut_ptr().wrapping_add(in_quads),
                    sums: sums.as_mut_ptr().wrapping_add(first),
                    weights_end: weights.wrapping_add(first + runs.length as usize * outputs),
                    values: values.wrapping_add(first),
                    weights: weights.wrapping_add(first),
                };
                // SAFETY: the footprint covers every channel of each tap that a patch visits.
                unsafe {
                    if in_quads > 0 {
                        loops::add_quads::<CENTRES>(&run(0));
                    }
                    let mut rest = run(in_quads);
                    for _ in in_quads..self.channels as usize {
                        (0..self.copies).for_each(|_| rest.add::<1, CENTRES>());
                        rest.values = rest.values.wrapping_add(1);
                    }
                }
                values = values.wrapping_add(runs.run_pitch as usize);
                weights = weights.wrapping_add(outputs * self.window.columns.taps as usize);
            }
            let pixel = Pixel {
                sums: sums.as_ptr(),
                end: sums.as_ptr().wrapping_add(outputs),
                biases: start.bias,
                scales: start.scale,
                output: start.output.wrapping_add(pixel),
                scale_pitch: self.scale_pitch as usize,
            };
            // SAFETY: the footprint covers every channel of each output.
            unsafe { pixel.finish(&self.levels) };
            Ok(())
        })
    }
}
