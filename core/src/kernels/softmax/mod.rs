//! Softmax.

mod float;
mod log;
mod wide;

pub use float::{FloatSoftmax, Likelihood};
pub use log::LogSoftmax;
pub use wide::WideSoftmax;

use super::{DType, Multiplier, Stored, lanes::stay_rolled};
use crate::{
    Fault,
    math::reciprocal,
    schedule::{Bytes, Call, Footprint, View, ViewMut, product},
    tensor::Scalar,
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
    }
}

crate::kernel!(Softmax, "softmax", version 1);

impl Softmax {
    /// The entries in the table.
    pub const ENTRIES: u32 = 256;

    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(matches!(self.output, DType::I8 | DType::I16), "an output of the wrong type")
            .require(elements > 0, "no elements")
            .read(DType::I8, elements)
            .overlap(if self.output.size() == 1 { Some(0) } else { None })
            .read(DType::I32, Self::ENTRIES)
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
        let table = table.view::<i32>()?.slice(0, Self::ENTRIES as usize)?;
        for_each_run::<i8, Y>(self.rows, self.depth, [input, output], |row, output| normalise_row(row, table, output))
    }
}

#[inline(never)]
fn normalise_row<Y: Stored>(row: View<'_, i8>, table: View<'_, i32>, output: ViewMut<'_, Y>) {
    let (Ok(table), bits) = (table.slice(0, Softmax::ENTRIES as usize), 8 * size_of::<Y>() as i32) else { return };
    let greatest = row.iter().fold(i32::MIN, |greatest, x| {
        stay_rolled();
        greatest.max(x.into())
    });
    let exponential = |x: i8| {
        stay_rolled();
        table.get(usize::from(greatest.wrapping_sub(x.into()) as u8)).unwrap_or(0)
    };
    let (scale, shift) = reciprocal(sum_of(row.iter().map(exponential)), SUM_BITS as i32);
    let share = Multiplier { mantissa: scale & i32::MAX, shift: bits - 31 - shift };
    if !share.attenuates() {
        // Each share of so large a sum rounds to nothing.
        return output.fill(Y::narrow(-1 << (bits - 1)));
    }
    let level = |x| share.apply(exponential(x) & i32::MAX).clamp(0, (1 << bits) - 1) - (1 << (bits - 1));
    output.assign(row.iter().map(|x| Y::narrow(level(x))));
}

/// The sum of exponentials that have 31 fractional bits, with [`SUM_BITS`] integer bits.
#[inline(always)]
fn sum_of(exponentials: impl Iterator<Item = i32>) -> i32 {
    let rounded = |exponential: i32| ((exponential as u32).wrapping_add(1 << (SUM_BITS - 1)) >> SUM_BITS) as i32;
    exponentials.fold(0, |sum, exponential| sum.saturating_add(rounded(exponential)))
}

/// Calls `visit` with each of `rows` runs of `depth` elements, in the input and in the output.
#[inline(always)]
fn for_each_run<'a, X: Scalar, Y: Scalar>(
    rows: u32,
    depth: u32,
    [input, output]: [Bytes<'a>; 2],
    visit: impl Fn(View<'a, X>, ViewMut<'a, Y>),
) -> Result<(), Fault> {
    let (input, output, depth) = (input.view()?, output.view_mut()?, depth as usize);
    for start in (0..rows as usize).map(|row| row * depth) {
        visit(input.slice(start, depth)?, output.slice(start, depth)?);
    }
    Ok(())
}
