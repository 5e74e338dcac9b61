//! Rules that give a convolution the padding and the dilation that the converter wrote as nodes around it.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::{Constant, Node},
    operators::{BatchToSpace, Border, Conv2d, DepthwiseConv2d, Pad, Padding, Slice, Slide, SpaceToBatch},
};

/// Either kind of convolution, with its padding spelled out.
struct Convolution {
    node: Node,
    input: Value,
    stride: [usize; 2],
    dilation: [usize; 2],
    padding: [[usize; 2]; 2],
}

impl Convolution {
    fn of(rewriter: &Rewriter, node: &Node) -> Option<Self> {
        let (stride, dilation, padding) = match node.as_operator() {
            Some(Conv2d { stride, dilation, padding, .. }) => (stride, dilation, padding),
            None => node.as_operator().map(|it: DepthwiseConv2d| (it.stride, it.dilation, it.padding))?,
        };
        let (input, filter) = (node.input(0)?, rewriter.shape(node.input(1)?));
        let slide = Slide { taps: [filter[1], filter[2]], stride, dilation, padding };
        let padding = [0, 1].map(|axis| slide.padding(axis, rewriter.shape(input)[axis + 1]));
        Some(Self { node: node.clone(), input, stride, dilation, padding })
    }

    /// Takes over a border of real zeros that was added to the rows and columns of the input.
    fn absorb_pad(&mut self, rewriter: &mut Rewriter) -> Result<bool> {
        let padded = rewriter.before_unit_axes(self.input);
        let Some((Pad { amounts, border: Border::Constant }, pad)) = rewriter.producer(padded) else {
            return Ok(false);
        };
        let Some(source) = pad.input(0) else { return Ok(false) };
        if let Some(value) = pad.input(1) {
            let zero = Constant::zero(&rewriter.builder.type_of(source)?.element).ok();
            if rewriter.builder.evaluate(value)?.zip(zero).is_none_or(|(value, zero)| value.bytes != zero.bytes) {
                return Ok(false);
            }
        }
        let (mut shape, padded_shape) = (rewriter.shape(self.input), rewriter.shape(padded));
        let Some([[0, 0], rows, columns, [0, 0]]) = on_axes_of(&shape, &padded_shape, &amounts, [0, 0]) else {
            return Ok(false);
        };
        if rewriter.shape(source).contains(&0) {
            return Ok(false);
        }
        for (axis, [before, after]) in [rows, columns].into_iter().enumerate() {
            shape[axis + 1] -= before + after;
            self.padding[axis] = [self.padding[axis][0] + before, self.padding[axis][1] + after];
        }
        self.input = rewriter.reshaped(source, &shape)?;
        Ok(true)
    }

    /// Adds the convolution, unless its attributes have grown past their limits.
    fn apply(mut self, rewriter: &mut Rewriter) -> Result<Option<Value>> {
        self.node.attributes.insert("padding".into(), Padding::Explicit(self.padding).into());
        self.node.attributes.insert("dilation".into(), self.dilation.into());
        self.node.inputs[0] = Some(self.input);
        let operator = rewriter.builder.operators().instantiate(&self.node)?;
        if rewriter.builder.check(&*operator, &self.node.inputs).is_err() {
            return Ok(None);
        }
        let builder = rewriter.builder.located(self.node.location).named(&self.node.name);
        Ok(builder.apply(&*operator, &self.node.inputs)?.pop())
    }
}

/// Moves an entry for each axis of `from` to the same axis of `image`, which differs only in axes of size one. Those
/// must have the entry `neutral`.
fn on_axes_of<T: Copy + PartialEq>(image: &[usize], from: &[usize], entries: &[T], neutral: T) -> Option<[T; 4]> {
    let mut moved = [neutral; 4];
    for (to, from) in super::axes::long_axes(image).into_iter().zip(super::axes::long_axes(from)) {
        moved[to] = entries[from];
    }
    from.iter().zip(entries).all(|(size, entry)| *size != 1 || *entry == neutral).then_some(moved)
}

/// A convolution pads its input by itself, with no copy.
pub(super) fn fold_pads(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let Some(mut convolution) = Convolution::of(rewriter, node) else { return Ok(None) };
    // The name is for the convolution, not for a reshape before it.
    rewriter.builder.take_name();
    if !convolution.absorb_pad(rewriter)? {
        return Ok(None);
    }
    while convolution.absorb_pad(rewriter)? {}
    Ok(convolution.apply(rewriter)?.map(|result| vec![result]))
}

/// A convolution between `space_to_batch` and `batch_to_space` is a dilated one.
pub(super) fn restore_dilation(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let Some(Dilated { mut convolution, source, mut shape, block, padding, mut crops }) = Dilated::find(rewriter, node)
    else {
        return Ok(None);
    };
    let result_shape =
        rewriter.builder.check(&*rewriter.builder.operators().instantiate(node)?, &node.inputs)?.remove(0).shape;
    shape[0] = result_shape[0];
    for axis in 0..2 {
        shape[axis + 1] = shape[axis + 1] * block[axis] - padding[axis][0] - padding[axis][1];
        convolution.dilation[axis] *= block[axis];
        for end in 0..2 {
            // Outputs that would be cropped are not computed, as far as less padding can see to that.
            let total = convolution.padding[axis][end] * block[axis] + padding[axis][end];
            convolution.padding[axis][end] = total.saturating_sub(crops[axis][end]);
            crops[axis][end] = crops[axis][end].saturating_sub(total);
        }
    }
    rewriter.builder.take_name();
    convolution.input = rewriter.reshaped(source, &shape)?;
    while convolution.absorb_pad(rewriter)? {}
    let Some(mut result) = convolution.apply(rewriter)? else { return Ok(None) };
    if crops != [[0; 2]; 2] {
        let mut slice = Slice::whole(&rewriter.shape(result));
        for (axis, [before, after]) in crops.into_iter().enumerate() {
            (slice.starts[axis + 1], slice.sizes[axis + 1]) = (before, slice.sizes[axis + 1] - before - after);
        }
        result = rewriter.builder.named(&node.name).slice(result, slice)?;
    }
    Ok(Some(vec![rewriter.reshaped(result, &result_shape)?]))
}

/// A dilated convolution in the converter's form. Pairs are for the convolution's rows and columns.
struct Dilated {
    convolution: Convolution,
    /// The input of `space_to_batch`.
    source: Value,
    /// The shape of the convolution's input.
    shape: Vec<usize>,
    block: [usize; 2],
    padding: [[usize; 2]; 2],
    crops: [[usize; 2]; 2],
}

impl Dilated {
    fn find(rewriter: &Rewriter, node: &Node) -> Option<Self> {
        let (BatchToSpace { block, crops }, batched_result) = (node.as_operator()?, node.input(0)?);
        let result = rewriter.before_unit_axes(batched_result);
        let convolution = Convolution::of(rewriter, rewriter.builder.function().producer(result)?)?;
        let batched = rewriter.before_unit_axes(convolution.input);
        let (spread, first) = rewriter.producer::<SpaceToBatch>(batched)?;
        let (shape, source) = (rewriter.shape(convolution.input), first.input(0)?);
        let is_alone = rewriter.is_used_once(result) && rewriter.is_used_once(batched_result);
        (is_alone && spread.block == block && convolution.stride == [1, 1] && !rewriter.shape(source).contains(&0))
            .then_some(())?;

        // A convolution along one axis gets its other from a reshape, either before or after the real one.
        let inner = [shape.clone(), rewriter.shape(result)];
        let outer = [batched, batched_result].map(|value| rewriter.shape(value));
        let lines_up = |added: Option<usize>| {
            inner.iter().zip(&outer).all(|(inner, outer)| {
                let mut outer = outer.clone();
                added.into_iter().for_each(|axis| outer.insert(axis, 1));
                outer == *inner && block.len() + usize::from(added.is_some()) <= 2
            })
        };
        let first_axis = usize::from([None, Some(1), Some(2)].into_iter().find(|added| lines_up(*added))? == Some(1));
        fn pair<T: Copy>(entries: &[T], first_axis: usize, neutral: T) -> [T; 2] {
            [0, 1].map(|axis: usize| {
                axis.checked_sub(first_axis).and_then(|at| entries.get(at)).map_or(neutral, |entry| *entry)
            })
        }
        let (padding, crops) = (pair(&spread.padding, first_axis, [0; 2]), pair(&crops, first_axis, [0; 2]));
        Some(Self { convolution, source, shape, block: pair(&block, first_axis, 1), padding, crops })
    }
}
