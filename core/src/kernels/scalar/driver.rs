//! The loops around a [`ScalarGemm`]'s tile.
//!
//! Sizes are not checked again here: each is a part of an extent that the footprint computed without saturating.

#![allow(unsafe_code)]

use super::{
    Bundling, QuickScale, ScalarGemm,
    bundling::{separate_bytes, separate_spread},
    loops,
    scale::{Column, Pixel},
};
use crate::{
    Fault,
    kernels::{Block, Window},
    schedule::Call,
};

const GROUP: usize = ScalarGemm::GROUP as usize;

/// The part of one chunk that is not padding, for some evenly spaced pixels.
#[repr(C)]
pub(super) struct Work {
    /// The first value of the first pixel.
    pub input: *const i8,
    /// That value's weights.
    pub weights: *const u32,
    /// Where the words of each pixel go, up to `words_end`.
    pub words: *mut u32,
    pub words_end: *mut u32,
    /// Bytes from one pixel's values to the next's.
    pub pixel_pitch: usize,
    /// The five words that start spread sums.
    pub starts: *const u32,
    pub rows: usize,
    /// The values in each row.
    pub length: usize,
    /// The bytes between one row's last value and the next's first, and likewise between their weights.
    pub input_gap: usize,
    pub weight_gap: usize,
    pub zero_point: i32,
}

/// Sums the products of each pixel's values, less the zero point, and their weights.
///
/// # Safety
///
/// There is at least one pixel, one row and one value. All that the work describes is readable, and its words writable.
pub(super) type Tile = unsafe extern "C" fn(&Work);

/// The sums of one group for the pixels of a block, with its first channel's constants and output.
pub(super) struct Group {
    sums: *const i32,
    pixels: usize,
    channels: usize,
    biases: *const i32,
    scales: *const QuickScale,
    output: *mut i8,
}

/// Writes a group's results.
///
/// # Safety
///
/// The group has at least one pixel, and lies inside the step's operands.
pub(super) type Finish = unsafe fn(&ScalarGemm, &Group);

/// Some elements of each row of taps.
struct Chunk {
    /// The first one's number in its row, and its offset in the input from the row's first tap.
    first: u32,
    offset: u32,
    width: u32,
    /// The weights, as the tile reads them.
    weights: *const u32,
}

/// Runs a step. A *line* has one row of pixels, and patches of one run with no padding.
#[inline(never)]
pub(super) fn run<const IS_SPREAD: bool, const IS_LINE: bool>(
    call: &Call<'_, ScalarGemm>,
    tile: Tile,
    finish: Finish,
) -> Result<(), Fault> {
    let ([input, weights, biases, scales, scratch, output], gemm) = (call.operands()?, &**call);
    let (input, weights, biases) = (input.view::<i8>()?, weights.view::<u32>()?, biases.view::<i32>()?);
    let (scales, scratch, output) = (scales.view::<QuickScale>()?, scratch.view_mut::<u32>()?, output.view_mut()?);
    let (patches, bundling) = (&gemm.patches, if IS_SPREAD { Bundling::Spread } else { Bundling::Bytes });
    let ([sum_words, tile_words, _], columns) = (gemm.scratch_words(bundling), &patches.window.columns);
    let words = scratch.as_mut_ptr().wrapping_add(sum_words as usize);
    let (sums, panel) = (scratch.as_mut_ptr().cast::<i32>(), words.wrapping_add(tile_words as usize));
    let (rows, runs) = if IS_LINE { (1, 1) } else { (patches.window.rows.taps, patches.runs_per_row()) };
    let (run_length, size) = (patches.run_length(), gemm.output.size());
    let mut work = Work {
        input: input.as_ptr(),
        weights: panel,
        words,
        words_end: words,
        pixel_pitch: columns.stride.wrapping_mul(columns.input_pitch) as usize,
        starts: panel,
        rows: 1,
        length: 0,
        input_gap: 0,
        weight_gap: 0,
        zero_point: patches.padding,
    };
    patches.window.for_each_block(gemm.block, |block| {
        let (pixels, mut stored, mut channel) = (block.pixels as usize, weights.as_ptr(), 0);
        let line = input.as_ptr().wrapping_add((block.column as usize).wrapping_mul(work.pixel_pitch));
        while channel < gemm.channels as usize {
            for run in 0..runs {
                let mut done = 0;
                while done < run_length {
                    let width = gemm.width.min(run_length - done);
                    let offset = (run * columns.dilation).wrapping_mul(columns.input_pitch).wrapping_add(done);
                    let mut chunk = Chunk { first: run * run_length + done, offset, width, weights: stored };
                    // SAFETY: the footprint gives each group the weights of each chunk, and the scratch has room for a
                    // block's sums and words and for a chunk's spread weights. It covers every tap that is not padding.
                    unsafe {
                        if IS_SPREAD {
                            (work.starts, stored, chunk.weights) = (stored, stored.add(5), panel);
                            loops::spread(stored.cast(), panel.cast(), (rows * width) as usize);
                        }
                        if IS_LINE {
                            (work.input, work.weights) = (line.add(done as usize), chunk.weights);
                            (work.length, work.words_end) = (width as usize, words.add(pixels * bundling.sum_words()));
                            tile(&work);
                        } else {
                            multiply::<IS_SPREAD>(gemm, (input.as_ptr(), words), block, &chunk, &mut work, tile);
                        }
                        match chunk.first {
                            0 => separate::<IS_SPREAD, false>(words, sums, pixels),
                            _ => separate::<IS_SPREAD, true>(words, sums, pixels),
                        }
                    }
                    (stored, done) = (stored.wrapping_add(2 * (rows * width) as usize), done + width);
                }
            }
            let group = Group {
                sums,
                pixels,
                channels: GROUP.min(gemm.channels as usize - channel),
                biases: biases.as_ptr().wrapping_add(channel),
                scales: scales.as_ptr().wrapping_add(channel * gemm.scale_pitch as usize),
                output: <*mut i8>::wrapping_add(output.as_mut_ptr(), (block.output + channel) * size),
            };
            // SAFETY: the footprint gives every channel its constants, and every pixel its channels.
            unsafe { finish(gemm, &group) };
            channel += GROUP;
        }
        Ok(())
    })
}

/// Runs the tile over one chunk of a block, for as many pixels at a time as have the same padding.
///
/// # Safety
///
/// `input` is the step's, the chunk's weights are readable, and `words` has room for the block.
#[inline(never)]
unsafe fn multiply<const IS_SPREAD: bool>(
    gemm: &ScalarGemm,
    (input, words): (*const i8, *mut u32),
    block: Block,
    chunk: &Chunk,
    work: &mut Work,
    tile: Tile,
) {
    let (Window { rows, columns }, depth) = (&gemm.patches.window, gemm.patches.depth);
    let bundling = if IS_SPREAD { Bundling::Spread } else { Bundling::Bytes };
    // Columns before this one have no padding on their right.
    let room = (columns.input + columns.padding).checked_sub((columns.taps - 1) * columns.dilation + 1);
    let unpadded = room.and_then(|room| room.checked_div(columns.stride)).map_or(0, |last| last + 1);
    let row_pitch = rows.dilation.wrapping_mul(rows.input_pitch);
    let (mut y, mut x, mut left) = (block.row, block.column, block.pixels);
    work.words_end = words;
    while left > 0 {
        let ((taps, top), end) = (rows.taps_inside(y), columns.output.min(x + left));
        let row = top.wrapping_mul(rows.input_pitch).wrapping_add(chunk.offset);
        (work.rows, left) = (taps.len(), left - (end - x));
        while x < end {
            let origin = (x * columns.stride).wrapping_sub(columns.padding);
            let (pixels, skipped, length) = if origin as i32 >= 0 && x < unpadded {
                (end.min(unpadded) - x, 0, chunk.width)
            } else {
                let inside = columns.taps_inside(x).0;
                let [from, to] =
                    [inside.start, inside.end].map(|tap| (tap * depth).saturating_sub(chunk.first).min(chunk.width));
                (1, from, to.saturating_sub(from))
            };
            let start = row.wrapping_add(origin.wrapping_mul(columns.input_pitch)).wrapping_add(skipped);
            work.input = input.wrapping_add(start as usize);
            work.weights =
                chunk.weights.wrapping_add((taps.start * chunk.width + skipped) as usize * bundling.step_words());
            work.words = work.words_end;
            work.words_end = work.words.wrapping_add(pixels as usize * bundling.sum_words());
            (work.length, work.input_gap) = (length as usize, (row_pitch as usize).wrapping_sub(length as usize));
            work.weight_gap = (chunk.width - length) as usize * 4 * bundling.step_words();
            // SAFETY: these taps are not padding, and these pixels are the block's.
            unsafe { if work.rows > 0 && length > 0 { tile(work) } else { start_only::<IS_SPREAD>(work) } };
            x += pixels;
        }
        (y, x) = (y + 1, 0);
    }
}

/// What a tile would write for pixels whose chunk is all padding.
///
/// # Safety
///
/// See [`Tile`].
#[inline(never)]
unsafe fn start_only<const IS_SPREAD: bool>(work: &Work) {
    let (mut words, mut lane) = (work.words, 0);
    while words != work.words_end {
        // SAFETY: the caller vouches for the words and the starts.
        unsafe { words.write(if IS_SPREAD { work.starts.add(lane).read() } else { 0 }) };
        (words, lane) = (words.wrapping_add(1), if lane == 4 { 0 } else { lane + 1 });
    }
}

/// Turns each pixel's words into eight sums, which it stores or adds to those of earlier chunks.
///
/// # Safety
///
/// Both pointers are good for `pixels` pixels, of which there is at least one.
#[inline(never)]
unsafe fn separate<const IS_SPREAD: bool, const ADDS: bool>(mut words: *const u32, mut sums: *mut i32, pixels: usize) {
    let end = sums.wrapping_add(pixels * GROUP);
    loop {
        // SAFETY: the caller vouches for the pixel's words.
        let word = |at: usize| unsafe { words.add(at).read() };
        // SAFETY: the caller vouches for the pixel's sums.
        let emit = |lane: usize, sum: i32| unsafe {
            sums.add(lane).write(if ADDS { sums.add(lane).read().wrapping_add(sum) } else { sum });
        };
        if IS_SPREAD {
            separate_spread(word, emit);
        } else {
            for half in 0..2 {
                let quad = separate_bytes([word(3 * half), word(3 * half + 1), word(3 * half + 2)], word(6));
                quad.into_iter().enumerate().for_each(|(lane, sum)| emit(4 * half + lane, sum));
            }
        }
        words = words.wrapping_add(if IS_SPREAD { Bundling::Spread } else { Bundling::Bytes }.sum_words());
        sums = sums.wrapping_add(GROUP);
        if sums == end {
            return;
        }
    }
}

/// A [`Finish`] for int8.
pub(super) unsafe fn finish(gemm: &ScalarGemm, group: &Group) {
    let (pitch, levels) = (gemm.patches.window.columns.output_pitch as usize, &gemm.levels);
    let Group { mut sums, mut biases, mut scales, mut output, pixels, channels } = *group;
    let end = sums.wrapping_add(channels);
    // SAFETY: the caller vouches for each channel of the group.
    unsafe {
        if pixels == 1 {
            return Pixel { sums, end, biases, scales, output, scale_pitch: gemm.scale_pitch as usize }.finish(levels);
        }
        while sums != end {
            let end = sums.wrapping_add(pixels * GROUP);
            Column { sums, output, pitch, end, bias: biases.read(), scale: scales, levels }.finish::<GROUP>();
            (sums, biases, output) = (sums.add(1), biases.add(1), output.add(1));
            scales = scales.add(gemm.scale_pitch as usize);
        }
    }
}

/// A [`Finish`] for int16, which has too many levels for a line of 32 bits.
pub(super) unsafe fn finish_wide(gemm: &ScalarGemm, group: &Group) {
    let (pitch, output) = (gemm.patches.window.columns.output_pitch as usize, group.output.cast::<i16>());
    for pixel in 0..group.pixels {
        for channel in 0..group.channels {
            // SAFETY: the caller vouches for each channel of each pixel.
            unsafe {
                let sum = group.sums.add(pixel * GROUP + channel).read().wrapping_add(group.biases.add(channel).read());
                let scale = &*group.scales.add(channel * gemm.scale_pitch as usize);
                output.add(pixel * pitch + channel).write(scale.exact(sum, &gemm.levels) as i16);
            }
        }
    }
}
