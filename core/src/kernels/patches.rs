//! The input of a convolution, as the runs of memory that make up each pixel's patch. Kernels that gather patches share
//! this, whatever they gather them into.

use super::{DType, Window, copy::copy_row};
use crate::{
    Fault,
    schedule::{View, ViewMut, extent, product},
};

crate::record! {
    /// What each output position of a convolution sees: for each tap in order, `depth` values.
    pub struct Patches {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub depth: u32,
        /// The type of the input.
        pub dtype: DType,
        /// The value of padding: an integer, or the bits of a float.
        pub padding: i32,
        /// How many neighbouring pixels have their input copied to scratch together, to give it its padding.
        pub staged: u32,
    }
}

/// Output positions that follow one another at the pitch of the columns.
#[derive(Clone, Copy)]
pub struct Block {
    /// The row of the first.
    pub row: u32,
    /// The column of the first.
    pub column: u32,
    /// How many there are. Never zero.
    pub pixels: u32,
    /// The offset of the first in the output, in elements.
    pub output: usize,
}

/// The patches of some neighbouring pixels, with no tap outside `bytes`.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// From the first tap of the first pixel to the last tap of the last.
    pub bytes: View<'a, u8>,
    /// Bytes from one row of taps to the next.
    pub row_pitch: usize,
    /// The first pixel's position in its block.
    pub first_pixel: usize,
    /// How many pixels there are. Never zero.
    pub pixels: usize,
}

/// The type of [`Patches::stage`], which a kernel passes on only if its patches have padding.
pub type Stage = fn(&Patches, View<'_, u8>, ViewMut<'_, u8>, [i32; 2], usize) -> Result<(), Fault>;

impl Window {
    /// Calls `visit` for blocks of at most `most` pixels, in order.
    #[inline(always)]
    pub fn for_each_block(&self, most: u32, mut visit: impl FnMut(Block) -> Result<(), Fault>) -> Result<(), Fault> {
        let Self { rows, columns } = self;
        let rows_join = rows.output_pitch == columns.output.wrapping_mul(columns.output_pitch);
        let (mut row, mut column) = (0, 0);
        while row < rows.output {
            let left =
                if rows_join { (rows.output - row).saturating_mul(columns.output) } else { columns.output } - column;
            let (pixels, output) = (left.min(most).max(1), row * rows.output_pitch + column * columns.output_pitch);
            visit(Block { row, column, pixels, output: output as usize })?;
            column += pixels;
            while column >= columns.output.max(1) {
                (row, column) = (row + 1, column - columns.output.max(1));
            }
        }
        Ok(())
    }

    /// The [overlap](crate::schedule::Footprint::overlap) that the input allows, in a kernel that writes no pixel before
    /// it has read the patches of that pixel and of all earlier ones.
    pub const fn lead(&self, input: DType, output: DType, channels: u32) -> Option<u32> {
        let Self { rows, columns } = self;
        // What is written and what is still needed both move linearly, so the worst case is in a corner.
        let (mut lead, mut corner) = (0, 0);
        while corner < 4 {
            let y = if corner & 1 == 0 { 0 } else { rows.output as i128 - 1 };
            let x = if corner & 2 == 0 { 0 } else { columns.output as i128 - 1 };
            let written = y * rows.output_pitch as i128 + x * columns.output_pitch as i128 + channels as i128;
            let (beside, below) = (self.patch_start(y, x + 1), self.patch_start(y + 1, 0));
            let needed = if rows.output > 1 && below < beside { below } else { beside };
            let distance = written * output.size() as i128 - needed * input.size() as i128;
            lead = if distance > lead { distance } else { lead };
            corner += 1;
        }
        if lead < u32::MAX as i128 { Some(lead as u32) } else { None }
    }

    /// The offset of a patch's first tap, as if padding were stored.
    const fn patch_start(&self, y: i128, x: i128) -> i128 {
        let Self { rows, columns } = self;
        (y * rows.stride as i128 - rows.padding as i128) * rows.input_pitch as i128
            + (x * columns.stride as i128 - columns.padding as i128) * columns.input_pitch as i128
    }
}

impl Patches {
    /// Whether the window is valid, a patch is neither empty nor absurdly large, and any padding can be staged.
    pub const fn is_valid(&self) -> bool {
        // Padding is staged at the input's own pitch, so neighbouring positions must not share bytes.
        let can_stage = self.staged > 0 && self.window.columns.input_pitch >= self.depth;
        self.window.is_valid() && self.depth > 0 && self.elements() < 1 << 26 && (self.is_inside() || can_stage)
    }

    /// The values in a patch.
    pub const fn elements(&self) -> u32 {
        self.window.taps().saturating_mul(self.depth)
    }

    /// The taps in a run: a whole row of them, if they lie side by side.
    const fn run_taps(&self) -> u32 {
        let columns = &self.window.columns;
        if columns.dilation == 1 && columns.input_pitch == self.depth { columns.taps } else { 1 }
    }

    /// The runs in each row of taps.
    pub const fn runs_per_row(&self) -> u32 {
        if self.run_taps() == 1 { self.window.columns.taps } else { 1 }
    }

    /// The runs in a patch.
    pub const fn runs(&self) -> u32 {
        self.window.rows.taps.saturating_mul(self.runs_per_row())
    }

    /// The values in a run.
    pub const fn run_length(&self) -> u32 {
        self.run_taps().saturating_mul(self.depth)
    }

    /// The bytes in a run.
    pub const fn run_bytes(&self) -> u32 {
        product(&[self.run_length(), self.dtype.size() as u32])
    }

    /// Whether no patch has padding.
    pub const fn is_inside(&self) -> bool {
        let Window { rows, columns } = &self.window;
        rows.padding == 0 && columns.padding == 0 && rows.span() <= rows.input && columns.span() <= columns.input
    }

    /// The bytes of scratch that [`gather`](Self::gather) needs.
    pub const fn staging_bytes(&self) -> u32 {
        let columns = &self.window.columns;
        let positions = extent(&[(self.staged, columns.stride), (columns.taps, columns.dilation)]);
        let row = product(&[extent(&[(positions, columns.input_pitch), (self.depth, 1)]), self.dtype.size() as u32]);
        product(&[self.window.rows.taps, row.div_ceil(4), 4])
    }

    /// Gives `emit` the patches of `block`, for as many pixels at a time as lie evenly spaced.
    #[inline(always)]
    pub fn gather<'a>(
        &self,
        (input, staging): (View<'a, u8>, ViewMut<'a, u8>),
        block: Block,
        stage: Option<Stage>,
        mut emit: impl FnMut(Segment<'a>),
    ) -> Result<(), Fault> {
        let (Window { rows, columns }, size) = (&self.window, self.dtype.size());
        let bytes = |count: u32, pitch: u32| (count.wrapping_mul(pitch) as usize).wrapping_mul(size);
        let (last_row, last_column) = ((rows.taps - 1) * rows.dilation, (columns.taps - 1) * columns.dilation);
        let (mut y, mut x, mut done) = (block.row, block.column, 0);
        while done < block.pixels {
            let mut pixels = (block.pixels - done).min(columns.output.wrapping_sub(x)).max(1);
            let (top, left) =
                ((y * rows.stride).wrapping_sub(rows.padding), (x * columns.stride).wrapping_sub(columns.padding));
            let fits = |first: u32, last: u32, size: u32| first < size && last < size - first;
            let width = |pixels: u32| (pixels - 1) * columns.stride + last_column;
            let row_bytes = |pixels| bytes(width(pixels), columns.input_pitch).wrapping_add(bytes(self.depth, 1));
            let (source, row_pitch) = match stage {
                Some(stage) if !fits(top, last_row, rows.input) || !fits(left, last_column, columns.input) => {
                    pixels = pixels.min(self.staged).max(1);
                    let row_pitch = row_bytes(pixels).wrapping_add(3) & !3;
                    stage(self, input, staging, [top as i32, left as i32], row_pitch)?;
                    (*staging, row_pitch)
                }
                _ => {
                    while pixels > 1 && !fits(left, width(pixels), columns.input) {
                        pixels -= 1;
                    }
                    let start = bytes(top, rows.input_pitch).wrapping_add(bytes(left, columns.input_pitch));
                    (input.skip(start)?, bytes(rows.dilation, rows.input_pitch))
                }
            };
            let length = row_pitch.wrapping_mul(rows.taps as usize - 1).wrapping_add(row_bytes(pixels));
            emit(Segment {
                bytes: source.slice(0, length)?,
                row_pitch,
                first_pixel: done as usize,
                pixels: pixels as usize,
            });
            (x, done) = (x + pixels, done + pixels);
            if x >= columns.output {
                (y, x) = (y + 1, 0);
            }
        }
        Ok(())
    }

    /// Copies `row_pitch` bytes of each row of taps, from position `[top, left]` on, with padding where there is no input.
    pub fn stage(
        &self,
        input: View<'_, u8>,
        staging: ViewMut<'_, u8>,
        [top, left]: [i32; 2],
        row_pitch: usize,
    ) -> Result<(), Fault> {
        let (Window { rows, columns }, size) = (&self.window, self.dtype.size());
        let word = match size {
            1 => u32::from(self.padding as u8) * 0x0101_0101,
            2 => u32::from(self.padding as u16) * 0x0001_0001,
            _ => self.padding as u32,
        };
        staging.slice(0, row_pitch.wrapping_mul(rows.taps as usize))?.cast::<u32>()?.fill(word);

        let bytes = |count: u32, pitch: u32| (count as usize).saturating_mul(pitch as usize).saturating_mul(size);
        let (from, to) =
            (bytes(left.max(0) as u32, columns.input_pitch), bytes(left.min(0).unsigned_abs(), columns.input_pitch));
        // The footprint bounds this only if the input has rows, and only then does it count.
        let row_bytes = (extent(&[(columns.input, columns.input_pitch), (self.depth, 1)]) as usize).wrapping_mul(size);
        let (length, input_pitch) =
            (row_bytes.saturating_sub(from).min(row_pitch.saturating_sub(to)), bytes(1, rows.input_pitch));
        for tap in 0..rows.taps {
            let y = (top as u32).wrapping_add(tap * rows.dilation);
            if y < rows.input && length > 0 {
                copy_row(
                    input.slice(y as usize * input_pitch + from, length)?,
                    staging.skip(tap as usize * row_pitch + to)?,
                )?;
            }
        }
        Ok(())
    }
}
