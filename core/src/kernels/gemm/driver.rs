//! The loops around gathering and tiles.
//!
//! Sizes are not checked again here: each is a part of an extent that the footprint computed without saturating.

#![allow(unsafe_code)]

use core::ops::Range;

use super::{
    Gemm,
    finish::{Finish, Staged},
    form::Form,
    tile::{self, Tile},
    widen::{self, Widen},
};
use crate::{
    Fault,
    kernels::{Segment, Stage},
    schedule::{Bytes, GENERAL, View, ViewMut},
};

const GROUP: usize = Gemm::GROUP as usize;

/// The code that a step needs. One driver serves every form, and linked firmware carries only the pieces in use.
pub(super) struct Pieces {
    pub stage: Option<Stage>,
    pub widen: Widen,
    /// Takes an even number of groups.
    pub pair_tile: Option<Tile>,
    pub tile: Option<Tile>,
    pub finish: Option<Finish>,
    /// Read only by a tile that adds.
    pub residual: *const tile::Residual,
}

/// Runs any step. Here and below, the operands are those that the footprint of `gemm` has admitted.
#[inline(never)]
pub(super) fn run(gemm: &Gemm, operands: [Bytes<'_>; 5], pieces: &Pieces) -> Result<(), Fault> {
    let (driver, patches) = (Driver::new::<GENERAL>(gemm, operands, pieces)?, &gemm.patches);
    let (columns, runs) = (&patches.window.columns, [patches.window.rows.taps, patches.runs_per_row()]);
    let pitches = [columns.dilation, columns.stride]
        .map(|step| (step.wrapping_mul(columns.input_pitch) as usize).wrapping_mul(driver.input_size));
    let run_bytes = patches.run_bytes() as usize;
    patches.window.for_each_block(gemm.block * gemm.lanes, |block| {
        patches.gather((driver.input, driver.staging), block, pieces.stage, |segment| {
            driver.widen(segment, run_bytes, runs, pitches)
        })?;
        driver.compute(block.pixels as usize, driver.output.skip(block.output * driver.output_size)?)
    })
}

/// Runs a linked step of one pixel with one run and no padding, for which the loops of [`run`] would cost as much as a
/// small layer does.
#[inline(always)]
pub(super) fn run_vector<const FORM: u64>(gemm: &Gemm, operands: [Bytes<'_>; 5], pieces: &Pieces) -> Result<(), Fault> {
    let driver = Driver::new::<FORM>(gemm, operands, pieces)?;
    let run_bytes = gemm.patches.window.columns.taps as usize * gemm.patches.depth as usize * driver.input_size;
    driver.widen(Segment { bytes: driver.input, row_pitch: 0, first_pixel: 0, pixels: 1 }, run_bytes, [1, 1], [0, 0]);
    driver.compute(1, driver.output)
}

struct Driver<'a> {
    gemm: &'a Gemm,
    pieces: &'a Pieces,
    input: View<'a, u8>,
    weights: *const u32,
    scales: View<'a, i32>,
    panel: *mut u8,
    staging: ViewMut<'a, u8>,
    output: ViewMut<'a, u8>,
    lanes: usize,
    /// The bytes in an input value, in a result as the tile stores it, and in an output value.
    input_size: usize,
    result_size: usize,
    output_size: usize,
    /// Bytes from one tile's panel to the next's.
    panel_pitch: usize,
    /// Words from one group's weights to the next's, and from its scales to the next's.
    group_words: usize,
    scale_pitch: usize,
}

impl<'a> Driver<'a> {
    #[inline(always)]
    fn new<const FORM: u64>(gemm: &'a Gemm, operands: [Bytes<'a>; 5], pieces: &'a Pieces) -> Result<Self, Fault> {
        let [input, weights, scales, scratch, output] = operands;
        let general = Form {
            input_bytes: gemm.patches.dtype.size() as u32,
            ..Form::of_tile(gemm.lanes, gemm.packing, gemm.epilogue, gemm.output)
        };
        let form = if FORM == GENERAL { general } else { Form::from_bits(FORM) };
        let (lanes, result_size, scratch) =
            (form.lanes as usize, form.result_bytes as usize, scratch.view_mut::<u8>()?);
        let panel_pitch = 4 * gemm.steps as usize * lanes;
        Ok(Self {
            gemm,
            pieces,
            input: input.view()?,
            weights: weights.view::<u8>()?.as_ptr().cast(),
            scales: scales.view()?,
            panel: scratch.as_mut_ptr(),
            staging: scratch.skip(if pieces.finish.is_some() || pieces.stage.is_some() {
                gemm.block as usize * panel_pitch
            } else {
                0
            })?,
            output: output.view_mut()?,
            lanes,
            input_size: form.input_bytes as usize,
            result_size,
            output_size: if result_size == 4 { gemm.output.size() } else { result_size },
            panel_pitch,
            group_words: form.epilogue().group_words(gemm.steps) as usize,
            scale_pitch: if form.shares_scales() { 0 } else { gemm.scale_pitch() as usize },
        })
    }

    /// Copies a segment into the panel, in the order of [`Gemm::position`]. A patch has `rows` rows of `columns` runs.
    #[inline(always)]
    fn widen(
        &self,
        segment: Segment<'_>,
        run_bytes: usize,
        [rows, columns]: [u32; 2],
        [run_pitch, pixel_pitch]: [usize; 2],
    ) {
        let (second_lane, step_bytes) = (self.lanes - 1, 4 * self.lanes);
        let (tile, lane) = (segment.first_pixel >> second_lane, segment.first_pixel & second_lane);
        let [whole, leftover] = [run_bytes & !3, run_bytes & 3].map(|bytes| bytes >> (self.input_size - 1));
        let offset = |position: usize| position / 2 * step_bytes + position % 2 * 2;
        let start = self.panel.wrapping_add(tile * self.panel_pitch + 4 * lane);
        let mut work = widen::Work {
            input: segment.bytes.as_ptr(),
            panel: start,
            input_pitch: pixel_pitch,
            panel_pitches: match (second_lane, lane) {
                (0, _) => [self.panel_pitch, 2 * self.panel_pitch],
                (_, 0) => [4, self.panel_pitch],
                _ => [self.panel_pitch - 4, self.panel_pitch],
            },
            pixels: segment.pixels,
            leftovers: [0; 2],
            run_bytes,
        };
        let (mut row, mut position) = (work.input, (rows * columns) as usize * whole);
        for _ in 0..rows {
            work.input = row;
            for _ in 0..columns {
                if leftover > 0 {
                    work.leftovers =
                        [position, position + 1].map(|at| (start.addr() + offset(at)).wrapping_sub(work.panel.addr()));
                    position += leftover;
                }
                // SAFETY: a segment covers the runs of its pixels, which belong to one block, and the footprint gives a
                // block's panel a halfword for each element of each patch.
                unsafe { (self.pieces.widen)(&work) };
                work.input = work.input.wrapping_add(run_pitch);
                work.panel = work.panel.wrapping_add(whole / 2 * step_bytes);
            }
            row = row.wrapping_add(segment.row_pitch);
        }
    }

    /// Computes every channel of the pixels in the panel.
    #[inline(always)]
    fn compute(&self, pixels: usize, output: ViewMut<'_, u8>) -> Result<(), Fault> {
        let (gemm, direct, row_bytes) = (self.gemm, self.gemm.direct_groups as usize, GROUP * self.result_size);
        let pitch = (gemm.patches.window.columns.output_pitch as usize).wrapping_mul(self.output_size);
        let mut paired = 0;
        if let Some(tile) = self.pieces.pair_tile {
            paired = direct & !1;
            self.multiply(tile, 0..paired, pixels, output.as_mut_ptr(), pitch);
        }
        let Some(tile) = self.pieces.tile else { return Ok(()) };
        if direct > paired {
            self.multiply(tile, paired..direct, pixels, output.as_mut_ptr().wrapping_add(paired * row_bytes), pitch);
        }
        let groups = gemm.groups() as usize;
        let Some(finish) = self.pieces.finish.filter(|_| direct < groups) else { return Ok(()) };
        let results = self.staging.slice(0, pixels * row_bytes)?;
        let mut value_sums = results;
        if self.result_size == 4 && gemm.weight_zero_point != 0 {
            value_sums = self.staging.slice(pixels * row_bytes, pixels * row_bytes)?;
            self.multiply(tile, groups..groups + 1, pixels, value_sums.as_mut_ptr(), row_bytes);
        }
        for group in direct..groups {
            self.multiply(tile, group..group + 1, pixels, results.as_mut_ptr(), row_bytes);
            let scales = self.scales.skip(group * self.scale_pitch)?;
            finish(gemm, &Staged { group, scales, results, value_sums }, output)?;
        }
        Ok(())
    }

    /// Computes some groups for the pixels in the panel, whose results go `pitch` bytes apart.
    #[inline(always)]
    fn multiply(&self, tile: Tile, groups: Range<usize>, pixels: usize, output: *mut u8, pitch: usize) {
        let mut work = tile::Work {
            output,
            lane_pitch: pitch,
            panel: self.panel.cast(),
            weights_end: self.weights.wrapping_add(groups.end * self.group_words),
            weights: self.weights.wrapping_add(groups.start * self.group_words),
            scale_pitch: 4 * self.scale_pitch,
            scales: self.scales.as_ptr().wrapping_add(groups.start * self.scale_pitch),
            tiles: pixels >> (self.lanes - 1),
            panel_pitch: self.panel_pitch,
            residual: self.pieces.residual,
            output_gap: self
                .lanes
                .wrapping_mul(pitch)
                .wrapping_sub((groups.end - groups.start) * GROUP * self.result_size),
        };
        // SAFETY: the footprint gives every group its weights and, if the tile reads them, its scales; a block its panel
        // and its staged results; and every pixel its channels. The last tile of an odd block stores only its first pixel.
        unsafe {
            if work.tiles > 0 {
                tile(&work);
            }
            if pixels & (self.lanes - 1) != 0 {
                work.output = work.output.wrapping_add((pixels - 1).wrapping_mul(pitch));
                work.panel = work.panel.wrapping_byte_add(work.tiles * self.panel_pitch);
                tile(&tile::Work { tiles: 1, lane_pitch: 0, ..work });
            }
        }
    }
}
