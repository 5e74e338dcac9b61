//! The innermost loop of a large average, in assembly.

#![allow(unsafe_code)]

use core::arch::asm;

use crate::{kernels::Runs, schedule::View};

/// If a patch is one run, adds eight channels of most of its taps to `halves`. Returns the taps that are left.
///
/// `runs` and `channel` are as for `for_each_tap`, which is the portable form of this loop.
#[inline(always)]
pub(super) fn sum_most(runs: Runs, input: View<'_, i8>, channel: usize, halves: &mut [[u32; 2]]) -> Runs {
    let ([[a, b], [c, d]], 1, 4..) = (halves, runs.count, runs.length) else { return runs };
    // SAFETY: the footprint covers every channel at each tap of a patch, and the loop runs at least once.
    unsafe {
        asm!(
            ".cpu cortex-m33",
            "2:",
            ".rept 4",
            "ldr {low}, [{tap}]",
            "ldr {high}, [{tap}, #4]",
            "add {tap}, {pitch}",
            "sxtab16 {a}, {a}, {low}",
            "sxtab16 {b}, {b}, {low}, ror #8",
            "sxtab16 {c}, {c}, {high}",
            "sxtab16 {d}, {d}, {high}, ror #8",
            ".endr",
            "subs {passes}, #1",
            "bne 2b",
            tap = inout(reg) input.as_ptr().wrapping_add(channel + runs.start as usize) => _,
            pitch = in(reg) runs.pitch,
            passes = inout(reg) runs.length / 4 => _,
            a = inout(reg) *a, b = inout(reg) *b, c = inout(reg) *c, d = inout(reg) *d,
            low = out(reg) _, high = out(reg) _,
            options(nostack, readonly),
        );
    }
    Runs {
        start: runs.start.wrapping_add((runs.length & !3).wrapping_mul(runs.pitch)),
        length: runs.length % 4,
        ..runs
    }
}
