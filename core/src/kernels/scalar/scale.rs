//! Requantisation in one 32-bit multiplication.

#![allow(unsafe_code)]

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::kernels::{Levels, Multiplier};

/// A line that gives an int8 result with 24 fractional bits, and the multiplier for the few sums that it leaves in doubt.
///
/// It works on a sum's *position*: the sum with its bias, less [`first`](Self::first).
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct QuickScale {
    /// The last position on the line. Later ones give the greatest result, and negative ones the least.
    pub last: u32,
    /// What a position is multiplied by.
    pub slope: u32,
    /// What is added to that. The line is never below the result.
    pub offset: u32,
    /// How far above the result the line can be, with 32 fractional bits.
    pub doubt: u32,
    /// The sum at position 0.
    pub first: i32,
    /// The reference's multiplier.
    pub multiplier: Multiplier,
}

impl QuickScale {
    pub(super) const WORDS: u32 = size_of::<Self>() as u32 / 4;

    /// The scale that leaves every sum to `multiplier`.
    pub const fn plain(multiplier: Multiplier) -> Self {
        Self { last: u32::MAX, slope: 0, offset: 0, doubt: 1, first: 0, multiplier }
    }

    /// The reference's result.
    #[cold]
    #[inline(never)]
    pub(super) fn exact(&self, position: i32, levels: &Levels) -> i32 {
        let scaled = self.multiplier.apply(position.wrapping_add(self.first));
        levels.clamp.integer(scaled.wrapping_add(levels.zero_point))
    }

    /// The result, unless it is in doubt.
    #[inline(always)]
    pub(super) fn quick(&self, position: i32, levels: &Levels) -> Option<i8> {
        if position as u32 > self.last {
            return Some(if position < 0 { levels.clamp.min } else { levels.clamp.max } as i8);
        }
        let line = (position as u32).wrapping_mul(self.slope).wrapping_add(self.offset);
        (line << 8 >= self.doubt).then_some((line >> 24) as i8)
    }
}

/// The sums of one channel, and where their results go.
#[repr(C)]
pub(super) struct Column<'a> {
    pub sums: *const i32,
    pub output: *mut i8,
    /// Bytes from one result to the next.
    pub pitch: usize,
    /// Where the sum after the last would be.
    pub end: *const i32,
    /// What turns a sum into a position.
    pub bias: i32,
    pub scale: *const QuickScale,
    pub levels: &'a Levels,
}

impl Column<'_> {
    /// Writes every result. The sums are `STRIDE` words apart.
    ///
    /// # Safety
    ///
    /// There is at least one sum. The sums and the scale are readable, and the results writable.
    #[inline(always)]
    pub unsafe fn finish<const STRIDE: usize>(&mut self) {
        // SAFETY: the caller vouches for all that is left of the column.
        unsafe {
            while super::isa::finish_until_doubt::<STRIDE>(self) {
                self.output.write((*self.scale).exact(self.sums.read().wrapping_add(self.bias), self.levels) as i8);
                (self.sums, self.output) = (self.sums.wrapping_add(STRIDE), self.output.wrapping_add(self.pitch));
                if self.sums == self.end {
                    break;
                }
            }
        }
    }
}

/// The sums of some neighbouring channels of one pixel, with their constants and where their results go.
#[derive(Clone, Copy)]
pub(super) struct Pixel {
    pub sums: *const i32,
    pub end: *const i32,
    pub biases: *const i32,
    pub scales: *const QuickScale,
    pub output: *mut i8,
    pub scale_pitch: usize,
}

impl Pixel {
    /// Writes every result.
    ///
    /// # Safety
    ///
    /// Each channel's sum and constants are readable, and its result writable.
    #[inline(always)]
    pub unsafe fn finish(mut self, levels: &Levels) {
        // SAFETY: the caller vouches for all that is left of the pixel.
        unsafe {
            while self.finish_until_doubt(levels) {
                self.write((*self.scales).exact(self.position(), levels) as i8);
            }
        }
    }

    /// Says whether it stopped at a result that is in doubt. A loop with no call in it keeps more in registers.
    #[inline(never)]
    unsafe fn finish_until_doubt(&mut self, levels: &Levels) -> bool {
        let mut rest = *self;
        // SAFETY: as for `finish`.
        unsafe {
            while rest.sums != rest.end {
                let Some(result) = (*rest.scales).quick(rest.position(), levels) else {
                    *self = rest;
                    return true;
                };
                rest.write(result);
            }
        }
        false
    }

    #[inline(always)]
    unsafe fn position(&self) -> i32 {
        // SAFETY: as for `finish`, and a channel is left.
        unsafe { self.sums.read().wrapping_add(self.biases.read()) }
    }

    #[inline(always)]
    unsafe fn write(&mut self, result: i8) {
        // SAFETY: as for `finish`, and a channel is left.
        unsafe { self.output.write(result) };
        (self.sums, self.biases) = (self.sums.wrapping_add(1), self.biases.wrapping_add(1));
        (self.scales, self.output) = (self.scales.wrapping_add(self.scale_pitch), self.output.wrapping_add(1));
    }
}
