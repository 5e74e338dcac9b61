//! Functions of one float.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::map;
use crate::{
    Fault,
    kernels::{Clamp, DType},
    schedule::{Call, Footprint},
};

crate::choice! {
    /// What a [`Unary`] step computes.
    pub enum Function {
        /// `|x|`.
        Abs,
        /// `-x`.
        Neg,
        /// The next whole number up.
        Ceil,
        /// The next whole number down.
        Floor,
        /// The nearest whole number, with halves going to the even one.
        Round,
        /// The sine.
        Sin,
        /// The cosine.
        Cos,
        /// `e^x`.
        Exp,
        /// The natural logarithm.
        Log,
        /// The square root.
        Sqrt,
        /// One over the square root.
        Rsqrt,
        /// `x * x`.
        Square,
        /// `x`, or `e^x - 1` below zero.
        Elu,
        /// `x` times the normal distribution's share below `x`.
        Gelu,
        /// [`Gelu`](Self::Gelu), approximated with `tanh`.
        GeluTanh,
        /// `x * relu6(x + 3) / 6`.
        HardSwish,
        /// `1 / (1 + e^-x)`.
        Logistic,
        /// The hyperbolic tangent.
        Tanh,
        /// `x`, or `x * slope` below zero.
        LeakyRelu,
        /// `x`, held to a range.
        Clip,
    }
}

crate::record! {
    /// A function of each f32.
    ///
    /// Operands: input, output.
    pub struct Unary {
        /// What it computes.
        pub function: Function,
        /// The number of elements.
        pub count: u32,
        /// The bits of the slope, for [`Function::LeakyRelu`].
        pub slope: u32,
        /// The range, for [`Function::Clip`].
        pub clamp: Clamp,
    }
}

crate::kernel!(Unary, "unary", version 1);

impl Unary {
    /// The result for one value.
    pub fn apply(&self, x: f32) -> f32 {
        self.evaluate(self.function, x)
    }

    #[inline(always)]
    fn evaluate(&self, function: Function, x: f32) -> f32 {
        match function {
            Function::Abs => x.abs(),
            Function::Neg => -x,
            Function::Ceil => libm::ceilf(x),
            Function::Floor => libm::floorf(x),
            Function::Round => libm::roundevenf(x),
            Function::Sin => libm::sinf(x),
            Function::Cos => libm::cosf(x),
            Function::Exp => libm::expf(x),
            Function::Log => libm::logf(x),
            Function::Sqrt => libm::sqrtf(x),
            Function::Rsqrt => 1.0 / libm::sqrtf(x),
            Function::Square => x * x,
            Function::Elu if x < 0.0 => libm::expm1f(x),
            Function::LeakyRelu if x < 0.0 => x * f32::from_bits(self.slope),
            Function::Elu | Function::LeakyRelu => x,
            Function::Gelu => 0.5 * x * libm::erfcf(x * -FRAC_1_SQRT_2),
            Function::GeluTanh => {
                0.5 * x * (1.0 + libm::tanhf(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x * x * x)))
            }
            Function::HardSwish => x * Clamp::of_floats(0.0, 6.0).float(x + 3.0) * (1.0 / 6.0),
            Function::Logistic => 1.0 / (1.0 + libm::expf(-x)),
            Function::Tanh => libm::tanhf(x),
            Function::Clip => self.clamp.float(x),
        }
    }

    pub(crate) const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::F32, self.count)
            .in_place()
            .write(DType::F32, self.count)
            .with_form(self.function.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (this, operands) = (*call, call.operands()?);
        match this.function.unless_fixed(FORM) {
            Function::Clip => map(operands, |x| this.evaluate(Function::Clip, x)),
            _ => map(operands, |x| this.evaluate(this.function.unless_fixed(FORM), x)),
        }
    }
}
