//! The loops around gathering and tiles.
//!
//! Sizes are not checked again here: each is a part of an extent that the footprint computed without saturating.

#![allow(unsafe_code)]

use super::{
    Gemm,
    finish::Finish,
    tile::{self, Tile},
    widen::{self, Widen},
};
use crate::{
    Fault,
    kernels::{Block, Segment, Stage},
    schedule::Call,
};

const GROUP: usize = Gemm::GROUP as usize;

/// The code that a step needs. One driver serves every form, and linked firmware carries only the pieces in use.
pub(super) struct Pieces {
    pub stage: Option<Stage>,
    pub widen: Widen,
    pub tile: Tile,
    pub finish: Option<Finish>,
}

/// `IS_VECTOR` says that there is one pixel of one run without padding, which makes most of this vanish.
#[inline(never)]
pub(super) fn run<const IS_VECTOR: bool>(call: &Call<'_, Gemm>, pieces: &Pieces) -> Result<(), Fault> {
    let [input, weights, scales, scratch, output] = call.operands()?;
    let (gemm, input, scales) = (&**call, input.view::<u8>()?, scales.view::<i32>()?);
    let (scratch, output) = (scratch.view_mut::<u8>()?, output.view_mut::<u8>()?);
    let (lanes, size, direct) = (gemm.lanes as usize, gemm.output.size(), gemm.direct_groups as usize);
    let (panel_pitch, pixel_pitch) =
        (4 * gemm.steps as usize * lanes, (gemm.patches.window.columns.output_pitch as usize).wrapping_mul(size));
    let (panel, staging) = (scratch.as_mut_ptr(), scratch.skip(gemm.block as usize * panel_pitch)?);
    let (weights, group_words) = (weights.view::<u32>()?.as_ptr(), gemm.group_words() as usize);
    let scale_pitch = (gemm.group_scale_words() * gemm.scale_pitch) as usize;

    // Computes some groups for the pixels in the panel, whose results go `pitch` apart and take `row_bytes` each.
    let multiply = |groups: core::ops::Range<usize>, pixels: usize, output: *mut u8, pitch: usize, row_bytes: usize| {
        let mut work = tile::Work {
            output,
            lane_pitch: pitch,
            panel: panel.cast(),
            weights_end: weights.wrapping_add(groups.end * group_words),
            weights: weights.wrapping_add(groups.start * group_words),
            scale_pitch: 4 * scale_pitch,
            scales: scales.as_ptr().wrapping_add(groups.start * scale_pitch),
            tiles: pixels >> (lanes - 1),
            panel_pitch,
            output_gap: lanes.wrapping_mul(pitch).wrapping_sub(row_bytes),
        };
        // SAFETY: the footprint gives every group its weights and scales, a block its panel and its staged results, and
        // every pixel of the window its channels. The last tile of an odd block stores only its first pixel.
        unsafe {
            if work.tiles > 0 && !IS_VECTOR {
                (pieces.tile)(&work);
                work.output = work.output.wrapping_add((work.tiles * lanes).wrapping_mul(pitch));
                work.panel = work.panel.wrapping_byte_add(work.tiles * panel_pitch);
            }
            if pixels & (lanes - 1) != 0 || IS_VECTOR {
                (pieces.tile)(&tile::Work { tiles: 1, lane_pitch: 0, ..work });
            }
        }
    };
    let compute = |block: Block| {
        let (output, pixels) = (output.skip(block.output * size)?, block.pixels as usize);
        if direct > 0 {
            multiply(0..direct, pixels, output.as_mut_ptr(), pixel_pitch, direct * GROUP * size);
        }
        let Some(finish) = pieces.finish else { return Ok(()) };
        let row_bytes = GROUP * if gemm.is_plain() { 4 } else { size };
        (direct..gemm.groups() as usize).try_for_each(|group| {
            multiply(group..group + 1, pixels, staging.as_mut_ptr(), row_bytes, row_bytes);
            finish(gemm, group, scales.skip(group * scale_pitch)?, staging.slice(0, pixels * row_bytes)?, output)
        })
    };

    if IS_VECTOR {
        let run_bytes =
            gemm.patches.window.columns.taps as usize * gemm.patches.depth as usize * gemm.patches.dtype.size();
        let widener =
            Widener { widen: pieces.widen, panel, panel_pitch, lanes, size: gemm.patches.dtype.size(), run_bytes };
        widener.widen(Segment { bytes: input, row_pitch: 0, first_pixel: 0, pixels: 1 }, [1, 1], [0, 0]);
        return compute(Block { row: 0, column: 0, pixels: 1, output: 0 });
    }
    let (patches, columns, size) = (&gemm.patches, &gemm.patches.window.columns, gemm.patches.dtype.size());
    let widener =
        Widener { widen: pieces.widen, panel, panel_pitch, lanes, size, run_bytes: patches.run_bytes() as usize };
    let pitches = [columns.dilation, columns.stride]
        .map(|step| (step.wrapping_mul(columns.input_pitch) as usize).wrapping_mul(size));
    let runs = [patches.window.rows.taps, patches.runs_per_row()];
    patches.window.for_each_block(gemm.block * gemm.lanes, |block| {
        patches.gather((input, staging), block, pieces.stage, |segment| widener.widen(segment, runs, pitches))?;
        compute(block)
    })
}

struct Widener {
    widen: Widen,
    panel: *mut u8,
    /// Bytes from one tile's panel to the next's.
    panel_pitch: usize,
    lanes: usize,
    /// The bytes in an input value.
    size: usize,
    run_bytes: usize,
}

impl Widener {
    /// Copies a segment into the panel, in the order of [`Gemm::position`]. A patch has `rows` rows of `columns` runs.
    #[inline(always)]
    fn widen(&self, segment: Segment<'_>, [rows, columns]: [u32; 2], [run_pitch, pixel_pitch]: [usize; 2]) {
        let (second_lane, step_bytes) = (self.lanes - 1, 4 * self.lanes);
        let (tile, lane) = (segment.first_pixel >> second_lane, segment.first_pixel & second_lane);
        let (whole, leftover) = ((self.run_bytes & !3) >> (self.size - 1), (self.run_bytes & 3) >> (self.size - 1));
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
            run_bytes: self.run_bytes,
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
                unsafe { (self.widen)(&work) };
                work.input = work.input.wrapping_add(run_pitch);
                work.panel = work.panel.wrapping_add(whole / 2 * step_bytes);
            }
            row = row.wrapping_add(segment.row_pitch);
        }
    }
}
