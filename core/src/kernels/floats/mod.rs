//! Tuned f32 kernels, for cores with a floating-point unit and for the host.
//!
//! Each adds a sum's terms in the plain kernel's order and rounds each product, so it gives the plain kernel's results,
//! NaN and infinity included. On a Cortex-M4 a multiplication and an addition are also faster than a fused one.
//! Helium alone fuses them, and takes subnormal numbers for zero.

#[cfg(arm_fpu)]
mod arm;
mod channels;
mod gemm;
#[cfg(not(arm_fpu))]
mod portable;
mod tile;

#[cfg(arm_fpu)]
use arm as isa;
pub use channels::{FloatDepthwise, FloatPool};
pub use gemm::{FloatGemm, FloatWeights};
#[cfg(not(arm_fpu))]
use portable as isa;

use super::{DType, Window};

crate::choice! {
    /// The part of a core that a float kernel runs on.
    pub enum FloatUnit {
        /// The floating-point unit.
        Scalar,
        /// The vector unit of a Cortex-M55 or M85.
        Helium,
    }
}

impl FloatUnit {
    /// Whether to use Helium's code, which a build for other cores lacks.
    const fn is_helium(self) -> bool {
        cfg!(arm_helium) && matches!(self, Self::Helium)
    }
}

/// A finite f16 as an f32, in a few instructions and no branch.
#[inline(always)]
fn widen(weight: half::f16) -> f32 {
    const REBIAS: f32 = (1_u128 << (f32::MAX_EXP - half::f16::MAX_EXP)) as f32;
    f32::from_bits((i32::from(weight.to_bits() as i16) << 13) as u32 & 0x8fff_ffff) * REBIAS
}

/// The [overlap](crate::schedule::Footprint::overlap) that the input allows, in a kernel that still reads the patches
/// of `pixels` neighbours in a row while it writes their results.
const fn lead(window: &Window, channels: u32, pixels: u32) -> Option<u32> {
    let held = crate::schedule::product(&[pixels, window.columns.stride, window.columns.input_pitch, 4]);
    match window.lead(DType::F32, DType::F32, channels) {
        Some(lead) => lead.checked_add(held),
        None => None,
    }
}
