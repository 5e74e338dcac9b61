//! The tiles in plain Rust. They read the same packed data as the assembly, and wrap and round as it does.

use super::{Attenuation, Depthwise3x3, Row, SquareBand, SquareFilter};
use crate::Fault;

pub(super) fn square<const FORM: u64>(band: &SquareBand<'_>) -> Result<(), Fault> {
    let SquareBand { kernel, rows, input, filters, output } = *band;
    let columns = kernel.window.columns;
    for (channel, filter) in filters.iter().enumerate() {
        let SquareFilter { outer, middle, divisor_shift, bias, factor } = filter;
        let value = |y: u32, x: u32| match (y.wrapping_sub(rows.padding), x.wrapping_sub(columns.padding)) {
            (y, x) if y >= rows.input || x >= columns.input => Ok(kernel.input_zero_point as i8),
            (y, x) => input.get((y * rows.input_pitch + x * columns.input_pitch) as usize + channel),
        };
        for (y, x) in (0..rows.output).flat_map(|y| (0..columns.output).map(move |x| (y, x))) {
            let mut sum = bias;
            for (column, ([top, bottom], middle)) in (x * columns.stride..).zip(outer.into_iter().zip(middle)) {
                for (row, weight) in (y * rows.stride..).zip([top, middle, bottom]) {
                    sum = sum.wrapping_add(i32::from(value(row, column)?) * i32::from(weight));
                }
            }
            let level = if kernel.fitted != 0 {
                ((i64::from(sum) * i64::from(factor)) >> (32 + Depthwise3x3::FITTED_SHIFT)).clamp(-128, 127) as i8
            } else {
                let divisor = (-1_i32).unbounded_shl(u32::from(divisor_shift as u8));
                Attenuation { fraction: factor, divisor }.apply(sum, &kernel.levels, kernel.levels.finish())
            };
            let pixel = y * rows.output_pitch + x * columns.output_pitch;
            output.set(pixel as usize + channel * kernel.multiplier as usize, level)?;
        }
    }
    Ok(())
}

pub(super) fn row<const FORM: u64>(row: &Row<'_>) -> Result<(), Fault> {
    let (kernel, columns) = (row.kernel, row.kernel.window.columns);
    let (pairs, words) = (kernel.pieces().1, kernel.record_words() as usize);
    for channel in 0..row.channels as usize {
        let record = row.records.slice(channel * words, words)?;
        let attenuation =
            Attenuation { fraction: record.get(words - 2)? as i32, divisor: record.get(words - 1)? as i32 };
        for x in 0..columns.output {
            let mut sum = record.get(0)? as i32;
            for (piece, tap) in (0..row.pieces).flat_map(|piece| (0..2 * pairs).map(move |tap| (piece, tap))) {
                let weights = record.get((1 + (row.skipped + piece) * pairs.div_ceil(2) + tap / 4) as usize)?;
                let weight = (weights >> [0, 16, 8, 24][tap as usize % 4]) as i8;
                let column = x * columns.stride + tap;
                let pair = row.values.get((piece * row.piece_pitch + column / 2) as usize)?;
                let value = (pair.get(channel).ok_or(Fault::OutOfBounds)? >> (column % 2 * 16)) as i16;
                sum = sum.wrapping_add(i32::from(value) * i32::from(weight));
            }
            let at = (x * columns.output_pitch) as usize + channel * kernel.multiplier as usize;
            row.output.set(at, attenuation.apply(sum, &kernel.levels, kernel.levels.finish()))?;
        }
    }
    Ok(())
}
