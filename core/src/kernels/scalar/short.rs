//! The loops that the optimiser cannot fit into the eight low registers of Armv6-M. Their twins in `wide.rs`
//! say what each does and requires.

#![allow(unsafe_code)]

use core::arch::naked_asm;

use super::{depthwise::Run, square::Row};

#[unsafe(naked)]
pub(super) unsafe extern "C" fn spread(stored: *const [i8; 8], panel: *mut [i32; 5], count: usize) {
    naked_asm!(include_str!("spread.s"))
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn add_quads<const CENTRES: bool>(run: &Run) {
    naked_asm!(include_str!("quads.s"), centres = const CENTRES as u8)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn sum_row<const STRIDE: usize>(row: &Row, input: *const i8, filter: *const [i8; 9]) {
    naked_asm!(include_str!("slide.s"), stride = const STRIDE)
}
