//! Operators that read and change state.

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    plan::{Dense, Lowering},
};

operators! {
    /// The elements that a variable has at this point. Later changes to the variable do not affect them.
    pub struct ReadVariable as read_variable(state: Value) -> Value {}

    /// Replaces the elements of a variable with those of a value of the same type.
    pub struct AssignVariable as assign_variable(state: Value, value: Value) -> () {}
}

impl Operator for ReadVariable {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        Ok(vec![inputs[0].ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.copy_dense(&inputs[0], &outputs[0])
    }
}

impl Operator for AssignVariable {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (state, value) = (&inputs[0].ty, &inputs[1].ty);
        ensure!(state.shape == value.shape, "the variable is {state}, but `value` is {value}");
        ensure!(
            state.element == value.element,
            "the variable holds {}, but `value` is {}",
            state.element,
            value.element
        );
        Ok(Vec::new())
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, _: &[Dense]) -> Result<()> {
        plan.copy_dense(&inputs[1], &inputs[0])
    }
}
