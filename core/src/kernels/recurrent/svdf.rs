//! The filters of an SVDF layer that run over time.

use crate::{
    Fault,
    kernels::{Clamp, DType, Multiplier, Stored, lanes::stay_rolled},
    schedule::{Bytes, Call, Footprint, product},
    tensor::Scalar,
};

crate::record! {
    /// Adds one feature to each filter's ring of recent ones, and weighs the rings.
    ///
    /// Nothing in a ring moves. Each filter's weights are stored twice in a row instead, so that the weights for any
    /// position of the ring are one run.
    ///
    /// Operands: features; weights; a bias for each unit; the rings; the position of their newest feature; output.
    pub struct Svdf {
        /// The type of features, weights and rings: f32 for f32 results, and int8 or int16 for int8 results.
        pub dtype: DType,
        /// Independent sets of rings.
        pub batch: u32,
        /// Results for each set.
        pub units: u32,
        /// The filters that each unit sums.
        pub rank: u32,
        /// Features in each ring.
        pub memory: u32,
        /// Added to each feature as it is stored. The bias takes it out again.
        pub state_zero_point: i32,
        /// Scales the sums of integers.
        pub multiplier: Multiplier,
        /// The output's zero point.
        pub output_zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Svdf, "svdf", version 1);

impl Svdf {
    /// Rings of up to this many features get code of their own in a linked model, with no inner loop.
    const MAX_UNROLLED: u32 = 32;

    const fn footprint(&self) -> Footprint {
        let (filters, is_float) = (self.units.saturating_mul(self.rank), matches!(self.dtype, DType::F32));
        let unrolled = if self.memory <= Self::MAX_UNROLLED { self.memory as u64 } else { 0 };
        let attenuates = self.multiplier.attenuates() && self.clamp.is_all_of(DType::I8);
        Footprint::new()
            .require(is_float || matches!(self.dtype, DType::I8 | DType::I16), "rings of this type")
            .require(product(&[self.batch, filters, self.memory]) > 0, "empty rings")
            .read(self.dtype, product(&[self.batch, filters]))
            .read(self.dtype, product(&[filters, 2, self.memory]))
            .read(DType::I32, self.units)
            .update(self.dtype, product(&[self.batch, filters, self.memory]))
            .update(DType::U32, 1)
            .write(if is_float { DType::F32 } else { DType::I8 }, product(&[self.batch, self.units]))
            .with_form(self.dtype.form() | unrolled << 8 | ((self.rank == 1) as u64) << 16 | (attenuates as u64) << 17)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, mut step) = (call.operands()?, *call);
        if (FORM >> 8) as u8 != 0 {
            step.memory = u32::from((FORM >> 8) as u8);
        }
        if FORM >> 16 & 1 != 0 {
            step.rank = 1;
        }
        if FORM >> 17 != 0 {
            (step.multiplier, step.clamp) = (step.multiplier.attenuating(), step.clamp.or_all_of::<i8>(true));
        }
        match step.dtype.unless_fixed(FORM) {
            DType::I8 => step.integer::<i8>(operands),
            DType::I16 => step.integer::<i16>(operands),
            _ => step.weigh(operands, |x: f32| x, |sum: f32, x, weight| sum + x * weight, |sum| step.clamp.float(sum)),
        }
    }

    #[inline(always)]
    fn integer<T: Stored>(&self, operands: [Bytes<'_>; 6]) -> Result<(), Fault> {
        self.weigh(
            operands,
            |feature: T| T::narrow(feature.into().wrapping_add(self.state_zero_point)),
            |sum: i32, x: T, weight: T| sum.wrapping_add(x.into().wrapping_mul(weight.into())),
            #[inline(always)]
            |sum| self.clamp.integer(self.multiplier.apply(sum).wrapping_add(self.output_zero_point)) as i8,
        )
    }

    #[inline(always)]
    fn weigh<T: Scalar, Sum: Scalar, Y: Scalar>(
        &self,
        [features, weights, bias, rings, position, output]: [Bytes<'_>; 6],
        store: impl Fn(T) -> T,
        accumulate: impl Fn(Sum, T, T) -> Sum,
        finish: impl Fn(Sum) -> Y,
    ) -> Result<(), Fault> {
        let (memory, position) = (self.memory as usize, position.view_mut::<u32>()?);
        let next = position.get(0)?.wrapping_add(1);
        let newest = if next < self.memory { next as usize } else { 0 };
        position.set(0, newest as u32)?;

        let (features, rings, output) = (features.view::<T>()?, rings.view_mut::<T>()?, output.view_mut::<Y>()?);
        let (weights, bias, rank) = (weights.view::<T>()?, bias.view::<Sum>()?, self.rank as usize);
        let (units, filters) = (bias.len(), bias.len() * rank);
        for set in 0..self.batch as usize {
            let features = features.slice(set * filters, filters)?.blocks(rank).0;
            let rings = rings.slice(set * filters * memory, filters * memory)?.blocks(rank * memory).0;
            let operands = features.zip(rings).zip(weights.blocks(2 * rank * memory).0).zip(bias.iter());
            for ((((features, rings), weights), mut sum), to) in
                operands.zip(output.slice(set * units, units)?.blocks(1).0)
            {
                for filter in 0..rank {
                    let ring = rings.slice(filter * memory, memory)?;
                    ring.set(newest, store(features.get(filter)?))?;
                    let weights = weights.slice((2 * filter + 1) * memory - 1 - newest, memory)?;
                    sum = ring.iter().zip(weights.iter()).fold(sum, |sum, (x, weight)| accumulate(sum, x, weight));
                }
                to.set(0, finish(sum))?;
                stay_rolled();
            }
        }
        Ok(())
    }
}
