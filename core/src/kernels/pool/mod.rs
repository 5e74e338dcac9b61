//! Pooling.

mod bytes;
#[cfg(arm_dsp)]
mod dsp;

pub use bytes::PoolBytes;

use super::{Clamp, DType, Patch, Stored, Window};
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint, View},
    tensor::Scalar,
};

/// Neighbouring channels that are pooled together, each in a register.
const BLOCK: usize = 4;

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
            if patch.count() == 0 {
                output.slice(pixel, self.channels as usize)?.fill(finish(start, 0));
                return Ok(());
            }
            let (blocks, rest) = output.slice(pixel, self.channels as usize)?.blocks(BLOCK);
            for (block, to) in blocks.enumerate() {
                let sums: [Sum; BLOCK] = gather(patch, input.skip(block * BLOCK)?, start, &accumulate)?;
                to.assign((0..BLOCK).map(|lane| finish(sums[lane], patch.count())));
            }
            (0..rest.len()).try_for_each(|lane| {
                let [sum] = gather(patch, input.skip(self.channels as usize - rest.len() + lane)?, start, &accumulate)?;
                rest.set(lane, finish(sum, patch.count()))
            })
        })
    }
}

/// Accumulates the first `N` channels of `input` over a patch.
#[inline(always)]
fn gather<T: Copy, Sum: Copy, const N: usize>(
    patch: &Patch<'_>,
    input: View<'_, T>,
    start: Sum,
    accumulate: impl Fn(Sum, T) -> Sum,
) -> Result<[Sum; N], Fault> {
    patch.fold([start; N], |mut sums, _, offset| {
        for (sum, x) in sums.iter_mut().zip(input.slice(offset, N)?.iter()) {
            *sum = accumulate(*sum, x);
        }
        Ok(sums)
    })
}
