//! The functions of floats that kernels are built from, at full and at reduced precision.

use core::f32::consts::LOG2_E;

use micromath::F32;

/// One way to compute the exponential and the functions that come from it.
pub(super) trait Elementary {
    fn exp(x: f32) -> f32;

    fn tanh(x: f32) -> f32;

    #[inline(always)]
    fn logistic(x: f32) -> f32 {
        1.0 / (1.0 + Self::exp(-x))
    }
}

/// With `libm`.
pub(super) struct Full;

impl Elementary for Full {
    #[inline(always)]
    fn exp(x: f32) -> f32 {
        libm::expf(x)
    }

    #[inline(always)]
    fn tanh(x: f32) -> f32 {
        libm::tanhf(x)
    }
}

/// With `micromath`.
pub(super) struct Reduced;

impl Elementary for Reduced {
    #[inline(always)]
    fn exp(x: f32) -> f32 {
        F32(x * LOG2_E).exp2().0
    }

    /// Working on the magnitude keeps the function odd, and exact at zero.
    #[inline(always)]
    fn tanh(x: f32) -> f32 {
        (1.0 - 2.0 / (F32(x.abs() * (2.0 * LOG2_E)).exp2().0 + 1.0)).copysign(x)
    }
}

impl Reduced {
    /// One over the square root of a positive normal number. micromath's guess is 3% off, and a step of Newton's
    /// method squares that.
    #[inline(always)]
    pub fn inverse_root(x: f32) -> f32 {
        let refine = |y: f32| y * (1.5 - 0.5 * (x * y) * y);
        refine(refine(F32(x).invsqrt().0))
    }
}
