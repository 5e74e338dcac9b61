//! Rules that merge or remove reshapes and transposes.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::{Node, Scaling},
    operators::{Declared, MatMul, Mean, ReduceMax, ReduceMin, Reshape, Sum, Transpose, is_elementwise},
};

/// The axes of a shape that have more or less than one position. The others do not affect where elements lie.
pub(super) fn long_axes(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).filter(|axis| shape[*axis] != 1).collect()
}

fn long_sizes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|size| *size != 1).collect()
}

impl Rewriter {
    pub(super) fn shape(&self, value: Value) -> Vec<usize> {
        self.builder.function().value(value).ty.shape.clone()
    }

    /// `value` in another shape, by one reshape at most.
    pub(super) fn reshaped(&mut self, value: Value, shape: &[usize]) -> Result<Value> {
        let source = self.producer::<Reshape>(value).and_then(|(_, node)| node.input(0)).unwrap_or(value);
        if self.shape(source) == shape { Ok(source) } else { self.builder.reshape(source, Reshape::to(shape)) }
    }

    /// What `value` was before any reshape that only adds or drops axes of size one.
    pub(super) fn before_unit_axes(&self, value: Value) -> Value {
        let source = self.producer::<Reshape>(value).and_then(|(_, node)| node.input(0));
        source.filter(|source| long_sizes(&self.shape(*source)) == long_sizes(&self.shape(value))).unwrap_or(value)
    }

    /// What `value` is a transpose of, and for each of its long axes, which of that source's long axes it is.
    fn before_transpose(&self, value: Value) -> Option<(Value, Vec<usize>)> {
        let (transpose, node) = self.producer::<Transpose>(self.before_unit_axes(value))?;
        let source = node.input(0)?;
        Some((source, long_order(&transpose.order, &self.shape(source))))
    }

    /// The transpose of `value`, by one copy at most from whatever `value` is a transpose of.
    fn transposed(&mut self, value: Value, transpose: Transpose) -> Result<Value> {
        let ty = self.builder.type_of(value)?;
        let (shape, own) = (transpose.result(&ty).shape, long_order(&transpose.order, &ty.shape));
        let (source, order) = match self.before_transpose(value) {
            _ if matches!(ty.scaling, Scaling::Channel { .. }) => return self.builder.transpose(value, transpose),
            Some((source, earlier)) => (source, own.iter().map(|axis| earlier[*axis]).collect()),
            None if own.is_sorted() => (value, own),
            None => return self.builder.transpose(value, transpose),
        };
        if order.is_sorted() {
            return self.reshaped(source, &shape);
        }
        let name = self.builder.take_name();
        let source = self.reshaped(source, &long_sizes(&self.shape(source)))?;
        let moved = self.builder.named(&name).transpose(source, Transpose { order })?;
        self.reshaped(moved, &shape)
    }
}

/// An order of the axes of `shape`, as an order of just its long ones.
fn long_order(order: &[usize], shape: &[usize]) -> Vec<usize> {
    let long = long_axes(shape);
    order.iter().filter_map(|axis| long.iter().position(|long| long == axis)).collect()
}

/// Reshapes in a row become one, or none.
pub(super) fn merge_reshapes(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let (Some(reshape), Some(input)) = (node.as_operator::<Reshape>(), node.input(0)) else { return Ok(None) };
    let shape = rewriter.builder.check(&reshape, &node.inputs)?.remove(0).shape;
    if rewriter.producer::<Reshape>(input).is_none() && rewriter.shape(input) != shape {
        return Ok(None);
    }
    Ok(Some(vec![rewriter.reshaped(input, &shape)?]))
}

/// Transposes in a row become one, and one that moves no element becomes a reshape.
pub(super) fn merge_transposes(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let (Some(transpose), Some(input)) = (node.as_operator(), node.input(0)) else { return Ok(None) };
    Ok(Some(vec![rewriter.transposed(input, transpose)?]))
}

/// An elementwise node works on what comes before a transpose, so that the transpose may meet its inverse.
pub(super) fn delay_transposes(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let operator = rewriter.builder.operators().instantiate(node)?;
    if !is_elementwise(operator.declaration()) {
        return Ok(None);
    }
    let (shape, inputs) =
        (rewriter.builder.check(&*operator, &node.inputs)?.remove(0).shape, node.inputs.iter().flatten());
    let saved = inputs.clone().filter(|input| rewriter.is_used_once(**input) && rewriter.shape(**input) == shape);
    let Some((transpose, _)) = saved.filter_map(|input| rewriter.producer::<Transpose>(*input)).next() else {
        return Ok(None);
    };
    let is_free = |input: &Value| {
        let is_per_channel = matches!(rewriter.builder.function().value(*input).ty.scaling, Scaling::Channel { .. });
        let is_same = rewriter.producer::<Transpose>(*input).is_some_and(|(own, _)| own == transpose);
        !is_per_channel && (is_same || rewriter.builder.is_constant(*input))
    };
    if !inputs.clone().all(is_free) {
        return Ok(None);
    }
    let mut inverse = Transpose { order: (0..shape.len()).collect() };
    inverse.order.sort_by_key(|axis| transpose.order[*axis]);
    let (mut moved, name) = (node.clone(), rewriter.builder.take_name());
    for input in moved.inputs.iter_mut().flatten() {
        let own = rewriter.shape(*input);
        let full = rewriter.reshaped(*input, &[vec![1; shape.len() - own.len()], own].concat())?;
        *input = rewriter.transposed(full, inverse.clone())?;
    }
    rewriter.builder.named(&name);
    let results = match super::tables::tabulate(rewriter, &moved)? {
        Some(results) => results,
        None => rewriter.builder.apply(&*operator, &moved.inputs)?,
    };
    Ok(Some(vec![rewriter.builder.transpose(results[0], transpose)?]))
}

/// The transposes that a matrix product needs join those that come before it.
pub(super) fn orient_matrices(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let (Some(product), [Some(left), Some(right)]) = (node.as_operator::<MatMul>(), &node.inputs[..]) else {
        return Ok(None);
    };
    let (mut sides, name) = ([*left, *right], rewriter.builder.take_name());
    for (side, _) in sides.iter_mut().zip(product.needs_transposing()).filter(|(_, needs)| *needs) {
        *side = rewriter.transposed(*side, Transpose::matrices(rewriter.shape(*side).len()))?;
    }
    let product = MatMul { transpose_left: false, transpose_right: true, ..product };
    Ok(Some(vec![rewriter.builder.named(&name).mat_mul(sides[0], sides[1], product)?]))
}

/// A reduction takes its elements from before a transpose, if it would meet them in the same order.
pub(super) fn reduce_before_transpose(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let is_reduction = [Mean::NAME, Sum::NAME, ReduceMax::NAME, ReduceMin::NAME].contains(&node.operator.as_str());
    let Some(input) = node.input(0).filter(|_| is_reduction) else { return Ok(None) };
    let Some((source, order)) = rewriter.before_transpose(input) else { return Ok(None) };
    // All of them have the same attributes.
    let (ty, axes) = (rewriter.builder.type_of(input)?, Mean::from_attributes(&node.attributes)?.axes);
    let (mut reduced, mut kept, source_axes) = (Vec::new(), Vec::new(), long_axes(&rewriter.shape(source)));
    for (axis, from) in long_axes(&ty.shape).into_iter().zip(order) {
        let is_reduced = axes.iter().any(|named| ty.axis(*named).is_ok_and(|named| named == axis));
        if is_reduced { &mut reduced } else { &mut kept }.push(source_axes[from]);
    }
    if reduced.is_empty() || !reduced.is_sorted() || !kept.is_sorted() {
        return Ok(None);
    }
    let (operators, mut moved) = (rewriter.builder.operators().clone(), node.clone());
    moved.attributes.insert("axes".into(), reduced.into());
    let shape = rewriter.builder.check(&*operators.instantiate(node)?, &node.inputs)?.remove(0).shape;
    let result = rewriter.builder.apply(&*operators.instantiate(&moved)?, &[Some(source)])?[0];
    Ok(Some(vec![rewriter.reshaped(result, &shape)?]))
}
