//! Rebuilds a function node by node, letting rules replace nodes on the way.

use std::{collections::HashMap, sync::Arc};

use crate::{
    FunctionBuilder, Result, Value, ensure,
    graph::{Attribute, Function, Node, Source},
    invalid,
    operators::{Declared, OperatorSet},
};

/// Gives the values that replace the results of a node, or `None` to keep it. The node's inputs are values of the
/// rewriter's builder, whose next node gets this node's name. Nodes that a replacement leaves unused are dropped later.
pub(crate) type Rule = fn(&mut Rewriter, &Node) -> Result<Option<Vec<Value>>>;

/// The function that is being rebuilt.
pub(crate) struct Rewriter {
    pub builder: FunctionBuilder,
    /// How often the old function used what each new value stands for.
    uses: HashMap<usize, usize>,
}

impl Rewriter {
    /// The node that computes `value` and its operator, if that is an `O`.
    pub fn producer<O: Declared>(&self, value: Value) -> Option<(O, Node)> {
        let node = self.builder.function().producer(value)?;
        Some((node.as_operator()?, node.clone()))
    }

    /// Whether only one input or output is `value`, so that bypassing its producer saves that node.
    pub fn is_used_once(&self, value: Value) -> bool {
        self.uses.get(&value.index()).is_none_or(|uses| *uses == 1)
    }
}

/// Rebuilds the nodes of `old` that are needed, and those of the functions in their attributes.
///
/// Everything goes through the builder again, so a function from a damaged archive is checked here.
pub(crate) fn rewrite(old: &Function, operators: &OperatorSet, rules: &[Rule]) -> Result<Function> {
    rebuild(old, operators, |rewriter, _, mut node| {
        for attribute in node.attributes.values_mut() {
            if let Attribute::Function(inner) = attribute {
                *inner = Arc::new(rewrite(inner, operators, rules)?);
            }
        }
        let results = replace(rewriter, &node, rules)?;
        for (output, result) in node.outputs.iter().zip(&results) {
            let stored = old.values().get(output.index()).map(|info| &info.ty);
            ensure!(stored == Some(&rewriter.builder.type_of(*result)?), "it has the wrong type");
        }
        Ok(results)
    })
}

/// Rebuilds the nodes of `old` that are needed. `add` gets each as it was, and with its inputs in the new function.
pub(crate) fn rebuild(
    old: &Function,
    operators: &OperatorSet,
    mut add: impl FnMut(&mut Rewriter, &Node, Node) -> Result<Vec<Value>>,
) -> Result<Function> {
    let builder = FunctionBuilder::with_operators(old.name(), operators.clone());
    let (mut rewriter, counts) = (Rewriter { builder, uses: HashMap::new() }, old.use_counts());
    let mut new: HashMap<usize, Value> = HashMap::new();
    let info = |value: Value| old.values().get(value.index()).ok_or_else(|| invalid!("a node uses a missing value"));
    for input in old.inputs() {
        ensure!(info(input.value)?.source == Source::Input, "an input is not a placeholder");
        new.insert(input.value.index(), rewriter.builder.copy_leaf(info(input.value)?, input.default.clone())?);
    }
    let translate = |builder: &mut FunctionBuilder, new: &mut HashMap<usize, Value>, value: Value| {
        if let Some(known) = new.get(&value.index()) {
            return Ok(*known);
        }
        ensure!(info(value)?.source != Source::Input, "a placeholder is not an input");
        let leaf = builder.copy_leaf(info(value)?, None)?;
        builder.evaluate(leaf)?;
        new.insert(value.index(), leaf);
        Ok(leaf)
    };

    for node in needed(old) {
        let inputs = node
            .inputs
            .iter()
            .map(|input| input.map(|value| translate(&mut rewriter.builder, &mut new, value)).transpose());
        let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
        rewriter.builder.located(node.location.clone()).named(&node.name);
        let results = add(&mut rewriter, node, Node { inputs: inputs.clone(), ..node.clone() });
        let results = results.map_err(|error| error.at(&node.name, &node.operator, &node.location))?;
        ensure!(results.len() == node.outputs.len(), "`{}` has the wrong number of results", node.name);
        for (output, result) in node.outputs.iter().zip(results) {
            info(*output)?;
            // A result that is one of the node's inputs takes over this node's use of it, and adds the result's uses.
            let inherited = if inputs.contains(&Some(result)) { 1 } else { 0 };
            let uses = rewriter.uses.entry(result.index()).or_insert(inherited);
            *uses = (*uses + counts[output.index()]).saturating_sub(inherited);
            new.insert(output.index(), result);
        }
    }
    for output in old.outputs() {
        let value = translate(&mut rewriter.builder, &mut new, output.value)?;
        rewriter.builder.copy_output(output, value)?;
    }
    rewriter.builder.finish()
}

fn replace(rewriter: &mut Rewriter, node: &Node, rules: &[Rule]) -> Result<Vec<Value>> {
    let operator = rewriter.builder.operators().instantiate(node)?;
    if !rules.is_empty() {
        // Rules may assume a node that its operator accepts.
        rewriter.builder.check(&*operator, &node.inputs)?;
    }
    for rule in rules {
        rewriter.builder.located(node.location.clone()).named(&node.name);
        if let Some(results) = rule(rewriter, node)? {
            return Ok(results);
        }
    }
    rewriter.builder.located(node.location.clone()).named(&node.name).apply(&*operator, &node.inputs)
}

/// The nodes that an output depends on or that may change state, in order.
fn needed(function: &Function) -> impl Iterator<Item = &Node> {
    let mut is_needed = vec![false; function.values().len()];
    let need = |is_needed: &mut [bool], value: &Value| is_needed.get_mut(value.index()).map(|flag| *flag = true);
    function.outputs().iter().for_each(|output| _ = need(&mut is_needed, &output.value));
    let mut nodes = Vec::new();
    for node in function.nodes().iter().rev() {
        if function.may_change_state(node)
            || node.outputs.iter().any(|value| is_needed.get(value.index()) != Some(&false))
        {
            node.inputs.iter().flatten().for_each(|input| _ = need(&mut is_needed, input));
            nodes.push(node);
        }
    }
    nodes.into_iter().rev()
}
