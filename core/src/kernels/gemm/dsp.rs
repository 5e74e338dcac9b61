//! The innermost loops in Thumb-2 with the DSP extension.

#![allow(unsafe_code)]

use core::arch::naked_asm;

use super::{form::Form, tile, widen};

/// # Safety
///
/// See [`Widen`](widen::Widen).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn widen<const FORM: u64>(work: &widen::Work) {
    naked_asm!(
        include_str!("widen.s"),
        lanes = const Form::from_bits(FORM).lanes,
        size = const Form::from_bits(FORM).input_bytes,
        run_bytes = const Form::from_bits(FORM).run_bytes,
    )
}

/// # Safety
///
/// See [`Tile`](tile::Tile).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn tile<const FORM: u64>(work: &tile::Work) {
    naked_asm!(
        include_str!("tile.s"),
        lanes = const Form::from_bits(FORM).lanes,
        is_summed = const Form::from_bits(FORM).is_summed as u8,
        is_fitted = const Form::from_bits(FORM).is_fitted as u8,
        shares_scale = const Form::from_bits(FORM).shares_scale as u8,
        size = const Form::from_bits(FORM).result_bytes,
        straight = const Form::from_bits(FORM).straight,
        loops = const Form::from_bits(FORM).loops as u8,
        unrolled = const Form::unrolled(Form::from_bits(FORM).lanes),
        shift = const Form::from_bits(FORM).shift,
    )
}
