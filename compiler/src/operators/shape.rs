//! Operators that pass the same bytes on.

use tinwork::{kernels::SameSizes, tensor::DType};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{Element, Scaling, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// Gives the same elements, in the same order, another shape.
    pub struct Reshape as reshape(input: Value) -> Value {
        /// The new shape. One size may be -1, for whatever is left.
        pub shape: Vec<i64>,
    }

    /// Says that the same bytes have another quantisation, or another type of the same size.
    pub struct Reinterpret as reinterpret(input: Value) -> Value {
        /// The new type and quantisation.
        pub output: Option<Element>,
    }

    /// Gives `input` as it is. A run fails unless `sizes` equals `expected`.
    pub struct ExpectSizes as expect_sizes(input: Value, sizes: Value, expected: Value) -> Value {}
}

impl Reshape {
    /// A reshape to exactly this shape.
    pub fn to(shape: &[usize]) -> Self {
        Self { shape: shape.iter().map(|size| *size as i64).collect() }
    }
}

impl Operator for Reshape {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, given) = (&inputs[0], self.shape.iter().filter_map(|size| usize::try_from(*size).ok()));
        let open = self.shape.iter().filter(|size| **size == -1).count();
        let rest = input.elements().checked_div(given.clone().fold(1, usize::saturating_mul)).unwrap_or(0);
        let output =
            input.shaped(self.shape.iter().map(|size| usize::try_from(*size).unwrap_or(rest)).collect::<Vec<_>>());
        let fits = open <= 1 && given.count() + open == self.shape.len() && output.elements() == input.elements();
        ensure!(fits, "{} cannot take the shape {:?}", input.ty, self.shape);
        ensure!(!matches!(input.scaling, Scaling::Channel { .. }), "its input has a scale for each channel");
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.copy_dense(&inputs[0], &outputs[0])
    }
}

impl Operator for Reinterpret {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, output) = (&inputs[0], self.output.as_ref().unwrap_or(&inputs[0]));
        ensure!(input.dtype.size() == output.dtype.size(), "{} and {} differ in size", input.dtype, output.dtype);
        Ok(vec![output.shaped(input.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.copy_dense(&inputs[0], &outputs[0])
    }
}

impl Operator for ExpectSizes {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (sizes, expected) = (&inputs[1].ty, &inputs[2].ty);
        sizes.expect(&[DType::I32, DType::I64])?;
        ensure!(sizes == expected, "its sizes are {sizes}, not {expected}");
        Ok(vec![inputs[0].ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.call(SameSizes { words: inputs[1].bytes() as u32 / 4 }, &[inputs[1].slot, inputs[2].slot])?;
        plan.copy_dense(&inputs[0], &outputs[0])
    }
}
