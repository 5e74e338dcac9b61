//! Operators that reorder, join, repeat or pad.

use super::{Node, Translator, activation, shape::with_new_axis};
use crate::{
    Result, Value, ensure,
    graph::Constant,
    operators::{
        Activation, BatchToSpace, Border, Concatenate, Lookup, Pad, Reinterpret, SpaceToBatch, Tile, Transpose,
    },
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("BATCH_TO_SPACE_ND", |node| {
        let operator = BatchToSpace { block: node.sizes(1, "block_shape")?, crops: edges(node, 2, "crops")? };
        node.apply(&operator, [0])
    }),
    ("BROADCAST_TO", |node| {
        let (input, shape) = (node.input(0)?, node.sizes(1, "shape")?);
        broadcast(node, input, &shape)
    }),
    ("CONCATENATION", concatenation),
    ("DEPTH_TO_SPACE", depth_to_space),
    ("FILL", |node| {
        let (value, shape) = (node.input(1)?, node.sizes(0, "dims")?);
        let value = node.reshape_to(value, &[])?;
        broadcast(node, value, &shape)
    }),
    ("MIRROR_PAD", |node| {
        let mode = node.options::<MirrorPadOptions>()?.mode;
        ensure!(matches!(mode, 0 | 1), "its `mode` is {mode}, which is neither REFLECT nor SYMMETRIC");
        pad(node, if mode == 0 { Border::Reflect } else { Border::Symmetric })
    }),
    ("PACK", pack),
    ("PAD", |node| pad(node, Border::Constant)),
    ("PADV2", |node| pad(node, Border::Constant)),
    ("SPACE_TO_BATCH_ND", |node| {
        let operator = SpaceToBatch { block: node.sizes(1, "block_shape")?, padding: edges(node, 2, "paddings")? };
        let input = as_output(node, 0)?;
        Ok(vec![node.builder().space_to_batch(input, operator)?])
    }),
    ("SPACE_TO_DEPTH", space_to_depth),
    ("TILE", |node| {
        let multiples = node.sizes(1, "multiples")?;
        node.apply(&Tile { multiples }, [0])
    }),
    ("TRANSPOSE", |node| {
        let input = node.input_type(0)?;
        let order = node.integers(1, "perm")?.into_iter().map(|axis| input.axis(axis)).collect::<Result<_>>()?;
        node.apply(&Transpose { order }, [0])
    }),
    ("ZEROS_LIKE", |node| {
        let (shape, Constant { ty, bytes }) = (node.input_type(0)?.shape, Constant::zero(&node.output_element(0)?)?);
        // Both interpreters store zeros, whatever the zero point.
        let zero = node.builder().constant_bytes(ty, vec![0; bytes.len()])?;
        broadcast(node, zero, &shape)
    }),
];

tables! {
    BlockOptions { 0 block_size: i32 }
    ConcatenationOptions { 0 axis: i32, 1 activation: i8 }
    MirrorPadOptions { 0 mode: i8 }
    PackOptions { 1 axis: i32 }
}

/// An input's stored values, with the quantisation that the file gives the output.
pub(super) fn as_output(node: &mut Node<'_, '_>, position: usize) -> Result<Value> {
    let (input, from, to) = (node.input(position)?, node.input_type(position)?, node.output_element(0)?);
    ensure!(from.dtype == to.dtype, "input {position} is {}, but its output is {}", from.dtype, to.dtype);
    if from.element == to { Ok(input) } else { node.builder().reinterpret(input, Reinterpret { output: Some(to) }) }
}

/// An input that gives a number for the start and for the end of some axes.
fn edges(node: &mut Node<'_, '_>, position: usize, role: &str) -> Result<Vec<[usize; 2]>> {
    let sizes = node.sizes(position, role)?;
    let (pairs, odd) = sizes.as_chunks();
    ensure!(odd.is_empty(), "its `{role}` has {} values, not two for each axis", sizes.len());
    Ok(pairs.into())
}

fn pad(node: &mut Node<'_, '_>, border: Border) -> Result<Vec<Value>> {
    let (input, amounts) = (as_output(node, 0)?, edges(node, 1, "paddings")?);
    let value = node.optional(2)?.map(|_| as_output(node, 2)).transpose()?;
    Ok(vec![node.builder().pad(input, value, Pad { amounts, border })?])
}

fn broadcast(node: &mut Node<'_, '_>, value: Value, shape: &[usize]) -> Result<Vec<Value>> {
    let input = node.scope.builder.type_of(value)?;
    let own = [&vec![1; shape.len().saturating_sub(input.rank())], &input.shape[..]].concat();
    let fits = own.len() == shape.len() && own.iter().zip(shape).all(|(own, size)| *own == 1 || own == size);
    ensure!(fits, "{input} cannot be broadcast to {shape:?}");
    let multiples = own.iter().zip(shape).map(|(own, size)| if *own == 1 { *size } else { 1 }).collect();
    let value = node.reshape_to(value, &own)?;
    Ok(vec![node.builder().tile(value, Tile { multiples })?])
}

fn concatenation(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options: ConcatenationOptions = node.options()?;
    let is_plain = activation(options.activation)? == Activation::None;
    ensure!(is_plain, "it has a `fused_activation_function`, which no interpreter takes; apply it separately");
    let parts = (0..node.stored.inputs.len()).map(|position| part(node, position)).collect::<Result<Vec<_>>>()?;
    Ok(vec![node.builder().concatenate(&parts, Concatenate { axis: options.axis.into() })?])
}

/// An input of a concatenation, in the output's quantisation.
fn part(node: &mut Node<'_, '_>, position: usize) -> Result<Value> {
    let (from, to) = (node.input_type(position)?.element, node.output_element(0)?);
    // Interpreters rescale only bytes.
    if from == to || from.dtype != to.dtype || from.dtype.size() > 1 {
        return as_output(node, position);
    }
    let ((min, max), old, new) = (to.range(), from.quantization()?, to.quantization()?);
    let scale = old.scale * (1.0 / new.scale);
    let rescaled = |byte: u8| {
        let stored = if min < 0 { f32::from(byte as i8) } else { f32::from(byte) };
        let steps = (stored * scale + -old.zero_point as f32 * scale).round() as i32;
        steps.saturating_add(new.zero_point).clamp(min, max) as u8
    };
    Ok(node.apply(&Lookup { table: (0..=u8::MAX).map(rescaled).collect(), output: Some(to) }, [position])?[0])
}

fn pack(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (axis, mut parts) = (node.options::<PackOptions>()?.axis.into(), Vec::new());
    for position in 0..node.stored.inputs.len() {
        let (part, shape) = (as_output(node, position)?, with_new_axis(&node.input_type(position)?, axis)?);
        parts.push(node.reshape_to(part, &shape)?);
    }
    Ok(vec![node.builder().concatenate(&parts, Concatenate { axis })?])
}

fn block_size(node: &Node<'_, '_>) -> Result<usize> {
    let size = node.options::<BlockOptions>()?.block_size;
    ensure!((1..=1 << 14).contains(&size), "its `block_size` is {size}");
    Ok(size as usize)
}

fn depth_to_space(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let ([batch, rows, columns, depth], block) = (node.input_type(0)?.dims("input")?, block_size(node)?);
    ensure!(depth.is_multiple_of(block * block), "its `block_size` of {block} does not fit {depth} channels");
    let result = [batch, rows * block, columns * block, depth / block / block];
    swap_middle_axes(node, [batch * rows, columns, block, depth / block], result)
}

fn space_to_depth(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let ([batch, rows, columns, depth], block) = (node.input_type(0)?.dims("input")?, block_size(node)?);
    ensure!(rows % block + columns % block == 0, "its `block_size` of {block} does not divide {rows} by {columns}");
    let result = [batch, rows / block, columns / block, depth * block * block];
    swap_middle_axes(node, [batch * rows / block, block, columns / block, block * depth], result)
}

fn swap_middle_axes(node: &mut Node<'_, '_>, cut: [usize; 4], result: [usize; 4]) -> Result<Vec<Value>> {
    let input = node.input(0)?;
    let cut = node.reshape_to(input, &cut)?;
    let swapped = node.builder().transpose(cut, Transpose { order: vec![0, 2, 1, 3] })?;
    Ok(vec![node.reshape_to(swapped, &result)?])
}
