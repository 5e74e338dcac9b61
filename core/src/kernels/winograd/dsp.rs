//! The innermost loops in Thumb-2 with the DSP extension.

use super::{LANES, Sums, Transformed};

/// # Safety
///
/// See [`Multiply`](super::Multiply).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn multiply<const STEPS: usize>(
    patches: *const Transformed<LANES>,
    filters: *const Transformed<2>,
    sums: *mut Sums,
    steps: usize,
) {
    core::arch::naked_asm!(
        include_str!("multiply.s"),
        steps = const STEPS,
        patch_step = const size_of::<Transformed<LANES>>(),
        filter_step = const size_of::<Transformed<2>>(),
        sums = const size_of::<Sums>(),
    )
}

/// # Safety
///
/// `from` has `steps / 2` elements, which is not zero, and `to` has `steps` and is aligned to 8 bytes.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn filters(from: *const [u32; 18], steps: usize, to: *mut Transformed<2>) {
    core::arch::naked_asm!(include_str!("filters.s"), step = const size_of::<Transformed<2>>())
}

/// # Safety
///
/// See [`Finish`](super::Finish).
#[unsafe(naked)]
pub(super) unsafe extern "C" fn finish<const IS_SIGNED: bool>(
    sums: *mut i32,
    constants: &[i32; 4],
    to: *mut i8,
    pitches: &[usize; 2],
) {
    core::arch::naked_asm!(include_str!("finish.s"), is_signed = const IS_SIGNED as u8, point = const 8 * LANES)
}
