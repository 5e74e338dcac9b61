//! Functions of two values, element by element.

use tinwork::{
    kernels::{Binary, BinaryInput, Multiplier},
    tensor::{DType, Quantization},
};

use super::{Activation, Argument, Inputs, Operator};
use crate::{
    Result, Value,
    graph::{Element, TensorType},
    invalid,
    plan::{Dense, Lowering},
};

operators! {
    /// Adds two tensors, broadcasting them to one shape.
    pub struct Add as add(left: Value, right: Value) -> Value {
        /// The fused activation.
        pub activation: Activation,
        /// The result's quantisation, if not that of `left`.
        pub output: Option<Element>,
    }
}

/// The shape that two tensors broadcast to.
pub fn broadcast_shape(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let size = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let merge = |from_end| match (size(left, from_end), size(right, from_end)) {
        (1, size) | (size, 1) => Ok(size),
        (a, b) if a == b => Ok(a),
        _ => Err(invalid!("the shapes {left:?} and {right:?} do not broadcast")),
    };
    (0..left.len().max(right.len())).rev().map(merge).collect()
}

impl Operator for Add {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let output = self.output.as_ref().unwrap_or(&inputs[0]);
        for element in [&inputs[0], &inputs[1], output] {
            element.expect(&[DType::I8])?;
            element.quantization()?;
        }
        Ok(vec![output.shaped(broadcast_shape(&inputs[0].shape, &inputs[1].shape)?)])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        const HEADROOM: u32 = 20;
        let output = &outputs[0];
        let (left, right, to) = (inputs[0].quantization()?, inputs[1].quantization()?, output.quantization()?);
        let shared = 2.0 * f64::from(left.scale.max(right.scale));
        let input = |strides, from: Quantization| BinaryInput {
            strides,
            zero_point: from.zero_point,
            multiplier: Multiplier::from_real(f64::from(from.scale) / shared),
        };
        let clamp = self.activation.clamp(output)?;
        let views = [&inputs[0], &inputs[1], output].map(|dense| dense.view().broadcast(&output.shape));
        plan.walk(views, &[], |counts, strides| Binary {
            counts,
            left: input(strides[0], left),
            right: input(strides[1], right),
            output: strides[2],
            headroom: HEADROOM,
            multiplier: Multiplier::from_real(shared / f64::from((1 << HEADROOM) as f32 * to.scale)),
            zero_point: to.zero_point,
            clamp,
        })
    }
}
