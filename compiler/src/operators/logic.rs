//! Comparisons, booleans, and choices between values.

use tinwork::{
    kernels::{self, BinaryInput, Compare, Comparison, Multiplier},
    tensor::{DType, Quantization},
};

use super::{Argument, Inputs, Lookup, Maximum, Minimum, Operator, arithmetic::UNSCALED, broadcast_shape};
use crate::{
    Result, Value, ensure,
    graph::{Element, Scaling, TensorType},
    plan::{Dense, Lowering},
};

macro_rules! comparisons {
    ($(#[doc = $doc:literal] $type:ident as $method:ident;)+) => {
        operators! {
            $(
                #[doc = $doc]
                ///
                /// The inputs are broadcast to one shape.
                pub struct $type as $method(left: Value, right: Value) -> Value {}
            )+

            /// Whether both are true. The inputs are broadcast to one shape.
            pub struct LogicalAnd as logical_and(left: Value, right: Value) -> Value {}

            /// Whether either is true. The inputs are broadcast to one shape.
            pub struct LogicalOr as logical_or(left: Value, right: Value) -> Value {}

            /// Whether each value is false.
            pub struct LogicalNot as logical_not(input: Value) -> Value {}

            /// Takes each element from one of two tensors. All three inputs are broadcast to one shape. As in TFLM,
            /// quantised values are not rescaled.
            pub struct Select as select(condition: Value, if_true: Value, if_false: Value) -> Value {}
        }

        $(
            impl Operator for $type {
                fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                    kernel(Comparison::$type, &inputs[0], &inputs[1])?;
                    Ok(vec![TensorType::new(DType::Bool, broadcast_shape(&inputs[0].shape, &inputs[1].shape)?)])
                }

                fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                    compare(plan, Comparison::$type, [&inputs[0], &inputs[1], &outputs[0]])
                }
            }
        )+
    };
}

comparisons! {
    /// Whether `left == right`.
    Equal as equal;
    /// Whether `left != right`.
    NotEqual as not_equal;
    /// Whether `left < right`.
    Less as less;
    /// Whether `left <= right`.
    LessEqual as less_equal;
    /// Whether `left > right`.
    Greater as greater;
    /// Whether `left >= right`.
    GreaterEqual as greater_equal;
}

/// Checks the types and works out the kernel, all but its geometry.
fn kernel(comparison: Comparison, left: &Element, right: &Element) -> Result<Compare> {
    let dtype = left.dtype;
    left.expect(&[DType::F32, DType::I8, DType::I16, DType::I32, DType::I64, DType::Bool])?;
    right.expect(&[dtype])?;
    let mut kernel =
        Compare { comparison, dtype, counts: [0; 4], left: UNSCALED, right: UNSCALED, output: [0; 4], headroom: 0 };
    if !matches!(dtype, DType::I8 | DType::I16) {
        ensure!(left.scaling == right.scaling, "it cannot compare {left} with {right}");
        return Ok(kernel);
    }
    let quantization = |element: &Element| match element.scaling {
        Scaling::None => Ok(Quantization::new(1.0, 0)),
        _ => element.quantization(),
    };
    let (a, b) = (quantization(left)?, quantization(right)?);
    // TFLM compares int8 in steps of 1/256, and cannot take scales of one or more. Otherwise keep all that fits.
    let coarser = a.scale.max(b.scale);
    let (headroom, unit) = if dtype == DType::I8 && coarser < 1.0 { (8, 1.0) } else { (15, 2.0 * f64::from(coarser)) };
    kernel.headroom = headroom;
    for (input, from) in [(&mut kernel.left, a), (&mut kernel.right, b)] {
        (input.zero_point, input.multiplier) = (from.zero_point, Multiplier::from_real(f64::from(from.scale) / unit));
    }
    Ok(kernel)
}

fn compare(plan: &mut Lowering<'_>, comparison: Comparison, tensors: [&Dense; 3]) -> Result<()> {
    let kernel = kernel(comparison, tensors[0], tensors[1])?;
    let views = tensors.map(|dense| dense.view().broadcast(&tensors[2].shape));
    plan.walk(views, &[], |counts, [left, right, output]| Compare {
        counts,
        left: BinaryInput { strides: left, ..kernel.left },
        right: BinaryInput { strides: right, ..kernel.right },
        output,
        ..kernel
    })
}

/// Implements operators on booleans as other operators.
macro_rules! boolean {
    ($($type:ty => $other:expr;)+) => {$(
        impl Operator for $type {
            fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                inputs[0].expect(&[DType::Bool])?;
                $other.infer(inputs)
            }

            fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                $other.lower(plan, inputs, outputs)
            }
        }
    )+};
}

boolean! {
    LogicalAnd => Minimum::default();
    LogicalOr => Maximum::default();
    LogicalNot => Lookup::of(DType::Bool, DType::Bool.into(), |stored| (stored == 0).into());
}

impl Operator for Select {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        inputs[0].expect(&[DType::Bool])?;
        inputs[2].expect(&[inputs[1].dtype])?;
        let shape = inputs.iter().try_fold(Vec::new(), |shape, input| broadcast_shape(&shape, &input.shape))?;
        Ok(vec![inputs[1].shaped(shape)])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let output = &outputs[0];
        let views = [&inputs[0], &inputs[1], &inputs[2], output].map(|dense| dense.view().broadcast(&output.shape));
        plan.walk(views, &[], |counts, strides| kernels::Select { dtype: output.dtype, counts, strides })
    }
}
