//! Softmax and its logarithm.

use tinwork::{
    kernels::{self, FloatSoftmax, Likelihood, Multiplier, WideSoftmax},
    math::{doubling_high_multiply, rounding_shift_right, saturating_shift_left},
    tensor::{DType, Quantization},
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, bail, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// Turns each row along the last axis into probabilities.
    pub struct Softmax as softmax(input: Value) -> Value {
        /// Multiplies the input first.
        pub beta: f32 = 1.0,
        /// The result's type, if not the input's. From int8 it spans [0, 1); from int16 it has 15 fractional bits.
        pub output: Option<Element>,
    }

    /// Turns each row along the last axis into the logarithms of probabilities.
    pub struct LogSoftmax as log_softmax(input: Value) -> Value {
        /// The result's type, which for int8 has a scale of 1/16 and a zero point of 127.
        pub output: Option<Element>,
    }
}

impl Operator for Softmax {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[DType::F32, DType::I8, DType::I16])?;
        ensure!(self.beta.is_finite() && self.beta >= 0.0, "its `beta` is {}", self.beta);
        let output = match (input.dtype, self.output.as_ref().unwrap_or(input).dtype) {
            (DType::F32, DType::F32) => DType::F32.into(),
            (DType::I8, DType::I8) => Element::quantized(DType::I8, 1.0 / 256.0, -128),
            (DType::I8, DType::I16) => Element::quantized(DType::I16, 1.0 / 65536.0, -32768),
            (DType::I16, DType::I16) => Element::quantized(DType::I16, 1.0 / 32768.0, 0),
            (from, to) => bail!("it cannot give {to} from {from}"),
        };
        result(input, &output, self.output.as_ref())
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output, (rows, depth)) = (&inputs[0], &outputs[0], rows(&inputs[0]));
        if input.dtype == DType::F32 {
            let kernel = FloatSoftmax { likelihood: Likelihood::Linear, rows, depth, beta: self.beta.to_bits() };
            return plan.call(kernel, &[input.slot, output.slot]);
        }
        let step = f64::from(self.beta) * f64::from(input.quantization()?.scale);
        if input.dtype == DType::I16 {
            let exp = |x: f32| libm::exp(x.into()) as f32;
            let exponentials = plan.constant(&samples(Quantization::new(10.0 / 65535.0, 32767), exp));
            let reciprocals = plan.constant(&samples(Quantization::new(1.0 / 65535.0, -32768), |x| 1.0 / (1.0 + x)));
            let kernel = WideSoftmax { rows, depth, multiplier: Multiplier::from_real(step / (10.0 / 65535.0)) };
            return plan.call(kernel, &[input.slot, exponentials, reciprocals, output.slot]);
        }
        let mut table = exponentials(exponent_scale(step));
        table.resize(kernels::Softmax::ENTRIES as usize, 0);
        let kernel = kernels::Softmax { output: output.dtype, rows, depth };
        let table = plan.constant(&table);
        plan.call(kernel, &[input.slot, table, output.slot])
    }
}

impl Operator for LogSoftmax {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[DType::F32, DType::I8])?;
        let output =
            if input.dtype == DType::I8 { Element::quantized(DType::I8, 0.0625, 127) } else { DType::F32.into() };
        result(input, &output, self.output.as_ref())
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output, (rows, depth)) = (&inputs[0], &outputs[0], rows(&inputs[0]));
        if input.dtype == DType::F32 {
            let kernel = FloatSoftmax { likelihood: Likelihood::Logarithmic, rows, depth, beta: 1_f32.to_bits() };
            return plan.call(kernel, &[input.slot, output.slot]);
        }
        let multiplier = exponent_scale(input.quantization()?.scale.into());
        let table = exponentials(multiplier);
        let kernel = kernels::LogSoftmax { rows, depth, entries: table.len() as u32, multiplier };
        let table = plan.constant(&table);
        plan.call(kernel, &[input.slot, table, output.slot])
    }
}

/// Checks the input, and that the result which is asked for is the only one there is.
fn result(input: &TensorType, output: &Element, asked: Option<&Element>) -> Result<Vec<TensorType>> {
    input.axis(-1)?;
    if !input.dtype.is_float() {
        input.quantization()?;
    }
    let agrees = |asked: &Element| asked.is_close_to(output) || *asked == output.dtype.into();
    ensure!(asked.is_none_or(agrees), "its output must be {output}");
    Ok(vec![output.shaped(input.shape.clone())])
}

/// The number of rows, and the length of each.
fn rows(input: &TensorType) -> (u32, u32) {
    let depth = input.shape[input.rank() - 1];
    ((input.elements() / depth) as u32, depth as u32)
}

/// `function` over the range of int16 with the quantisation `from`, as a table of a [`WideSoftmax`] step.
fn samples(from: Quantization, function: impl Fn(f32) -> f32) -> Vec<i16> {
    const INTERVALS: u32 = WideSoftmax::SAMPLES - 1;
    let ends = |quantization: Quantization| [i16::MIN, i16::MAX].map(|stored| quantization.dequantize(stored.into()));
    let ([first, last], [least, greatest]) = (ends(from), ends(Quantization::new(2.0 / 65535.0, 0)));
    let (step, steps_in_one) = ((last - first) / INTERVALS as f32, 65536.0 / (greatest - least));
    let (position, at) = (|index: u32| first + index as f32 * step, |x: f32| function(x) * steps_in_one);
    // Each entry takes up half of the error that interpolating makes in the middle of its interval.
    let entry = |index: u32| {
        let start = libm::roundf(at(position(index)));
        let error =
            libm::roundf((at(position(index + 1)) + start) / 2.0) - libm::roundf(at(position(index) + step / 2.0));
        start - libm::roundf(error / 2.0)
    };
    (0..INTERVALS).map(entry).chain([libm::roundf(at(last))]).map(|entry| entry as i16).collect()
}

/// Brings a number of 8-bit steps to an exponent with five integer bits.
fn exponent_scale(step: f64) -> Multiplier {
    Multiplier::from_real((step * f64::from(1 << 26)).min(i32::MAX.into()))
}

/// The exponential of each distance below zero of 8-bit values, with 31 fractional bits, up to the last that is not zero.
fn exponentials(scale: Multiplier) -> Vec<i32> {
    // Past this distance the exponent would not fit five integer bits.
    let radius = libm::ldexp(31.0, 26 - scale.shift).min(255.0) as i32;
    let mut table: Vec<_> = (0..=radius).map(|distance| exp_of_negative(scale.apply(-distance), 5)).collect();
    while table.last() == Some(&0) {
        table.pop();
    }
    table
}

/// `exp(x)` with 31 fractional bits, for `x <= 0` with 4 or 5 integer bits, rounded as in gemmlowp, which TFLM uses.
pub(super) fn exp_of_negative(x: i32, integer_bits: u32) -> i32 {
    let quarter = 1 << (29 - integer_bits);
    let fixed = |real: f64| libm::round(real * f64::from(1u32 << 31)) as i32;
    if x == 0 {
        return i32::MAX;
    }
    // A Taylor series about -1/8 covers the last quarter; each bit of the whole quarters is then a constant factor.
    let last_quarter = (x & (quarter - 1)) - quarter;
    let d = saturating_shift_left(last_quarter, integer_bits) + (1 << 28);
    let d2 = doubling_high_multiply(d, d);
    let (d3, d4) = (doubling_high_multiply(d2, d), doubling_high_multiply(d2, d2));
    let higher =
        rounding_shift_right(doubling_high_multiply(rounding_shift_right(d4, 2) + d3, fixed(1.0 / 3.0)) + d2, 1);
    let centre = fixed(libm::exp(-0.125));
    let quarters = last_quarter.wrapping_sub(x) / quarter;
    let factors =
        (0..7).filter(|bit| quarters >> bit & 1 == 1).map(|bit| fixed(libm::exp(-0.25 * f64::from(1 << bit))));
    factors.fold(centre.saturating_add(doubling_high_multiply(centre, d + higher)), doubling_high_multiply)
}
