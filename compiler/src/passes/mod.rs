//! Simplifies a graph, without changing a result.

mod axes;
mod channels;
mod clamps;
mod rewrite;
mod tables;
mod weights;
mod windows;

pub(crate) use rewrite::{Rewriter, Rule, rewrite};

use crate::{
    Options, Result, Value,
    graph::{Function, Node},
    operators::OperatorSet,
};

/// Tried in order on each node, before constants are folded.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    axes::delay_transposes,
    clamps::fuse,
    tables::tabulate,
    weights::keep_narrow,
    axes::merge_reshapes,
    axes::merge_transposes,
    axes::orient_matrices,
    axes::reduce_before_transpose,
    windows::fold_pads,
    windows::restore_dilation,
];

/// Checks `function`, applies the rules if the options allow, folds its constants and drops what no output needs.
pub(crate) fn simplify(function: &Function, options: &Options) -> Result<Function> {
    let rewritten = rewrite(function, &options.operators, if options.settings.plain { &[] } else { RULES })?;
    let folded = rewrite(&rewritten, &options.operators, &[fold_constants])?;
    let pruned = if options.settings.plain { folded } else { channels::prune(folded, options)? };
    rewrite(&pruned, &options.operators, &[])
}

/// `function`, checked, with every constant in memory and nothing that no output needs.
pub(crate) fn self_contained(function: &Function, operators: &OperatorSet) -> Result<Function> {
    rewrite(function, operators, &[])
}

fn fold_constants(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let builder = &mut rewriter.builder;
    let operator = builder.operators().instantiate(node)?;
    if !operator.is_foldable() || !node.inputs.iter().flatten().all(|input| builder.is_constant(*input)) {
        return Ok(None);
    }
    let inputs = node.inputs.iter().map(|input| input.map_or(Ok(None), |value| builder.evaluate(value)));
    let results = crate::plan::evaluate(&*operator, &inputs.collect::<Result<Vec<_>>>()?)?;
    let constants = results.into_iter().map(|result| builder.named(&node.name).constant_bytes(result.ty, result.bytes));
    constants.collect::<Result<_>>().map(Some)
}
