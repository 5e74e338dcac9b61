//! 3x3 convolution with a quarter of the multiplications, exactly: Winograd's F(4x4, 3x3).
//!
//! Each 6x6 *patch* of the input and each filter is transformed, with integer matrices for the points 0, 1, -1, 2, -2
//! and infinity, to 36 values of 16 bits. Their products are summed over the input channels modulo 2^32, and
//! transformed back to 4x4 sums that are 576 times too large. Multiplying by the inverse of 9 modulo 2^32 leaves 64
//! times the true sums, provided that those fit 32 bits, which the compiler proves. Filters are transformed as they
//! are needed, so they take no more flash than they would otherwise.

#![allow(unsafe_code)]

#[cfg(arm_dsp)]
mod dsp;
mod patch;
#[cfg(not(arm_dsp))]
mod portable;

#[cfg(arm_dsp)]
use dsp as isa;
#[cfg(not(arm_dsp))]
use portable as isa;

use super::{Axis, Block, Clamp, DType, Patches, Window};
use crate::{
    Fault,
    schedule::{Call, Footprint, GENERAL, ViewMut, extent, product},
};

/// The values that a patch or a filter is transformed to.
const POINTS: usize = 36;
/// The patches that a tile multiplies together.
const LANES: usize = 4;

/// For a pair of input channels: at each point, a word for each of `N` patches or filters.
type Transformed<const N: usize> = [[u32; N]; POINTS];
/// At each point, the sums for each of the patches and both filters.
type Sums = [[[i32; 2]; LANES]; POINTS];

crate::record! {
    /// A 3x3 int8 convolution with strides of 1 and a multiple of four input channels.
    ///
    /// Operands: input; weights; channels; scratch; output. For each pair of output channels and each four input
    /// channels, the weights have a word for each tap of each of the pair. Each output
    /// channel has four words: 36 times its bias, and the mantissa, addend and shift that requantise 64 times its sum.
    pub struct Winograd {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub depth: u32,
        /// Output channels.
        pub channels: u32,
        /// The input's zero point, which padding also has.
        pub input_zero_point: i32,
        /// The output's zero point. Below it, results round the other way.
        pub output_zero_point: i32,
        /// How many times four patches are held transformed. Each filter is transformed once for so many.
        pub block: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Winograd, "winograd_4x2_dsp", version 1);

impl Winograd {
    /// The window in which a position is a patch, and an output is the first pixel of its 4x4.
    pub const fn patches(&self) -> Patches {
        const fn of(axis: Axis) -> Axis {
            Axis {
                output: axis.output.div_ceil(4),
                taps: 6,
                stride: 4,
                output_pitch: axis.output_pitch.saturating_mul(4),
                ..axis
            }
        }
        let window = Window { rows: of(self.window.rows), columns: of(self.window.columns) };
        Patches { window, depth: self.depth, dtype: DType::I8, padding: self.input_zero_point, staged: 1 }
    }

    /// The bytes of scratch: for the patches; for two filters, or before them a patch with its padding; for the sums.
    pub const fn scratch_bytes(&self) -> [u32; 3] {
        let (filters, staging) =
            (product(&[self.depth / 2, size_of::<Transformed<2>>() as u32]), self.patches().staging_bytes());
        let patches = product(&[self.block, self.depth / 2, size_of::<Transformed<LANES>>() as u32]);
        [patches, if filters > staging { filters } else { staging.saturating_add(7) & !7 }, size_of::<Sums>() as u32]
    }

    /// Whether the results show negative sums.
    const fn is_signed(&self) -> bool {
        self.clamp.min < self.output_zero_point
    }

    const fn footprint(&self) -> Footprint {
        const fn suits(axis: &Axis) -> bool {
            axis.taps == 3 && axis.stride == 1 && axis.dilation == 1
        }
        let (Window { rows, columns }, patches, [held, filters, sums]) =
            (&self.window, self.patches(), self.scratch_bytes());
        let square = extent(&[(4, rows.output_pitch), (4, columns.output_pitch), (self.channels, 1)]);
        let pairs = self.channels.div_ceil(2);
        let steps = if self.depth.is_multiple_of(16) { 8 } else { 2 };
        Footprint::new()
            .require(
                self.window.is_valid() && patches.is_valid() && self.channels > 0 && self.block > 0,
                "an empty window",
            )
            .require(suits(rows) && suits(columns) && self.depth.is_multiple_of(4), "a filter of the wrong shape")
            .read(DType::I8, self.window.input_extent(self.depth))
            .overlap(patches.window.lead(DType::I8, DType::I8, square))
            .read(DType::U32, product(&[pairs, self.depth / 4, 18]))
            .read(DType::I32, product(&[self.channels, 4]))
            .scratch(DType::U8, held.saturating_add(filters).saturating_add(sums))
            .aligned(8)
            .write(DType::I8, self.window.output_extent(self.channels))
            .with_form(steps | (self.is_signed() as u64) << 8)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let is_unrolled = if FORM == GENERAL { call.depth.is_multiple_of(16) } else { FORM & 8 != 0 };
        let is_signed = if FORM == GENERAL { call.is_signed() } else { FORM & 1 << 8 != 0 };
        let finish = if is_signed { isa::finish::<true> } else { isa::finish::<false> };
        Self::drive(&call, if is_unrolled { isa::multiply::<8> } else { isa::multiply::<2> }, finish)
    }

    #[inline(never)]
    fn drive(call: &Call<'_, Self>, multiply: Multiply, finish: Finish) -> Result<(), Fault> {
        let [input, weights, channels, scratch, output] = call.operands()?;
        let (input, weights, channels) =
            (input.view::<u8>()?, weights.view::<[u32; 18]>()?, channels.view::<[i32; 4]>()?);
        let (scratch, output, patches) = (scratch.view_mut::<u8>()?, output.view_mut::<i8>()?, call.patches());
        let ([held_bytes, filter_bytes, _], steps) =
            (call.scratch_bytes().map(|bytes| bytes as usize), call.depth as usize / 2);
        let (held, staging) = (scratch.as_mut_ptr().cast::<Transformed<LANES>>(), scratch.skip(held_bytes)?);
        let (filters, sums) =
            (staging.as_mut_ptr().cast::<Transformed<2>>(), staging.skip(filter_bytes)?.as_mut_ptr().cast::<Sums>());
        let (across, column_pitch) = (patches.window.columns.output.max(1), call.window.columns.input_pitch as usize);
        let (total, rows, columns) = (patches.window.pixels(), call.window.rows.output, call.window.columns.output);
        let pitches = [call.window.rows.output_pitch as usize, call.window.columns.output_pitch as usize];
        let saturates = call.clamp == Clamp { min: i8::MIN.into(), max: i8::MAX.into() };

        let mut first = 0;
        while first < total {
            let block = Block {
                row: first / across,
                column: first % across,
                pixels: (total - first).min(call.block * LANES as u32),
                output: 0,
            };
            patches.gather((input, staging), block, Some(Patches::stage), |segment| {
                for pixel in 0..segment.pixels {
                    let (from, at) =
                        (segment.bytes.as_ptr().wrapping_add(4 * pixel * column_pitch), segment.first_pixel + pixel);
                    // SAFETY: a segment covers its pixels' patches, and the footprint has room for those of a block.
                    unsafe {
                        patch::transform(
                            from,
                            [segment.row_pitch, column_pitch],
                            steps,
                            held.add(at / LANES * steps),
                            at % LANES,
                        )
                    };
                }
            })?;
            for pair in 0..call.channels.div_ceil(2) as usize {
                // SAFETY: the weights are a view of one record for each two steps, and the footprint has room for the result.
                unsafe { isa::filters(weights.slice(pair * (steps / 2), steps / 2)?.as_ptr(), steps, filters) };
                let constants = [channels.get(2 * pair)?, channels.get(2 * pair + 1).unwrap_or_default()];
                let (count, mut corner) =
                    ((call.channels as usize - 2 * pair).min(2), [4 * block.row, 4 * block.column]);
                for at in 0..block.pixels as usize {
                    if at.is_multiple_of(LANES) {
                        // SAFETY: these are the three parts of the scratch, and the steps suit the tile's form.
                        unsafe { multiply(held.add(at / LANES * steps), filters, sums, steps) };
                    }
                    let (sums, [top, left]) = (sums.cast::<i32>().wrapping_add(2 * (at % LANES)), corner);
                    let start = top as usize * pitches[0] + left as usize * pitches[1] + 2 * pair;
                    if top + 4 <= rows && left + 4 <= columns && saturates && count == 2 {
                        // SAFETY: these are the sums of one lane, and the 4x4 results of both channels lie in the window.
                        unsafe {
                            finish(sums, &constants[0], output.as_mut_ptr().add(start), &pitches);
                            finish(sums.add(1), &constants[1], output.as_mut_ptr().add(start + 1), &pitches);
                        }
                    } else {
                        for (channel, constants) in constants.iter().enumerate().take(count) {
                            let mut square = [[0; 4]; 4];
                            // SAFETY: these are the sums of one lane, and `square` takes 4x4 results.
                            unsafe { finish(sums.add(channel), constants, square.as_mut_ptr().cast(), &[4, 1]) };
                            call.store(&square, output.skip(start + channel)?, corner)?;
                        }
                    }
                    corner = if left + 4 < columns { [top, left + 4] } else { [top + 4, 0] };
                }
            }
            first += block.pixels.max(1);
        }
        Ok(())
    }

    /// Clamps and stores those of 4x4 results that lie inside the window.
    #[inline(never)]
    fn store(&self, square: &[[i8; 4]; 4], output: ViewMut<'_, i8>, [top, left]: [u32; 2]) -> Result<(), Fault> {
        let Window { rows, columns } = &self.window;
        for (y, row) in square.iter().enumerate().take((rows.output - top) as usize) {
            for (x, result) in row.iter().enumerate().take((columns.output - left) as usize) {
                let at = y * rows.output_pitch as usize + x * columns.output_pitch as usize;
                output.set(at, self.clamp.integer((*result).into()) as i8)?;
            }
        }
        Ok(())
    }
}

/// Turns the 36 sums from `sums` on, `2 * LANES` apart, into 4x4 results at the given pitches of rows and columns.
type Finish = unsafe extern "C" fn(sums: *mut i32, constants: &[i32; 4], to: *mut i8, pitches: &[usize; 2]);

/// Sums the products of patches and filters over a number of steps, which is a non-zero multiple of the tile's own.
type Multiply = unsafe extern "C" fn(*const Transformed<LANES>, *const Transformed<2>, *mut Sums, usize);
