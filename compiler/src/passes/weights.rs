//! Keeps weights as small in flash as they are in the model.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::Node,
    operators::{Conv2d, Declared, DepthwiseConv2d, Dequantize, FullyConnected, Lstm, MatMul, Svdf, TransposeConv2d},
};

/// Gives a float layer the f16 or int8 constants behind `dequantize` nodes, which folding would otherwise widen to f32.
pub(super) fn keep_narrow(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let weights = match node.operator.as_str() {
        Conv2d::NAME | DepthwiseConv2d::NAME | FullyConnected::NAME => 1..2,
        MatMul::NAME | Svdf::NAME | TransposeConv2d::NAME => 1..2,
        Lstm::NAME => Lstm::WEIGHTS,
        _ => return Ok(None),
    };
    let (operator, mut inputs) = (rewriter.builder.operators().instantiate(node)?, node.inputs.clone());
    for position in weights {
        let narrow = node.input(position).and_then(|wide| rewriter.producer::<Dequantize>(wide)?.1.input(0));
        let Some(narrow) = narrow.filter(|narrow| rewriter.builder.is_constant(*narrow)) else { return Ok(None) };
        inputs[position] = Some(narrow);
    }
    if rewriter.builder.check(&*operator, &inputs).is_err() {
        return Ok(None);
    }
    rewriter.builder.apply(&*operator, &inputs).map(Some)
}
