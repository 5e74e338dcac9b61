//! The tile in plain Rust, with the channels of a group side by side so that they fill a vector.

#![allow(unsafe_code)]

use core::array::from_fn;

use half::f16;

use super::{
    FloatWeights,
    tile::{Copies, GROUP, Product},
    widen,
};

/// # Safety
///
/// See [`Tiles::multiply`](super::tile::Tiles::multiply).
pub(super) unsafe extern "C" fn tile<const HELIUM: bool, const WEIGHTS: usize, const PIXELS: usize>(
    product: &Product,
    input: *const f32,
    output: *mut f32,
    count: usize,
) {
    let (layout, clamp) = (const { FloatWeights::ALL[WEIGHTS] }, product.clamp);
    for tile in 0..count {
        let patches: [_; PIXELS] =
            from_fn(|lane| input.wrapping_byte_add((tile * PIXELS + lane) * product.input_pitch));
        for first in (0..product.channels).step_by(GROUP) {
            // A group that is partly unused repeats its last channel.
            let channels: [_; GROUP] = from_fn(|lane| (first + lane).min(product.channels - 1));
            // SAFETY: the caller vouches for the patches, and for each channel's weights, constants and results.
            unsafe {
                let bias = channels.map(|at| product.bias.add(at).read());
                let scales =
                    channels.map(|at| if layout == FloatWeights::Bytes { product.scales.add(at).read() } else { 1.0 });
                for (lane, sums) in sums::<WEIGHTS, PIXELS>(product, patches, channels).into_iter().enumerate() {
                    let results: [_; GROUP] = from_fn(|at| clamp.float(sums[at] * scales[at] + bias[at]));
                    let to = output.byte_add((tile * PIXELS + lane) * product.output_pitch);
                    if product.channels - first >= GROUP {
                        to.add(first).cast::<[f32; GROUP]>().write(results);
                    } else {
                        (first..product.channels).zip(results).for_each(|(at, result)| to.add(at).write(result));
                    }
                }
            }
        }
    }
}

/// Not inlined, so that the vectoriser starts from the rows of its result.
#[inline(never)]
unsafe fn sums<const WEIGHTS: usize, const PIXELS: usize>(
    product: &Product,
    patches: [*const f32; PIXELS],
    channels: [usize; GROUP],
) -> [[f32; GROUP]; PIXELS] {
    let (layout, mut sums) = (const { FloatWeights::ALL[WEIGHTS] }, [[0.0; GROUP]; PIXELS]);
    let group = product.weights.wrapping_add(channels[0] * product.length * layout.dtype().size());
    let rows =
        channels.map(|channel| product.weights.wrapping_add(channel.wrapping_mul(product.row_pitch)).cast::<f32>());
    for at in 0..product.length {
        // SAFETY: each patch and each channel has `length` elements.
        let (values, weights) = unsafe {
            let weights = match layout {
                FloatWeights::Packed => group.cast::<[f32; GROUP]>().add(at).read(),
                FloatWeights::Rows => rows.map(|row| row.add(at).read()),
                FloatWeights::Halves => group.cast::<[f16; GROUP]>().add(at).read().map(widen),
                FloatWeights::Bytes => group.cast::<[i8; GROUP]>().add(at).read().map(f32::from),
            };
            (patches.map(|patch| patch.add(at).read()), weights)
        };
        for (sums, value) in sums.iter_mut().zip(values) {
            *sums = from_fn(|lane| sums[lane] + value * weights[lane]);
        }
    }
    sums
}

/// # Safety
///
/// See [`Tiles::copy`](super::tile::Tiles::copy).
pub(super) unsafe extern "C" fn copy<const HELIUM: bool>(from: *const f32, to: *mut f32, copies: &Copies) {
    for run in 0..copies.runs {
        // SAFETY: the caller vouches for each run.
        unsafe { from.byte_add(run * copies.pitches[0]).copy_to(to.byte_add(run * copies.pitches[1]), copies.length) }
    }
}
