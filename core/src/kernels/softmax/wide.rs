//! Softmax of int16.

use super::for_each_run;
use crate::{
    Fault,
    kernels::{DType, Multiplier},
    schedule::{Call, Footprint, View, product},
};

crate::record! {
    /// Softmax over rows of int16, with 15 fractional bits in the result.
    ///
    /// Operands: input; `e^x` over [-10, 0]; `1 / (1 + x)` over [0, 1]; output. Each table has
    /// [`SAMPLES`](Self::SAMPLES) evenly spaced entries with 15 fractional bits.
    pub struct WideSoftmax {
        /// The number of rows.
        pub rows: u32,
        /// The values in each row.
        pub depth: u32,
        /// Brings the input to steps of 10/65535.
        pub multiplier: Multiplier,
    }
}

crate::kernel!(WideSoftmax, "softmax_i16", version 1);

impl WideSoftmax {
    /// The entries in each table.
    pub const SAMPLES: u32 = 513;

    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(elements > 0, "no elements")
            .read(DType::I16, elements)
            .in_place()
            .read(DType::I16, Self::SAMPLES)
            .read(DType::I16, Self::SAMPLES)
            .write(DType::I16, elements)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let ([input, exponentials, reciprocals, output], multiplier) = (call.operands()?, call.multiplier);
        let exponentials = exponentials.view()?.slice(0, Self::SAMPLES as usize)?;
        let reciprocals = reciprocals.view()?.slice(0, Self::SAMPLES as usize)?;
        for_each_run::<i16, i16>(call.rows, call.depth, [input, output], |row, output| {
            let greatest = i32::from(row.iter().max().unwrap_or(0));
            let exponent = |x: i16| multiplier.apply_saturating(i32::from(x) - greatest).saturating_add(0xFFFF);
            output.assign(row.iter().map(|x| sample(exponentials, exponent(x))));

            // The sum is `(1 + fraction / 2^16) * 2^shift`.
            let sum = output.iter().fold(0, |sum: i32, e| sum.saturating_add(e.into())).max(2);
            let shift = sum.ilog2();
            let fraction = ((((sum as u32) << (30 - shift)) + (1 << 13)) >> 14) as i32 - (1 << 16);
            let scale = i32::from(sample(reciprocals, fraction));
            let share =
                |e: i16| ((i32::from(e) * scale + (1 << (shift - 1))) >> shift).clamp(0, i16::MAX.into()) as i16;
            output.assign(output.iter().map(share));
        })
    }
}

/// The table between its entries, at a position from 0 to 65535.
#[inline(always)]
fn sample(table: View<'_, i16>, position: i32) -> i16 {
    let position = position.clamp(0, 0xFFFF);
    let entry = |index: i32| i32::from(table.get(index as usize).unwrap_or(0));
    let (first, next) = (entry(position >> 7), entry((position >> 7) + 1));
    (first + (((next - first) * (position & 0x7F) + 64) >> 7)) as i16
}
