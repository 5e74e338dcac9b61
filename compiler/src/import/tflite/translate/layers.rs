//! Convolutions, pools and softmax.

use super::{Node, Translator, activation, padding, pair};
use crate::{
    Result, Value, ensure,
    operators::{AveragePool2d, Conv2d, DepthwiseConv2d, FullyConnected, L2Pool2d, MaxPool2d, Softmax},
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
    ($operator:ident, $options:ident) => {
        |node| {
            let options: $options = node.options()?;
            let operator = $operator {
                stride: pair("stride", options.stride_h, options.stride_w)?,
                dilation: pair("dilation", options.dilation_h, options.dilation_w)?,
                padding: padding(options.padding)?,
                activation: activation(options.activation)?,
                output: node.output()?,
            };
            node.apply(&operator, 0..3)
        }
    };
}

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("AVERAGE_POOL_2D", pool!(AveragePool2d)),
    ("CONV_2D", convolution!(Conv2d, ConvOptions)),
    ("DEPTHWISE_CONV_2D", convolution!(DepthwiseConv2d, DepthwiseOptions)),
    ("FULLY_CONNECTED", fully_connected),
    ("L2_POOL_2D", pool!(L2Pool2d)),
    ("MAX_POOL_2D", pool!(MaxPool2d)),
    ("SOFTMAX", |node| {
        node.apply(&Softmax { beta: node.options::<SoftmaxOptions>()?.beta, output: node.output()? }, [0])
    }),
];

tables! {
    ConvOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 3 activation: i8, 4 dilation_w: i32 = 1, 5 dilation_h: i32 = 1 }
    DepthwiseOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 4 activation: i8, 5 dilation_w: i32 = 1, 6 dilation_h: i32 = 1 }
    FullyConnectedOptions { 0 activation: i8, 1 weights_format: i8, 2 keep_num_dims: bool }
    PoolOptions { 0 padding: i8, 1 stride_w: i32, 2 stride_h: i32, 3 filter_width: i32, 4 filter_height: i32, 5 activation: i8 }
    SoftmaxOptions { 0 beta: f32 }
}

fn fully_connected(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options: FullyConnectedOptions = node.options()?;
    ensure!(options.weights_format == 0, "its `weights_format` is shuffled; convert the model with the default format");
    let (keep_dims, activation) = (options.keep_num_dims, activation(options.activation)?);
    node.apply(&FullyConnected { keep_dims, activation, output: node.output()? }, 0..3)
}
