//! Depthwise convolution of rows that have been widened into scratch.

use super::{Field, Finish, Levels, tiles};
use crate::{
    Fault,
    kernels::{
        Axis, DType, Window,
        lanes::{add_even_bytes, add_odd_bytes, high_halves, low_halves, splat_byte, splat_half},
    },
    schedule::{Call, Footprint, GENERAL, View, ViewMut, product},
};

crate::record! {
    /// Depthwise convolution with a filter of any size, whose columns are adjacent and have a stride of 1 or 2.
    ///
    /// Each row of the filter is cut into [pieces](Self::pieces) of the same length, with zeros after its end.
    ///
    /// Operands: input; a record for each channel, once for each of the `multiplier` outputs; scratch; output. A record
    /// holds the bias, the pieces, and an [`Attenuation`](super::Attenuation). A word of a piece holds taps 0, 2, 1 and 3.
    pub struct DepthwiseRows {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub channels: u32,
        /// Output channels for each of them.
        pub multiplier: u32,
        /// Output rows that are finished for all channels before the next begin. Fewer need less scratch.
        pub band: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The outputs.
        pub levels: Levels,
    }
}

crate::kernel!(DepthwiseRows, "depthwise_rows_i8_dsp", version 1);

/// The channels that are widened together.
const GROUP: usize = 8;

/// Two adjacent columns of each channel of a group, less the zero point, as the halves of a word.
pub(super) type Pair = [u32; GROUP];

/// The bits of the form.
pub(super) mod form {
    use super::Field;

    pub const STRIDE: Field = Field(0, 2);
    /// A [`Finish`](super::Finish).
    pub const FINISH: Field = Field(2, 2);
    /// The pairs of taps in a piece.
    pub const PAIRS: Field = Field(4, 3);
    /// The outputs in a block, and in the shorter block that ends a row, if there is one.
    pub const BLOCK: Field = Field(7, 3);
    pub const TAIL: Field = Field(10, 3);
    /// Set if the whole filter is one piece.
    pub const SINGLE: Field = Field(13, 1);
    /// Zero if the tile reads it from its step.
    pub const OUTPUT_PITCH: Field = Field(14, 9);

    pub const fn general(stride: u32, pairs: u32) -> u64 {
        STRIDE.set(stride) | FINISH.set(super::Finish::Clamped as u32) | PAIRS.set(pairs) | BLOCK.set(2) | TAIL.set(1)
    }
}

/// One output row of one output of each channel of a group.
///
/// Only the driver makes one, so its views cover all that the row touches.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub kernel: &'a DepthwiseRows,
    /// Starts at the values for the first piece that is not padding.
    pub values: View<'a, Pair>,
    /// Pairs from one piece's values to the next's.
    pub piece_pitch: u32,
    /// The pieces that lie above the input, in it (at least one) and below it.
    pub skipped: u32,
    pub pieces: u32,
    #[cfg_attr(not(arm_dsp), expect(dead_code))]
    pub skipped_after: u32,
    pub channels: u32,
    pub records: View<'a, u32>,
    pub output: ViewMut<'a, i8>,
}

type Tile = fn(&Row<'_>) -> Result<(), Fault>;

impl DepthwiseRows {
    /// How many pieces a row of the filter is cut into, and the pairs of taps in each.
    pub const fn pieces(&self) -> (u32, u32) {
        let pairs = self.window.columns.taps.div_ceil(2);
        match pairs {
            0..=2 => (1, 2),
            3..=5 => (1, pairs),
            6 => (2, 3),
            9 | 10 | 13..=15 => (pairs.div_ceil(5), 5),
            _ => (pairs.div_ceil(4), 4),
        }
    }

    /// The outputs of a row that the specialised form computes together.
    pub const fn block(&self) -> u32 {
        let columns = &self.window.columns;
        match (columns.stride, self.pieces().1) {
            _ if columns.output <= 5 => columns.output,
            (2, 5) => 5,
            _ => 6,
        }
    }

    pub(super) const fn record_words(&self) -> u32 {
        let (pieces, pairs) = self.pieces();
        product(&[self.window.rows.taps, pieces, pairs.div_ceil(2)]).saturating_add(3)
    }

    /// The pairs in a row of scratch.
    const fn row_pairs(&self) -> u32 {
        let (columns, (pieces, pairs)) = (&self.window.columns, self.pieces());
        product(&[columns.output.saturating_sub(1), columns.stride])
            .div_ceil(2)
            .saturating_add(product(&[pieces, pairs]))
    }

    /// The most input rows that a band reads.
    pub const fn band_rows(&self) -> u32 {
        let span = Axis { output: self.band, ..self.window.rows }.span();
        if span < self.window.rows.input { span } else { self.window.rows.input }
    }

    /// The size of the scratch.
    pub const fn scratch_bytes(&self) -> u32 {
        product(&[self.band_rows(), self.row_pairs(), size_of::<Pair>() as u32])
    }

    const fn form(&self) -> u64 {
        use form::*;
        let (Window { rows, columns }, (pieces, pairs)) = (&self.window, self.pieces());
        let Some(tail) = columns.output.checked_rem(self.block()) else { return GENERAL };
        let shape = STRIDE.set(columns.stride) | PAIRS.set(pairs) | SINGLE.set((rows.taps == 1 && pieces == 1) as u32);
        let output = FINISH.set(self.levels.finish() as u32) | OUTPUT_PITCH.set(columns.output_pitch);
        shape | output | BLOCK.set(self.block()) | TAIL.set(tail)
    }

    const fn footprint(&self) -> Footprint {
        let (Window { rows, columns }, outputs) = (&self.window, product(&[self.channels, self.multiplier]));
        let last_origin = product(&[rows.output.saturating_sub(1), rows.stride]);
        let touches = rows.padding < rows.taps && last_origin < rows.input.saturating_add(rows.padding);
        Footprint::new()
            .require(self.window.is_valid() && outputs > 0 && self.band > 0, "an empty window")
            .require(rows.input > 0 && columns.input > 0 && touches, "an output row that reads only padding")
            .require(
                columns.stride <= 2 && columns.dilation == 1 && rows.dilation == 1,
                "a stride above 2, or dilation",
            )
            .require(rows.taps == 1 || self.pieces().0 == 1, "a filter of several rows of more than 10 taps")
            .read(DType::I8, self.window.input_extent(self.channels))
            .overlap(self.window.band_lead(self.band, outputs))
            .read(DType::I32, product(&[outputs, self.record_words()]))
            .scratch(DType::I32, self.scratch_bytes().div_ceil(4))
            .write(DType::I8, self.window.output_extent(outputs))
            .with_form(self.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        macro_rules! general {
            ($stride:literal) => {
                match call.pieces().1 {
                    2 => tiles::row::<{ form::general($stride, 2) }>,
                    3 => tiles::row::<{ form::general($stride, 3) }>,
                    4 => tiles::row::<{ form::general($stride, 4) }>,
                    _ => tiles::row::<{ form::general($stride, 5) }>,
                }
            };
        }
        let tile: Tile = match call.window.columns.stride {
            _ if FORM != GENERAL => tiles::row::<FORM>,
            1 => general!(1),
            _ => general!(2),
        };
        Self::drive(&call, tile)
    }

    #[inline(never)]
    fn drive(call: &Call<'_, Self>, tile: Tile) -> Result<(), Fault> {
        let [input, records, scratch, output] = call.operands()?;
        let (input, records, output) = (input.view()?, records.view()?, output.view_mut()?);
        let scratch = scratch.view_mut::<Pair>()?;
        let (all, multiplier) = (call.channels as usize, call.multiplier as usize);
        let (row_pairs, record_words) = (call.row_pairs() as usize, call.record_words() as usize);
        let (pieces, pairs) = call.pieces();
        let piece_pitch = if pieces > 1 { pairs } else { row_pairs as u32 };
        // Padding stays in the same places, so widening never touches it.
        scratch.fill([0; GROUP]);
        call.window.for_each_band(call.band, |rows, input_start, output_start| {
            for first in (0..all).step_by(GROUP) {
                let channels = GROUP.min(all - first);
                call.widen(input.skip(input_start + first)?, rows.input as usize, channels, scratch)?;
                for copy in 0..multiplier {
                    let records = records.slice((copy * all + first) * record_words, channels * record_words)?;
                    let output = output.skip(output_start + first * multiplier + copy)?;
                    for y in 0..rows.output {
                        let (taps, top) = rows.taps_inside(y);
                        tile(&Row {
                            kernel: call,
                            values: *scratch.slice(top as usize * row_pairs, taps.len() * row_pairs)?,
                            piece_pitch,
                            skipped: taps.start,
                            pieces: taps.len() as u32 * pieces,
                            skipped_after: rows.taps - taps.end,
                            channels: channels as u32,
                            records,
                            output: output.skip((y * rows.output_pitch) as usize)?,
                        })?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Widens the first `channels` channels of the first `rows` rows of `input`.
    #[inline(always)]
    fn widen(
        &self,
        input: View<'_, i8>,
        rows: usize,
        channels: usize,
        scratch: ViewMut<'_, Pair>,
    ) -> Result<(), Fault> {
        let (columns, row_pairs) = (&self.window.columns, self.row_pairs() as usize);
        let (pitch, padding) = (columns.input_pitch as usize, columns.padding as usize);
        let count = (columns.input as usize).min((2 * row_pairs).saturating_sub(padding));
        let (offset, blank) =
            (splat_half(self.input_zero_point.wrapping_neg()), [splat_byte(self.input_zero_point); 2]);
        for row in 0..if count > 0 { rows } else { 0 } {
            let input = input.slice(row * self.window.rows.input_pitch as usize, (count - 1) * pitch + channels)?;
            let to = scratch.slice(row * row_pairs + padding / 2, (padding % 2 + count).div_ceil(2))?;
            if channels == GROUP {
                // SAFETY: `widen_row` asks for columns below `count`, each of which has a whole group in `input`.
                #[allow(unsafe_code)]
                let column = |at: usize| unsafe { input.as_ptr().add(at * pitch).cast::<Column>().read_unaligned() };
                widen_row(column, blank, padding % 2, count, offset, to)?;
            } else {
                let column = |at: usize| short_column(input, at * pitch, channels);
                widen_row(column, blank, padding % 2, count, offset, to)?;
            }
        }
        Ok(())
    }
}

/// One column of each channel of a group.
type Column = [u32; GROUP / 4];

#[inline(never)]
fn short_column(input: View<'_, i8>, start: usize, channels: usize) -> Column {
    let word = |first: usize, count: usize| {
        let values = input.slice(start + first, count);
        values.map_or(0, |values| values.iter().rev().fold(0, |word, value| word << 8 | u32::from(value as u8)))
    };
    match channels {
        4 => [word(0, 4), 0],
        5.. => [word(0, 4), word(4, channels - 4)],
        _ => [word(0, channels), 0],
    }
}

/// Pairs up `lead` blank columns, none or one, and `count` real ones.
#[inline(always)]
fn widen_row(
    column: impl Fn(usize) -> Column,
    blank: Column,
    lead: usize,
    count: usize,
    offset: u32,
    to: ViewMut<'_, Pair>,
) -> Result<(), Fault> {
    let pair = |left: Column, right: Column| {
        let quad = |at: usize| {
            let (low, high) = (low_halves(left[at], right[at]), high_halves(left[at], right[at]));
            [
                add_even_bytes(offset, low),
                add_odd_bytes(offset, low),
                add_even_bytes(offset, high),
                add_odd_bytes(offset, high),
            ]
        };
        zerocopy::transmute!([quad(0), quad(1)])
    };
    let whole = (count - lead) / 2;
    if lead == 1 {
        to.set(0, pair(blank, column(0)))?;
    }
    to.slice(lead, whole)?.assign((0..whole).map(|at| pair(column(lead + 2 * at), column(lead + 2 * at + 1))));
    if lead + 2 * whole < count {
        to.set(lead + whole, pair(column(count - 1), blank))?;
    }
    Ok(())
}
