//! Reductions, running sums and normalisation.

use std::ops::Range;

use tinwork::{
    kernels::{Lanes, Multiplier, Normalize, Reduce, Reduction, Scan},
    tensor::DType,
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{Element, Scaling, TensorType},
    plan::{Dense, Lowering},
};

/// Declares the reductions, which differ only in what they compute and the types that they take, among other operators.
macro_rules! reductions {
    ($($(#[doc = $doc:literal])* $type:ident as $method:ident: $reduction:ident, $is_mean:literal, [$($dtype:ident),+];)+ { $($others:tt)* }) => {
        operators! {
            $($(#[doc = $doc])*
            pub struct $type as $method(input: Value) -> Value {
                /// The axes to reduce. Negative ones count from the end.
                pub axes: Vec<i64>,
                /// Whether those axes stay, with a size of one.
                pub keep_dims: bool,
                /// The result's quantisation, if not the input's. Only a sum or a mean can change it.
                pub output: Option<Element>,
            })+
            $($others)*
        }

        $(impl Operator for $type {
            fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                let (input, output) = (&inputs[0], self.output.as_ref().unwrap_or(&inputs[0]));
                input.expect(&[$(DType::$dtype),+])?;
                let reducer = Reducer::new(Reduction::$reduction, $is_mean, input, &self.axes)?;
                reducer.kernel(input, output)?;
                Ok(vec![output.shaped(reducer.shape(input, self.keep_dims))])
            }

            fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                Reducer::new(Reduction::$reduction, $is_mean, &inputs[0], &self.axes)?.lower(plan, &inputs[0], &outputs[0])
            }
        })+
    };
}

reductions! {
    /// The mean along some axes.
    Mean as mean: Sum, true, [F32, I8, U8, I16];
    /// The sum along some axes.
    Sum as sum: Sum, false, [F32, I8, U8, I16, I32];
    /// The greatest value along some axes.
    ReduceMax as reduce_max: Max, false, [F32, I8, U8, I16, I32];
    /// The least value along some axes.
    ReduceMin as reduce_min: Min, false, [F32, I8, U8, I16, I32];
    /// The product along some axes.
    ReduceProd as reduce_prod: Product, false, [F32, I32];
    /// Whether all values along some axes are true.
    ReduceAll as reduce_all: Min, false, [Bool];
    /// Whether any value along some axes is true.
    ReduceAny as reduce_any: Max, false, [Bool];

    {
        /// The running sum along an axis.
        pub struct Cumsum as cumsum(input: Value) -> Value {
            /// The axis. A negative one counts from the end.
            pub axis: i64,
            /// Whether each sum leaves its own element out.
            pub exclusive: bool,
            /// Whether sums run from the end.
            pub reverse: bool,
            /// The result's quantisation, if not the input's.
            pub output: Option<Element>,
        }

        /// Divides each row along the last axis by its Euclidean length. An int8 result has a scale of 1/128.
        pub struct L2Normalization as l2_normalization(input: Value) -> Value {}
    }
}

/// The lanes of a tensor of this shape that run along neighbouring `axes`.
pub(super) fn lanes(shape: &[usize], axes: Range<usize>) -> Lanes {
    let size = |sizes: &[usize]| sizes.iter().product::<usize>() as u32;
    Lanes { outer: size(&shape[..axes.start]), inner: size(&shape[axes.end..]), depth: size(&shape[axes]) }
}

/// Checks that a 32-bit sum can hold `depth` terms, each the distance of an `input` from its zero point to this `power`.
fn ensure_sum_fits(input: &Element, depth: u32, power: u32) -> Result<()> {
    let ((min, max), zero_point) = (input.range(), input.quantization()?.zero_point);
    let (below, above) = (zero_point.abs_diff(min).pow(power).max(1), zero_point.abs_diff(max).pow(power).max(1));
    let limit = ((1 << 31) / below).min(i32::MAX as u32 / above) - u32::from(power > 1);
    ensure!(depth <= limit, "it sums {depth} values, and the limit for {} is {limit}; work in two stages", input.dtype);
    Ok(())
}

/// One reduction of one tensor.
struct Reducer {
    reduction: Reduction,
    is_mean: bool,
    is_reduced: Vec<bool>,
}

impl Reducer {
    fn new(reduction: Reduction, is_mean: bool, input: &TensorType, axes: &[i64]) -> Result<Self> {
        let mut is_reduced = vec![false; input.rank()];
        // A scalar is its own reduction, whatever axis is named.
        for axis in axes.iter().filter(|_| input.rank() > 0) {
            let axis = input.axis(*axis)?;
            ensure!(input.shape[axis] > 0, "its `axes` include axis {axis} of {input}, which is empty");
            is_reduced[axis] = true;
        }
        Ok(Self { reduction, is_mean, is_reduced })
    }

    fn shape(&self, input: &TensorType, keep_dims: bool) -> Vec<usize> {
        let size = |(size, is_reduced): (&usize, &bool)| if *is_reduced { keep_dims.then_some(1) } else { Some(*size) };
        input.shape.iter().zip(&self.is_reduced).filter_map(size).collect()
    }

    /// An order of the axes that brings the reduced ones together, and where they then lie.
    fn order(&self, input: &TensorType) -> (Vec<usize>, Range<usize>) {
        let last =
            (0..input.rank()).rfind(|axis| self.is_reduced[*axis] && input.shape[*axis] > 1).map_or(0, |axis| axis + 1);
        let (reduced, kept): (Vec<_>, Vec<_>) = (0..last).partition(|axis| self.is_reduced[*axis]);
        let start = kept.len();
        (kept.into_iter().chain(reduced).chain(last..input.rank()).collect(), start..last)
    }

    fn kernel(&self, input: &TensorType, output: &Element) -> Result<Reduce> {
        ensure!(input.dtype == output.dtype, "its input is {}, but its `output` is {}", input.dtype, output.dtype);
        ensure!(!matches!(input.scaling, Scaling::Channel { .. }), "its input has a scale for each channel");
        let (order, axes) = self.order(input);
        let lanes = lanes(&order.iter().map(|axis| input.shape[*axis]).collect::<Vec<_>>(), axes);
        let dtype = if input.dtype == DType::Bool { DType::U8 } else { input.dtype };
        let (reduction, divisor) = (self.reduction, if self.is_mean { lanes.depth } else { 1 });
        let plain =
            Reduce { reduction, dtype, lanes, divisor, bias: 0, multiplier: Multiplier::default(), zero_point: 0 };
        if reduction != Reduction::Sum || dtype.size() == 4 {
            let is_same = dtype.is_float() || input.element == *output;
            ensure!(is_same, "its `output` is {output}, and must be the same as its input, {}", input.element);
            let selects = matches!(reduction, Reduction::Max | Reduction::Min);
            ensure!(selects || dtype.is_float() || input.scaling == Scaling::None, "it cannot take quantised {dtype}");
            return Ok(plain);
        }
        let (from, to) = (input.quantization()?, output.quantization()?);
        ensure_sum_fits(input, lanes.depth, 1)?;
        // The mantissa is divided after it has been rounded, as in TFLM, and raised first to keep its precision.
        let ratio = Multiplier::from_real(f64::from(from.scale) / f64::from(to.scale));
        let raise = (divisor.ilog2() as i32).min(31 + ratio.shift);
        let mantissa = ((i64::from(ratio.mantissa) << raise) / i64::from(divisor)) as i32;
        let (multiplier, bias) =
            (Multiplier { mantissa, shift: ratio.shift - raise }, -from.zero_point * lanes.depth as i32);
        Ok(Reduce { bias, multiplier, zero_point: to.zero_point, ..plain })
    }

    fn lower(&self, plan: &mut Lowering<'_>, input: &Dense, output: &Dense) -> Result<()> {
        // This copy is no more than a view unless a kept axis lies between reduced ones.
        let ordered = input.view().permuted(&self.order(input).0);
        let gathered = plan.temporary(input.shaped(ordered.shape.clone()));
        plan.copy(&ordered, &gathered.view())?;
        plan.call(self.kernel(input, output)?, &[gathered.slot, output.slot])
    }
}

impl Cumsum {
    fn kernel(&self, input: &TensorType) -> Result<Scan> {
        let (axis, output) = (input.axis(self.axis)?, self.output.as_ref().unwrap_or(input));
        input.expect(&[DType::F32, DType::I8, DType::I32])?;
        output.expect(&[input.dtype])?;
        let lanes = lanes(&input.shape, axis..axis + 1);
        let (zero_points, multiplier) = if input.dtype == DType::I8 {
            let (from, to) = (input.quantization()?, output.quantization()?);
            ensure_sum_fits(input, lanes.depth, 1)?;
            ([from.zero_point, to.zero_point], Multiplier::from_real(f64::from(from.scale) / f64::from(to.scale)))
        } else {
            let is_plain = input.dtype.is_float() || [input, output].iter().all(|side| side.scaling == Scaling::None);
            ensure!(is_plain, "it cannot take quantised {}", input.dtype);
            Default::default()
        };
        let (exclusive, reverse) = (self.exclusive.into(), self.reverse.into());
        Ok(Scan { dtype: input.dtype, lanes, exclusive, reverse, zero_points, multiplier })
    }
}

impl Operator for Cumsum {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.kernel(&inputs[0])?;
        Ok(vec![self.output.as_ref().unwrap_or(&inputs[0]).shaped(inputs[0].shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.call(self.kernel(&inputs[0])?, &[inputs[0].slot, outputs[0].slot])
    }
}

impl Operator for L2Normalization {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[DType::F32, DType::I8])?;
        let depth = input.shape[input.axis(-1)?];
        if input.dtype == DType::F32 {
            return Ok(vec![input.ty.clone()]);
        }
        ensure_sum_fits(input, depth as u32, 2)?;
        Ok(vec![Element::quantized(DType::I8, 1.0 / 128.0, 0).shaped(input.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let input = &inputs[0];
        let Lanes { outer: rows, depth, .. } = lanes(&input.shape, input.rank() - 1..input.rank());
        let zero_point = input.per_tensor().map_or(0, |quantization| quantization.zero_point);
        plan.call(Normalize { dtype: input.dtype, rows, depth, zero_point }, &[input.slot, outputs[0].slot])
    }
}
