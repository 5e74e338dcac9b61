//! The tile in Thumb-2 with the DSP extension.

#![allow(unsafe_code)]

use core::arch::{asm, naked_asm};

use super::tile::{Form, Work};

/// Bytes 0 and 2, and bytes 1 and 3, each extended to a halfword.
#[inline(always)]
pub(super) fn spread(word: u32) -> [u32; 2] {
    let (even, odd);
    // SAFETY: this only computes in registers, with instructions that every core of this target has.
    unsafe {
        asm!(".cpu cortex-m33", "sxtb16 {}, {}", lateout(reg) even, in(reg) word, options(pure, nomem, nostack, preserves_flags));
        asm!(".cpu cortex-m33", "sxtb16 {}, {}, ror #8", lateout(reg) odd, in(reg) word, options(pure, nomem, nostack, preserves_flags));
    }
    [even, odd]
}

/// # Safety
///
/// See [`Tile`](super::tile::Tile). A specialised form must be that of the work's number of steps.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn tile<const FORM: u64>(work: &Work) {
    naked_asm!(
        include_str!("dsp.s"),
        lanes = const Form::from_bits(FORM).lanes,
        is_summed = const Form::from_bits(FORM).is_summed as u8,
        is_fitted = const Form::from_bits(FORM).is_fitted as u8,
        size = const Form::from_bits(FORM).result_bytes,
        straight = const Form::from_bits(FORM).straight,
        loops = const Form::from_bits(FORM).loops as u8,
        unrolled = const Form::unrolled(Form::from_bits(FORM).lanes),
        shift = const Form::from_bits(FORM).shift,
    )
}
