//! Softmax.

use super::{DType, Stored};
use crate::{
    Fault,
    math::{doubling_high_multiply, reciprocal, rounding_shift_right},
    schedule::{Bytes, Call, Footprint, product},
};

/// Integer bits in the sum of a row's exponentials.
const SUM_BITS: u32 = 12;

crate::record! {
    /// Softmax over rows of int8, from a table of the exponential of each distance below the row's greatest value.
    ///
    /// Operands: input; the table, with 31 fractional bits; output.
    pub struct Softmax {
        /// The type of the output, int8 or int16, whose whole range stands for [0, 1).
        pub output: DType,
        /// The number of rows.
        pub rows: u32,
        /// The values in each row.
        pub depth: u32,
        /// Entries in the table. Greater distances count as zero.
        pub entries: u32,
    }
}

crate::kernel!(Softmax, "softmax", version 1);

impl Softmax {
    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(matches!(self.output, DType::I8 | DType::I16), "an output of the wrong type")
            .require(elements > 0, "no elements")
            .read(DType::I8, elements)
            .overlap(if self.output.size() == 1 { Some(0) } else { None })
            .read(DType::I32, self.entries)
            .write(self.output, elements)
            .with_form(self.output.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        match call.output.unless_fixed(FORM) {
            DType::I8 => call.normalise::<i8>(call.operands()?),
            _ => call.normalise::<i16>(call.operands()?),
        }
    }

    fn normalise<Y: Stored>(&self, [input, table, output]: [Bytes<'_>; 3]) -> Result<(), Fault> {
        let (input, table, output) = (input.view::<i8>()?, table.view::<i32>()?, output.view_mut::<Y>()?);
        let (depth, bits) = (self.depth as usize, 8 * size_of::<Y>() as i32);
        for start in (0..self.rows as usize).map(|row| row * depth) {
            let row = input.slice(start, depth)?;
            let greatest = row.iter().max().unwrap_or(0);
            let exponentials = row.iter().map(|x| table.get(greatest.abs_diff(x).into()).unwrap_or(0));
            let sum = exponentials.clone().fold(0, |sum: i32, e| sum.saturating_add(rounding_shift_right(e, SUM_BITS)));
            let (scale, shift) = reciprocal(sum, SUM_BITS as i32);
            output.slice(start, depth)?.assign(exponentials.map(|exponential| {
                let share =
                    rounding_shift_right(doubling_high_multiply(scale, exponential), (shift + 31 - bits) as u32);
                Y::narrow(share.clamp(0, (1 << bits) - 1) - (1 << (bits - 1)))
            }));
        }
        Ok(())
    }
}
