//! Operators that change only a shape, or tell one.

use tinwork::tensor::DType;

use super::{super::schema::List, Node, Translator};
use crate::{
    Result, Value, bail, ensure,
    graph::TensorType,
    invalid,
    operators::{Border, Pad, Reshape},
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("BROADCAST_ARGS", broadcast_args),
    ("EXPAND_DIMS", expand_dims),
    ("RANGE", range),
    ("RANK", |node| {
        let rank = node.input_type(0)?.rank();
        Ok(vec![node.integer_constant(&[rank as i64], [])?])
    }),
    ("RESHAPE", reshape),
    ("SHAPE", |node| {
        let shape: Vec<_> = node.input_type(0)?.shape.iter().map(|size| *size as i64).collect();
        Ok(vec![node.integer_constant(&shape, [shape.len()])?])
    }),
    ("SQUEEZE", squeeze),
];

/// Operators whose results have sizes that depend on the data, each with a way out.
pub(super) const DATA_DEPENDENT: &[(&str, &str)] = &[
    ("NON_MAX_SUPPRESSION_V4", "use TFLite_Detection_PostProcess, or suppress boxes after the model has run"),
    ("NON_MAX_SUPPRESSION_V5", "use TFLite_Detection_PostProcess, or suppress boxes after the model has run"),
    ("SEGMENT_SUM", "multiply by a one-hot matrix of the segments instead"),
    ("UNIQUE", "find the distinct values after the model has run"),
    ("WHERE", "keep every element and mask them, as the three-argument form of `tf.where` does"),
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

    /// A constant of the output's type.
    fn integer_constant(&mut self, values: &[i64], shape: impl Into<Vec<usize>>) -> Result<Value> {
        let element = self.output_element(0)?;
        element.expect(&[DType::I32, DType::I64])?;
        let size = element.dtype.size();
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect();
        self.builder().constant_bytes(element.shaped(shape), bytes)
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

fn range(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    const LIMIT: i128 = 1 << 24;
    let (start, limit, delta) =
        (node.one_integer(0, "start")?, node.one_integer(1, "limit")?, node.one_integer(2, "delta")?);
    let (length, step) =
        ((i128::from(limit) - i128::from(start)) * i128::from(delta.signum()), i128::from(delta).abs());
    ensure!(delta != 0 && length >= 0, "its `delta` of {delta} does not lead from {start} to {limit}");
    let count = (length + step - 1) / step;
    ensure!(count <= LIMIT, "it makes {count} values, and the limit is {LIMIT}");
    let values: Vec<_> = (0..count as i64).map(|at| start.wrapping_add(at.wrapping_mul(delta))).collect();
    Ok(vec![node.integer_constant(&values, [values.len()])?])
}

fn broadcast_args(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let ([left], [right]) = (node.input_type(0)?.dims("s0")?, node.input_type(1)?.dims("s1")?);
    let (shapes, rank, one) = ([node.input(0)?, node.input(1)?], left.max(right), node.integer_constant(&[1], [])?);
    let builder = node.builder();
    let mut padded = |shape, length| {
        builder.pad(shape, Some(one), Pad { amounts: vec![[rank - length, 0]], border: Border::Constant })
    };
    let (left, right) = (padded(shapes[0], left)?, padded(shapes[1], right)?);
    let mut stretched = |own, other| builder.equal(own, one).and_then(|is_one| builder.select(is_one, other, own));
    let (left, right) = (stretched(left, right)?, stretched(right, left)?);
    // Sizes that still differ do not broadcast.
    Ok(vec![builder.expect_sizes(left, right, left)?])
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
