//! Filters that are factored into one over features and one over time.

use tinwork::{
    kernels::{self, Multiplier},
    tensor::{DType, Quantization},
};
use zerocopy::IntoBytes;

use super::{Activation, Argument, Filtering, Inputs, Kind, Operator, Products};
use crate::{
    Result, Value, ensure,
    graph::{Element, TensorType},
    invalid,
    plan::{Dense, Lowering},
};

operators! {
    /// Multiplies `[batch, depth]` by `[filters, depth]`, weighs each filter's latest results by `[filters, memory]`,
    /// oldest first, and sums each `rank` filters.
    ///
    /// `state` is `[batch, filters, memory]`, of the type of `time_weights`. It holds rings, whose newest elements lie
    /// at `position_state`, one u32.
    pub struct Svdf as svdf(
        input: Value,
        feature_weights: Value,
        time_weights: Value,
        bias: Option<Value>,
        state: Value,
        position_state: Value,
    ) -> Value {
        /// The filters that each result sums.
        pub rank: usize = 1,
        /// The fused activation.
        pub activation: Activation,
        /// The result's quantisation, if not the input's.
        pub output: Option<Element>,
    }
}

impl Svdf {
    /// The products that give the features, the kernel that weighs them, and the result's type.
    fn design(&self, inputs: &Inputs<&TensorType>) -> Result<(Products, kernels::Svdf, TensorType)> {
        let (input, features, time, state, position) = (inputs[0], inputs[1], inputs[2], inputs[4], inputs[5]);
        let ([batch, depth], [filters, memory]) = (input.dims("input")?, time.dims("time_weights")?);
        let (output, is_float) = (self.output.as_ref().unwrap_or(input), input.dtype.is_float());
        input.expect(&[DType::F32, DType::I8])?;
        output.expect(&[input.dtype])?;
        state.expect(if is_float { &[DType::F32] } else { &[DType::I8, DType::I16] })?;
        ensure!(
            self.rank > 0 && filters.is_multiple_of(self.rank),
            "its `rank` of {} does not divide its {filters} filters",
            self.rank
        );
        ensure!(features.shape == [filters, depth], "its `feature_weights` are {features}, not [{filters}, {depth}]");
        ensure!(
            time.dtype == state.dtype,
            "its `time_weights` are {time}, but its state is {state}; quantise all of the layer or none"
        );
        ensure!(
            state.shape == [batch, filters, memory] && state.elements() > 0,
            "its `state` {state} does not fit {input} and {time}"
        );
        ensure!((position.dtype, position.elements()) == (DType::U32, 1), "its `position_state` must be one u32");
        let units = filters / self.rank;
        if let Some(bias) = inputs.get(3) {
            let dtype = if is_float { DType::F32 } else { DType::I32 };
            ensure!((bias.dtype, bias.elements()) == (dtype, units), "its `bias` is {bias}, not {dtype}[{units}]");
        }

        let filtering = Filtering::matrix(batch, depth, filters);
        let mut products = Products::new(filtering, [input, features], None, Some(state), Activation::None)?;
        let mut kernel = kernels::Svdf {
            dtype: state.dtype,
            batch: batch as u32,
            units: units as u32,
            rank: self.rank as u32,
            memory: memory as u32,
            state_zero_point: 0,
            multiplier: Multiplier::default(),
            output_zero_point: 0,
            clamp: self.activation.clamp(output)?,
        };
        if !is_float {
            let (kept, result) = (state.quantization()?, output.quantization()?);
            // As in TFLM, a feature saturates before it gets its zero point.
            products.scales = multiplier(input.quantization()?, features, kept)?.as_bytes().into();
            kernel.state_zero_point = std::mem::take(&mut products.kernel.output_zero_point);
            kernel.multiplier = multiplier(kept, time, result)?;
            kernel.output_zero_point = result.zero_point;
        }
        Ok((products, kernel, output.shaped([batch, units])))
    }
}

impl Operator for Svdf {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let is_constant = [2, 3].into_iter().filter_map(|at| inputs.get(at)).all(|input| input.kind == Kind::Constant);
        ensure!(is_constant, "its `time_weights` and `bias` must be constants");
        Ok(vec![self.design(&inputs.map(|input| &input.ty))?.2])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (products, kernel, _) = self.design(&inputs.map(|input| &input.ty))?;
        let features = plan.temporary(inputs[4].shaped(&inputs[4].shape[..2]));
        products.lower(plan, &Inputs(vec![Some(inputs[0].clone()), Some(inputs[1].clone())]), &features, 1)?;

        let known =
            |dense| plan.known(dense).ok_or_else(|| invalid!("its `time_weights` and `bias` must be constants"));
        let (time, bias) = (known(&inputs[2])?, inputs.get(3).map(known).transpose()?);
        let mut bias: Vec<i32> = bias.map_or_else(|| vec![0; kernel.units as usize], |bias| bias.values());
        if kernel.state_zero_point != 0 {
            for (bias, weights) in bias.iter_mut().zip(time.integers()?.chunks((kernel.rank * kernel.memory) as usize))
            {
                *bias = bias.wrapping_sub(kernel.state_zero_point.wrapping_mul(weights.iter().sum::<i64>() as i32));
            }
        }
        let rows = time.bytes.chunks(kernel.memory as usize * time.dtype.size());
        let (twice, bias) =
            (plan.constant(&rows.flat_map(|row| row.repeat(2)).collect::<Vec<_>>()), plan.constant(&bias));
        plan.call(kernel, &[features.slot, twice, bias, inputs[4].slot, inputs[5].slot, outputs[0].slot])
    }
}

/// The factor from products of `values` and `weights` to `result`, worked out in f32 as TFLM does.
fn multiplier(values: Quantization, weights: &Element, result: Quantization) -> Result<Multiplier> {
    let weights = weights.per_tensor().filter(|weights| weights.zero_point == 0);
    let weights = weights.ok_or_else(|| invalid!("its weights need one scale and no zero point"))?;
    Ok(Multiplier::from_real((values.scale * weights.scale / result.scale).into()))
}
