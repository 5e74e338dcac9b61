//! The logarithm of softmax, on int8.

use super::{SUM_BITS, for_each_run, sum_of};
use crate::{
    Fault,
    kernels::{DType, Multiplier},
    math::{doubling_high_multiply as times, one_over_one_plus, rounding_shift_right, saturating_shift_left},
    schedule::{Call, Footprint, product},
};

crate::record! {
    /// The logarithm of softmax over rows of int8, in steps of 1/16 below a zero point of 127.
    ///
    /// Operands: input; a table as for [`Softmax`](super::Softmax); output.
    pub struct LogSoftmax {
        /// The number of rows.
        pub rows: u32,
        /// The values in each row.
        pub depth: u32,
        /// Entries in the table. Greater distances count as zero.
        pub entries: u32,
        /// Brings the input to 26 fractional bits.
        pub multiplier: Multiplier,
    }
}

crate::kernel!(LogSoftmax, "log_softmax", version 1);

impl LogSoftmax {
    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(elements > 0, "no elements")
            .read(DType::I8, elements)
            .in_place()
            .read(DType::I32, self.entries)
            .write(DType::I8, elements)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let ([input, table, output], multiplier) = (call.operands()?, call.multiplier);
        let table = table.view::<i32>()?;
        for_each_run::<i8, i8>(call.rows, call.depth, [input, output], |row, output| {
            let greatest = row.iter().max().unwrap_or(0);
            let offset = logarithm(sum_of(row.iter().map(|x| table.get(greatest.abs_diff(x).into()).unwrap_or(0))));
            output.assign(row.iter().map(|x| {
                let exponent = multiplier.apply_saturating(i32::from(x) - i32::from(greatest));
                (rounding_shift_right(exponent.saturating_sub(offset), 22) + 127).clamp(-128, 127) as i8
            }));
        })
    }
}

/// `ln(sum)` with 26 fractional bits, for a sum of at least one, rounded as TFLM rounds it.
fn logarithm(sum: i32) -> i32 {
    // All have 31 fractional bits. With `c` the fourth root of two, they are ln 2, 1/c, 1/c², and the coefficients
    // 11c/240, c/20, 2/c - c and c/4 of a rational approximation.
    const LN_2: i32 = 1_488_522_236;
    const CENTRE: i32 = 1_805_811_301;
    const ROOT_HALF: i32 = 1_518_500_250;
    const COEFFICIENTS: [i32; 4] = [117_049_297, 127_690_142, 1_057_819_769, 638_450_708];

    // The sum is `mantissa * 2^power`, with the mantissa in [1/c², 1) and the power, less a quarter, a multiple of 1/2.
    let (zeros, lowered_zeros) = (sum.leading_zeros() as i32, times(sum, ROOT_HALF).leading_zeros() as i32);
    let normalised = |zeros: i32| saturating_shift_left(sum, (zeros - 1) as u32);
    let mantissa = saturating_shift_left(times(normalised(zeros), ROOT_HALF), 1).min(normalised(lowered_zeros));
    let quarters = (4 * (SUM_BITS as i32 - zeros) + 1).max(4 * (SUM_BITS as i32 - lowered_zeros) + 3);

    let mean = ((i64::from(mantissa) + i64::from(CENTRE) + 1) / 2) as i32;
    let distance = mantissa.wrapping_sub(CENTRE).wrapping_mul(2);
    let (square, [cubic, quadratic, constant, linear]) = (times(distance, distance), COEFFICIENTS);
    let numerator = times(distance, mantissa).wrapping_add(times(times(distance, square), cubic));
    let polynomial = constant.wrapping_add(distance).wrapping_add(times(quadratic, square));
    let inverse = one_over_one_plus(times(mean, polynomial).wrapping_add(times(linear, distance)));
    let result = times(quarters << 23, LN_2).wrapping_add(times(rounding_shift_right(numerator, 6), inverse));
    saturating_shift_left(result, 1)
}
