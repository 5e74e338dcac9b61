//! Layers that keep their state in tensors.

use std::ops::Range;

use tinwork::tensor::DType;

use super::{Node, Translator, activation};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    operators::{Activation, Lstm, Svdf},
};

pub(super) const TABLE: &[(&str, Translator)] = &[("SVDF", svdf), ("UNIDIRECTIONAL_SEQUENCE_LSTM", lstm)];

tables! {
    SvdfOptions { 0 rank: u32, 1 fused_activation_function: i8 }
    LstmOptions { 0 fused_activation_function: i8, 1 cell_clip: f32, 3 time_major: bool, 5 diagonal_recurrent_tensors: bool }
}

const TANH: i8 = 4;

/// What else an LSTM can have, by the positions of its inputs.
const LSTM_EXTRAS: [(&str, Range<usize>); 3] =
    [("peephole connections", 9..12), ("a projection", 16..18), ("layer normalisation", 20..24)];

fn lstm(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    const WAY_OUT: &str = "which is not supported; use a plain LSTM, or unroll the layer before converting it";
    let options = node.options::<LstmOptions>()?;
    let is_given = |position: usize| node.stored.inputs.get(position).is_some_and(|index| *index != -1);
    for (extra, mut positions) in LSTM_EXTRAS {
        ensure!(!positions.any(is_given), "it is an LSTM with {extra}, {WAY_OUT}");
    }
    ensure!(is_given(1), "it is an LSTM with coupled input and forget gates, {WAY_OUT}");
    ensure!(!options.diagonal_recurrent_tensors, "it has `diagonal_recurrent_tensors`, {WAY_OUT}");
    ensure!(options.fused_activation_function == TANH, "its `fused_activation_function` is other than TANH, {WAY_OUT}");

    let (input, parameters) = (node.input(0)?, (1..9).chain(12..16).map(|position| node.input(position)));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;
    let [(hidden, hidden_type), (cell, cell_type)] = [state_tensor(node, 18)?, state_tensor(node, 19)?];
    let (hidden, cell) =
        (node.scope.tensor_state(hidden, "", hidden_type)?, node.scope.tensor_state(cell, "", cell_type)?);
    let operator = Lstm { time_major: options.time_major, cell_clip: options.cell_clip };
    Ok(vec![node.builder().lstm(input, hidden, cell, &parameters, operator)?])
}

fn svdf(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (options, (index, stored)) = (node.options::<SvdfOptions>()?, state_tensor(node, 4)?);
    let (input, features, mut time, bias) = (node.input(0)?, node.input(1)?, node.input(2)?, node.optional(3)?);
    let ([batch, _], [filters, memory]) =
        (node.input_type(0)?.dims("input")?, node.input_type(2)?.dims("weights_time")?);
    if stored.dtype.is_float() && node.input_type(2)?.dtype == DType::I8 {
        time = node.scope.builder.dequantize(time)?;
    }
    // The rings are not in the file's order. With their own shape, nothing else can take them for the tensor.
    let state = node.scope.tensor_state(index, "", stored.shaped([batch, filters, memory]))?;
    let position = node.scope.tensor_state(index, "/position", TensorType::new(DType::U32, []))?;
    // Both of TensorFlow's interpreters ignore the activation of a quantised layer.
    let activation =
        if stored.dtype.is_float() { activation(options.fused_activation_function)? } else { Activation::None };
    let operator = Svdf { rank: options.rank as usize, activation, output: node.output()? };
    Ok(vec![node.builder().svdf(input, features, time, bias, state, position, operator)?])
}

/// The index and the type of the input at `position`, which must be a variable.
fn state_tensor(node: &Node<'_, '_>, position: usize) -> Result<(i32, TensorType)> {
    let index = node.stored.inputs.get(position).copied().unwrap_or(-1);
    let tensor = node.scope.tensor(index).ok().filter(|tensor| tensor.is_variable);
    let tensor =
        tensor.ok_or_else(|| crate::invalid!("input {position} is its state, and must be a variable tensor"))?;
    Ok((index, tensor.stored_type()?))
}
