//! The tile for one pixel. It takes four channels at a time, each in a sum of its own.

use core::{arch::naked_asm, mem::offset_of};

use super::super::{Finish, Levels, Pixel, PixelScale};
use crate::kernels::lanes::splat_half;

#[repr(C)]
struct Job {
    /// The first quad's first tap in the input and in the weights, its scales and its outputs.
    input: *const i8,
    weights: *const u32,
    scales: *const PixelScale,
    output: *mut i8,
    quads: u32,
    /// Bytes of weights in a quad.
    filter: u32,
    /// The runs, which may be none, and the taps in each, at least one.
    runs: u32,
    length: u32,
    pitch: u32,
    /// The input's zero point, negated, in both halves.
    offset: u32,
    /// From the end of one run to the start of the next.
    input_return: u32,
    weights_return: u32,
    levels: Levels,
}

#[inline(always)]
pub(in super::super) fn pixel<const FORM: u64>(pixel: &Pixel<'_>) {
    let Pixel { kernel, runs, input, weights, scales, output } = pixel;
    let (taps, whole, rest) = (kernel.window.taps(), kernel.channels / 4, kernel.channels as usize % 4);
    let mut job = Job {
        input: input.as_ptr().wrapping_add(runs.start as usize),
        weights: weights.as_ptr().wrapping_add(runs.first_tap as usize),
        scales: scales.as_ptr(),
        output: output.as_mut_ptr(),
        quads: whole,
        filter: 4 * taps,
        runs: if runs.length == 0 { 0 } else { runs.count },
        length: runs.length,
        pitch: runs.pitch,
        offset: splat_half(kernel.input_zero_point.wrapping_neg()),
        input_return: runs.run_pitch.wrapping_sub(runs.length.wrapping_mul(runs.pitch)),
        weights_return: kernel.window.columns.taps.wrapping_sub(runs.length).wrapping_mul(4),
        levels: kernel.levels,
    };
    // SAFETY: there is at least one whole quad, and the footprint covers the values and weights of every quad at each
    // tap of a patch. The quad for the remaining channels ends where they do.
    unsafe {
        tile::<FORM>(&job);
        if rest > 0 {
            let first = kernel.channels as usize - 4;
            job.input = job.input.wrapping_add(first);
            job.weights = job.weights.wrapping_add((whole * taps) as usize);
            (job.scales, job.output, job.quads) = (job.scales.add(first), job.output.add(first), 1);
            tile::<FORM>(&job);
        }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn tile<const FORM: u64>(job: &Job) {
    naked_asm!(
        include_str!("shared.s"),
        include_str!("pixels.s"),
        words = const size_of::<Job>() / 4,
        finish = const Finish::Clamped.unless_fixed(FORM) as u32,
        scales = const offset_of!(Job, scales),
        runs = const offset_of!(Job, runs),
        length = const offset_of!(Job, length),
        pitch = const offset_of!(Job, pitch),
        offset = const offset_of!(Job, offset),
        input_return = const offset_of!(Job, input_return),
        weights_return = const offset_of!(Job, weights_return),
        levels = const offset_of!(Job, levels),
    )
}
