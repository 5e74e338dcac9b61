//! The tile for one pixel of a depthwise convolution.

use core::{arch::naked_asm, mem::offset_of};

use crate::kernels::{Clamp, FloatDepthwise, FloatUnit, Runs};

/// Computes a pixel's whole eights of channels from f32 or f16 weights, and returns how many channels that is.
///
/// # Safety
///
/// The pointers are the kernel's operands and a pixel's results, which lie side by side. The runs are its patch.
#[inline(always)]
pub(in super::super) unsafe fn depthwise<W>(
    kernel: &FloatDepthwise,
    unit: FloatUnit,
    (input, runs): (*const f32, &Runs),
    (weights, bias): (*const W, *const f32),
    output: *mut f32,
) -> usize {
    let (channels, length) = (kernel.channels as usize, runs.length as usize);
    let pitches = [runs.pitch.wrapping_mul(4) as usize, channels * size_of::<W>()];
    let pixel = Pixel {
        input: input.wrapping_add(runs.start as usize),
        weights: weights.cast::<u8>().wrapping_add(pitches[1].wrapping_mul(runs.first_tap as usize)),
        output,
        bias,
        eights: channels / 8,
        pitches,
        gaps: [
            (runs.run_pitch.wrapping_mul(4) as usize).wrapping_sub(pitches[0].wrapping_mul(length)),
            pitches[1].wrapping_mul((kernel.window.columns.taps as usize).wrapping_sub(length)),
        ],
        runs: if length == 0 { 0 } else { runs.count as usize },
        length,
        clamp: kernel.clamp,
    };
    if pixel.eights > 0 {
        // SAFETY: the caller vouches for every channel of the patch's taps.
        unsafe { if unit.is_helium() { tile::<true, W>(&pixel) } else { tile::<false, W>(&pixel) } }
    }
    pixel.eights * 8
}

/// One pixel of a depthwise convolution. Pitches and gaps count bytes.
///
/// The assembly loads the fields as far as `pitches` together.
#[repr(C)]
struct Pixel {
    /// The first tap that is not padding, in the input and in the weights.
    input: *const f32,
    weights: *const u8,
    output: *mut f32,
    bias: *const f32,
    /// The channels, divided by eight. Never zero.
    eights: usize,
    /// From one tap to the next, in the input and in the weights.
    pitches: [usize; 2],
    /// From the end of one run to the start of the next, likewise.
    gaps: [usize; 2],
    /// The runs, which may be none, and the taps in each, at least one.
    runs: usize,
    length: usize,
    clamp: Clamp,
}

/// Computes a pixel from f32 or f16 weights.
///
/// # Safety
///
/// The pixel's pointers are aligned, and good for as much as it says.
#[unsafe(naked)]
unsafe extern "C" fn tile<const HELIUM: bool, W>(pixel: &Pixel) {
    naked_asm!(
        include_str!("shared.s"),
        include_str!("depthwise.s"),
        helium = const HELIUM as u8,
        size = const size_of::<W>(),
        gaps = const offset_of!(Pixel, gaps),
        runs = const offset_of!(Pixel, runs),
        length = const offset_of!(Pixel, length),
        min = const offset_of!(Pixel, clamp.min),
        max = const offset_of!(Pixel, clamp.max),
    )
}
