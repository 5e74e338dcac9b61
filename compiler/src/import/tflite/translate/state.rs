//! Resource variables and circular buffers.

use tinwork::tensor::DType;

use super::{
    super::{custom_options::CustomOptions, text},
    Node, Translator,
};
use crate::{
    Result, Value, bail, ensure,
    graph::TensorType,
    invalid,
    operators::{Concatenate, Slice},
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("ASSIGN_VARIABLE", assign_variable),
    ("CALL_ONCE", call_once),
    ("CIRCULAR_BUFFER", circular_buffer),
    ("READ_VARIABLE", read_variable),
    ("VAR_HANDLE", var_handle),
];

/// The longest stride of a circular buffer.
const MAX_CYCLES: i64 = 4096;

tables! {
    CallOnceOptions { 0 init_subgraph_index: u32 }
    VarHandleOptions<'a> { 0 container: &'a [u8], 1 shared_name: &'a [u8] }
}

fn var_handle(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options = node.options::<VarHandleOptions<'_>>()?;
    // Escaping keeps the keys of different variables different, and apart from those of tensors.
    let [container, name] = [options.container, options.shared_name]
        .map(|part| text(part).replace('%', "%25").replace(':', "%3A").replace('#', "%23"));
    let key = if container.is_empty() { name } else { format!("{container}:{name}") };
    node.scope.file.spend(key.len())?;
    node.scope.handles.insert(output_index(node)?, key);
    Ok(Vec::new())
}

fn call_once(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    node.scope.initialize(node.options::<CallOnceOptions>()?.init_subgraph_index as usize)?;
    Ok(Vec::new())
}

fn read_variable(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (key, stored) = (key(node)?, node.output_tensor(0)?.stored_type()?);
    Ok(vec![node.scope.read_resource(&key, stored)?])
}

fn assign_variable(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (key, value) = (key(node)?, node.input(1)?);
    node.scope.assign_resource(&key, value)?;
    Ok(Vec::new())
}

/// Gives its latest inputs along axis 1, and lets only one run in `cycles_max` go on to the next node.
fn circular_buffer(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (index, stored, input) = (output_index(node)?, node.output_tensor(0)?.stored_type()?, node.input(0)?);
    let ([batch, slots, columns, depth], given) = (stored.dims("output")?, node.input_type(0)?);
    let fits = batch == 1 && slots > 0 && given.shape == [1, 1, columns, depth];
    ensure!(fits, "its input {given} is not one row of its output {stored}, in a batch of one");
    let cycles = cycles(node.stored.custom_options, [slots, columns, depth])?;

    let row = node.scope.conform(input, &stored.shaped(given.shape))?;
    let history = node.scope.tensor_state(index, "/history", stored.shaped([1, slots - 1, columns, depth]))?;
    let old = node.builder().read_variable(history)?;
    let window = push(node, history, [old, row])?;
    if cycles == 1 {
        return Ok(vec![window]);
    }

    // One true flag goes round, and reaches the front on every last cycle.
    let mut flags = vec![0; cycles];
    flags[cycles - 1] = 1;
    let key = format!("{}#{}.{index}/phase", node.name, node.scope.index);
    let phase = node.scope.builder.variable_from(&key, TensorType::new(DType::Bool, [1, cycles]), flags)?;
    let old = node.builder().read_variable(phase)?;
    let is_due = node.builder().slice(old, Slice { starts: vec![0, 0], sizes: vec![1, 1], steps: Vec::new() })?;
    push(node, phase, [old, is_due])?;
    node.scope.define(index, window)?;
    node.scope.end_unless(is_due)?;
    Ok(Vec::new())
}

/// Joins a variable's rows and one more along axis 1, and keeps all but the first in the variable.
fn push(node: &mut Node<'_, '_>, state: Value, rows: [Value; 2]) -> Result<Value> {
    let sizes = node.scope.builder.type_of(state)?.shape;
    let starts = (0..sizes.len()).map(|axis| usize::from(axis == 1)).collect();
    let window = node.builder().concatenate(&rows, Concatenate { axis: 1 })?;
    let kept = node.builder().slice(window, Slice { starts, sizes, steps: Vec::new() })?;
    node.builder().assign_variable(state, kept)?;
    Ok(window)
}

/// A circular buffer's stride. For files from before the option, TensorFlow Lite Micro goes by the buffer's shape.
fn cycles(options: &[u8], shape: [usize; 3]) -> Result<usize> {
    let stated = if options.is_empty() { 0 } else { CustomOptions(options).real("cycles_max")? as i64 };
    Ok(match (stated, shape) {
        (cycles @ 1..=MAX_CYCLES, _) => cycles as usize,
        (cycles @ 1.., _) => bail!("its `cycles_max` is {cycles}, and the limit is {MAX_CYCLES}"),
        (_, [5 | 13 | 25, ..]) => 1,
        (_, [_, 2, 96]) => bail!("it has no `cycles_max`, which for this shape has no fixed default; set it"),
        _ => 2,
    })
}

fn key(node: &Node<'_, '_>) -> Result<String> {
    let key = node.scope.handle(node.stored.inputs.first().copied().unwrap_or(-1))?;
    node.scope.file.spend(key.len())?;
    Ok(key)
}

fn output_index(node: &Node<'_, '_>) -> Result<i32> {
    node.stored.outputs.first().copied().ok_or_else(|| invalid!("output 0 is missing"))
}
