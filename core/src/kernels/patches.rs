//! The input of a convolution, as the runs of memory that make up each pixel's patch. Kernels that gather patches share
//! this, whatever they gather them into.

use super::{DType, Window};
use crate::{
    Fault,
    schedule::{View, ViewMut, product},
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

/// The same run of the patches of some neighbouring pixels.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    /// From the start of the first pixel's run to the end of the last's.
    pub bytes: View<'a, u8>,
    /// Bytes from one pixel's run to the next's.
    pub pitch: usize,
    /// Which run of a patch it is.
    pub run: u32,
    /// The first pixel's position in its block.
    pub first_pixel: usize,
    /// How many pixels there are. Never zero.
    pub pixels: usize,
}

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
    /// Whether the window is valid and a patch is neither empty nor absurdly large.
    pub const fn is_valid(&self) -> bool {
        self.window.is_valid() && self.depth > 0 && self.elements() < 1 << 26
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
    const fn runs_per_row(&self) -> u32 {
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

    /// The bytes of scratch in which [`gather`](Self::gather) makes up a run that has padding.
    pub const fn staging_bytes(&self) -> u32 {
        let Window { rows, columns } = &self.window;
        let is_inside =
            rows.padding == 0 && columns.padding == 0 && rows.span() <= rows.input && columns.span() <= columns.input;
        if is_inside { 0 } else { self.run_bytes() }
    }

    /// Gives `emit` every run of the patches of `block`, as many pixels at a time as lie evenly spaced.
    #[inline(always)]
    pub fn gather<'a>(
        &self,
        input: View<'a, u8>,
        staging: ViewMut<'a, u8>,
        block: Block,
        emit: impl Fn(Runs<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (Window { rows, columns }, size) = (&self.window, self.dtype.size());
        let (run_taps, run_bytes, stride) = (self.run_taps() as i32, self.run_bytes() as usize, columns.stride as i32);
        let (row_pitch, column_pitch) =
            ((rows.input_pitch as usize).wrapping_mul(size), (columns.input_pitch as usize).wrapping_mul(size));
        let (mut y, mut x, mut done) = (block.row, block.column, 0);
        while done < block.pixels {
            let count = (block.pixels - done).min(columns.output.wrapping_sub(x)).max(1);
            let (mut run, mut top) = (0, (y * rows.stride) as i32 - rows.padding as i32);
            for _ in 0..rows.taps {
                let mut left = (x * columns.stride) as i32 - columns.padding as i32;
                for _ in 0..self.runs_per_row() {
                    let mut pixel = 0;
                    while pixel < count {
                        let start = left + pixel as i32 * stride;
                        let at = |column: i32| {
                            (top as usize)
                                .wrapping_mul(row_pitch)
                                .wrapping_add((column as usize).wrapping_mul(column_pitch))
                        };
                        let mut pixels = (count - pixel) as usize;
                        let (bytes, pitch) = if top as u32 >= rows.input {
                            (self.staged(staging, 0, input.slice(0, 0)?)?, 0)
                        } else if start >= 0 && start + run_taps <= columns.input as i32 {
                            while start + (pixels as i32 - 1) * stride + run_taps > columns.input as i32 {
                                pixels -= 1;
                            }
                            let pitch = column_pitch.wrapping_mul(stride as usize);
                            (input.slice(at(start), (pixels - 1).wrapping_mul(pitch).wrapping_add(run_bytes))?, pitch)
                        } else {
                            let (first, end, tap_bytes) = (
                                start.max(0),
                                (start + run_taps).min(columns.input as i32),
                                self.depth as usize * size,
                            );
                            let (skipped, inside) = match end > first {
                                true => (
                                    (first - start) as usize * tap_bytes,
                                    input.slice(at(first), (end - first) as usize * tap_bytes)?,
                                ),
                                false => (0, input.slice(0, 0)?),
                            };
                            pixels = 1;
                            (self.staged(staging, skipped, inside)?, 0)
                        };
                        emit(Runs { bytes, pitch, run, first_pixel: (done + pixel) as usize, pixels })?;
                        pixel += pixels as u32;
                    }
                    (run, left) = (run + 1, left.wrapping_add(columns.dilation as i32));
                }
                top = top.wrapping_add(rows.dilation as i32);
            }
            (y, x, done) = (y + 1, 0, done + count);
        }
        Ok(())
    }

    /// A run of padding, with `inside` from byte `skipped` on.
    #[inline(never)]
    fn staged<'a>(
        &self,
        staging: ViewMut<'a, u8>,
        skipped: usize,
        inside: View<'_, u8>,
    ) -> Result<View<'a, u8>, Fault> {
        let word = match self.dtype.size() {
            1 => u32::from(self.padding as u8) * 0x0101_0101,
            2 => u32::from(self.padding as u16) * 0x0001_0001,
            _ => self.padding as u32,
        };
        staging.cast::<u32>()?.slice(0, self.run_bytes().div_ceil(4) as usize)?.fill(word);
        staging.skip(skipped)?.copy_from(inside)?;
        Ok(*staging.slice(0, self.run_bytes() as usize)?)
    }
}
