//! Folds a node that only clamps into the fused activation of the layer before it.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::{Element, Node},
    operators::{
        Activation, Add, AveragePool2d, Clip, Conv2d, Declared, DepthwiseConv2d, Div, FullyConnected, MaxPool2d, Mul,
        Relu, Relu6, Sub, TransposeConv2d,
    },
};
use tinwork::tensor::DType;

const CLAMPS: [Activation; 3] = [Activation::Relu, Activation::Relu6, Activation::ReluN1To1];

/// The operators without state whose `activation` clamps their one result.
const PRODUCERS: [&str; 10] = [
    Add::NAME,
    AveragePool2d::NAME,
    Conv2d::NAME,
    DepthwiseConv2d::NAME,
    Div::NAME,
    FullyConnected::NAME,
    MaxPool2d::NAME,
    Mul::NAME,
    Sub::NAME,
    TransposeConv2d::NAME,
];

/// Folds a ReLU or a clip that keeps the type and the quantisation of its input.
pub(super) fn fuse(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let (bounds, output) = match (node.as_operator(), node.as_operator(), node.as_operator()) {
        (Some(Relu { output }), ..) => (Activation::Relu.bounds(), output),
        (_, Some(Relu6 { output }), _) => (Activation::Relu6.bounds(), output),
        (.., Some(Clip { min, max, output })) => ((min, max), output),
        _ => return Ok(None),
    };
    let (Some(input), Some(activation)) = (node.input(0), CLAMPS.into_iter().find(|it| it.bounds() == bounds)) else {
        return Ok(None);
    };
    let element = rewriter.builder.type_of(input)?.element;
    if output.is_some_and(|output| output != element) {
        return Ok(None);
    }
    activate(rewriter, input, activation)
}

/// Folds any 8-bit function of `input` whose `table` is that of an activation, such as a maximum with the zero point.
pub(super) fn fuse_table(
    rewriter: &mut Rewriter,
    input: Value,
    table: &[u8],
    output: &Element,
) -> Result<Option<Vec<Value>>> {
    let stored = |byte: u8| if output.dtype == DType::I8 { i32::from(byte as i8) } else { byte.into() };
    let matches = |activation: &Activation| {
        let clamp = activation.clamp(output);
        clamp.is_ok_and(|clamp| (0..=u8::MAX).zip(table).all(|(x, y)| clamp.integer(stored(x)) == stored(*y)))
    };
    if rewriter.builder.type_of(input)?.element != *output || output.per_tensor().is_none() {
        return Ok(None);
    }
    CLAMPS.into_iter().find(matches).map_or(Ok(None), |activation| activate(rewriter, input, activation))
}

/// Repeats the producer of `value` with `activation`, if it can take that and nothing else needs its result as it is.
fn activate(rewriter: &mut Rewriter, value: Value, activation: Activation) -> Result<Option<Vec<Value>>> {
    let producer = rewriter.builder.function().producer(value).filter(|_| rewriter.is_used_once(value));
    let Some(mut node) = producer.filter(|node| PRODUCERS.contains(&&*node.operator)).cloned() else { return Ok(None) };
    // A variable could have changed since the producer read it.
    if rewriter.builder.function().may_change_state(&node) {
        return Ok(None);
    }
    // Only a range that holds the new one can give way to it.
    let wider =
        [Activation::None, activation, if activation == Activation::Relu6 { Activation::Relu } else { activation }];
    let before = node.attributes.insert("activation".into(), activation.into());
    if !wider.iter().any(|wider| before == Some((*wider).into())) {
        return Ok(None);
    }
    let operator = rewriter.builder.operators().instantiate(&node)?;
    rewriter.builder.located(node.location).named(&node.name).apply(&*operator, &node.inputs).map(Some)
}
