//! The loops around gathering and tiles. Every pointer that they get comes from a view that has been cut to its extent.

#![allow(unsafe_code)]

use super::{
    Epilogue, Gemm,
    tile::{self, Tile},
    widen::{self, Widen},
};
use crate::{
    Fault,
    kernels::{Multiplier, Runs},
    schedule::{Call, View, ViewMut},
};

const GROUP: usize = Gemm::GROUP as usize;

#[inline(never)]
pub(super) fn run(call: &Call<'_, Gemm>, widen: Widen, tile: Tile) -> Result<(), Fault> {
    let [input, weights, scales, scratch, output] = call.operands()?;
    let (gemm, [panel_words, _]) = (&**call, call.scratch_words());
    let (input, output) = (input.view::<u8>()?, output.view_mut::<u8>()?);
    let driver = Driver {
        gemm,
        widen,
        tile,
        weights: weights.view()?,
        scales: scales.view()?,
        panel: scratch.view_mut::<u32>()?.slice(0, panel_words as usize)?,
        tile_words: (gemm.steps() * gemm.lanes) as usize,
    };
    let staging = scratch.view_mut::<u8>()?.skip(4 * panel_words as usize)?;
    gemm.patches.window.for_each_block(gemm.block * gemm.lanes, |block| {
        gemm.patches.gather(input, staging, block, |runs| driver.widen(runs))?;
        let (output, pixels) = (output.skip(block.output * gemm.output.size())?, block.pixels as usize);
        let (direct, pitch) =
            (gemm.direct_groups() as usize, gemm.patches.window.columns.output_pitch as usize * gemm.output.size());
        if direct > 0 {
            driver.multiply(0, direct, pixels, output, pitch, gemm.output.size())?;
        }
        (direct..gemm.groups() as usize).try_for_each(|group| driver.finish(group, pixels, staging, output))
    })
}

struct Driver<'a> {
    gemm: &'a Gemm,
    widen: Widen,
    tile: Tile,
    weights: View<'a, u32>,
    scales: View<'a, i32>,
    panel: ViewMut<'a, u32>,
    /// The words of panel for one tile.
    tile_words: usize,
}

impl Driver<'_> {
    #[inline(never)]
    fn widen(&self, runs: Runs<'_>) -> Result<(), Fault> {
        let (gemm, second_lane) = (self.gemm, self.gemm.lanes as usize - 1);
        let (first, last) = (runs.first_pixel >> second_lane, (runs.first_pixel + runs.pixels - 1) >> second_lane);
        let panel = self.panel.slice(first * self.tile_words, (last + 1 - first) * self.tile_words)?;
        let (lane, tile_bytes) = (runs.first_pixel & second_lane, 4 * self.tile_words);
        let work = widen::Work {
            input: runs.bytes.as_ptr(),
            input_pitch: runs.pitch,
            run_bytes: gemm.patches.run_bytes() as usize,
            pixels: runs.pixels,
            panel: panel.as_mut_ptr().wrapping_add(lane).cast(),
            panel_pitches: match (second_lane, lane) {
                (0, _) => [tile_bytes; 2],
                (_, 0) => [4, tile_bytes - 4],
                _ => [tile_bytes - 4, 4],
            },
            positions: [runs.run * gemm.whole_values(), gemm.first_leftover(runs.run)]
                .map(|position| position as usize),
        };
        // SAFETY: `Runs` covers each pixel's run, `panel` covers their tiles, and the positions of a patch's runs are
        // below twice its steps.
        unsafe { (self.widen)(&work) };
        Ok(())
    }

    /// Computes `groups` groups of channels from `first` on, for the pixels in the panel. Results have `size` bytes.
    #[inline(never)]
    fn multiply(
        &self,
        first: usize,
        groups: usize,
        pixels: usize,
        to: ViewMut<'_, u8>,
        pitch: usize,
        size: usize,
    ) -> Result<(), Fault> {
        let (gemm, lanes, row_bytes) = (self.gemm, self.gemm.lanes as usize, groups * GROUP * size);
        let (group_words, scale_words) = (gemm.group_words() as usize, gemm.group_scale_words() as usize);
        let scale_pitch = scale_words * gemm.scale_pitch as usize;
        let weights = self.weights.slice(first * group_words, groups * group_words)?;
        let (whole, odd) = (pixels >> (lanes - 1), pixels & (lanes - 1));
        let mut work = tile::Work {
            output: to.slice(0, (pixels - 1) * pitch + row_bytes)?.as_mut_ptr(),
            lane_pitch: pitch,
            panel: self.panel.slice(0, (whole + odd) * self.tile_words)?.as_ptr(),
            weights_end: weights.as_ptr().wrapping_add(weights.len()),
            weights: weights.as_ptr(),
            scale_pitch: 4 * scale_pitch,
            scales: self.scales.slice(first * scale_pitch, (groups - 1) * scale_pitch + scale_words)?.as_ptr(),
            tiles: whole,
            panel_pitch: 4 * self.tile_words,
            output_gap: (lanes * pitch).wrapping_sub(row_bytes),
        };
        for (tiles, lane_pitch) in [(whole, pitch), (odd, 0)] {
            if tiles > 0 {
                (work.tiles, work.lane_pitch) = (tiles, lane_pitch);
                // SAFETY: each pointer is from a view of all that these tiles touch, the footprint requires steps and
                // channels, and the tile is of this step's form.
                unsafe { (self.tile)(&work) };
                work.output = work.output.wrapping_add(tiles * lanes * pitch);
                work.panel = work.panel.wrapping_add(tiles * self.tile_words);
            }
        }
        Ok(())
    }

    /// Computes one group that is incomplete, has a clamp of its own, or needs the plain formula.
    #[inline(never)]
    fn finish(
        &self,
        group: usize,
        pixels: usize,
        staging: ViewMut<'_, u8>,
        output: ViewMut<'_, u8>,
    ) -> Result<(), Fault> {
        let (gemm, output_size) = (self.gemm, self.gemm.output.size());
        let size = if gemm.is_plain() { 4 } else { output_size };
        self.multiply(group, 1, pixels, staging, GROUP * size, size)?;
        let pitch = gemm.patches.window.columns.output_pitch as usize;
        for channel in 0..GROUP.min(gemm.channels as usize - group * GROUP) {
            let to = Column { output, start: group * GROUP + channel, pitch, pixels };
            match (size, output_size) {
                (1, _) => {
                    to.fill(staging.cast::<i8>()?.skip(channel)?, |value| gemm.clamp.integer(value.into()) as i8)?
                }
                (2, _) => {
                    to.fill(staging.cast::<i16>()?.skip(channel)?, |value| gemm.clamp.integer(value.into()) as i16)?
                }
                _ => self.requantize(
                    group * gemm.scale_pitch as usize * GROUP + channel,
                    staging.cast::<i32>()?.skip(channel)?,
                    to,
                )?,
            }
        }
        Ok(())
    }

    fn requantize(&self, scale: usize, sums: ViewMut<'_, i32>, to: Column<'_>) -> Result<(), Fault> {
        let (gemm, scale) = (self.gemm, self.scales.slice(4 * scale, 4)?);
        let multiplier = Multiplier { mantissa: scale.get(0)?, shift: scale.get(1)? };
        let bias = i64::from(scale.get(3)?) << 32 | i64::from(scale.get(2)? as u32);
        let stored = |scaled: i32| gemm.clamp.integer(scaled.wrapping_add(gemm.output_zero_point));
        let narrow = |sum: i32| stored(multiplier.apply(sum.wrapping_add(bias as i32)));
        match (gemm.epilogue, gemm.output.size()) {
            (_, 1) => to.fill(sums, |sum| narrow(sum) as i8),
            (Epilogue::PlainWide, _) => {
                to.fill(sums, |sum| stored(multiplier.apply_wide(bias.wrapping_add(sum.into()))) as i16)
            }
            _ => to.fill(sums, |sum| narrow(sum) as i16),
        }
    }
}

/// One channel of a block's results. `start` and `pitch` count elements.
struct Column<'a> {
    output: ViewMut<'a, u8>,
    start: usize,
    pitch: usize,
    pixels: usize,
}

impl Column<'_> {
    #[inline(always)]
    fn fill<X: Copy, Y: crate::tensor::Scalar>(
        &self,
        staged: ViewMut<'_, X>,
        finish: impl Fn(X) -> Y,
    ) -> Result<(), Fault> {
        let output = self.output.cast::<Y>()?;
        (0..self.pixels)
            .try_for_each(|pixel| output.set(self.start + pixel * self.pitch, finish(staged.get(pixel * GROUP)?)))
    }
}
