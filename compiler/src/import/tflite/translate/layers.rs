//! Convolutions, pools and softmax.

use super::{super::tensors::dtype, Node, Translator, activation, padding, pair};
use crate::{
    DType, Result, Value, ensure,
    graph::MAX_TENSOR_BYTES,
    operators::{
        AveragePool2d, Conv2d, DepthwiseConv2d, FullyConnected, L2Pool2d, LogSoftmax, MaxPool2d, Operator, Softmax,
    },
};

macro_rules! pool {
    ($operator:ident) => {
        |node| {
            let options: PoolOptions = node.options()?;
            let operator = $operator {
                size: pair("filter size", options.filter_height, options.filter_width)?,
                stride: pair("stride", options.stride_h, options.stride_w)?,
                padding: padding(options.padding)?,
                activation: activation(options.activation)?,
                output: node.output()?,
            };
            node.apply(&operator, [0])
        }
    };
}

macro_rules! convolution {
    ($operator:ident, $options:ident, $bias_type:expr) => {
        |node| {
            let options: $options = node.options()?;
            let operator = $operator {
                stride: pair("stride", options.stride_h, options.stride_w)?,
                dilation: pair("dilation", options.dilation_h, options.dilation_w)?,
                padding: padding(options.padding)?,
                activation: activation(options.activation)?,
                output: node.signed_output()?,
            };
            products(node, &operator, $bias_type(&options))
        }
    };
}

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("AVERAGE_POOL_2D", pool!(AveragePool2d)),
    ("CONV_2D", convolution!(Conv2d, ConvOptions, |options: &ConvOptions| options.bias_type)),
    ("DEPTHWISE_CONV_2D", convolution!(DepthwiseConv2d, DepthwiseOptions, |_| 0)),
    ("FULLY_CONNECTED", fully_connected),
    ("L2_POOL_2D", pool!(L2Pool2d)),
    ("LOG_SOFTMAX", |node| node.apply_signed(&LogSoftmax { output: node.signed_output()? }, [0])),
    ("MAX_POOL_2D", pool!(MaxPool2d)),
    ("SOFTMAX", |node| {
        node.apply_signed(&Softmax { beta: node.options::<SoftmaxOptions>()?.beta, output: node.signed_output()? }, [0])
    }),
];

tables! {
    ConvOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 3 activation: i8, 4 dilation_w: i32 = 1, 5 dilation_h: i32 = 1, 6 bias_type: i8 }
    DepthwiseOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 4 activation: i8, 5 dilation_w: i32 = 1, 6 dilation_h: i32 = 1 }
    FullyConnectedOptions { 0 activation: i8, 1 weights_format: i8, 2 keep_num_dims: bool, 4 bias_type: i8 }
    PoolOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 3 filter_width: i32, 4 filter_height: i32, 5 activation: i8 }
    SoftmaxOptions { 0 beta: f32 }
}

fn fully_connected(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options: FullyConnectedOptions = node.options()?;
    ensure!(options.weights_format == 0, "its `weights_format` is shuffled; convert the model with the default format");
    let (keep_dims, activation) = (options.keep_num_dims, activation(options.activation)?);
    let round_once = node.output_element(0)?.dtype == DType::U8;
    products(
        node,
        &FullyConnected { keep_dims, round_once, activation, output: node.signed_output()? },
        options.bias_type,
    )
}

/// Applies an operator to an input, a filter and a bias. Without a bias, `bias_type` says how wide int16 sums are.
fn products(node: &mut Node<'_, '_>, operator: &dyn Operator, bias_type: i8) -> Result<Vec<Value>> {
    let mut inputs = [node.optional(0)?, node.optional(1)?, node.optional(2)?];
    if inputs[2].is_none() && node.input_type(0)?.dtype == DType::I16 && dtype(bias_type)? == DType::I32 {
        let channels = node.input_type(1)?.shape.first().copied().unwrap_or(0).min(MAX_TENSOR_BYTES / 4);
        inputs[2] = Some(node.scope.builder.list(&vec![0_i32; channels])?);
    }
    node.apply_signed_to(operator, &inputs)
}
