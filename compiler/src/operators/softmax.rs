//! Softmax.

use tinwork::{
    kernels::{self, Multiplier},
    math::{doubling_high_multiply, rounding_shift_right, saturating_shift_left},
    tensor::DType,
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// Turns each row along the last axis into probabilities.
    pub struct Softmax as softmax(input: Value) -> Value {
        /// Multiplies the input first.
        pub beta: f32 = 1.0,
        /// The result's type, if not the input's. Its quantisation is the one that spans [0, 1).
        pub output: Option<Element>,
    }
}

impl Operator for Softmax {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[DType::I8])?;
        input.quantization()?;
        input.axis(-1)?;
        ensure!(self.beta.is_finite() && self.beta >= 0.0, "its `beta` is {}", self.beta);
        let dtype = self.output.as_ref().unwrap_or(input).dtype;
        let (min, _) = Element::from(dtype).range();
        let output = Element::quantized(dtype, -0.5 / min as f32, min);
        output.expect(&[DType::I8, DType::I16])?;
        if let Some(given) = self.output.as_ref().and_then(Element::per_tensor) {
            let is_close = given.zero_point == min && (given.scale * min as f32 + 0.5).abs() <= 0.0005;
            ensure!(is_close, "its output must be {output}");
        }
        Ok(vec![output.shaped(input.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output) = (&inputs[0], &outputs[0]);
        let table = exponentials(f64::from(self.beta) * f64::from(input.quantization()?.scale));
        let depth = input.shape[input.rank() - 1];
        let (rows, entries) = ((input.elements() / depth) as u32, table.len() as u32);
        let table = plan.constant(&table);
        plan.call(
            kernels::Softmax { output: output.dtype, rows, depth: depth as u32, entries },
            &[input.slot, table, output.slot],
        )
    }
}

/// `exp(-step * distance)` for each distance of 8-bit values, with 31 fractional bits, up to the last that is not zero.
fn exponentials(step: f64) -> Vec<i32> {
    let scale = Multiplier::from_real((step * f64::from(1 << 26)).min(i32::MAX.into()));
    // Past this distance the exponent would not fit five integer bits.
    let radius = libm::ldexp(31.0, 26 - scale.shift).min(255.0) as i32;
    let mut table: Vec<_> = (0..=radius).map(|distance| exp_of_negative(scale.apply(-distance))).collect();
    while table.last() == Some(&0) {
        table.pop();
    }
    table
}

/// `exp(x)` with 31 fractional bits, for `x <= 0` with 26, rounded as in gemmlowp, which TFLM uses.
pub(crate) fn exp_of_negative(x: i32) -> i32 {
    const QUARTER: i32 = 1 << 24;
    let fixed = |real: f64| libm::round(real * f64::from(1u32 << 31)) as i32;
    if x == 0 {
        return i32::MAX;
    }
    // A Taylor series about -1/8 covers the last quarter; each bit of the whole quarters is then a constant factor.
    let last_quarter = (x & (QUARTER - 1)) - QUARTER;
    let d = saturating_shift_left(last_quarter, 5) + (1 << 28);
    let d2 = doubling_high_multiply(d, d);
    let (d3, d4) = (doubling_high_multiply(d2, d), doubling_high_multiply(d2, d2));
    let higher =
        rounding_shift_right(doubling_high_multiply(rounding_shift_right(d4, 2) + d3, fixed(1.0 / 3.0)) + d2, 1);
    let centre = fixed(libm::exp(-0.125));
    let quarters = last_quarter.wrapping_sub(x) >> 24;
    let factors =
        (0..7).filter(|bit| quarters >> bit & 1 == 1).map(|bit| fixed(libm::exp(-0.25 * f64::from(1 << bit))));
    factors.fold(centre.saturating_add(doubling_high_multiply(centre, d + higher)), doubling_high_multiply)
}
