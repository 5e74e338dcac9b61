//! The tiles in assembly, for the floating-point unit of a Cortex-M and for Helium.

#![allow(unsafe_code)]

mod depthwise;

use core::{arch::naked_asm, mem::offset_of};
pub(super) use depthwise::depthwise;

use super::{
    FloatWeights,
    tile::{Copies, Product},
};

/// # Safety
///
/// See [`Tiles::multiply`](super::tile::Tiles::multiply).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn tile<const HELIUM: bool, const WEIGHTS: usize, const PIXELS: usize>(
    product: &Product,
    input: *const f32,
    output: *mut f32,
    count: usize,
) {
    naked_asm!(
        include_str!("shared.s"),
        ".if {helium}",
        include_str!("helium.s"),
        ".else",
        include_str!("scalar.s"),
        ".endif",
        include_str!("tile.s"),
        helium = const HELIUM as u8,
        pixels = const PIXELS,
        rows = const (WEIGHTS == FloatWeights::Rows as usize) as u8,
        size = const FloatWeights::ALL[WEIGHTS].dtype().size(),
        weights = const offset_of!(Product, weights),
        bias = const offset_of!(Product, bias),
        scales = const offset_of!(Product, scales),
        row_pitch = const offset_of!(Product, row_pitch),
        length = const offset_of!(Product, length),
        channels = const offset_of!(Product, channels),
        input_pitch = const offset_of!(Product, input_pitch),
        output_pitch = const offset_of!(Product, output_pitch),
        min = const offset_of!(Product, clamp.min),
        max = const offset_of!(Product, clamp.max),
    )
}

/// # Safety
///
/// See [`Tiles::copy`](super::tile::Tiles::copy).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn copy<const HELIUM: bool>(from: *const f32, to: *mut f32, copies: &Copies) {
    naked_asm!(include_str!("shared.s"), include_str!("copy.s"), helium = const HELIUM as u8)
}
