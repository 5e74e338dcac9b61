//! Prices the float kernels that call `libm`, and offers their twins of reduced precision.
//!
//! The costs are modelled Cortex-M4 cycles for each value, at full and at reduced precision.

use std::sync::Arc;

use tinwork::{
    kernels::{
        ApproximateLstmCell, ApproximateSoftmax, ApproximateUnary, DType, FloatSoftmax, Function, LstmCell, Unary,
    },
    schedule::Kernel,
};

use super::Choice;
use crate::plan::Alternative;

pub(super) fn offer(choice: &mut Choice<'_>) {
    if let Some(exact) = choice.plain::<Unary>().filter(|unary| ApproximateUnary::takes(unary.function)) {
        let costs = match exact.function {
            Function::Sin | Function::Cos => [1830, 33],
            Function::Sqrt => [54, 30],
            Function::Rsqrt => [68, 29],
            Function::Exp => [80, 44],
            Function::Logistic => [95, 59],
            _ => [157, 64],
        };
        both(choice, ApproximateUnary { exact }, [exact.count, 1], costs);
    } else if let Some(exact) = choice.plain::<FloatSoftmax>() {
        both(choice, ApproximateSoftmax { exact }, [exact.rows, exact.depth], [100, 62]);
    } else if let Some(exact) = choice.plain::<LstmCell>().filter(|cell| cell.dtype == DType::F32) {
        both(choice, ApproximateLstmCell { exact }, [exact.batch, exact.units], [790, 378]);
    }
}

fn both(choice: &mut Choice<'_>, approximate: impl Kernel, [rows, values]: [u32; 2], costs: [u64; 2]) {
    let [full, reduced] = costs.map(|cost| cost * u64::from(rows) * u64::from(values));
    choice.plain.cost = full;
    choice.offer_alternative(Alternative { kernel: Arc::new(approximate), cost: reduced, is_approximate: true });
}
