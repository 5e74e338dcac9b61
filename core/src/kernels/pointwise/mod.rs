//! Pointwise int8 layers with three products in each 64-bit multiplication.
//!
//! Three pixels' values become `p0 + (p1 << 21)` and `p1 + (p2 << 21)`, and two channels' weights `a + (b << 21)`. The
//! two 64-bit sums of their products then hold six fields of 21 bits: `a.p0`, `a.p1 + b.p0` and `b.p1` in the first,
//! and `a.p1`, `a.p2 + b.p1` and `b.p2` in the second, from which all six dot products follow. The compiler proves that
//! no field overflows, and starts each high enough that none is negative.

#![allow(unsafe_code)]

#[cfg(arm_dsp)]
mod dsp;
#[cfg(not(arm_dsp))]
mod portable;

#[cfg(arm_dsp)]
use dsp as isa;
#[cfg(not(arm_dsp))]
use portable as isa;

use super::{Axis, DType, Window, gemm::unrolling};
use crate::{
    Fault,
    schedule::{Call, Footprint, product},
};

crate::record! {
    /// A pointwise int8 layer whose activation is saturation alone, with multiples of four channels in and out.
    ///
    /// Operands: input; weights; scratch; output. Each group of four output channels has two 64-bit starts, a
    /// multiplier and an addend for each channel, and then for each input channel its four weights.
    pub struct Pointwise {
        /// The positions to compute: at least three.
        pub pixels: u32,
        /// Elements from one position to the next, in the input and in the output.
        pub pitches: [u32; 2],
        /// Input channels.
        pub depth: u32,
        /// Output channels.
        pub channels: u32,
        /// The threes of pixels that are held in scratch: at least two. The weights are widened once for so many.
        pub block: u32,
        /// The right shift that follows each channel's multiplication.
        pub shift: u32,
    }
}

crate::kernel!(Pointwise, "pointwise_3x4_dsp", version 1);

/// The work of one call to the tile. The assembly addresses these fields by position.
#[repr(C)]
struct Work {
    /// The first result of the first pixel, and of the first of the last three.
    output: *mut i8,
    last_output: *mut i8,
    /// Bytes from one pixel's results to the next's.
    pitch: usize,
    /// For each three pixels and each input channel, two words.
    panel: *const u32,
    /// Room for one group's widened weights, which starts where the panel ends.
    widened: *mut u32,
    weights: *const u32,
    weights_end: *const u32,
    depth: usize,
    shift: u32,
}

/// What a form fixes: the steps that are written out, those of a loop after them, the shift and the output's pitch.
#[cfg(arm_dsp)]
const fn unpack(form: u64) -> [u32; 4] {
    [form as u8 as u32, (form >> 8) as u8 as u32, (form >> 16) as u8 as u32, (form >> 24) as u32]
}

impl Pointwise {
    /// The bits in each field of a sum.
    pub const FIELD_BITS: u32 = 21;
    /// The words of a group before its weights.
    const HEADER: u32 = 12;

    const fn footprint(&self) -> Footprint {
        let [input_pitch, output_pitch] = self.pitches;
        let window =
            Window { rows: Axis::pointwise(1, 0, 0), columns: Axis::pointwise(self.pixels, input_pitch, output_pitch) };
        // As many steps as leave the tile inside a 2 KiB code cache, and a pitch that fits its stores.
        let ((straight, unrolled), pitch) =
            (unrolling(self.depth, 64), if output_pitch < 2040 { output_pitch } else { 0 });
        Footprint::new()
            .require(window.is_valid() && self.pixels >= 3 && self.block >= 2, "too few pixels")
            .require(
                self.depth > 0 && self.channels > 0 && (self.depth | self.channels).is_multiple_of(4),
                "odd channels",
            )
            .require(0 < self.shift && self.shift < 32, "a shift out of range")
            .read(DType::I8, window.input_extent(self.depth))
            .overlap(window.lead(DType::I8, DType::I8, self.channels))
            .read(DType::U32, product(&[self.channels / 4, self.depth.saturating_add(Self::HEADER)]))
            .scratch(DType::U32, product(&[self.block.saturating_add(1), self.depth, 2]))
            .write(DType::I8, window.output_extent(self.channels))
            .with_form(straight as u64 | (unrolled as u64) << 8 | (self.shift as u64) << 16 | (pitch as u64) << 24)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        Self::drive(&call, isa::tile::<FORM>)
    }

    #[inline(never)]
    fn drive(call: &Call<'_, Self>, tile: unsafe extern "C" fn(&Work)) -> Result<(), Fault> {
        let [input, weights, scratch, output] = call.operands()?;
        let (input, weights, scratch) =
            (input.view::<i8>()?.as_ptr(), weights.view::<u32>()?, scratch.view_mut::<u32>()?.as_mut_ptr());
        let (output, [input_pitch, pitch]) =
            (output.view_mut::<i8>()?.as_mut_ptr(), call.pitches.map(|pitch| pitch as usize));
        let (pixels, depth, most) = (call.pixels as usize, call.depth as usize, 3 * call.block as usize);
        let mut first = 0;
        while first < pixels {
            // The last three pixels of a block may overlap the three before, but no block reads what another has written.
            let left = pixels - first;
            let count = if left <= most {
                left
            } else if left < most + 3 {
                most - 3
            } else {
                most
            };
            let (last, threes) = (first + count - 3, count.div_ceil(3));
            // SAFETY: each three pixels lie in the window, the footprint has scratch for a block of them and for one
            // group's weights, and the tile is of this step's form.
            unsafe {
                for three in 0..threes {
                    let start = (first + 3 * three).min(last);
                    isa::combine(input.add(start * input_pitch), input_pitch, scratch.add(2 * depth * three), depth);
                }
                tile(&Work {
                    output: output.add(first * pitch),
                    last_output: output.add(last * pitch),
                    pitch,
                    panel: scratch,
                    widened: scratch.add(2 * depth * threes),
                    weights: weights.as_ptr(),
                    weights_end: weights.as_ptr().add(weights.len()),
                    depth,
                    shift: call.shift,
                });
            }
            first += count;
        }
        Ok(())
    }
}
