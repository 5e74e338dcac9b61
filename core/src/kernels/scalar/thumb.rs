//! The innermost loops in the instructions of Armv6-M, which suit a Cortex-M3 too. The optimiser keeps
//! no sums in the high registers, and these do.

#![allow(unsafe_code)]

use core::{arch::naked_asm, mem::offset_of};

use super::{
    Bundling,
    driver::{Tile, Work},
    scale::Column,
};
use crate::{
    kernels::{Clamp, Levels},
    schedule::GENERAL,
};

/// The forms of the tiles that a loaded image uses: for the zero point of a ReLU's results, and for any.
const RELU: u64 = 0x80 << 8;
const ANY: u64 = 1 << 63;

#[inline(always)]
pub(super) fn tile<const FORM: u64>(is_spread: bool, zero_point: i32) -> Tile {
    match (is_spread, zero_point) {
        _ if FORM != GENERAL => multiply::<FORM>,
        (true, -128) => multiply::<{ Bundling::Spread.form() | RELU }>,
        (true, _) => multiply::<{ Bundling::Spread.form() | ANY }>,
        (false, -128) => multiply::<{ Bundling::Bytes.form() | RELU }>,
        (false, _) => multiply::<{ Bundling::Bytes.form() | ANY }>,
    }
}

/// # Safety
///
/// See [`Tile`].
#[unsafe(naked)]
unsafe extern "C" fn multiply<const FORM: u64>(work: &Work) {
    naked_asm!(
        include_str!("tile.s"),
        is_spread = const matches!(Bundling::Spread.unless_fixed(FORM), Bundling::Spread) as u8,
        is_m3 = const cfg!(not(any(short_multiply, arm_dsp))) as u8,
        is_any = const (FORM & ANY != 0) as u8,
        zero_point = const (FORM >> 8) as i8,
    )
}

/// Writes results, and says whether it stopped at one that is in doubt, where it then leaves the column.
///
/// # Safety
///
/// See [`Column::finish`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn finish_until_doubt<const STRIDE: usize>(column: &mut Column<'_>) -> bool {
    naked_asm!(
        include_str!("finish.s"),
        stride = const 4 * STRIDE,
        min = const offset_of!(Levels, clamp) + offset_of!(Clamp, min),
        max = const offset_of!(Levels, clamp) + offset_of!(Clamp, max),
    )
}
