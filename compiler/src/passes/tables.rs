//! Turns 8-bit functions of one tensor into tables, and chains of them into one table.

use super::Rewriter;
use crate::{
    Result, Value,
    graph::{Constant, Node},
    operators::{Lookup, is_elementwise},
    plan::evaluate,
};

/// Replaces an elementwise node whose inputs are single constants and functions of one 8-bit tensor. The table is what
/// the node's own kernel gives for each value of that tensor, so no result changes.
pub(super) fn tabulate(rewriter: &mut Rewriter, node: &Node) -> Result<Option<Vec<Value>>> {
    let operator = rewriter.builder.operators().instantiate(node)?;
    if !is_elementwise(operator.declaration()) {
        return Ok(None);
    }
    let inputs: Vec<_> = node.inputs.iter().flatten().copied().collect();
    let computed: Vec<_> = inputs.iter().copied().filter(|input| !rewriter.builder.is_constant(*input)).collect();
    let Some(first) = computed.first().copied() else { return Ok(None) };
    let is_source = |source: &Value| computed.iter().all(|input| table_from(rewriter, *source, *input).is_some());
    let Some(source) =
        lookup_behind(rewriter, first).map(|(_, source)| source).into_iter().chain([first]).find(is_source)
    else {
        return Ok(None);
    };
    let (from, to) = (rewriter.builder.type_of(source)?, rewriter.builder.check(&*operator, &node.inputs)?.remove(0));
    if from.dtype.size() != 1 || to.dtype.size() != 1 || from.shape != to.shape {
        return Ok(None);
    }

    let mut arguments = Vec::new();
    for input in inputs {
        let ty = rewriter.builder.type_of(input)?;
        arguments.push(match table_from(rewriter, source, input) {
            Some(table) => Some(Constant { ty: ty.shaped([256]), bytes: table.into() }),
            None if ty.elements() == 1 => rewriter.builder.evaluate(input)?,
            None => return Ok(None),
        });
    }
    // A node that fails for some value keeps its kernel, which reports that if the value ever comes.
    let Ok(mut results) = evaluate(&*operator, &arguments) else { return Ok(None) };
    if let Some(fused) = super::clamps::fuse_table(rewriter, source, &results[0].bytes, &to.element)? {
        return Ok(Some(fused));
    }
    let lookup = Lookup { table: results.remove(0).bytes, output: Some(to.element) };
    Ok(Some(vec![rewriter.builder.lookup(source, lookup)?]))
}

/// The table that computes `value` and its input, if nothing else needs `value`.
fn lookup_behind(rewriter: &Rewriter, value: Value) -> Option<(Lookup, Value)> {
    let (lookup, node) = rewriter.producer::<Lookup>(value).filter(|_| rewriter.is_used_once(value))?;
    Some((lookup, node.input(0)?))
}

/// `value` for each byte that `source` may hold, if it is a function of that.
fn table_from(rewriter: &Rewriter, source: Value, value: Value) -> Option<Vec<u8>> {
    if value == source {
        return Some((0..=u8::MAX).collect());
    }
    lookup_behind(rewriter, value).filter(|(_, input)| *input == source).map(|(lookup, _)| lookup.table.to_vec())
}
