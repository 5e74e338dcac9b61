//! Integer depthwise convolution for cores with the DSP extension.
//!
//! | Kernel | Takes | Method |
//! |---|---|---|
//! | [`Depthwise3x3`] | 3x3 filters | slides along each row of one channel, with the filter in registers |
//! | [`DepthwiseRows`] | filters of any size, at strides 1 and 2 | widens rows into scratch, for two products a cycle |
//! | [`DepthwisePixels`] | any window | four channels of one pixel at a time, which wins where inputs are not reused |
//! | [`WideDepthwise`] | int16 values, any window | likewise |
//!
//! The first two run along the window's columns. A window whose axes are swapped makes them run down a tensor instead.

#[cfg(arm_dsp)]
mod dsp;
mod finish;
mod pixels;
#[cfg(not(arm_dsp))]
mod portable;
mod rows;
mod square;
mod wide;

#[cfg(arm_dsp)]
use dsp as tiles;
pub use finish::*;
pub use pixels::*;
#[cfg(not(arm_dsp))]
use portable as tiles;
pub use rows::*;
pub use square::*;
pub use wide::*;

use super::Attenuation;

/// Some bits of a kernel's form: the lowest, and how many.
#[derive(Clone, Copy)]
struct Field(u32, u32);

impl Field {
    #[cfg(arm_dsp)]
    const fn get(self, form: u64) -> u32 {
        (form >> self.0) as u32 & ((1 << self.1) - 1)
    }

    const fn holds(self, value: u32) -> bool {
        value >> self.1 == 0
    }

    /// The bits for `value`, or zero if it does not fit.
    const fn set(self, value: u32) -> u64 {
        if self.holds(value) { (value as u64) << self.0 } else { 0 }
    }
}
