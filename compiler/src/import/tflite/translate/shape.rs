//! Operators that change only a shape, or tell one.

use tinwork::tensor::DType;

use super::{super::schema::List, Node, Translator};
use crate::{Result, Value, bail, ensure, graph::TensorType, invalid, operators::Reshape};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("EXPAND_DIMS", expand_dims),
    ("RESHAPE", reshape),
    ("SHAPE", |node| {
        let shape: Vec<_> = node.input_type(0)?.shape.iter().map(|size| *size as i64).collect();
        node.integer_result(&shape, [shape.len()])
    }),
    ("SQUEEZE", squeeze),
];

tables! {
    ReshapeOptions { 0 new_shape: List<i32> }
    SqueezeOptions { 0 squeeze_dims: List<i32> }
}

impl Node<'_, '_> {
    /// Like [`integers`](Self::integers), for values that cannot be negative.
    pub(super) fn sizes(&mut self, position: usize, role: &str) -> Result<Vec<usize>> {
        let size = |value: i64| usize::try_from(value).map_err(|_| invalid!("its `{role}` holds {value}"));
        self.integers(position, role)?.into_iter().map(size).collect()
    }

    /// Like [`integers`](Self::integers), for a single value.
    pub(super) fn one_integer(&mut self, position: usize, role: &str) -> Result<i64> {
        match self.integers(position, role)?[..] {
            [value] => Ok(value),
            ref values => bail!("its `{role}` has {} values, not one", values.len()),
        }
    }

    pub(super) fn is_constant(&mut self, position: usize) -> Result<bool> {
        let input = self.input(position)?;
        Ok(self.scope.builder.is_constant(input))
    }

    pub(super) fn reshape_to(&mut self, value: Value, shape: &[usize]) -> Result<Value> {
        if self.scope.builder.type_of(value)?.shape == shape {
            return Ok(value);
        }
        self.builder().reshape(value, Reshape::to(shape))
    }

    /// A result that is known now, as a constant of the output's type.
    fn integer_result(&mut self, values: &[i64], shape: impl Into<Vec<usize>>) -> Result<Vec<Value>> {
        let element = self.output_element(0)?;
        element.expect(&[DType::I32, DType::I64])?;
        let size = element.dtype.size();
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect();
        Ok(vec![self.builder().constant_bytes(element.shaped(shape), bytes)?])
    }
}

/// The shape is an input, or in old files an option, or in the oldest only the output's.
fn reshape(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let widen = |sizes: &[i32]| sizes.iter().map(|size| i64::from(*size)).collect();
    let shape = match (node.optional(1)?, &*node.options::<ReshapeOptions>()?.new_shape) {
        (Some(_), _) if node.input_type(1)?.rank() == 1 => node.integers(1, "shape")?,
        (_, [] | [0]) => widen(&node.output_tensor(0)?.shape),
        (_, sizes) => widen(sizes),
    };
    node.apply(&Reshape { shape }, [0])
}

/// The shape of `input` with a new axis of size one, which is `axis` of the result.
pub(super) fn with_new_axis(input: &TensorType, axis: i64) -> Result<Vec<usize>> {
    let (mut shape, rank) = (input.shape.clone(), input.rank() as i64 + 1);
    ensure!((-rank..rank).contains(&axis), "a new axis {axis} is out of range for {input}");
    shape.insert(axis.rem_euclid(rank) as usize, 1);
    Ok(shape)
}

fn expand_dims(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let shape = with_new_axis(&node.input_type(0)?, node.one_integer(1, "axis")?)?;
    node.apply(&Reshape::to(&shape), [0])
}

fn squeeze(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (input, options) = (node.input_type(0)?, node.options::<SqueezeOptions>()?);
    let axes = options.squeeze_dims.iter().map(|axis| input.axis((*axis).into())).collect::<Result<Vec<_>>>()?;
    ensure!(axes.iter().all(|axis| input.shape[*axis] == 1), "its `squeeze_dims` {axes:?} are not all 1 in {input}");
    let stays = |axis: &usize| input.shape[*axis] != 1 || !(axes.is_empty() || axes.contains(axis));
    let shape: Vec<_> = (0..input.rank()).filter(stays).map(|axis| input.shape[axis]).collect();
    node.apply(&Reshape::to(&shape), [0])
}
