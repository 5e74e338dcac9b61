//! Prices the float kernels that call `libm`, and offers their twins of reduced precision.
//!
//! The costs are modelled Cortex-M4 cycles for each value, at full and at reduced precision.

use tinwork::kernels::{
    ApproximateLstmCell, ApproximateSoftmax, ApproximateUnary, DType, FloatSoftmax, Function, LstmCell, Unary,
};
use tinwork::schedule::Kernel;

use super::Choice;

pub(super) fn offer(choice: &mut Choice<'_>) {
    if let Some(exact) = choice.plain::<Unary>().filter(|unary| ApproximateUnary::takes(unary.function)) {
        let costs = match exact.function {
            Function::Sin | Function::Cos => [1000, 40],
            Function::Sqrt | Function::Rsqrt => [80, 30],
            Function::Exp | Function::Log => [80, 40],
            _ => [120, 60],
        };
        both(choice, ApproximateUnary { exact }, [exact.count, 1], costs);
    } else if let Some(exact) = choice.plain::<FloatSoftmax>() {
        both(choice, ApproximateSoftmax { exact }, [exact.rows, exact.depth], [110, 70]);
    } else if let Some(exact) = choice.plain::<LstmCell>().filter(|cell| cell.dtype == DType::F32) {
        both(choice, ApproximateLstmCell { exact }, [exact.batch, exact.units], [600, 300]);
    }
}

fn both(choice: &mut Choice<'_>, approximate: impl Kernel, [rows, values]: [u32; 2], costs: [u64; 2]) {
    let [full, reduced] = costs.map(|cost| cost * u64::from(rows) * u64::from(values));
    choice.plain.cost = full;
    if choice.tuned_core().is_some() {
        choice.offer_approximation(approximate, reduced);
    }
}
