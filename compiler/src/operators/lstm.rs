//! Long short-term memory.

use tinwork::{
    kernels::{Axis, Clamp, LSTM_GATE_BITS, LSTM_GATES, LogisticLines, LstmCell, Multiplier, Window},
    tensor::DType,
};
use zerocopy::IntoBytes;

use super::{Activation, Argument, Filtering, Inputs, Operator, Products, unary::samples};
use crate::{
    Optimize, Result, Value, bail, ensure,
    graph::{Constant, Element, Scaling, TensorType},
    plan::{Dense, Lowering, Slot},
};

operators! {
    /// Runs an LSTM over `[batch, steps, depth]`, and gives its hidden state after each step.
    ///
    /// The states are `[batch, units]`. `parameters` are four `[units, depth]` weights for the input, four
    /// `[units, units]` weights for the hidden state and four biases, each for the input, forget, cell and output gate.
    /// With int8 or int16 values, the cell state is int16 with a power of two as its scale.
    pub struct Lstm as lstm(input: Value, hidden_state: Value, cell_state: Value, parameters: &[Value]) -> Value {
        /// Input and result have their steps before their batch.
        pub time_major: bool,
        /// If positive, the greatest magnitude of the cell state.
        pub cell_clip: f32,
    }
}

/// The rows that go through the input's weights together, so that each weight is loaded once for them all. More would
/// save few cycles, and cost RAM and steps.
const ROWS_AT_ONCE: usize = 4;

/// Where each kind of parameter starts among the inputs.
const INPUT_WEIGHTS: usize = 3;
const HIDDEN_WEIGHTS: usize = INPUT_WEIGHTS + LSTM_GATES;
const BIASES: usize = HIDDEN_WEIGHTS + LSTM_GATES;

/// An LSTM with all its types decided.
struct Design {
    steps: usize,
    depth: usize,
    /// The products of the input and of the hidden state, for one step.
    products: [Products; 2],
    cell: LstmCell,
}

impl Lstm {
    /// The inputs that are matrices of weights.
    pub(crate) const WEIGHTS: std::ops::Range<usize> = INPUT_WEIGHTS..BIASES;

    fn design(&self, inputs: &Inputs<&TensorType>) -> Result<Design> {
        let count = inputs.iter().count() - INPUT_WEIGHTS;
        ensure!(count == 3 * LSTM_GATES, "it takes {} `parameters`, not {count}", 3 * LSTM_GATES);
        let (input, hidden, cell) = (inputs[0], inputs[1], inputs[2]);
        let ([outer, inner, depth], [units, _]) = (input.dims("input")?, inputs[INPUT_WEIGHTS].dims("parameters")?);
        let (batch, steps) = if self.time_major { (inner, outer) } else { (outer, inner) };
        input.expect(&[DType::F32, DType::I8, DType::I16])?;
        let cell_dtype = if input.dtype.is_float() { DType::F32 } else { DType::I16 };
        for (name, state, dtype) in [("hidden_state", hidden, input.dtype), ("cell_state", cell, cell_dtype)] {
            let fits = (state.dtype, state.elements()) == (dtype, batch * units);
            ensure!(fits, "its `{name}` is {state}, not {dtype}[{batch}, {units}]");
        }
        for (first, shape) in [(INPUT_WEIGHTS, &[units, depth][..]), (HIDDEN_WEIGHTS, &[units; 2]), (BIASES, &[units])]
        {
            let expected = TensorType::new(inputs[first].dtype, shape);
            for given in gates(inputs, first) {
                ensure!((given.dtype, &*given.shape) == (expected.dtype, shape), "a gate has {given}, not {expected}");
            }
        }
        let products = [
            gate_products(input, gates(inputs, INPUT_WEIGHTS), Some(inputs[BIASES].dtype), batch)?,
            gate_products(hidden, gates(inputs, HIDDEN_WEIGHTS), None, batch)?,
        ];
        let clip = if self.cell_clip > 0.0 { self.cell_clip } else { f32::INFINITY };
        let mut kernel = LstmCell {
            dtype: input.dtype,
            batch: batch as u32,
            units: units as u32,
            output_pitch: if self.time_major { units } else { steps * units } as u32,
            cell_bits: 0,
            cell_clamp: Clamp::of_floats(-clip, clip),
            multiplier: Multiplier::default(),
            zero_point: 0,
        };
        if !input.dtype.is_float() {
            let (hidden, cell) = (hidden.quantization()?, cell.quantization()?);
            let bits = (0..=LstmCell::MAX_CELL_BITS).find(|bits| cell.scale * (1 << bits) as f32 == 1.0);
            let Some(bits) = bits.filter(|_| cell.zero_point == 0) else {
                bail!(
                    "its `cell_state` is {}, and needs a power of two as its scale and no zero point",
                    inputs[2].element
                )
            };
            let max = i32::from((clip / cell.scale) as i16);
            kernel.cell_bits = bits;
            kernel.cell_clamp = Clamp { min: if self.cell_clip > 0.0 { -max } else { i16::MIN.into() }, max };
            kernel.multiplier = Multiplier::from_real(1.0 / f64::from(1 << 30) / f64::from(hidden.scale));
            kernel.zero_point = hidden.zero_point;
        }
        Ok(Design { steps, depth, products, cell: kernel })
    }
}

impl Operator for Lstm {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let units = self.design(&inputs.map(|input| &input.ty))?.cell.units as usize;
        Ok(vec![inputs[1].shaped([inputs[0].shape[0], inputs[0].shape[1], units])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let Design { steps, depth, products: [of_input, of_hidden], cell } =
            self.design(&inputs.map(|input| &input.ty))?;
        let (batch, units, size) = (cell.batch as usize, cell.units as usize, inputs[0].dtype.size());
        let [input_weights, hidden_weights, bias] =
            [INPUT_WEIGHTS, HIDDEN_WEIGHTS, BIASES].map(|first| interleave(plan, gates(inputs, first)));
        let (input_weights, hidden_weights, bias) = (input_weights?, hidden_weights?, bias?);
        let no_bias = plan.constant(&vec![0_u8; LSTM_GATES * units * of_hidden.kernel.arithmetic.dtypes()[2].size()]);
        let (input_scales, hidden_scales) = (plan.constant(&of_input.scales), plan.constant(&of_hidden.scales));

        let lines = LogisticLines::through(&samples()).filter(|_| !cell.dtype.is_float()).collect::<Vec<_>>();
        let lines = plan.constant(&lines);

        let rows = if plan.options().settings.optimize == Optimize::Ram { 1 } else { ROWS_AT_ONCE };
        let (group, shares) = ((rows / batch).clamp(1, steps), of_input.output.shaped([batch, units, LSTM_GATES]));
        let from_input = plan.temporary(shares.shaped([group, shares.elements()])).slot;
        // The bytes from one step to the next, in a sequence of `width` values a step.
        let pitch = |width: usize| (width * size * if self.time_major { batch } else { 1 }) as isize;
        let run = |plan: &mut Lowering<'_>, input: Slot, output: Slot, count: usize| {
            let mut kernel = of_input.kernel;
            kernel.window = match self.time_major || batch == 1 {
                true => Filtering::matrix(count * batch, depth, LSTM_GATES * units).window,
                false => Window {
                    rows: Axis::pointwise(count as u32, depth as u32, shares.elements() as u32),
                    columns: Axis { input_pitch: (steps * depth) as u32, ..kernel.window.columns },
                },
            };
            plan.call(kernel, &[input, input_weights, bias, input_scales, from_input])?;
            for step in 0..count as isize {
                let (hidden, from_hidden) = (inputs[1].slot, plan.temporary(shares.clone()).slot);
                plan.call(of_hidden.kernel, &[hidden, hidden_weights, no_bias, hidden_scales, from_hidden])?;
                let (from_input, output) =
                    (from_input.plus(step * shares.bytes() as isize), output.plus(step * pitch(units)));
                plan.call(cell, &[from_input, from_hidden, lines, inputs[2].slot, hidden, output])?;
            }
            Ok(())
        };
        let (input, output, rest) = (inputs[0].slot, outputs[0].slot, steps % group);
        plan.repeat(steps / group, |plan, pass| {
            let along = |slot, width| pass.along(slot, group as isize * pitch(width));
            run(plan, along(input, depth), along(output, units), group)
        })?;
        let done = (steps - rest) as isize;
        if rest > 0 {
            run(plan, input.plus(done * pitch(depth)), output.plus(done * pitch(units)), rest)
        } else {
            Ok(())
        }
    }
}

fn gates<T: Clone>(inputs: &Inputs<T>, first: usize) -> [T; LSTM_GATES] {
    std::array::from_fn(|gate| inputs[first + gate].clone())
}

/// `batch` rows of `values` times the weights of all gates, as one matrix whose rows are [interleaved](interleave).
fn gate_products(
    values: &TensorType,
    gates: [&TensorType; LSTM_GATES],
    bias: Option<DType>,
    batch: usize,
) -> Result<Products> {
    let ([units, depth], mut filter) = (gates[0].dims("parameters")?, Element::from(gates[0].dtype));
    let (channels, mut scales) = (LSTM_GATES * units, Vec::new());
    let all = TensorType::new(filter.dtype, [channels, depth]);
    all.check()?;
    ensure!(batch > 0 && all.elements() > 0, "its input or its weights are empty");
    if !filter.dtype.is_float() {
        let scale = |channel: usize| match &gates[channel % LSTM_GATES].scaling {
            Scaling::Tensor(quantization) if quantization.zero_point == 0 => Ok(quantization.scale),
            Scaling::Channel { axis: 0, scales, zero_points } if zero_points[channel / LSTM_GATES] == 0 => {
                Ok(scales[channel / LSTM_GATES])
            }
            _ => bail!("its weights need one scale or one for each unit, and no zero point"),
        };
        scales = (0..channels).map(scale).collect::<Result<_>>()?;
        filter = Element::per_channel(filter.dtype, 0, &scales);
    }
    let gate_scale = 1.0 / (1 << LSTM_GATE_BITS) as f32;
    let output =
        if values.dtype.is_float() { DType::F32.into() } else { Element::quantized(DType::I16, gate_scale, 0) };
    let (filtering, bias) =
        (Filtering::matrix(batch, depth, channels), bias.map(|dtype| TensorType::new(dtype, [channels])));
    let mut products =
        Products::new(filtering, [values, &filter.shaped(all.shape)], bias.as_ref(), Some(&output), Activation::None)?;
    if let Some(values) = values.per_tensor().filter(|_| !values.dtype.is_float()) {
        // TFLM rounds the product of the two scales to f32.
        let multiplier = |scale: &f32| Multiplier::from_real(f64::from(values.scale * scale) / f64::from(gate_scale));
        products.scales = scales.iter().map(multiplier).collect::<Vec<_>>().as_bytes().into();
    }
    Ok(products)
}

/// The gates' parameters as one tensor, in which the four rows of each unit follow each other.
fn interleave(plan: &mut Lowering<'_>, gates: [Dense; LSTM_GATES]) -> Result<Slot> {
    let (units, row) = (gates[0].shape[0], gates[0].elements() / gates[0].shape[0]);
    if let Some(known) = gates.iter().map(|gate| plan.known(gate)).collect::<Option<Vec<Constant>>>() {
        let bytes = row * gates[0].dtype.size();
        let rows = (0..units).flat_map(|unit| known.iter().map(move |gate| &gate.bytes[unit * bytes..][..bytes]));
        return Ok(plan.constant(&rows.collect::<Vec<_>>().concat()));
    }
    let all = plan.temporary(TensorType::new(gates[0].dtype, [units, LSTM_GATES, row]));
    for (position, gate) in gates.iter().enumerate() {
        plan.copy(&gate.reshaped([units, 1, row]).view(), &all.view().slice(1, position..position + 1))?;
    }
    Ok(all.slot)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        operators::{Logistic, Tanh},
        plan::evaluate,
    };

    #[test]
    fn the_lines_give_what_the_operators_give() {
        let (all, table) = (Vec::from_iter(i16::MIN..=i16::MAX), Vec::from_iter(LogisticLines::through(&samples())));
        let lines = LogisticLines::new(table[..].into()).unwrap();
        let input = Constant {
            ty: Element::quantized(DType::I16, 1.0 / 4096.0, 0).shaped([all.len()]),
            ..Constant::list(&all)
        };
        let results = |operator: &dyn Operator| evaluate(operator, &[Some(input.clone())]).unwrap()[0].values::<i16>();
        let output = Some(Element::quantized(DType::I16, 1.0 / 32768.0, 0));
        let (logistic, tanh) = (results(&Logistic { output: output.clone() }), results(&Tanh { output }));
        for (x, (logistic, tanh)) in all.into_iter().zip(logistic.into_iter().zip(tanh)) {
            assert_eq!((lines.logistic(x), lines.tanh(3 * i32::from(x))), (logistic.into(), tanh.into()), "{x}");
        }
    }
}
