//! What a tile is given, and which tiles exist.

#![allow(unsafe_code)]

use super::{FloatUnit, FloatWeights, isa};
use crate::kernels::Clamp;

pub(super) const GROUP: usize = 4;
pub(super) const LANES: usize = 4;

/// What all the pixels of a step share. Pitches count bytes.
#[repr(C)]
pub(super) struct Product {
    pub weights: *const u8,
    pub bias: *const f32,
    pub scales: *const f32,
    pub row_pitch: usize,
    /// The values in a patch. Never zero.
    pub length: usize,
    /// Never zero.
    pub channels: usize,
    pub input_pitch: usize,
    pub output_pitch: usize,
    pub clamp: Clamp,
}

/// Computes every channel of `count` tiles of pixels, which is not zero. All pointers must be aligned, and good for as
/// much as the product says.
type Tile = unsafe extern "C" fn(&Product, input: *const f32, output: *mut f32, count: usize);

/// Evenly spaced runs of values to copy. No count is zero, and the assembly loads the fields together.
#[repr(C)]
pub(super) struct Copies {
    pub runs: usize,
    pub length: usize,
    /// Bytes from one run to the next, in the source and in the target.
    pub pitches: [usize; 2],
}

pub(super) type CopyRuns = unsafe extern "C" fn(from: *const f32, to: *mut f32, &Copies);

/// The tiles for one kind of weights.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    full: Tile,
    single: Tile,
}

impl Tiles {
    #[inline(always)]
    pub fn select(unit: FloatUnit, weights: FloatWeights) -> Self {
        if unit.is_helium() { Self::on::<true>(weights) } else { Self::on::<false>(weights) }
    }

    /// The function that makes [`Copies`], all of which must lie in their operands.
    #[inline(always)]
    pub fn copy(unit: FloatUnit) -> CopyRuns {
        if unit.is_helium() { isa::copy::<true> } else { isa::copy::<false> }
    }

    #[inline(always)]
    fn on<const HELIUM: bool>(weights: FloatWeights) -> Self {
        match weights {
            FloatWeights::Packed => Self::of::<HELIUM, { FloatWeights::Packed as usize }>(),
            FloatWeights::Rows => Self::of::<HELIUM, { FloatWeights::Rows as usize }>(),
            FloatWeights::Halves => Self::of::<HELIUM, { FloatWeights::Halves as usize }>(),
            FloatWeights::Bytes => Self::of::<HELIUM, { FloatWeights::Bytes as usize }>(),
        }
    }

    const fn of<const HELIUM: bool, const WEIGHTS: usize>() -> Self {
        Self { full: isa::tile::<HELIUM, WEIGHTS, LANES>, single: isa::tile::<HELIUM, WEIGHTS, 1> }
    }

    /// Computes every channel of some pixels.
    ///
    /// # Safety
    ///
    /// As for a [`Tile`].
    #[inline(always)]
    pub unsafe fn multiply(self, product: &Product, input: *const f32, output: *mut f32, pixels: usize) {
        let (tiles, rest) = (pixels / LANES, pixels % LANES);
        // SAFETY: the two calls share the pixels between them.
        unsafe {
            if tiles > 0 {
                (self.full)(product, input, output, tiles);
            }
            if rest > 0 {
                let [from, to] = [product.input_pitch, product.output_pitch].map(|pitch| (pixels - rest) * pitch);
                (self.single)(product, input.byte_add(from), output.byte_add(to), rest);
            }
        }
    }
}
