//! Operators that take parts of a tensor.

use super::{Node, Translator};
use crate::{
    Result, Value, bail, ensure,
    graph::TensorType,
    invalid,
    operators::{Gather, Slice, SliceAt},
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("REVERSE_V2", reverse),
    ("SLICE", slice),
    ("SPLIT", split),
    ("SPLIT_V", split_v),
    ("STRIDED_SLICE", strided_slice),
    ("UNPACK", unpack),
];

tables! {
    StridedSliceOptions {
        0 begin_mask: u32,
        1 end_mask: u32,
        2 ellipsis_mask: u32,
        3 new_axis_mask: u32,
        4 shrink_axis_mask: u32,
        5 offset: bool,
    }
    UnpackOptions { 1 axis: i32 }
}

fn reverse(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let input = node.input_type(0)?;
    let mut slice = Slice::whole(&input.shape);
    for axis in node.integers(1, "axis")? {
        let axis = input.axis(axis)?;
        (slice.starts[axis], slice.steps[axis]) = (input.shape[axis].saturating_sub(1), -1);
    }
    node.apply(&slice, [0])
}

fn slice(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (input, sizes) = (node.input_type(0)?, node.integers(2, "size")?);
    if !node.is_constant(1)? {
        let sizes = node.sizes(2, "size").map_err(|error| {
            invalid!("{error}, and its `begin` is computed while the model runs; give the size of every axis")
        })?;
        return node.apply(&SliceAt { sizes }, 0..2);
    }
    let starts = node.sizes(1, "begin")?;
    let fits = [starts.len(), sizes.len()] == [input.rank(); 2] && sizes.iter().all(|size| *size >= -1);
    ensure!(fits, "its `begin` of {starts:?} and `size` of {sizes:?} do not fit {input}");
    let rest = |axis: usize| input.shape[axis].saturating_sub(starts[axis]);
    let sizes = sizes.iter().enumerate().map(|(axis, size)| usize::try_from(*size).unwrap_or(rest(axis))).collect();
    node.apply(&Slice { starts, sizes, steps: Vec::new() }, [0])
}

/// Cuts the input at `position` along `axis`, into one part for each output.
fn cut(node: &mut Node<'_, '_>, position: usize, axis: usize, sizes: &[usize]) -> Result<Vec<Value>> {
    let (input, outputs) = (node.input_type(position)?, node.stored.outputs.len());
    let total = sizes.iter().fold(0, |total: usize, size| total.saturating_add(*size));
    let fits = total == input.shape[axis] && sizes.len() == outputs;
    ensure!(fits, "it cannot cut axis {axis} of {input} into {outputs} parts of {sizes:?}");
    let (mut parts, mut start) = (Vec::new(), 0);
    for size in sizes {
        parts.extend(node.apply(&Slice::along(&input.shape, axis, start..start + size), [position])?);
        start += size;
    }
    Ok(parts)
}

fn split(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (input, parts) = (node.input_type(1)?, node.stored.outputs.len());
    let axis = input.axis(node.one_integer(0, "axis")?)?;
    cut(node, 1, axis, &vec![input.shape[axis] / parts.max(1); parts])
}

fn split_v(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (input, sizes) = (node.input_type(0)?, node.integers(1, "size_splits")?);
    let axis = input.axis(node.one_integer(2, "axis")?)?;
    let open: Vec<_> = sizes.iter().filter(|size| **size < 0).collect();
    ensure!(matches!(open[..], [] | [-1]), "its `size_splits` of {sizes:?} can have one -1 and no other negative size");
    let given = sizes.iter().map(|size| usize::try_from(*size).ok());
    let rest = given.clone().flatten().fold(input.shape[axis], usize::saturating_sub);
    cut(node, 0, axis, &given.map(|size| size.unwrap_or(rest)).collect::<Vec<_>>())
}

fn unpack(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let mut part = node.input_type(0)?;
    let axis = part.axis(node.options::<UnpackOptions>()?.axis.into())?;
    part.shape.remove(axis);
    let parts = cut(node, 0, axis, &vec![1; node.stored.outputs.len()])?;
    parts.into_iter().map(|value| node.reshape_to(value, &part.shape)).collect()
}

fn strided_slice(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options: StridedSliceOptions = node.options()?;
    if !node.is_constant(1)? && options.only_indexes(&node.integers(3, "strides")?) {
        return index_by_begin(node, options.shrink_axis_mask);
    }
    let bounds = [node.integers(1, "begin")?, node.integers(2, "end")?, node.integers(3, "strides")?];
    let (slice, shape) = options.resolve(&node.input_type(0)?, bounds)?;
    let sliced = node.apply(&slice, [0])?[0];
    Ok(vec![node.reshape_to(sliced, &shape)?])
}

/// A subscript such as `x[:, i]` in a loop, whose shape does not depend on `i`.
fn index_by_begin(node: &mut Node<'_, '_>, axes: u32) -> Result<Vec<Value>> {
    let (mut value, begin) = (node.input(0)?, node.input_type(1)?.dims::<1>("begin")?);
    for axis in (0..u32::BITS as usize).rev().filter(|axis| axes >> axis & 1 == 1) {
        let index = node.apply(&Slice::along(&begin, 0, axis..axis + 1), [1])?[0];
        let index = node.reshape_to(index, &[])?;
        value = node.builder().gather(value, index, Gather { axis: axis as i64, batch_axes: 0 })?;
    }
    Ok(vec![value])
}

impl StridedSliceOptions {
    /// Whether each entry takes either one position or its whole axis.
    fn only_indexes(&self, strides: &[i64]) -> bool {
        let (single, whole) = (self.shrink_axis_mask & !self.begin_mask, self.begin_mask & self.end_mask);
        (single | whole).trailing_ones() as usize >= strides.len()
            && single == self.shrink_axis_mask
            && self.ellipsis_mask | self.new_axis_mask == 0
            && strides.iter().all(|stride| *stride == 1)
    }

    /// The slice that a Python subscript stands for, and the shape of its result with axes added and dropped.
    fn resolve(&self, input: &TensorType, [begin, end, strides]: [Vec<i64>; 3]) -> Result<(Slice, Vec<usize>)> {
        let entries = begin.len();
        let fits = end.len() == entries && strides.len() == entries && entries <= u32::BITS as usize;
        ensure!(fits, "its `begin`, `end` and `strides` have {entries}, {} and {} values", end.len(), strides.len());
        let has = |mask: u32, entry: usize| mask >> entry & 1 == 1;
        let indexing = (0..entries).filter(|entry| !has(self.ellipsis_mask | self.new_axis_mask, *entry)).count();
        ensure!(indexing <= input.rank(), "its `begin` indexes {indexing} axes of {input}");
        ensure!(self.ellipsis_mask.count_ones() <= 1, "its `ellipsis_mask` has more than one ellipsis");

        let (mut slice, mut shape, mut axis) = (Slice::whole(&input.shape), Vec::new(), 0);
        for entry in 0..entries {
            if has(self.ellipsis_mask, entry) {
                shape.extend(&input.shape[axis..][..input.rank() - indexing]);
                axis += input.rank() - indexing;
                continue;
            } else if has(self.new_axis_mask, entry) {
                shape.push(1);
                continue;
            }
            let (size, step) = (input.shape[axis] as i64, strides[entry]);
            let from_end = |position: i64| if position < 0 { position + size } else { position };
            // Going backwards, -1 is the place before the first.
            let (lowest, highest, [start, stop]) = match step.signum() {
                1 => (0, size, [0, size]),
                -1 => (-1, size - 1, [size - 1, -1]),
                _ => bail!("its `strides` holds 0"),
            };
            let start = if has(self.begin_mask, entry) { start } else { from_end(begin[entry]) };
            if has(self.shrink_axis_mask, entry) {
                ensure!(
                    (0..size).contains(&start),
                    "index {} is out of range for axis {axis} of {input}",
                    begin[entry]
                );
                (slice.starts[axis], slice.sizes[axis]) = (start as usize, 1);
            } else {
                let start = start.clamp(lowest, highest);
                let given = from_end(if self.offset { start.saturating_add(end[entry]) } else { end[entry] });
                let stop = if has(self.end_mask, entry) { stop } else { given.clamp(lowest, highest) };
                let count = (((stop - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
                (slice.starts[axis], slice.sizes[axis], slice.steps[axis]) = (start.max(0) as usize, count, step);
                shape.push(count);
            }
            axis += 1;
        }
        shape.extend(&input.shape[axis..]);
        Ok((slice, shape))
    }
}
