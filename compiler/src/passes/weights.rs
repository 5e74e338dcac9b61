//! Keeps weights as small in flash as they are in the model.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::Node,
    operators::{Conv2d, Declared, DepthwiseConv2d, Dequantize, FullyConnected},
};

/// Gives a float layer the f16 or int8 constant behind a `dequantize`, which folding would otherwise widen to f32.
pub(super) fn keep_narrow(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    const FILTER: usize = 1;
    if ![Conv2d::NAME, DepthwiseConv2d::NAME, FullyConnected::NAME].contains(&node.operator.as_str()) {
        return Ok(None);
    }
    let narrow = node.input(FILTER).and_then(|filter| rewriter.producer::<Dequantize>(filter)?.1.input(0));
    let Some(narrow) = narrow.filter(|narrow| rewriter.builder.is_constant(*narrow)) else { return Ok(None) };
    let (operator, mut inputs) = (rewriter.builder.operators().instantiate(node)?, node.inputs.clone());
    inputs[FILTER] = Some(narrow);
    if rewriter.builder.check(&*operator, &inputs).is_err() {
        return Ok(None);
    }
    rewriter.builder.apply(&*operator, &inputs).map(Some)
}
