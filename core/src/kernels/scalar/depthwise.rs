//! Depthwise convolution over any window.

#![allow(unsafe_code)]

use super::{QuickScale, square};
use crate::{
    Fault,
    kernels::{DType, Levels, Runs, Window},
    schedule::{Call, Footprint, GENERAL, extent, product},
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

/// The operands of a step, from some channel of some position on.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub input: *const i8,
    pub weights: *const i8,
    pub bias: *const i32,
    pub scale: *const QuickScale,
    pub output: *mut i8,
}

impl Cursor {
    /// Moves on to the next output channel, whose weights are `weights` further on, but not to the next input channel.
    #[inline(always)]
    pub fn advance(&mut self, weights: usize, scale_pitch: u32) {
        (self.weights, self.bias) = (self.weights.wrapping_add(weights), self.bias.wrapping_add(1));
        (self.scale, self.output) = (self.scale.wrapping_add(scale_pitch as usize), self.output.wrapping_add(1));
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
    pub(super) const fn outputs(&self) -> u32 {
        self.channels.saturating_mul(self.copies)
    }

    const fn footprint(&self) -> Footprint {
        let (window, outputs) = (&self.window, self.outputs());
        let is_square = matches!(self.sweep, Sweep::Square | Sweep::StridedSquare);
        Footprint::new()
            .require(window.is_valid() && outputs > 0, "an empty window")
            .require(self.sweep.suits(window) && self.scale_pitch <= 1, "no tile")
            .read(DType::I8, window.input_extent(self.channels))
            .overlap(window.band_lead(1, outputs))
            .read(DType::I8, product(&[outputs, window.taps()]))
            .read(DType::I32, outputs)
            .read(DType::I32, product(&[extent(&[(outputs, self.scale_pitch)]), QuickScale::WORDS]))
            .scratch(DType::I32, if is_square { window.columns.output } else { 0 })
            .write(DType::I8, window.output_extent(outputs))
            .with_form(self.sweep.form() | ((self.copies == 1) as u64) << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, weights, biases, scales, scratch, output] = call.operands()?;
        let start = Cursor {
            input: input.view()?.as_ptr(),
            weights: weights.view()?.as_ptr(),
            bias: biases.view()?.as_ptr(),
            scale: scales.view()?.as_ptr(),
            output: output.view_mut()?.as_mut_ptr(),
        };
        let is_single = if FORM == GENERAL { call.copies == 1 } else { FORM >> 8 != 0 };
        // SAFETY: these are the step's operands, and its footprint says that the sweep suits its window.
        unsafe {
            match call.sweep.unless_fixed(FORM) {
                Sweep::Square => square::run::<1>(&call, start, scratch.view_mut()?.as_mut_ptr()),
                Sweep::StridedSquare => square::run::<2>(&call, start, scratch.view_mut()?.as_mut_ptr()),
                Sweep::Pixels => call.pixels::<false>(start, is_single)?,
                Sweep::PaddedPixels => call.pixels::<true>(start, is_single)?,
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `start` holds the step's operands.
    #[inline(always)]
    unsafe fn pixels<const CENTRES: bool>(&self, start: Cursor, is_single: bool) -> Result<(), Fault> {
        let quads = if is_single { self.channels / 4 } else { 0 };
        self.window.for_each_patch(|pixel, patch| {
            let runs = patch.runs();
            let mut at = Cursor {
                input: start.input.wrapping_add(runs.start as usize),
                weights: start.weights.wrapping_add(runs.first_tap.wrapping_mul(self.outputs()) as usize),
                output: start.output.wrapping_add(pixel),
                ..start
            };
            // SAFETY: the footprint covers every channel of each tap that a patch visits, and of each output.
            unsafe {
                for _ in 0..quads {
                    self.compute::<4, CENTRES>(&runs, &mut at);
                    at.input = at.input.wrapping_add(4);
                }
                for _ in 4 * quads..self.channels {
                    (0..self.copies).for_each(|_| self.compute::<1, CENTRES>(&runs, &mut at));
                    at.input = at.input.wrapping_add(1);
                }
            }
            Ok(())
        })
    }

    /// Writes the next `COUNT` output channels of a pixel, from as many input channels.
    ///
    /// # Safety
    ///
    /// Those channels exist, and the cursor is at the first tap of `runs`.
    #[inline(always)]
    unsafe fn compute<const COUNT: usize, const CENTRES: bool>(&self, runs: &Runs, at: &mut Cursor) {
        let (tap_pitch, zero_point) = (self.outputs() as usize, if CENTRES { self.input_zero_point } else { 0 });
        let (mut sums, mut row, mut filter_row) = ([0_i32; COUNT], at.input, at.weights);
        // SAFETY: the caller vouches for these channels.
        unsafe {
            for _ in 0..runs.count {
                let (mut values, mut weights) = (row, filter_row);
                for _ in 0..runs.length {
                    for (channel, sum) in sums.iter_mut().enumerate() {
                        let value = i32::from(values.add(channel).read()).wrapping_sub(zero_point);
                        *sum = sum.wrapping_add(value.wrapping_mul(weights.add(channel).read().into()));
                    }
                    (values, weights) = (values.wrapping_add(runs.pitch as usize), weights.wrapping_add(tap_pitch));
                }
                row = row.wrapping_add(runs.run_pitch as usize);
                filter_row = filter_row.wrapping_add(tap_pitch.wrapping_mul(self.window.columns.taps as usize));
            }
            for sum in sums {
                at.output.write((*at.scale).apply(sum.wrapping_add(at.bias.read()), &self.levels));
                at.advance(1, self.scale_pitch);
            }
        }
    }
}
