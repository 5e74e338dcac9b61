//! Convolution, fully connected and matrix multiplication.
//!
//! A tile multiplies four pixels, or one, by a group of four channels. It reads a patch that is one run of the input
//! where it lies. Other patches are first gathered into a panel, a block of pixels at a time.

#![allow(unsafe_code)]

use super::{
    FloatUnit, lead,
    tile::{self, Copies, CopyRuns, Product, Tiles},
};
use crate::{
    Fault,
    kernels::{Clamp, DType, Patch, Patches, Window},
    schedule::{Call, Footprint, extent, product},
};

crate::choice! {
    /// How the weights of a [`FloatGemm`] are stored.
    pub enum FloatWeights {
        /// For each group of channels and each patch element, four f32.
        Packed,
        /// For each channel, a row of f32, as a model or an earlier step leaves them.
        Rows,
        /// As [`Packed`](Self::Packed), in finite f16.
        Halves,
        /// As [`Packed`](Self::Packed), in int8, with a scale for each channel.
        Bytes,
    }
}

impl FloatWeights {
    /// The type of a weight.
    pub const fn dtype(self) -> DType {
        match self {
            Self::Packed | Self::Rows => DType::F32,
            Self::Halves => DType::F16,
            Self::Bytes => DType::I8,
        }
    }
}

crate::record! {
    /// A convolution of f32 values with no groups.
    ///
    /// Operands: input; weights; a bias for each channel; for int8 weights, a scale for each; scratch; output.
    pub struct FloatGemm {
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub depth: u32,
        /// Output channels.
        pub channels: u32,
        /// What multiplies.
        pub unit: FloatUnit,
        /// How the weights are stored.
        pub weights: FloatWeights,
        /// Weights from one row to the next, for [`FloatWeights::Rows`].
        pub row_pitch: u32,
        /// The pixels that are gathered at a time, or 0 to read patches [in place](FloatGemm::can_read_in_place).
        pub block: u32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(FloatGemm, "gemm_f32_4x4", version 1);

/// Bits of the form, above the bytes of the weights and the unit.
const IN_PLACE: u64 = 1 << 16;
const GATHERED: u64 = 1 << 17;

impl FloatGemm {
    /// The channels that a tile computes together.
    pub const GROUP: u32 = tile::GROUP as u32;
    /// The pixels that a full tile computes together.
    pub const LANES: u32 = tile::LANES as u32;

    /// What each output position sees. Nothing is staged.
    pub const fn patches(&self) -> Patches {
        Patches { window: self.window, depth: self.depth, dtype: DType::F32, padding: 0, staged: 0 }
    }

    /// Whether each patch is one run of the input.
    pub const fn can_read_in_place(&self) -> bool {
        self.patches().is_inside() && self.patches().runs() == 1
    }

    const fn footprint(&self) -> Footprint {
        let Self { ref window, depth, channels, block, .. } = *self;
        let length = self.patches().elements();
        let weights = match self.weights {
            FloatWeights::Rows => extent(&[(channels, self.row_pitch), (length, 1)]),
            _ => product(&[channels.div_ceil(Self::GROUP), Self::GROUP, length]),
        };
        Footprint::new()
            .require(window.is_valid() && depth > 0 && channels > 0, "an empty window")
            .require(block > 0 || self.can_read_in_place(), "scattered patches and no panel")
            .read(DType::F32, window.input_extent(depth))
            .overlap(lead(window, channels, if block == 0 { Self::LANES } else { 0 }))
            .read(self.weights.dtype(), weights)
            .aligned(4)
            .read(DType::F32, channels)
            .read(DType::F32, if matches!(self.weights, FloatWeights::Bytes) { channels } else { 0 })
            .scratch(DType::F32, product(&[block, length]))
            .write(DType::F32, window.output_extent(channels))
            .with_form(self.weights.form() | self.unit.form() << 8 | if block == 0 { IN_PLACE } else { GATHERED })
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let unit = call.unit.unless_fixed(FORM >> 8);
        let tiles = Tiles::select(unit, call.weights.unless_fixed(FORM));
        if FORM & IN_PLACE != 0 || FORM & GATHERED == 0 && call.block == 0 {
            in_place(&call, tiles)
        } else {
            gathered(&call, tiles, Tiles::copy(unit))
        }
    }
}

/// The step's product, for patches that lie `input_pitch` elements apart.
#[inline(always)]
fn product_of(call: &Call<'_, FloatGemm>, input_pitch: u32) -> Result<Product, Fault> {
    let [_, weights, bias, scales, _, _] = call.operands()?;
    let bytes = |elements: u32| elements.wrapping_mul(4) as usize;
    Ok(Product {
        weights: weights.view::<u8>()?.as_ptr(),
        bias: bias.view::<f32>()?.as_ptr(),
        scales: scales.view::<f32>()?.as_ptr(),
        row_pitch: bytes(call.row_pitch),
        length: call.patches().elements() as usize,
        channels: call.channels as usize,
        input_pitch: bytes(input_pitch),
        output_pitch: bytes(call.window.columns.output_pitch),
        clamp: call.clamp,
    })
}

#[inline(never)]
fn in_place(call: &Call<'_, FloatGemm>, tiles: Tiles) -> Result<(), Fault> {
    let ([input, _, _, _, _, output], window) = (call.operands()?, &call.window);
    let (mut input, mut output) = (input.view::<f32>()?.as_ptr(), output.view_mut::<f32>()?.as_mut_ptr());
    let product = product_of(call, window.columns.stride.wrapping_mul(window.columns.input_pitch))?;
    for _ in 0..window.rows.output {
        // SAFETY: each patch is one run inside the input, and the footprint covers the weights and the results.
        unsafe { tiles.multiply(&product, input, output, window.columns.output as usize) };
        input = input.wrapping_add(window.rows.stride.wrapping_mul(window.rows.input_pitch) as usize);
        output = output.wrapping_add(window.rows.output_pitch as usize);
    }
    Ok(())
}

#[inline(never)]
fn gathered(call: &Call<'_, FloatGemm>, tiles: Tiles, copy: CopyRuns) -> Result<(), Fault> {
    let ([input, _, _, _, panel, output], gemm) = (call.operands()?, &**call);
    let (input, output) = (input.view::<f32>()?.as_ptr(), output.view_mut::<f32>()?.as_mut_ptr());
    let (panel, product) = (panel.view_mut::<f32>()?.as_mut_ptr(), product_of(call, gemm.patches().elements())?);
    // SAFETY: the panel holds the patches of evenly spaced results, and the footprint covers those and the weights.
    let multiply = |first: usize, pixels: usize| unsafe { tiles.multiply(&product, panel, output.add(first), pixels) };
    let (mut first, mut next, mut held) = (0, 0, 0);
    gemm.window.for_each_patch(|pixel, patch| {
        if pixel != next || held == gemm.block as usize {
            multiply(first, held);
            (first, held) = (pixel, 0);
        }
        // SAFETY: a patch lies inside the input, and the panel has a row for each pixel of a block.
        unsafe { gather(gemm, patch, input, panel.add(held * product.length), copy) };
        (next, held) = (pixel.wrapping_add(gemm.window.columns.output_pitch as usize), held + 1);
        Ok(())
    })?;
    multiply(first, held);
    Ok(())
}

/// Copies a patch to a row of the panel, with zeros for padding.
#[inline(always)]
unsafe fn gather(gemm: &FloatGemm, patch: &Patch<'_>, input: *const f32, row: *mut f32, copy: CopyRuns) {
    let (runs, depth, taps) = (patch.runs(), gemm.depth as usize, gemm.window.rows.taps * gemm.window.columns.taps);
    // SAFETY: the caller vouches for the patch's taps, and for a row with room for all the filter's.
    unsafe {
        if patch.count() < taps {
            row.write_bytes(0, taps as usize * depth);
            if patch.count() == 0 {
                return;
            }
        }
        let (mut from, mut to) = (input.add(runs.start as usize), row.add(runs.first_tap as usize * depth));
        let pitches = [runs.run_pitch.wrapping_mul(4) as usize, 4 * gemm.window.columns.taps as usize * depth];
        let (columns, length) = if runs.pitch == gemm.depth { (1, runs.length) } else { (runs.length, 1) };
        let copies = Copies { runs: runs.count as usize, length: length as usize * depth, pitches };
        for _ in 0..columns {
            copy(from, to, &copies);
            (from, to) = (from.wrapping_add(runs.pitch as usize), to.add(depth));
        }
    }
}
