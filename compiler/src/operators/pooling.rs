//! Pooling.

use tinwork::{
    kernels::{Pool, Pooling},
    tensor::DType,
};

use super::{Activation, Argument, Inputs, Operator, Padding, Slide, window_shape};
use crate::{
    Result, Value, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering},
};

macro_rules! pools {
    ($(#[doc = $doc:literal] $type:ident as $method:ident: $pooling:ident of $($dtype:ident),+;)+) => {
        operators! {$(
            #[doc = $doc]
            pub struct $type as $method(input: Value) -> Value {
                /// The rows and columns of a patch.
                pub size: [usize; 2] = [2, 2],
                /// Input rows and columns from one output to the next.
                pub stride: [usize; 2] = [2, 2],
                /// What happens at the edges. Padding takes no part in a result.
                pub padding: Padding,
                /// The fused activation.
                pub activation: Activation,
                /// The result's quantisation, if not the input's. As in TFLM, values are not rescaled to it.
                pub output: Option<Element>,
            }
        )+}

        $(
            impl $type {
                fn kernel(&self, input: &TensorType) -> Result<(Pool, TensorType)> {
                    input.expect(&[$(DType::$dtype),+])?;
                    let slide = Slide { taps: self.size, stride: self.stride, dilation: [1, 1], padding: self.padding };
                    pool(Pooling::$pooling, slide, self.activation, input, self.output.as_ref().unwrap_or(input))
                }
            }

            impl Operator for $type {
                fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                    Ok(vec![self.kernel(&inputs[0])?.1])
                }

                fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                    let (kernel, batch) = (self.kernel(&inputs[0])?.0, inputs[0].shape[0]);
                    plan.repeat(batch, |plan, pass| {
                        plan.call(kernel, &[pass.part(&inputs[0], batch), pass.part(&outputs[0], batch)])
                    })
                }
            }
        )+
    };
}

pools! {
    /// The mean of each patch of `[batch, rows, columns, channels]`.
    AveragePool2d as average_pool_2d: Average of F32, I8, U8, I16;
    /// The greatest value in each patch of `[batch, rows, columns, channels]`.
    MaxPool2d as max_pool_2d: Max of F32, I8, U8, I16;
    /// The root mean square of each patch of `[batch, rows, columns, channels]`.
    L2Pool2d as l2_pool_2d: L2 of F32;
}

fn pool(
    pooling: Pooling,
    slide: Slide,
    activation: Activation,
    input: &TensorType,
    output: &Element,
) -> Result<(Pool, TensorType)> {
    let [batch, rows, columns, channels] = input.dims("input")?;
    output.expect(&[input.dtype])?;
    let window = slide.window([rows, columns, channels], channels)?;
    let touches_input = |axis, size| slide.padding(axis, size).iter().all(|padding| *padding < slide.taps[axis]);
    ensure!(touches_input(0, rows) && touches_input(1, columns), "its padding is as large as its patch");
    let kernel =
        Pool { pooling, dtype: input.dtype, window, channels: channels as u32, clamp: activation.clamp(output)? };
    Ok((kernel, output.shaped(window_shape(batch, &window, channels))))
}
