//! Branches and loops.

use std::sync::Arc;

use super::{
    super::{
        gather,
        subgraph::{Role, Scope, unless_idle},
    },
    Node, Translator,
};
use crate::{
    Result, Value, bail, ensure,
    graph::{Constant, Element, Function, Location},
    operators::{If, While},
};

pub(super) const TABLE: &[(&str, Translator)] = &[("IF", branch), ("WHILE", loop_while)];

tables! {
    IfOptions { 0 then_subgraph_index: u32, 1 else_subgraph_index: u32 }
    WhileOptions { 0 cond_subgraph_index: u32, 1 body_subgraph_index: u32 }
}

/// What a node passes to a subgraph, or gets back.
enum Passed {
    /// A value that is there only during a run.
    Computed(Value),
    /// Weights or sizes, which the subgraph gets as constants of its own.
    Constant(Constant),
    /// A resource variable, by its key.
    Handle(String),
}

/// What a node needs of one output of a subgraph.
enum Wanted {
    /// An output of the function, with these elements.
    Output(Element),
    /// The handle with this key.
    Handle(String),
    Nothing,
}

fn branch(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (options, condition) = (node.options::<IfOptions>()?, node.input(0)?);
    let passed =
        (1..node.stored.inputs.len()).map(|position| pass(node, position, true)).collect::<Result<Vec<_>>>()?;
    let wanted = (0..node.stored.outputs.len()).map(|position| node.output_element(position).map(Wanted::Output));
    let wanted = wanted.collect::<Result<Vec<_>>>()?;
    let branches = [(options.then_subgraph_index, "then"), (options.else_subgraph_index, "otherwise")];
    let branches = gather(branches.map(|(index, name)| function(node.scope, index, name, &passed, &wanted)))?;
    let (then, otherwise) = (branches[0].clone(), branches[1].clone());
    node.builder().branch(condition, &computed(&passed), If { then, otherwise })
}

fn loop_while(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (options, stored) = (node.options::<WhileOptions>()?, node.stored);
    ensure!(stored.inputs.len() == stored.outputs.len(), "it has not as many outputs as inputs");
    let body = node.scope.file.subgraph(options.body_subgraph_index as usize)?;
    let is_steady = |position: usize| body.inputs.get(position) == body.outputs.get(position);
    let passed = (0..stored.inputs.len()).map(|position| pass(node, position, is_steady(position)));
    let passed = passed.collect::<Result<Vec<_>>>()?;
    let carried = passed.iter().map(|passed| match passed {
        Passed::Computed(value) => node.scope.builder.type_of(*value).map(|ty| Wanted::Output(ty.element)),
        Passed::Constant(_) => Ok(Wanted::Nothing),
        Passed::Handle(key) => Ok(Wanted::Handle(key.clone())),
    });
    let (carried, flag) = (carried.collect::<Result<Vec<_>>>()?, [Wanted::Output(crate::DType::Bool.into())]);
    let parts = gather([
        function(node.scope, options.cond_subgraph_index, "condition", &passed, &flag),
        function(node.scope, options.body_subgraph_index, "body", &passed, &carried),
    ])?;
    let operator =
        While { condition: parts[0].clone().unwrap_or_default(), body: parts[1].clone(), ..While::default() };
    let mut results = node.builder().loop_while(&computed(&passed), operator)?.into_iter();
    for (index, mut passed) in stored.outputs.iter().zip(passed) {
        if let Passed::Computed(value) = &mut passed {
            *value = results.next().unwrap_or(*value);
        }
        receive(node.scope, *index, &passed)?;
    }
    Ok(Vec::new())
}

/// One input of the node. A loop must carry even a constant unless it `is_steady`.
fn pass(node: &mut Node<'_, '_>, position: usize, is_steady: bool) -> Result<Passed> {
    if let Ok(key) = node.scope.handle(node.stored.inputs[position]) {
        return Ok(Passed::Handle(key));
    }
    let value = node.input(position)?;
    let constant = if is_steady { node.scope.builder.evaluate(value)? } else { None };
    Ok(constant.map_or(Passed::Computed(value), Passed::Constant))
}

/// Makes a tensor of `scope` what was passed. A computed value is one of this scope's.
fn receive(scope: &mut Scope<'_>, index: i32, passed: &Passed) -> Result<()> {
    let value = match passed {
        Passed::Computed(value) => *value,
        Passed::Constant(Constant { ty, bytes }) => scope.builder.constant_bytes(ty.clone(), bytes.clone())?,
        Passed::Handle(key) => {
            scope.handles.insert(index, key.clone());
            return scope.file.spend(key.len());
        }
    };
    scope.define_as_stored(index, value)
}

fn computed(passed: &[Passed]) -> Vec<Value> {
    passed.iter().filter_map(|passed| if let Passed::Computed(value) = passed { Some(*value) } else { None }).collect()
}

/// The subgraph at `index` as a function of the computed values among `passed`.
fn function(
    outer: &Scope<'_>,
    index: u32,
    name: &str,
    passed: &[Passed],
    wanted: &[Wanted],
) -> Result<Option<Arc<Function>>> {
    let mut scope = outer.enter(index as usize, name, Role::Inside)?;
    let (inputs, outputs) = (scope.subgraph.inputs.0.clone(), scope.subgraph.outputs.0.clone());
    ensure!(inputs.len() == passed.len(), "subgraph {index} takes {} values, not {}", inputs.len(), passed.len());
    ensure!(outputs.len() == wanted.len(), "subgraph {index} gives {} values, not {}", outputs.len(), wanted.len());
    scope.builder.located(Location::Model(format!("subgraph {index}")));
    for (tensor, passed) in inputs.into_iter().zip(passed) {
        if let Passed::Computed(value) = passed {
            let info = outer.builder.info(*value)?;
            let placeholder = scope.builder.placeholder(&info.name, info.ty.clone())?;
            scope.define_as_stored(tensor, placeholder)?;
        } else {
            receive(&mut scope, tensor, passed)?;
        }
    }
    scope.translate_nodes()?;
    for (tensor, wanted) in outputs.into_iter().zip(wanted) {
        match wanted {
            Wanted::Output(element) => {
                let value = scope.value(tensor)?;
                let value = scope.conform(value, &element.shaped(scope.builder.type_of(value)?.shape))?;
                scope.builder.retain(value)?;
            }
            Wanted::Handle(key) if scope.handle(tensor)? != *key => {
                bail!("the variable that it uses changes from pass to pass, and so is not known when compiling")
            }
            _ => {}
        }
    }
    unless_idle(scope.builder)
}
