//! The logistic function and tanh on integers.

use tinwork::{
    kernels::{Function, Multiplier, Sigmoid, SigmoidKind},
    math::{one_over_one_plus, rounding_shift_right},
    tensor::{DType, Quantization},
};

use crate::{
    Result, ensure,
    graph::{Element, TensorType},
    operators::softmax::exp_of_negative,
};

/// The quantisation that spans the function's range, if it is one of these two.
pub(super) fn usual_output(function: Function, dtype: DType) -> Option<Element> {
    let (steps, zero_point) = match (function, dtype) {
        (Function::Logistic | Function::Tanh, DType::I16) => (32768.0, 0),
        (Function::Logistic, DType::I8) => (256.0, -128),
        (Function::Logistic, DType::U8) => (256.0, 0),
        (Function::Tanh, DType::I8) => (128.0, 0),
        (Function::Tanh, DType::U8) => (128.0, 128),
        _ => return None,
    };
    Some(Element::quantized(dtype, 1.0 / steps, zero_point))
}

/// Whether `output` is the usual one, which TFLM's formulas give whatever the file says.
pub(super) fn is_usual(function: Function, output: &Element) -> bool {
    usual_output(function, output.dtype).is_some_and(|usual| output.is_close_to(&usual))
}

/// The function between stored int8 values, before saturation.
pub(super) fn int8(function: Function, from: Quantization) -> impl Fn(i32) -> i32 {
    // Inputs get four integer bits. Those that would not fit saturate the result.
    let scale = Multiplier::from_real(f64::from(from.scale) * f64::from(1 << 27));
    let radius = (libm::ldexp(15.0, 27 - scale.shift) as i32).max(1);
    move |stored| {
        let steps = stored - from.zero_point;
        if steps.abs() >= radius {
            return steps.signum() * i32::MAX;
        }
        let x = scale.apply(steps);
        // tanh(x) is 2 logistic(2x) - 1, and one more integer bit doubles x.
        let integer_bits = if function == Function::Tanh { 5 } else { 4 };
        let upper = if x == 0 { 1 << 30 } else { one_over_one_plus(exp_of_negative(-x.abs(), integer_bits)) };
        match function {
            Function::Tanh => x.signum() * rounding_shift_right(upper - (1 << 30), 23),
            _ => rounding_shift_right(if x < 0 { i32::MAX - upper } else { upper }, 23) - 128,
        }
    }
}

pub(super) fn int16(function: Function, input: &TensorType, output: &Element) -> Result<Sigmoid> {
    let from = input.quantization()?;
    ensure!(from.zero_point == 0, "its i16 input needs a zero point of 0");
    ensure!(is_usual(function, output), "its i16 output needs a scale of 2^-15 and a zero point of 0");
    let kind = if function == Function::Tanh { SigmoidKind::Tanh } else { SigmoidKind::Logistic };
    // TFLM takes a scale that is all but one of these powers of two for that power.
    let powers: &[f32] = if kind == SigmoidKind::Tanh { &[-12.0, -11.0] } else { &[-12.0] };
    let power = powers.iter().find(|power| (libm::log2f(from.scale) - **power).abs() < 1e-3);
    let (mut factor, mut shift) = (f64::from(power.map_or(from.scale, |power| libm::exp2f(*power))) * 12288.0, 0);
    while factor <= 32767.0 / 2.0 && shift < 31 {
        (factor, shift) = (2.0 * factor, shift + 1);
    }
    ensure!(factor < 65536.0, "its input's scale of {} is too coarse for i16", from.scale);
    Ok(Sigmoid { kind, count: input.elements() as u32, factor: factor as i32, shift })
}

/// The table of a [`Sigmoid`] step.
pub(crate) fn samples() -> Vec<u16> {
    // TFLM's table is one above the rounded value at these positions, which centres the error of interpolating.
    const RAISED: &[u8] = &[
        4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40, 41, 43, 44, 45, 46,
        49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255,
    ];
    let nearest = |index: u8| libm::round(65536.0 / (1.0 + libm::exp(-f64::from(index) / 24.0))) as u16;
    (0..=u8::MAX).map(|index| nearest(index) + u16::from(RAISED.contains(&index))).collect()
}
