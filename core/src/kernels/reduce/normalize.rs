//! Scaling vectors to unit length.

use super::requantize;
use crate::{
    Fault,
    kernels::DType,
    math::inverse_sqrt,
    schedule::{Bytes, Call, Footprint, View, ViewMut, product},
    tensor::Scalar,
};

/// The least length that divides a row of floats.
const EPSILON: f32 = 1e-6;

crate::record! {
    /// Divides each row by its Euclidean length, for f32, and for int8 with an output in units of 1/128.
    ///
    /// Operands: input, output.
    pub struct Normalize {
        /// The type of the input and the output.
        pub dtype: DType,
        /// The number of rows.
        pub rows: u32,
        /// The values in each row.
        pub depth: u32,
        /// The zero point of an int8 input.
        pub zero_point: i32,
    }
}

crate::kernel!(Normalize, "normalize", version 1);

impl Normalize {
    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(matches!(self.dtype, DType::I8 | DType::F32), "a type that it cannot normalise")
            .require(elements > 0, "no elements")
            .read(self.dtype, elements)
            .in_place()
            .write(self.dtype, elements)
            .with_form(self.dtype.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        match call.dtype.unless_fixed(FORM) {
            DType::I8 => call.for_each_row::<i8>(call.operands()?, |row, to| {
                let centred = row.iter().map(|x| i32::from(x).wrapping_sub(call.zero_point));
                let mut scale = inverse_sqrt(centred.clone().fold(0, |sum, x| sum.wrapping_add(x.wrapping_mul(x))));
                scale.shift += 7;
                to.assign(centred.map(|x| requantize(x, scale, 0)));
            }),
            _ => call.for_each_row::<f32>(call.operands()?, |row, to| {
                let length = libm::sqrtf(row.iter().map(|x| x * x).sum());
                let divisor = if length < EPSILON { EPSILON } else { length };
                to.assign(row.iter().map(|x| x / divisor));
            }),
        }
    }

    #[inline(always)]
    fn for_each_row<T: Scalar>(
        &self,
        [input, output]: [Bytes<'_>; 2],
        visit: impl Fn(View<'_, T>, ViewMut<'_, T>),
    ) -> Result<(), Fault> {
        let (input, output, depth) = (input.view()?, output.view_mut()?, self.depth as usize);
        for start in (0..self.rows as usize).map(|row| row * depth) {
            visit(input.slice(start, depth)?, output.slice(start, depth)?);
        }
        Ok(())
    }
}
