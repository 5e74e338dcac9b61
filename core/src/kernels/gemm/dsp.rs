//! The innermost loops in Thumb-2 with the DSP extension.

#![allow(unsafe_code)]

use core::arch::naked_asm;

use super::{Epilogue, GemmAdd, Sharing, form::Form, tile, widen};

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
pub(super) unsafe extern "C" fn tile<const FORM: u64, const IN_TWOS: bool>(work: &tile::Work) {
    naked_asm!(
        include_str!("tile.s"),
        lanes = const Form::from_bits(FORM).lanes,
        is_summed = const Form::from_bits(FORM).is_summed,
        is_fitted = const matches!(Form::from_bits(FORM).epilogue(), Epilogue::Fitted) as u8,
        is_rounded = const matches!(Form::from_bits(FORM).epilogue(), Epilogue::Rounded) as u8,
        is_mixed = const matches!(Form::from_bits(FORM).epilogue(), Epilogue::Mixed) as u8,
        scale_bytes = const Form::from_bits(FORM).epilogue().scale_words(),
        shares_scales = const Form::from_bits(FORM).shares_scales() as u8,
        shares_scale = const (Form::from_bits(FORM).sharing == Sharing::Channels as u32) as u8,
        size = const Form::from_bits(FORM).result_bytes,
        straight = const Form::from_bits(FORM).straight,
        unrolled = const Form::from_bits(FORM).unrolled,
        second_group = const if IN_TWOS { Form::from_bits(FORM).second_group } else { 0 },
        shift = const Form::from_bits(FORM).shift,
        adds = const Form::from_bits(FORM).adds,
        sum_shift = const GemmAdd::SHIFT,
        is_vector = const Form::from_bits(FORM).is_vector,
    )
}
