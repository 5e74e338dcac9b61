//! Products of batches of matrices, which the convolution kernel computes.

use super::{Activation, Argument, Filtering, Inputs, Operator, Products, Transpose};
use crate::{
    Result, Value, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering, View},
};

operators! {
    /// Multiplies the matrices in the last two axes. The axes before them broadcast.
    pub struct MatMul as mat_mul(left: Value, right: Value) -> Value {
        /// Transposes the left matrices first.
        pub transpose_left: bool,
        /// Transposes the right matrices first. This is the form that needs no copy.
        pub transpose_right: bool,
        /// The result's type and quantisation, if not the left input's.
        pub output: Option<Element>,
    }
}

impl MatMul {
    /// For each input, whether it must be transposed for the sums to run along its last axis.
    pub fn needs_transposing(&self) -> [bool; 2] {
        [self.transpose_left, !self.transpose_right]
    }

    /// The product of `rows` rows with one right matrix, for inputs whose sums run along their last axes.
    fn products(&self, rows: usize, left: &TensorType, right: &TensorType) -> Result<Products> {
        let channel_axis = right.rank() - 2;
        let matrix = Filtering::matrix(rows, right.shape[channel_axis + 1], right.shape[channel_axis]);
        let filtering = Filtering { channel_axis, ..matrix };
        Products::new(filtering, [left, right], None, self.output.as_ref(), Activation::None)
    }
}

fn batch_axes(matrices: &TensorType) -> &[usize] {
    &matrices.shape[..matrices.rank() - 2]
}

impl Operator for MatMul {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let mismatch = || format!("it cannot multiply {} by {}", inputs[0].ty, inputs[1].ty);
        ensure!(inputs.iter().all(|input| input.rank() >= 2), "{}: both need two axes or more", mismatch());
        let oriented = |side: usize| match self.needs_transposing()[side] {
            true => Transpose::matrices(inputs[side].rank()).result(&inputs[side]),
            false => inputs[side].ty.clone(),
        };
        let (left, right) = (oriented(0), oriented(1));
        ensure!(left.shape.last() == right.shape.last(), "{}: the lengths of the sums differ", mismatch());

        let rank = left.rank().max(right.rank());
        let size =
            |side: &TensorType, axis: usize| (axis + side.rank()).checked_sub(rank).map_or(1, |at| side.shape[at]);
        let mut shape = Vec::new();
        for (a, b) in (0..rank - 2).map(|axis| (size(&left, axis), size(&right, axis))) {
            ensure!(a == b || a == 1 || b == 1, "{}: the batches do not broadcast", mismatch());
            shape.push(if a == 1 { b } else { a });
        }
        shape.extend([size(&left, rank - 2), size(&right, rank - 2)]);
        Ok(vec![self.products(1, &left, &right)?.output.shaped(shape)])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let mut oriented = |side: usize| match self.needs_transposing()[side] {
            true => plan.derive(&Transpose::matrices(inputs[side].rank()), &inputs[side]),
            false => Ok(inputs[side].clone()),
        };
        let (left, right, output) = (oriented(0)?, oriented(1)?, &outputs[0]);
        let matrices = |dense: &Dense| {
            let strides = dense.strides()[..dense.rank() - 2].into();
            View { shape: batch_axes(dense).into(), strides, ..dense.view() }.broadcast(batch_axes(output))
        };
        // Left matrices that share a right one are rows of one taller matrix.
        let (mut views, mut rows) = ([&left, &right, output].map(matrices), left.shape[left.rank() - 2]);
        while views[1].strides.last() == Some(&0) {
            rows *= views[1].shape[views[1].shape.len() - 1];
            views.iter_mut().for_each(|view| _ = (view.shape.pop(), view.strides.pop()));
        }
        let products = self.products(rows, &left, &right)?;
        let [bias, scales] = products.store(plan, None);
        plan.repeat_over(views, &|plan, [left, right, output]| {
            plan.call(products.kernel, &[left, right, bias, scales, output])
        })
    }
}
