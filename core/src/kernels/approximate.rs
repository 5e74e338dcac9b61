//! Float kernels of reduced precision. Each takes the parameters and operands of the kernel that it stands in for.

use micromath::F32;

use super::{
    DType, FloatSoftmax, Function, LstmCell, Unary,
    elementary::{Elementary, Reduced},
    unary::map,
};
use crate::{
    Fault,
    schedule::{Call, Footprint},
};

crate::record! {
    /// [`Unary`] at reduced precision, for the functions that it [`takes`](Self::takes).
    pub struct ApproximateUnary {
        /// The step that it stands in for.
        pub exact: Unary,
    }

    /// [`FloatSoftmax`] at reduced precision.
    pub struct ApproximateSoftmax {
        /// The step that it stands in for.
        pub exact: FloatSoftmax,
    }

    /// A float [`LstmCell`] at reduced precision.
    pub struct ApproximateLstmCell {
        /// The step that it stands in for.
        pub exact: LstmCell,
    }
}

crate::kernel!(ApproximateUnary, "unary_approximate", version 1);
crate::kernel!(ApproximateSoftmax, "softmax_f32_approximate", version 1);
crate::kernel!(ApproximateLstmCell, "lstm_cell_approximate", version 1);

impl ApproximateUnary {
    /// Whether there is a faster approximation of `function`. micromath's logarithm is slower than libm's.
    pub const fn takes(function: Function) -> bool {
        use Function::{Cos, Exp, Logistic, Rsqrt, Sin, Sqrt, Tanh};
        matches!(function, Cos | Exp | Logistic | Rsqrt | Sin | Sqrt | Tanh)
    }

    const fn footprint(&self) -> Footprint {
        self.exact.footprint().require(Self::takes(self.exact.function), "a function with no approximation")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let operands = call.operands()?;
        match call.exact.function.unless_fixed(FORM) {
            Function::Cos => map(operands, |x| F32(x).cos().0),
            Function::Exp => map(operands, Reduced::exp),
            Function::Logistic => map(operands, Reduced::logistic),
            Function::Rsqrt => map(operands, |x| if is_usual(x) { Reduced::inverse_root(x) } else { 1.0 / root(x) }),
            Function::Sin => map(operands, |x| F32(x).sin().0),
            Function::Sqrt => map(operands, |x| if is_usual(x) { x * Reduced::inverse_root(x) } else { root(x) }),
            _ => map(operands, Reduced::tanh),
        }
    }
}

/// Whether `x` is positive and normal.
#[inline(always)]
fn is_usual(x: f32) -> bool {
    (f32::MIN_POSITIVE.to_bits()..f32::INFINITY.to_bits()).contains(&x.to_bits())
}

#[cold]
#[inline(never)]
fn root(x: f32) -> f32 {
    libm::sqrtf(x)
}

impl ApproximateSoftmax {
    const fn footprint(&self) -> Footprint {
        self.exact.footprint()
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.exact.compute::<FORM, Reduced>(call.operands()?)
    }
}

impl ApproximateLstmCell {
    const fn footprint(&self) -> Footprint {
        self.exact.footprint().require(matches!(self.exact.dtype, DType::F32), "integers")
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.exact.floats::<Reduced>(call.operands()?)
    }
}
