//! Arithmetic on two values, element by element.

use tinwork::{
    kernels::{Binary, BinaryInput, Multiplier, Operation},
    tensor::{DType, Quantization},
};

use super::{Activation, Argument, Cast, Inputs, Operator, Quantize};
use crate::{
    Result, Value, ensure,
    graph::{Element, Scaling, TensorType},
    invalid,
    plan::{Dense, Lowering},
};

macro_rules! arithmetic {
    ($(#[doc = $doc:literal] $type:ident as $method:ident;)+) => {
        operators! {
            $(
                #[doc = $doc]
                ///
                /// The inputs are broadcast to one shape.
                pub struct $type as $method(left: Value, right: Value) -> Value {
                    /// The fused activation.
                    pub activation: Activation,
                    /// The result's quantisation, if not that of `left`.
                    pub output: Option<Element>,
                }
            )+

            /// Adds tensors of one shape, and rounds only the total.
            pub struct AddN as add_n(terms: &[Value]) -> Value {
                /// The result's quantisation, if not that of the first term.
                pub output: Option<Element>,
            }
        }

        $(
            impl Operator for $type {
                fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                    let output = self.output.as_ref().unwrap_or(&inputs[0]);
                    kernel(Operation::$type, self.activation, [&inputs[0], &inputs[1], output])?;
                    Ok(vec![output.shaped(broadcast_shape(&inputs[0].shape, &inputs[1].shape)?)])
                }

                fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                    lower(plan, Operation::$type, self.activation, [&inputs[0], &inputs[1], &outputs[0]])
                }
            }
        )+
    };
}

arithmetic! {
    /// `left + right`.
    Add as add;
    /// `left - right`.
    Sub as sub;
    /// `left * right`. The product of int16 values may be int8.
    Mul as mul;
    /// `left / right`. Unquantised integers round towards zero, and an integer divisor of zero fails the run.
    Div as div;
    /// `(left - right)^2`.
    SquaredDifference as squared_difference;
    /// The greater of two values. As in TFLM, quantised values are not rescaled.
    Maximum as maximum;
    /// The lesser of two values. As in TFLM, quantised values are not rescaled.
    Minimum as minimum;
    /// `left`, times `right` where it is negative. int16 values take int8 slopes.
    Prelu as prelu;
    /// `left / right`, rounded down. An integer divisor of zero fails the run.
    FloorDiv as floor_div;
    /// The remainder of `left / right` that has the sign of `right`. An integer divisor of zero fails the run.
    FloorMod as floor_mod;
    /// `left` to the power of `right`. A negative integer exponent fails the run.
    Pow as pow;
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

/// An input that a kernel takes as it is, before its strides are known.
pub(super) const UNSCALED: BinaryInput =
    BinaryInput { strides: [0; 4], zero_point: 0, multiplier: Multiplier { mantissa: 0, shift: 0 } };

/// Checks the types and works out the kernel, all but its geometry.
fn kernel(operation: Operation, activation: Activation, [left, right, output]: [&Element; 3]) -> Result<Binary> {
    let allowed: Vec<_> = DType::ALL.iter().copied().filter(|dtype| operation.takes(*dtype)).collect();
    left.expect(&allowed)?;
    right.expect(&[if (operation, left.dtype) == (Operation::Prelu, DType::I16) { DType::I8 } else { left.dtype }])?;
    let narrows = (operation, left.dtype, output.dtype) == (Operation::Mul, DType::I16, DType::I8);
    ensure!(narrows || output.dtype == left.dtype, "it gives {}, not {}", left.dtype, output.dtype);
    let mut kernel = Binary {
        operation,
        dtype: left.dtype,
        result: output.dtype,
        counts: [0; 4],
        left: UNSCALED,
        right: UNSCALED,
        output: [0; 4],
        headroom: 0,
        multiplier: Multiplier::default(),
        zero_point: 0,
        clamp: activation.clamp(output)?,
    };
    if matches!(operation, Operation::Maximum | Operation::Minimum) {
        ensure!(activation == Activation::None, "it takes no `activation`");
    } else if matches!(left.dtype, DType::I8 | DType::I16) {
        quantize(&mut kernel, [left.quantization()?, right.quantization()?, output.quantization()?])?;
    } else {
        let is_plain = [left, right, output].iter().all(|element| element.scaling == Scaling::None);
        ensure!(is_plain, "it takes {} values only without a scale", left.dtype);
    }
    Ok(kernel)
}

fn quantize(kernel: &mut Binary, [left, right, to]: [Quantization; 3]) -> Result<()> {
    let (operation, is_wide) = (kernel.operation, kernel.dtype == DType::I16);
    // With a zero point, the product of two int16 values could overflow.
    let needs_symmetry = is_wide && matches!(operation, Operation::Mul | Operation::SquaredDifference);
    ensure!(!needs_symmetry || left.zero_point == 0 && right.zero_point == 0, "its i16 inputs need zero points of 0");
    kernel.headroom = match (operation, is_wide) {
        (Operation::Add | Operation::Sub, false) => 20,
        (Operation::Add | Operation::Sub, true) => 15,
        (Operation::SquaredDifference, false) => 7,
        _ => 0,
    };
    let [a, b, y] = [left, right, to].map(|quantization| f64::from(quantization.scale));
    let (shared, unit) = (2.0 * a.max(b), f64::from(1 << kernel.headroom));
    let ratios = match operation {
        Operation::Add | Operation::Sub => [a / shared, b / shared, shared / (unit * y)],
        Operation::SquaredDifference => [a / shared, b / shared, shared * shared / (unit * unit * y)],
        Operation::Prelu => [a / y, 0.0, a * b / y],
        Operation::Div => [0.0, 0.0, a / (b * y)],
        _ => [0.0, 0.0, a * b / y],
    };
    (kernel.left.zero_point, kernel.left.multiplier) = (left.zero_point, Multiplier::from_real(ratios[0]));
    (kernel.right.zero_point, kernel.right.multiplier) = (right.zero_point, Multiplier::from_real(ratios[1]));
    (kernel.zero_point, kernel.multiplier) = (to.zero_point, Multiplier::from_real(ratios[2]));
    Ok(())
}

fn lower(plan: &mut Lowering<'_>, operation: Operation, activation: Activation, tensors: [&Dense; 3]) -> Result<()> {
    let kernel = kernel(operation, activation, tensors.map(|dense| &dense.element))?;
    let [left, right, output] = tensors;
    let right = match right.dtype == left.dtype {
        true => right.clone(),
        false => plan.apply_folding(&Cast { output: Some(left.dtype.into()) }, right)?,
    };
    let views = [left, &right, output].map(|dense| dense.view().broadcast(&output.shape));
    plan.walk(views, &[], |counts, [left, right, output]| Binary {
        counts,
        left: BinaryInput { strides: left, ..kernel.left },
        right: BinaryInput { strides: right, ..kernel.right },
        output,
        ..kernel
    })
}

impl AddN {
    /// The int32 steps that int8 terms are summed in: those of TFLM, unless so many terms could overflow them.
    fn sum_type(terms: &[&TensorType]) -> Result<Element> {
        let scales = terms.iter().map(|term| Ok(term.quantization()?.scale)).collect::<Result<Vec<_>>>()?;
        let bits = (23 - terms.len().next_power_of_two().ilog2() as i32).min(19);
        let sum = Element::quantized(DType::I32, libm::ldexpf(scales.into_iter().fold(0.0, f32::max), -bits), 0);
        sum.quantization().map(|_| sum)
    }
}

impl Operator for AddN {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let terms: Vec<_> = inputs.iter().map(|term| &term.ty).collect();
        ensure!(terms.len() >= 2, "it needs two terms or more");
        let (first, output) = (terms[0], self.output.as_ref().unwrap_or(terms[0]));
        first.expect(&[DType::F32, DType::I8, DType::I32, DType::I64])?;
        for term in &terms {
            ensure!(term.shape == first.shape, "its terms {first} and {term} differ in shape");
            kernel(Operation::Add, Activation::None, [first, term, output])?;
        }
        if first.dtype == DType::I8 {
            Self::sum_type(&terms)?;
        }
        Ok(vec![output.shaped(first.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let types: Vec<_> = inputs.iter().map(|term| &term.ty).collect();
        let wide = (outputs[0].dtype == DType::I8).then(|| Self::sum_type(&types)).transpose()?;
        let mut sum: Option<Dense> = None;
        for term in inputs.iter() {
            let mut term = term.clone();
            if wide.is_some() {
                term = plan.apply(&Quantize { output: wide.clone() }, &[Some(&term)])?.remove(0);
                term.ty.element.scaling = Scaling::None;
            }
            sum = Some(match sum {
                Some(sum) => plan.apply(&Add::default(), &[Some(&sum), Some(&term)])?.remove(0),
                None => term,
            });
        }
        let mut sum = sum.ok_or_else(|| invalid!("it has no terms"))?;
        let Some(wide) = wide else { return plan.copy_dense(&sum, &outputs[0]) };
        sum.ty.element = wide;
        plan.apply_into(&Quantize { output: Some(outputs[0].element.clone()) }, &[Some(&sum)], outputs)
    }
}
