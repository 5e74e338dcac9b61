//! Functions of one value.
//!
//! Each takes f32 and, as a table, int8 and uint8; some take int16. Where TFLM has an integer formula the table follows it; elsewhere it
//! holds the rounded float result, with the least stored value for NaN.

mod exact;
mod sigmoid;

pub(crate) use sigmoid::samples;

use tinwork::{
    kernels::{Clamp, Function, InverseRoot, Ramp, Sigmoid, Unary},
    tensor::DType,
};

use super::{Argument, Inputs, Lookup, Operator};
use crate::{
    Result, Value, bail, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering},
};

macro_rules! functions {
    ($(
        #[doc = $doc:literal]
        $type:ident as $method:ident $({ $(#[doc = $field_doc:literal] $field:ident: $field_type:ty = $default:expr),+ })?
            => $formula:expr;
    )+) => {
        operators! {$(
            #[doc = $doc]
            pub struct $type as $method(input: Value) -> Value {
                $($(#[doc = $field_doc] pub $field: $field_type = $default,)+)?
                /// The result's quantisation, if not the usual one.
                pub output: Option<Element>,
            }
        )+}

        $(
            impl $type {
                #[allow(clippy::redundant_closure_call)]
                fn method(&self, input: &TensorType) -> Result<(Method, Element)> {
                    method($formula$(($(self.$field),+))?.into(), input, self.output.as_ref())
                }
            }

            impl Operator for $type {
                fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                    Ok(vec![self.method(&inputs[0])?.1.shaped(inputs[0].shape.clone())])
                }

                fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                    self.method(&inputs[0])?.0.lower(plan, inputs, outputs)
                }
            }
        )+
    };
}

functions! {
    /// `|x|`.
    Abs as abs => Function::Abs;
    /// `-x`.
    Neg as neg => Function::Neg;
    /// The next whole number up.
    Ceil as ceil => Function::Ceil;
    /// The next whole number down.
    Floor as floor => Function::Floor;
    /// The nearest whole number, with halves going to the even one.
    Round as round => Function::Round;
    /// The sine.
    Sin as sin => Function::Sin;
    /// The cosine.
    Cos as cos => Function::Cos;
    /// `e^x`.
    Exp as exp => Function::Exp;
    /// The natural logarithm.
    Log as log => Function::Log;
    /// The square root.
    Sqrt as sqrt => Function::Sqrt;
    /// One over the square root. A negative quantised input fails the run.
    Rsqrt as rsqrt => Function::Rsqrt;
    /// `x * x`.
    Square as square => Function::Square;
    /// `x`, or `e^x - 1` below zero.
    Elu as elu => Function::Elu;
    /// `x * relu6(x + 3) / 6`.
    HardSwish as hard_swish => Function::HardSwish;
    /// `1 / (1 + e^-x)`. A quantised result usually spans [0, 1), and an int16 one always has 15 fractional bits.
    Logistic as logistic => Function::Logistic;
    /// The hyperbolic tangent. A quantised result usually spans [-1, 1), and an int16 one always does.
    Tanh as tanh => Function::Tanh;
    /// `x`, or zero if that is more.
    Relu as relu => Formula::clip(0.0, f32::INFINITY);
    /// `x`, held between zero and six.
    Relu6 as relu6 => Formula::clip(0.0, 6.0);
    /// `x`, held to a range.
    Clip as clip {
        /// The least result.
        min: f32 = f32::NEG_INFINITY,
        /// The greatest result.
        max: f32 = f32::INFINITY
    } => Formula::clip;
    /// `x`, or `x * alpha` below zero.
    LeakyRelu as leaky_relu {
        /// The slope below zero.
        alpha: f32 = 0.2
    } => |slope| Formula { slope, ..Function::LeakyRelu.into() };
    /// `x` times the normal distribution's share below `x`.
    Gelu as gelu {
        /// Uses the approximation with `tanh`.
        approximate: bool = false
    } => |approximate| if approximate { Function::GeluTanh } else { Function::Gelu };
}

/// A function of real numbers.
#[derive(Clone, Copy)]
struct Formula {
    function: Function,
    slope: f32,
    bounds: (f32, f32),
}

impl From<Function> for Formula {
    fn from(function: Function) -> Self {
        Self { function, slope: 0.0, bounds: (f32::NEG_INFINITY, f32::INFINITY) }
    }
}

impl Formula {
    fn clip(min: f32, max: f32) -> Self {
        Self { bounds: (min, max), ..Function::Clip.into() }
    }

    fn kernel(self, count: u32) -> Unary {
        let clamp = Clamp::of_floats(self.bounds.0, self.bounds.1);
        Unary { function: self.function, count, slope: self.slope.to_bits(), clamp }
    }
}

/// How a function is computed for one type.
enum Method {
    Float(Unary),
    Table(Lookup),
    Ramp(Ramp),
    Sigmoid(Sigmoid),
    InverseRoot(InverseRoot),
}

impl Method {
    fn lower(self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output) = (inputs[0].slot, outputs[0].slot);
        match self {
            Self::Float(kernel) => plan.call(kernel, &[input, output]),
            Self::Table(lookup) => lookup.lower(plan, inputs, outputs),
            Self::Ramp(kernel) => plan.call(kernel, &[input, output]),
            Self::InverseRoot(kernel) => plan.call(kernel, &[input, output]),
            Self::Sigmoid(kernel) => {
                let table = plan.constant(&sigmoid::samples());
                plan.call(kernel, &[input, table, output])
            }
        }
    }
}

/// Checks the types, and gives the method and the type of the result.
fn method(formula: Formula, input: &TensorType, output: Option<&Element>) -> Result<(Method, Element)> {
    use Function::{Abs, Clip, HardSwish, LeakyRelu, Logistic, Neg, Rsqrt, Tanh};
    let (function, dtype, (min, max)) = (formula.function, input.dtype, formula.bounds);
    let takes_i16 = matches!(function, Abs | Neg | Clip | LeakyRelu | Logistic | Tanh | Rsqrt);
    input.expect(&[DType::F32, DType::I8, DType::U8, DType::I16][..if takes_i16 { 4 } else { 3 }])?;
    ensure!(min <= max, "its `min` is {min}, and its `max` {max}");
    ensure!(formula.slope.is_finite(), "its `alpha` is {}", formula.slope);
    let usual = sigmoid::usual_output(function, dtype);
    let output = output.or(usual.as_ref()).unwrap_or(input).clone();
    ensure!(output.dtype == dtype, "it gives {dtype}, not {}", output.dtype);

    let table = |function: &dyn Fn(i32) -> i32| Method::Table(Lookup::of(dtype, output.clone(), function));
    let method = match (function, dtype) {
        (_, DType::F32) => Method::Float(formula.kernel(input.elements() as u32)),
        (Abs | Neg | Clip | LeakyRelu, _) => match exact::ramp(formula, input, &output)? {
            ramp if dtype == DType::I16 => Method::Ramp(ramp),
            ramp => table(&|stored| ramp.apply(stored)),
        },
        (Rsqrt, _) => match exact::inverse_root(input, &output)? {
            // A table cannot fail, so it serves only where no input is negative.
            root if dtype != DType::I16 && root.input_zero_point == input.range().0 => {
                table(&|stored| root.apply(stored))
            }
            _ if dtype == DType::U8 => bail!("its u8 input needs a zero point of 0"),
            root => Method::InverseRoot(root),
        },
        (Logistic | Tanh, DType::I16) => Method::Sigmoid(sigmoid::int16(function, input, &output)?),
        (Logistic | Tanh, DType::I8) if sigmoid::is_usual(function, &output) => {
            table(&sigmoid::int8(function, input.quantization()?))
        }
        (HardSwish, _) if let Some(hard_swish) = exact::hard_swish(input, &output)? => table(&hard_swish),
        _ => table(&rounded(formula, input, &output)?),
    };
    Ok((method, output))
}

/// The float function, between stored values.
fn rounded(formula: Formula, input: &Element, output: &Element) -> Result<impl Fn(i32) -> i32 + use<>> {
    let (from, to, kernel) = (input.quantization()?, output.quantization()?, formula.kernel(0));
    Ok(move |stored| {
        let real = match from.dequantize(stored) {
            // TFLM rounds the exponential before it subtracts.
            x if x < 0.0 && kernel.function == Function::Elu => libm::exp(x.into()) as f32 - 1.0,
            x => kernel.apply(x),
        };
        let steps = libm::roundf(real * (1.0 / to.scale));
        if steps.is_nan() { i32::MIN } else { (steps as i32).saturating_add(to.zero_point) }
    })
}
