//! Convolution, which with the right window and groups is also depthwise, fully connected and matrix multiplication.

use half::f16;

use super::{Clamp, DType, Multiplier, Stored, Window};
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint, View, extent},
    tensor::Scalar,
};

crate::choice! {
    /// The types that a [`Conv`] works in.
    pub enum Arithmetic {
        /// int8 values and weights; 32-bit bias and sums.
        I8,
        /// int16 values and int8 weights; 32-bit bias and sums.
        I16,
        /// int16 values and int8 weights; 64-bit bias and sums.
        I16Wide,
        /// int16 values and weights; 64-bit bias and sums.
        I16ByI16,
        /// f32 throughout.
        F32,
        /// f32, with weights stored as f16.
        F32ByF16,
        /// f32, with weights stored as int8 and an f32 scale.
        F32ByI8,
        /// As [`I8`](Self::I8), but with one rounding in place of two.
        I8RoundedOnce,
    }
}

impl Arithmetic {
    /// The types of the values, the weights and the bias.
    pub const fn dtypes(self) -> [DType; 3] {
        match self {
            Self::I8 | Self::I8RoundedOnce => [DType::I8, DType::I8, DType::I32],
            Self::I16 => [DType::I16, DType::I8, DType::I32],
            Self::I16Wide => [DType::I16, DType::I8, DType::I64],
            Self::I16ByI16 => [DType::I16, DType::I16, DType::I64],
            Self::F32 => [DType::F32, DType::F32, DType::F32],
            Self::F32ByF16 => [DType::F32, DType::F16, DType::F32],
            Self::F32ByI8 => [DType::F32, DType::I8, DType::F32],
        }
    }

    /// The words in each channel's scale: a [`Multiplier`], an `f32` or nothing.
    const fn scale_words(self) -> u32 {
        match self {
            Self::F32 | Self::F32ByF16 => 0,
            Self::F32ByI8 => 1,
            _ => 2,
        }
    }
}

crate::record! {
    /// The plain convolution, for any shape and type. The tuned kernels are tested against it.
    ///
    /// Operands: input; weights; a bias for each output channel; scales; output.
    pub struct Conv {
        /// The types that it works in.
        pub arithmetic: Arithmetic,
        /// The positions to compute.
        pub window: Window,
        /// Sets of channels that do not mix.
        pub groups: u32,
        /// Input channels in each group.
        pub depth: u32,
        /// Output channels in each group.
        pub channels: u32,
        /// Weights from one output channel to the next.
        pub channel_pitch: u32,
        /// Weights from one tap to the next. A tap's `depth` weights lie side by side.
        pub tap_pitch: u32,
        /// 1 if each output channel has its own scale, 0 if they share one.
        pub scale_pitch: u32,
        /// The input's zero point, which padding also has.
        pub input_zero_point: i32,
        /// The weights' zero point.
        pub weight_zero_point: i32,
        /// The type of the output: that of the input, or int16 from int8.
        pub output: DType,
        /// The output's zero point.
        pub output_zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Conv, "conv", version 1);

impl Conv {
    /// The output channels of all groups.
    pub const fn outputs(&self) -> u32 {
        self.groups.saturating_mul(self.channels)
    }

    /// The multiply-accumulates of the window, counting padding.
    pub const fn macs(&self) -> u64 {
        (self.window.pixels() as u64 * self.outputs() as u64)
            .saturating_mul(self.window.taps() as u64 * self.depth as u64)
    }

    const fn footprint(&self) -> Footprint {
        let [value, weight, bias] = self.arithmetic.dtypes();
        let weights = [(self.outputs(), self.channel_pitch), (self.window.taps(), self.tap_pitch), (self.depth, 1)];
        let scales = extent(&[(self.outputs(), self.scale_pitch)]).saturating_mul(self.arithmetic.scale_words());
        let widens = matches!((self.arithmetic, self.output), (Arithmetic::I8, DType::I16));
        Footprint::new()
            .require(self.window.is_valid() && self.outputs() > 0 && self.depth > 0, "an empty window")
            .require(self.output as u32 == value as u32 || widens, "an output of the wrong type")
            .read(value, self.window.input_extent(self.groups.saturating_mul(self.depth)))
            .read(weight, extent(&weights))
            .read(bias, self.outputs())
            .read(DType::I32, scales)
            .write(self.output, self.window.output_extent(self.outputs()))
            .with_form(self.arithmetic.form() | self.output.form() << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let operands = call.operands()?;
        match (call.arithmetic.unless_fixed(FORM), call.output.unless_fixed(FORM >> 8)) {
            (Arithmetic::I8, DType::I8) => call.narrow::<i8, i8>(operands, Multiplier::apply),
            (Arithmetic::I8RoundedOnce, _) => call.narrow::<i8, i8>(operands, Multiplier::apply_once),
            (Arithmetic::I8, _) => call.narrow::<i8, i16>(operands, Multiplier::apply),
            (Arithmetic::I16, _) => call.narrow::<i16, i16>(operands, Multiplier::apply),
            (Arithmetic::I16Wide, _) => call.wide::<i8>(operands),
            (Arithmetic::I16ByI16, _) => call.wide::<i16>(operands),
            (Arithmetic::F32, _) => call.float(operands, |weight: f32| weight),
            (Arithmetic::F32ByF16, _) => call.float(operands, f16::to_f32),
            (Arithmetic::F32ByI8, _) => call.float(operands, |weight: i8| call.weight(weight) as f32),
        }
    }

    fn narrow<X: Stored, Y: Stored>(
        &self,
        operands: [Bytes<'_>; 5],
        scale: impl Fn(Multiplier, i32) -> i32,
    ) -> Result<(), Fault> {
        self.convolve(
            operands,
            |sum: i32, x: X, weight: i8| sum.wrapping_add(self.value(x).wrapping_mul(self.weight(weight))),
            |sum, bias, scales: View<'_, Multiplier>, at| {
                Ok(self.stored::<Y>(scale(scales.get(at)?, sum.wrapping_add(bias))))
            },
        )
    }

    fn wide<W: Stored>(&self, operands: [Bytes<'_>; 5]) -> Result<(), Fault> {
        self.convolve(
            operands,
            |sum: i64, x: i16, weight: W| sum.wrapping_add(i64::from(self.value(x)) * i64::from(self.weight(weight))),
            |sum, bias, scales: View<'_, Multiplier>, at| {
                Ok(self.stored::<i16>(scales.get(at)?.apply_wide(sum.wrapping_add(bias))))
            },
        )
    }

    fn float<W: Scalar>(&self, operands: [Bytes<'_>; 5], widen: impl Fn(W) -> f32) -> Result<(), Fault> {
        self.convolve(
            operands,
            |sum: f32, x: f32, weight: W| sum + x * widen(weight),
            |sum, bias, scales: View<'_, f32>, at| Ok(self.clamp.float(sum * scales.get(at).unwrap_or(1.0) + bias)),
        )
    }

    #[inline(always)]
    fn value(&self, stored: impl Stored) -> i32 {
        stored.into().wrapping_sub(self.input_zero_point)
    }

    #[inline(always)]
    fn weight(&self, stored: impl Stored) -> i32 {
        stored.into().wrapping_sub(self.weight_zero_point)
    }

    #[inline(always)]
    fn stored<Y: Stored>(&self, scaled: i32) -> Y {
        Y::narrow(self.clamp.integer(scaled.wrapping_add(self.output_zero_point)))
    }

    #[inline(always)]
    fn convolve<'a, X: Scalar, W: Scalar, Sum: Scalar, Scale: zerocopy::FromBytes + Copy, Y: Scalar>(
        &self,
        [input, weights, bias, scales, output]: [Bytes<'a>; 5],
        accumulate: impl Fn(Sum, X, W) -> Sum,
        finish: impl Fn(Sum, Sum, View<'a, Scale>, usize) -> Result<Y, Fault>,
    ) -> Result<(), Fault> {
        let (input, weights, bias) = (input.view::<X>()?, weights.view::<W>()?, bias.view::<Sum>()?);
        let (scales, output, depth) = (scales.view()?, output.view_mut::<Y>()?, self.depth as usize);
        self.window.for_each_patch(|pixel, patch| {
            let mut channel = 0;
            for group in 0..self.groups as usize {
                for _ in 0..self.channels {
                    let filter = weights.skip(channel * self.channel_pitch as usize)?;
                    let sum = patch.fold(Sum::new_zeroed(), |sum, tap, offset| {
                        let values = input.slice(offset + group * depth, depth)?;
                        let weights = filter.slice(tap * self.tap_pitch as usize, depth)?;
                        Ok(values.iter().zip(weights.iter()).fold(sum, |sum, (x, weight)| accumulate(sum, x, weight)))
                    })?;
                    let result = finish(sum, bias.get(channel)?, scales, channel * self.scale_pitch as usize)?;
                    output.set(pixel + channel, result)?;
                    channel += 1;
                }
            }
            Ok(())
        })
    }
}
