//! The integer formulas of functions that TFLM computes without floats.

use tinwork::{
    kernels::{Function, InverseRoot, Multiplier, Ramp},
    math::rounding_shift_right,
    tensor::Quantization,
};

use super::Formula;
use crate::{
    Result,
    graph::{Element, Scaling, TensorType},
    operators::{Activation, activation::clamp_between},
};

/// A function of two straight lines.
pub(super) fn ramp(formula: Formula, input: &TensorType, output: &Element) -> Result<Ramp> {
    let (from, to) = match (&input.scaling, &output.scaling) {
        (Scaling::None, Scaling::None) => (Quantization::new(1.0, 0), Quantization::new(1.0, 0)),
        _ => (input.quantization()?, output.quantization()?),
    };
    let slope = |slope: f32| Multiplier::from_real(f64::from(from.scale) * f64::from(slope) / f64::from(to.scale));
    let rising = slope(1.0);
    let falling = Multiplier { mantissa: -rising.mantissa, ..rising };
    let (above, below) = match formula.function {
        Function::Abs => (rising, falling),
        Function::Neg => (falling, falling),
        Function::LeakyRelu => (rising, slope(formula.slope.abs())),
        _ => (rising, rising),
    };
    Ok(Ramp {
        count: input.elements() as u32,
        input_zero_point: from.zero_point,
        above,
        below,
        below_sign: if formula.slope < 0.0 { -1 } else { 1 },
        zero_point: to.zero_point,
        clamp: clamp_between(formula.bounds, output)?,
    })
}

pub(super) fn inverse_root(input: &TensorType, output: &Element) -> Result<InverseRoot> {
    let (from, to) = (input.quantization()?, output.quantization()?);
    Ok(InverseRoot {
        dtype: input.dtype,
        count: input.elements() as u32,
        input_zero_point: from.zero_point,
        multiplier: Multiplier::from_real(1.0 / (libm::sqrt(from.scale.into()) * f64::from(to.scale))),
        zero_point: to.zero_point,
        clamp: Activation::None.clamp(output)?,
    })
}

/// Hard swish of 8-bit values in 16-bit arithmetic, unless the output's steps are too fine for that.
pub(super) fn hard_swish(input: &Element, output: &Element) -> Result<Option<impl Fn(i32) -> i32 + use<>>> {
    let (from, to) = (input.quantization()?, output.quantization()?);
    let step = f64::from(from.scale) / 128.0;
    let [to_output, to_gate] = [f64::from(to.scale), 3.0 / 32768.0].map(|unit| Multiplier::from_real(step / unit));
    let saturated = |value: i32, shift: i32| (value << shift.min(15)).clamp(i16::MIN.into(), i16::MAX.into());
    let times =
        |value: i32, factor: Multiplier| (value * (factor.mantissa.saturating_add(1 << 15) >> 16) + (1 << 14)) >> 15;
    Ok((to_output.shift <= 0).then_some(move |stored: i32| {
        let x = (stored - from.zero_point) << 7;
        // The gate runs from -1 at x = -3 to 1 at x = 3, and then from 0 to 1.
        let gate = match to_gate.shift {
            shift @ 1.. => saturated(times(saturated(x, shift - 1), to_gate), 1),
            shift => rounding_shift_right(times(x, to_gate), shift.unsigned_abs()),
        };
        let product = ((gate + (1 << 15)) >> 1) * times(x, to_output) / (1 << 15);
        rounding_shift_right(product, to_output.shift.unsigned_abs()) + to.zero_point
    }))
}
