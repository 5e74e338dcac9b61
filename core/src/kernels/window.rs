//! The geometry of kernels that slide over rows and columns.

use core::ops::Range;

use crate::schedule::{extent, product};

crate::record! {
    /// One spatial axis of a [`Window`].
    pub struct Axis {
        /// Input positions that exist. Taps outside them are padding.
        pub input: u32,
        /// Output positions to compute.
        pub output: u32,
        /// Taps of the filter.
        pub taps: u32,
        /// Input positions from one output to the next.
        pub stride: u32,
        /// Input positions from one tap to the next.
        pub dilation: u32,
        /// How far before the first input position the first output's first tap lies.
        pub padding: u32,
        /// Elements from one input position to the next.
        pub input_pitch: u32,
        /// Elements from one output position to the next.
        pub output_pitch: u32,
    }

    /// Some rows and columns of a layer's output, and the input that they depend on. Channels lie side by side.
    ///
    /// A whole layer is a window, and so is any band of it: [`Axis::part`] cuts one out.
    pub struct Window {
        /// The outer axis.
        pub rows: Axis,
        /// The inner axis.
        pub columns: Axis,
    }
}

impl Axis {
    /// `count` positions that each map to one output, with these pitches.
    pub const fn pointwise(count: u32, input_pitch: u32, output_pitch: u32) -> Self {
        Self { input: count, output: count, taps: 1, stride: 1, dilation: 1, padding: 0, input_pitch, output_pitch }
    }

    /// The input positions from an output's first tap to its last.
    pub const fn reach(&self) -> u32 {
        extent(&[(self.taps, self.dilation)])
    }

    /// The positions, padding included, from the first output's first tap to the last output's last.
    pub const fn span(&self) -> u32 {
        extent(&[(self.output, self.stride), (self.taps, self.dilation)])
    }

    /// Whether counts and steps are non-zero, and every position fits an `i32`.
    pub const fn is_valid(&self) -> bool {
        product(&[self.output, self.taps, self.stride, self.dilation]) > 0
            && (self.span() | self.padding | self.input | self.stride | self.dilation) <= i32::MAX as u32 / 2
    }

    /// The taps of `output` that are not padding, and the input position of the first of them.
    #[inline]
    pub fn taps_inside(&self, output: u32) -> (Range<u32>, u32) {
        let origin = (output * self.stride) as i32 - self.padding as i32;
        let taps_before = |position: i32| match ((position - origin).max(0) as u32, self.dilation) {
            (distance, 0 | 1) => distance.min(self.taps),
            (distance, dilation) => distance.div_ceil(dilation).min(self.taps),
        };
        let first = taps_before(0);
        (first..taps_before(self.input as i32), (origin + (first * self.dilation) as i32) as u32)
    }

    /// The axis of just these outputs, and the input position at which its own input starts.
    pub fn part(&self, outputs: Range<u32>) -> (Self, u32) {
        let origin = outputs.start * self.stride;
        let skipped = origin.saturating_sub(self.padding).min(self.input);
        let mut part = Self { output: outputs.len() as u32, padding: self.padding.saturating_sub(origin), ..*self };
        part.input = (self.input - skipped).min(part.span().saturating_sub(part.padding));
        (part, skipped)
    }
}

impl Window {
    /// Whether both axes are [valid](Axis::is_valid).
    pub const fn is_valid(&self) -> bool {
        self.rows.is_valid() && self.columns.is_valid()
    }

    /// The taps of the filter.
    pub const fn taps(&self) -> u32 {
        self.rows.taps.saturating_mul(self.columns.taps)
    }

    /// The output positions.
    pub const fn pixels(&self) -> u32 {
        self.rows.output.saturating_mul(self.columns.output)
    }

    /// The elements that an input of `channels` channels spans.
    pub const fn input_extent(&self, channels: u32) -> u32 {
        let Self { rows, columns } = self;
        extent(&[(rows.input, rows.input_pitch), (columns.input, columns.input_pitch), (channels, 1)])
    }

    /// The elements that an output of `channels` channels spans.
    pub const fn output_extent(&self, channels: u32) -> u32 {
        let Self { rows, columns } = self;
        extent(&[(rows.output, rows.output_pitch), (columns.output, columns.output_pitch), (channels, 1)])
    }

    /// How many elements before the input an output of `channels` channels may start, if each `band` rows of it are
    /// written only once the rows before are done.
    pub const fn band_lead(&self, band: u32, channels: u32) -> Option<u32> {
        let rows = &self.rows;
        let written = Self { rows: Axis { output: band, ..*rows }, ..*self }.output_extent(channels);
        let keeps_behind = rows.output_pitch as u64 <= rows.stride as u64 * rows.input_pitch as u64;
        if keeps_behind { Some(written.saturating_add(rows.padding.saturating_mul(rows.input_pitch))) } else { None }
    }

    /// Calls `visit` for each `band` output rows in order, with their axis and their offsets in the input and output.
    #[inline(always)]
    pub fn for_each_band<E>(
        &self,
        band: u32,
        mut visit: impl FnMut(Axis, usize, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut start = 0;
        while start < self.rows.output {
            let end = start + band.max(1).min(self.rows.output - start);
            let (rows, skipped) = self.rows.part(start..end);
            visit(rows, skipped.wrapping_mul(rows.input_pitch) as usize, (start * rows.output_pitch) as usize)?;
            start = end;
        }
        Ok(())
    }

    /// Calls `visit` for each output position in order, with its offset in the output and its patch of the input.
    #[inline(always)]
    pub fn for_each_patch<E>(&self, mut visit: impl FnMut(usize, &Patch<'_>) -> Result<(), E>) -> Result<(), E> {
        for y in 0..self.rows.output {
            let (rows, top) = self.rows.taps_inside(y);
            for x in 0..self.columns.output {
                let (columns, left) = self.columns.taps_inside(x);
                let start =
                    top.wrapping_mul(self.rows.input_pitch).wrapping_add(left.wrapping_mul(self.columns.input_pitch));
                let output = y * self.rows.output_pitch + x * self.columns.output_pitch;
                visit(output as usize, &Patch { window: self, rows: rows.clone(), columns, start })?;
            }
        }
        Ok(())
    }
}

/// The taps of one output position that are not padding.
pub struct Patch<'a> {
    window: &'a Window,
    rows: Range<u32>,
    columns: Range<u32>,
    start: u32,
}

/// A [`Patch`] as runs of evenly spaced taps. Each run starts one row of the filter after the one before.
#[derive(Clone, Copy)]
pub struct Runs {
    /// The offset in the input of the first tap.
    pub start: u32,
    /// Its number in the filter.
    pub first_tap: u32,
    /// How many runs there are.
    pub count: u32,
    /// Elements from one run to the next.
    pub run_pitch: u32,
    /// The taps in each run.
    pub length: u32,
    /// Elements from one tap to the next.
    pub pitch: u32,
}

impl Patch<'_> {
    /// How many there are.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        (self.rows.len() as u32).wrapping_mul(self.columns.len() as u32)
    }

    /// The patch cut between rows, into parts that have at most `taps` taps or are one row.
    #[inline(always)]
    pub fn parts(&self, taps: u32) -> impl Iterator<Item = Self> {
        let height = if self.count() <= taps { taps } else { taps.checked_div(self.columns.len() as u32).unwrap_or(0) };
        let (height, axis) = (height.max(1), &self.window.rows);
        self.rows.clone().step_by(height as usize).map(move |top| Self {
            rows: top..self.rows.end.min(top.saturating_add(height)),
            columns: self.columns.clone(),
            start: self.start.wrapping_add(((top - self.rows.start) * axis.dilation).wrapping_mul(axis.input_pitch)),
            window: self.window,
        })
    }

    /// The taps as runs, which are as long as can be.
    #[inline(always)]
    pub fn runs(&self) -> Runs {
        let Window { rows, columns } = self.window;
        let (height, width) = (self.rows.len() as u32, self.columns.len() as u32);
        let (down, along) =
            (rows.dilation.wrapping_mul(rows.input_pitch), columns.dilation.wrapping_mul(columns.input_pitch));
        let first_tap = self.rows.start.wrapping_mul(columns.taps).wrapping_add(self.columns.start);
        let runs = Runs { start: self.start, first_tap, count: height, run_pitch: down, length: width, pitch: along };
        if width == columns.taps && (width == 1 || down == along.wrapping_mul(width)) {
            Runs { count: 1, length: self.count(), pitch: if width == 1 { down } else { along }, ..runs }
        } else {
            runs
        }
    }

    /// Folds over the taps in order, giving `step` each one's number in the filter and its offset in the input.
    #[inline(always)]
    pub fn fold<T, E>(&self, mut value: T, mut step: impl FnMut(T, usize, usize) -> Result<T, E>) -> Result<T, E> {
        let Window { rows, columns } = self.window;
        let mut row_start = self.start;
        for row in self.rows.clone() {
            let mut offset = row_start;
            for column in self.columns.clone() {
                value = step(value, row.wrapping_mul(columns.taps).wrapping_add(column) as usize, offset as usize)?;
                offset = offset.wrapping_add(columns.dilation.wrapping_mul(columns.input_pitch));
            }
            row_start = row_start.wrapping_add(rows.dilation.wrapping_mul(rows.input_pitch));
        }
        Ok(value)
    }
}
