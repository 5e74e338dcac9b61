//! Transposed convolution and matrix products.

use tinwork::tensor::DType;

use super::{Node, Translator, activation, padding, pair};
use crate::{
    Result, Value, bail,
    operators::{MatMul, TransposeConv2d},
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("BATCH_MATMUL", |node| {
        let BatchMatMulOptions { adj_x, adj_y } = node.options()?;
        node.apply(&MatMul { transpose_left: adj_x, transpose_right: adj_y, output: node.output()? }, 0..2)
    }),
    ("TRANSPOSE_CONV", transpose_conv),
];

tables! {
    BatchMatMulOptions { 0 adj_x: bool, 1 adj_y: bool }
    TransposeConvOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 3 activation: i8 }
}

fn transpose_conv(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (options, mut input) = (node.options::<TransposeConvOptions>()?, node.input(2)?);
    let shape = match node.output_tensor(0)?.stored_type().map(|stored| stored.shape) {
        // TFLM never reads the input, and believes the file. Each run checks that the two agree.
        Ok(stored) if stored.len() == 4 && !node.is_constant(0)? => {
            let sizes: Vec<_> = stored.iter().map(|size| *size as i32).collect();
            let (given, expected) = (node.input(0)?, node.scope.builder.list(&sizes)?);
            input = node.scope.builder.named("output_shape").expect_sizes(input, given, expected)?;
            stored
        }
        _ => node.sizes(0, "output_shape")?,
    };
    let [_, rows, columns, _] = shape[..] else { bail!("its `output_shape` of {shape:?} does not have four axes") };
    let operator = TransposeConv2d {
        size: [rows, columns],
        stride: pair("stride", options.stride_h, options.stride_w)?,
        padding: padding(options.padding)?,
        activation: activation(options.activation)?,
        output: node.signed_output()?,
    };
    let (filter, mut bias) = (node.input(1)?, node.optional(3)?);
    if bias.is_some() && node.input_type(3)?.dtype == DType::I16 {
        let values = node.integers(3, "bias")?;
        bias = Some(node.scope.builder.list(&values)?);
    }
    node.apply_signed_to(&operator, &[Some(input), Some(filter), bias])
}
