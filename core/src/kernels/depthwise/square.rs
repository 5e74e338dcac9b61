//! 3x3 depthwise convolution, straight from the input to the output.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Field, Finish, Levels, tiles};
use crate::{
    Fault,
    kernels::{Axis, DType, Window},
    schedule::{Call, Footprint, GENERAL, View, ViewMut, product},
};

crate::record! {
    /// 3x3 depthwise convolution with a column stride of 1 or 2, and at most one position of padding at each edge.
    ///
    /// Operands: input; a [`SquareFilter`] for each channel, once for each of the `multiplier` outputs; output.
    pub struct Depthwise3x3 {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub channels: u32,
        /// Output channels for each of them.
        pub multiplier: u32,
        /// Output rows that are finished for all channels before the next begin. Fewer let the output overlap more.
        pub band: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The outputs.
        pub levels: Levels,
        /// Non-zero if the filters hold fitted constants, which stand for `levels` too.
        pub fitted: u32,
    }
}

crate::kernel!(Depthwise3x3, "depthwise_3x3_i8_dsp", version 1);

/// The constants of one output channel of a [`Depthwise3x3`].
///
/// With fitted constants, an output is `sum * factor >> 32 + FITTED_SHIFT`, saturated to a byte. Otherwise `factor` and
/// `-1 << divisor_shift` are an [`Attenuation`](super::Attenuation).
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SquareFilter {
    /// The top and bottom weight of each column.
    pub outer: [[i16; 2]; 3],
    /// The middle weight of each column.
    pub middle: [i16; 3],
    /// See above.
    pub divisor_shift: u16,
    /// What the sum of stored values times weights starts from.
    pub bias: i32,
    /// See above.
    pub factor: i32,
}

/// The bits of the form. If `COUNT` is zero, the tile reads it and all that follow from its step.
pub(super) mod form {
    use super::Field;

    pub const STRIDE: Field = Field(0, 2);
    /// A [`Finish`](super::Finish), or [`FITTED`].
    pub const FINISH: Field = Field(2, 2);
    pub const FITTED: u32 = 3;
    /// The outputs of a row whose last tap is not padding.
    pub const COUNT: Field = Field(4, 10);
    pub const TOP: Field = Field(14, 1);
    pub const BOTTOM: Field = Field(15, 1);
    pub const LEFT: Field = Field(16, 1);
    pub const RIGHT: Field = Field(17, 1);
    pub const INPUT_PITCH: Field = Field(18, 14);
    pub const OUTPUT_PITCH: Field = Field(32, 14);
    /// Bytes from one row of taps to the next.
    pub const TAP_PITCH: Field = Field(46, 16);

    pub const fn general(stride: u32, finish: u32) -> u64 {
        STRIDE.set(stride) | FINISH.set(finish)
    }
}

/// Some rows of one output of each channel. Only the driver makes one, so its views cover all that those rows touch.
#[derive(Clone, Copy)]
pub(super) struct SquareBand<'a> {
    pub kernel: &'a Depthwise3x3,
    pub rows: Axis,
    pub input: View<'a, i8>,
    pub filters: View<'a, SquareFilter>,
    pub output: ViewMut<'a, i8>,
}

type Tile = fn(&SquareBand<'_>) -> Result<(), Fault>;

/// The positions of padding after the last input.
pub(super) const fn trailing(axis: &Axis) -> u32 {
    axis.span().saturating_sub(axis.input.saturating_add(axis.padding))
}

/// Whether the axis has three adjacent taps, of which at most one is padding for any output.
const fn suits(axis: &Axis) -> bool {
    axis.taps == 3 && axis.dilation == 1 && axis.input >= 2 && axis.padding <= 1 && trailing(axis) <= 1
}

impl Depthwise3x3 {
    /// See [`SquareFilter`].
    pub const FITTED_SHIFT: u32 = 8;

    pub(super) const fn count(&self) -> u32 {
        self.window.columns.output.saturating_sub(trailing(&self.window.columns))
    }

    const fn form(&self) -> u64 {
        use form::*;
        let Window { rows, columns } = &self.window;
        let shared = general(columns.stride, if self.fitted != 0 { FITTED } else { self.levels.finish() as u32 });
        let fits = INPUT_PITCH.holds(columns.input_pitch) && OUTPUT_PITCH.holds(columns.output_pitch);
        if !(fits && TAP_PITCH.holds(rows.input_pitch) && COUNT.holds(self.count())) {
            return shared;
        }
        let edges = TOP.set(rows.padding) | BOTTOM.set(trailing(rows)) | LEFT.set(columns.padding);
        let pitches = INPUT_PITCH.set(columns.input_pitch) | OUTPUT_PITCH.set(columns.output_pitch);
        shared
            | COUNT.set(self.count())
            | edges
            | RIGHT.set(trailing(columns))
            | pitches
            | TAP_PITCH.set(rows.input_pitch)
    }

    const fn footprint(&self) -> Footprint {
        let (Window { rows, columns }, outputs) = (&self.window, product(&[self.channels, self.multiplier]));
        Footprint::new()
            .require(self.window.is_valid() && outputs > 0 && self.band > 0, "an empty window")
            .require(suits(rows) && suits(columns), "a filter that is not 3x3, or more than one tap of padding")
            .require(columns.stride <= 2, "a stride above 2")
            .require(self.count() > 0 && self.count() <= 0xffff, "rows so short or so long")
            .read(DType::I8, self.window.input_extent(self.channels))
            .overlap(self.window.band_lead(self.band, outputs))
            .read(DType::I32, product(&[outputs, size_of::<SquareFilter>() as u32 / 4]))
            .write(DType::I8, self.window.output_extent(outputs))
            .with_form(self.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        const FITTED: u32 = form::FITTED;
        const CLAMPED: u32 = Finish::Clamped as u32;
        let tile: Tile = match (call.window.columns.stride, call.fitted) {
            _ if FORM != GENERAL => tiles::square::<FORM>,
            (1, 0) => tiles::square::<{ form::general(1, CLAMPED) }>,
            (1, _) => tiles::square::<{ form::general(1, FITTED) }>,
            (_, 0) => tiles::square::<{ form::general(2, CLAMPED) }>,
            (_, _) => tiles::square::<{ form::general(2, FITTED) }>,
        };
        Self::drive(&call, tile)
    }

    #[inline(never)]
    fn drive(call: &Call<'_, Self>, tile: Tile) -> Result<(), Fault> {
        let [input, filters, output] = call.operands()?;
        let (input, filters, output) = (input.view()?, filters.view()?, output.view_mut()?);
        let channels = call.channels as usize;
        call.window.for_each_band(call.band, |rows, input_start, output_start| {
            (0..call.multiplier as usize).try_for_each(|copy| {
                let (input, output) = (input.skip(input_start)?, output.skip(output_start + copy)?);
                tile(&SquareBand {
                    kernel: call,
                    rows,
                    input,
                    filters: filters.slice(copy * channels, channels)?,
                    output,
                })
            })
        })
    }
}
