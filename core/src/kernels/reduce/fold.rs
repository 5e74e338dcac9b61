//! Reductions.

use super::{Lanes, requantize};
use crate::{
    Fault,
    kernels::{DType, Multiplier, Stored, lanes::stay_rolled},
    schedule::{Bytes, Call, Footprint, View},
    tensor::Scalar,
};

/// Neighbouring lanes that are reduced together, each in a register.
const BLOCK: usize = 4;

crate::choice! {
    /// What a [`Reduce`] makes of each lane.
    pub enum Reduction {
        /// The sum. That of 8-bit and 16-bit values is requantised.
        Sum,
        /// The greatest value.
        Max,
        /// The least value.
        Min,
        /// The product, of f32 or int32.
        Product,
    }
}

crate::record! {
    /// Reduces each lane to one value, for int8, uint8, int16, int32 and f32.
    ///
    /// Operands: input, output.
    pub struct Reduce {
        /// What it computes.
        pub reduction: Reduction,
        /// The type of the input and the output.
        pub dtype: DType,
        /// The input's shape.
        pub lanes: Lanes,
        /// Divides a sum of floats.
        pub divisor: u32,
        /// Starts a quantised sum, to cancel the input's zero point.
        pub bias: i32,
        /// Brings a quantised sum to the output's scale.
        pub multiplier: Multiplier,
        /// The zero point of a quantised sum's output.
        pub zero_point: i32,
    }
}

crate::kernel!(Reduce, "reduce", version 1);

impl Reduce {
    const fn footprint(&self) -> Footprint {
        let is_narrow = matches!(self.dtype, DType::I8 | DType::U8 | DType::I16);
        let is_known =
            matches!(self.dtype, DType::F32 | DType::I32) || is_narrow && !matches!(self.reduction, Reduction::Product);
        (self.lanes.footprint())
            .require(is_known, "a type that it cannot reduce")
            .read(self.dtype, self.lanes.elements(self.lanes.depth))
            .in_place()
            .write(self.dtype, self.lanes.elements(1))
            .with_form(self.reduction.form() | self.dtype.form() << 8 | ((self.lanes.inner == 1) as u64) << 16)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, reduction) = (call.operands()?, call.reduction.unless_fixed(FORM));
        // Where each lane is contiguous, a linked model needs only the loop for that.
        let call =
            Self { lanes: Lanes { inner: if FORM >> 16 != 0 { 1 } else { call.lanes.inner }, ..call.lanes }, ..*call };
        match (call.dtype.unless_fixed(FORM >> 8), reduction) {
            (DType::I8, _) => call.integers::<i8>(operands, reduction),
            (DType::U8, _) => call.integers::<u8>(operands, reduction),
            (DType::I16, _) => call.integers::<i16>(operands, reduction),
            (DType::I32, Reduction::Sum) => call.fold(operands, 0, i32::wrapping_add, |sum| sum),
            (DType::I32, Reduction::Product) => call.fold(operands, 1, i32::wrapping_mul, |product| product),
            (DType::I32, _) => call.extremes::<i32>(operands, reduction),
            (_, Reduction::Sum) => call.fold(operands, 0.0, |sum, x: f32| sum + x, |sum| sum / call.divisor as f32),
            (_, Reduction::Product) => call.fold(operands, 1.0, |product, x: f32| product * x, |product| product),
            (_, Reduction::Max) => {
                call.fold(operands, f32::NEG_INFINITY, |max, x: f32| if x > max { x } else { max }, |max| max)
            }
            (_, Reduction::Min) => {
                call.fold(operands, f32::INFINITY, |min, x: f32| if x < min { x } else { min }, |min| min)
            }
        }
    }

    #[inline(always)]
    fn integers<T: Stored>(&self, operands: [Bytes<'_>; 2], reduction: Reduction) -> Result<(), Fault> {
        if reduction != Reduction::Sum {
            return self.extremes::<T>(operands, reduction);
        }
        let finish = |sum| requantize(sum, self.multiplier, self.zero_point);
        self.fold(operands, self.bias, |sum: i32, x: T| sum.wrapping_add(x.into()), finish)
    }

    /// Inverting every bit reverses the order, so one loop finds either extreme.
    #[inline(always)]
    fn extremes<T: Stored>(&self, operands: [Bytes<'_>; 2], reduction: Reduction) -> Result<(), Fault> {
        let flip = -i32::from(reduction == Reduction::Min);
        self.fold(operands, i32::MIN, |max, x: T| max.max(x.into() ^ flip), |max| T::narrow(max ^ flip))
    }

    #[inline(always)]
    fn fold<T: Scalar, Sum: Copy>(
        &self,
        [input, output]: [Bytes<'_>; 2],
        start: Sum,
        accumulate: impl Fn(Sum, T) -> Sum,
        finish: impl Fn(Sum) -> T,
    ) -> Result<(), Fault> {
        let (input, output) = (input.view::<T>()?, output.view_mut::<T>()?);
        let (depth, inner) = (self.lanes.depth as usize, self.lanes.inner as usize);
        for outer in 0..self.lanes.outer as usize {
            let (from, to) = (input.slice(outer * depth * inner, depth * inner)?, output.slice(outer * inner, inner)?);
            let blocked = inner - inner % BLOCK;
            for lane in (0..blocked).step_by(BLOCK) {
                let sums = down(from, inner, lane, [start; BLOCK], &accumulate)?;
                to.skip(lane)?.assign((0..BLOCK).map(|index| finish(sums[index])));
            }
            for lane in blocked..inner {
                let [sum] = match inner {
                    1 => [from.iter().fold(start, &accumulate)],
                    _ => down(from, inner, lane, [start], &accumulate)?,
                };
                to.set(lane, finish(sum))?;
            }
        }
        Ok(())
    }
}

/// Accumulates `N` elements from `first` on in each of `rows`, which are `pitch` long.
#[inline(always)]
fn down<T: Copy, Sum: Copy, const N: usize>(
    rows: View<'_, T>,
    pitch: usize,
    first: usize,
    mut sums: [Sum; N],
    accumulate: impl Fn(Sum, T) -> Sum,
) -> Result<[Sum; N], Fault> {
    for row in rows.blocks(pitch).0 {
        for (sum, x) in sums.iter_mut().zip(row.slice(first, N)?.iter()) {
            *sum = accumulate(*sum, x);
        }
        stay_rolled();
    }
    Ok(sums)
}
