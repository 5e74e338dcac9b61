//! Finding the greatest or least values.

use super::Lanes;
use crate::{
    Fault,
    kernels::{DType, Stored},
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::record! {
    /// Lists the best values of each lane in order, for int8, uint8, int16, int32 and f32. Ties go to the lowest
    /// index, and NaN comes last.
    ///
    /// Operands: input; the values; their indices, as int32.
    pub struct Rank {
        /// The type of the values.
        pub dtype: DType,
        /// The input's shape.
        pub lanes: Lanes,
        /// The values to list for each lane.
        pub count: u32,
        /// Unless zero, the least value is the best.
        pub ascending: u32,
    }
}

crate::kernel!(Rank, "rank", version 1);

impl Rank {
    const fn footprint(&self) -> Footprint {
        let is_known = matches!(self.dtype, DType::I8 | DType::U8 | DType::I16 | DType::I32 | DType::F32);
        (self.lanes.footprint())
            .require(is_known, "a type that it cannot rank")
            .require(self.count > 0 && self.count <= self.lanes.depth, "a count outside the lane")
            .read(self.dtype, self.lanes.elements(self.lanes.depth))
            .write(self.dtype, self.lanes.elements(self.count))
            .write(DType::I32, self.lanes.elements(self.count))
            .with_form(self.dtype.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, flip) = (call.operands()?, -i32::from(call.ascending != 0));
        match call.dtype.unless_fixed(FORM) {
            DType::I8 => call.integers::<i8>(operands, flip),
            DType::U8 => call.integers::<u8>(operands, flip),
            DType::I16 => call.integers::<i16>(operands, flip),
            DType::I32 => call.integers::<i32>(operands, flip),
            _ => call.rank(operands, |x: f32| {
                let magnitude = x.abs().to_bits() as i32;
                if x.is_nan() { i32::MIN } else { flip ^ if x.is_sign_negative() { -magnitude } else { magnitude } }
            }),
        }
    }

    fn integers<T: Stored>(&self, operands: [Bytes<'_>; 3], flip: i32) -> Result<(), Fault> {
        self.rank(operands, |x: T| x.into() ^ flip)
    }

    /// Keeps the values of greatest `key` sorted as it goes. Most fail one comparison, with the worst that is kept.
    #[inline(always)]
    fn rank<T: Scalar>(&self, [input, values, indices]: [Bytes<'_>; 3], key: impl Fn(T) -> i32) -> Result<(), Fault> {
        let (input, values, indices) = (input.view::<T>()?, values.view_mut::<T>()?, indices.view_mut::<i32>()?);
        let (count, inner) = (self.count as usize, self.lanes.inner as usize);
        self.lanes.for_each(self.count, |from, first| {
            let mut worst = i32::MIN;
            for index in 0..self.lanes.depth as usize {
                let value = input.get(from + index * inner)?;
                if key(value) <= worst && index >= count {
                    continue;
                }
                let last = first + index.min(count - 1) * inner;
                let mut place = last;
                while place > first && key(values.get(place - inner)?) < key(value) {
                    values.set(place, values.get(place - inner)?)?;
                    indices.set(place, indices.get(place - inner)?)?;
                    place -= inner;
                }
                values.set(place, value)?;
                indices.set(place, index as i32)?;
                worst = key(values.get(last)?);
            }
            Ok(())
        })
    }
}
