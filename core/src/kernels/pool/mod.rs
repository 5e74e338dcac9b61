//! Pooling.

mod bytes;
#[cfg(arm_dsp)]
mod dsp;

pub use bytes::PoolBytes;

use super::{Clamp, DType, Stored, Window};
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::choice! {
    /// What a [`Pool`] makes of the taps that are not padding.
    pub enum Pooling {
        /// Their mean. For integers, halves round away from zero.
        Average,
        /// The greatest.
        Max,
        /// The root of the mean of their squares. Floats only.
        L2,
    }
}

crate::record! {
    /// The plain pooling kernel, for int8, uint8, int16 and f32.
    ///
    /// Operands: input, output.
    pub struct Pool {
        /// What it computes.
        pub pooling: Pooling,
        /// The type of the input and the output.
        pub dtype: DType,
        /// The positions to compute.
        pub window: Window,
        /// Channels, each pooled by itself.
        pub channels: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Pool, "pool", version 1);

impl Pool {
    const fn footprint(&self) -> Footprint {
        let is_integer = matches!(self.dtype, DType::I8 | DType::U8 | DType::I16);
        let is_known = matches!(self.dtype, DType::F32) || is_integer && !matches!(self.pooling, Pooling::L2);
        Footprint::new()
            .require(self.window.is_valid() && self.channels > 0, "an empty window")
            .require(is_known, "a type that it cannot pool")
            .read(self.dtype, self.window.input_extent(self.channels))
            .write(self.dtype, self.window.output_extent(self.channels))
            .with_form(self.pooling.form() | self.dtype.form() << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, pooling) = (call.operands()?, call.pooling.unless_fixed(FORM));
        let clamp = |value| call.clamp.float(value);
        match (call.dtype.unless_fixed(FORM >> 8), pooling) {
            (DType::I8, _) => call.integers::<i8>(operands, pooling),
            (DType::U8, _) => call.integers::<u8>(operands, pooling),
            (DType::I16, _) => call.integers::<i16>(operands, pooling),
            (_, Pooling::Average) => {
                call.pool(operands, 0.0, |sum, x: f32| sum + x, |sum, taps| clamp(sum / taps as f32))
            }
            (_, Pooling::Max) => call.pool(operands, f32::MIN, f32::max, |max, _| clamp(max)),
            (_, Pooling::L2) => {
                call.pool(operands, 0.0, |sum, x: f32| sum + x * x, |sum, taps| clamp(libm::sqrtf(sum / taps as f32)))
            }
        }
    }

    #[inline(always)]
    fn integers<T: Stored>(&self, operands: [Bytes<'_>; 2], pooling: Pooling) -> Result<(), Fault> {
        let stored = |value| T::narrow(self.clamp.integer(value));
        if pooling == Pooling::Max {
            return self.pool(operands, i32::MIN, |max, x: T| max.max(x.into()), |max, _| stored(max));
        }
        let mean = |sum: i32, taps: u32| {
            let magnitude = (sum.unsigned_abs() + taps / 2).checked_div(taps).unwrap_or(0) as i32;
            stored(if sum < 0 { magnitude.wrapping_neg() } else { magnitude })
        };
        self.pool(operands, 0, |sum: i32, x: T| sum.wrapping_add(x.into()), mean)
    }

    #[inline(always)]
    fn pool<T: Scalar, Sum: Copy>(
        &self,
        [input, output]: [Bytes<'_>; 2],
        start: Sum,
        accumulate: impl Fn(Sum, T) -> Sum,
        finish: impl Fn(Sum, u32) -> T,
    ) -> Result<(), Fault> {
        let (input, output) = (input.view::<T>()?, output.view_mut::<T>()?);
        self.window.for_each_patch(|pixel, patch| {
            (0..self.channels as usize).try_for_each(|channel| {
                let sum = patch.fold(start, |sum, _, offset| Ok(accumulate(sum, input.get(offset + channel)?)))?;
                output.set(pixel + channel, finish(sum, patch.count()))
            })
        })
    }
}
