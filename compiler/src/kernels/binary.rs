//! Integer arithmetic on two tensors.

use tinwork::kernels::{Attenuated, Attenuation, Binary, BinaryInput, Counts, DType, Formula, Multiplier, Operation};

use super::Choice;
use crate::{Result, ensure, graph::Element, invalid, plan::Call};

const HALF: Multiplier = Multiplier { mantissa: 1 << 30, shift: 0 };

/// The cycles of a walk that spends `each` on an element.
pub(super) fn walk_cost(counts: &Counts, each: u64) -> u64 {
    let [outer, middle, inner, count] = counts.map(u64::from);
    150 + outer * middle * inner * (80 + count * each)
}

/// Prices the plain kernel, and offers [`Attenuated`].
pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(plain) = choice.plain::<Binary>().filter(|plain| !plain.dtype.is_float()) else { return };
    let is_quantized = matches!(plain.dtype, DType::I8 | DType::I16);
    let each = match plain.operation {
        Operation::Add | Operation::Sub | Operation::SquaredDifference if is_quantized => 80,
        Operation::Mul | Operation::Prelu if is_quantized => 55,
        Operation::Div if is_quantized => 200,
        Operation::Div | Operation::FloorDiv | Operation::FloorMod | Operation::Pow => 30,
        _ => 12,
    };
    choice.plain.cost = walk_cost(&plain.counts, each);
    let is_taken = matches!(
        plain.operation,
        Operation::Add | Operation::Sub | Operation::Mul | Operation::Prelu | Operation::SquaredDifference
    );
    if is_taken && is_quantized && plain.result == plain.dtype && choice.has_dsp() {
        choice.offer("attenuated", |choice| Ok(vec![attenuated(choice, &plain)?]));
    }
}

fn attenuation(multiplier: Multiplier) -> Result<Attenuation> {
    Attenuation::new(multiplier).ok_or_else(|| invalid!("a factor is zero, or one half or more"))
}

fn attenuated(choice: &mut Choice<'_>, plain: &Binary) -> Result<Call> {
    let is_product = matches!(plain.operation, Operation::Mul | Operation::Prelu);
    // In a sum, the input with the larger scale is just halved, which needs no rounding. It goes on the left.
    let swaps = !is_product && plain.left.multiplier != HALF;
    let ([left, right], order) =
        if swaps { ([plain.right, plain.left], [1, 0, 2]) } else { ([plain.left, plain.right], [0, 1, 2]) };
    let formula = match plain.operation {
        Operation::Mul => Formula::Product,
        Operation::Prelu => Formula::Prelu,
        Operation::SquaredDifference => Formula::SquaredDifference,
        Operation::Sub if !swaps => Formula::Difference,
        _ => Formula::Sum,
    };
    let mut kernel = Attenuated {
        formula,
        dtype: plain.dtype,
        counts: plain.counts,
        strides: [left.strides, right.strides, plain.output],
        factors: [0; 2],
        offsets: [left.zero_point, right.zero_point].map(i32::wrapping_neg),
        inner: Attenuation::default(),
        outer: attenuation(plain.multiplier)?,
        zero_point: plain.zero_point,
        clamp: plain.clamp,
    };
    let (least, greatest) = Element::from(plain.dtype).range();
    let expect_room = |input: BinaryInput, factor: i32| {
        let fits = |stored: &i32| (stored - input.zero_point).checked_mul(factor).is_some();
        ensure!([least, greatest].iter().all(fits), "an input needs more than 32 bits");
        Ok(())
    };
    if formula == Formula::Prelu {
        let Multiplier { mantissa, shift } = left.multiplier;
        ensure!((0..30).contains(&shift), "its slope above zero is below one half");
        kernel.factors = [2 << shift, mantissa];
        expect_room(left, kernel.factors[0])?;
    } else if !is_product {
        ensure!(left.multiplier == HALF && plain.headroom > 0, "neither input is just halved");
        // Where the scales are equal, a quarter of twice the value is as exact as half of it.
        let (unit, doubles) = (1 << plain.headroom, right.multiplier == HALF);
        let raised = unit << u32::from(doubles);
        expect_room(left, unit)?;
        expect_room(right, raised)?;
        let factor = if swaps && plain.operation == Operation::Sub { -unit / 2 } else { unit / 2 };
        let sign = if formula == Formula::Sum { -1 } else { 1 };
        kernel.factors = [factor, raised];
        kernel.offsets = [sign * left.zero_point * factor, right.zero_point.wrapping_mul(-raised)];
        kernel.inner = attenuation(if doubles { Multiplier { shift: -1, ..HALF } } else { right.multiplier })?;
    }
    let each = if formula == Formula::Product { 13 } else { 19 };
    choice.call(kernel, &order.map(|operand| choice.slot(operand)), walk_cost(&plain.counts, each))
}
