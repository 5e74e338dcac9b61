//! The innermost loops in Thumb-2 with the DSP extension.

use core::arch::naked_asm;

use super::{Work, unpack};

/// Combines the values of three pixels.
///
/// # Safety
///
/// Each pixel has `depth` values, a non-zero multiple of four, and `panel` has two words for each.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn combine(input: *const i8, pitch: usize, panel: *mut u32, depth: usize) {
    naked_asm!(include_str!("combine.s"))
}

/// # Safety
///
/// The pointers are good for all that the work says, it has at least one tile and one group, and it is of this form.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn tile<const FORM: u64>(work: &Work) {
    naked_asm!(
        include_str!("tile.s"),
        straight = const unpack(FORM)[0],
        unrolled = const unpack(FORM)[1],
        shift = const unpack(FORM)[2],
        pitch = const unpack(FORM)[3],
    )
}
