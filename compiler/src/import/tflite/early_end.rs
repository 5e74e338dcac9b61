//! Runs that a node ends early. All that follows such a node becomes a branch, and outputs keep their last values.

use std::{collections::BTreeMap, mem};

use super::subgraph::{Role, Scope};
use crate::{
    FunctionBuilder, Result, Value, ensure,
    graph::{MAX_NESTING, Source, TensorType},
    operators::If,
};

/// The points at which a run may end.
#[derive(Default)]
pub(super) struct EarlyEnds {
    gates: Vec<Gate>,
    /// The type of each output that is computed by now, and is kept in state, by its tensor.
    held: BTreeMap<i32, TensorType>,
}

/// A function that waits for the branch which makes up its rest.
struct Gate {
    builder: FunctionBuilder,
    condition: Value,
    arguments: Vec<Value>,
}

impl Scope<'_> {
    /// Runs the nodes from here on only if `condition` holds.
    pub fn end_unless(&mut self, condition: Value) -> Result<()> {
        ensure!(self.role == Role::Signature, "it ends runs early, which it cannot do inside another node");
        ensure!(self.early_ends.gates.len() < MAX_NESTING, "more than {MAX_NESTING} nodes end runs early");
        self.hold_outputs()?;
        let mut rest = FunctionBuilder::with_operators("rest", self.file.operators.clone());
        let (mut arguments, mut values) = (Vec::new(), self.values.clone());
        for value in values.iter_mut().flatten() {
            self.builder.evaluate(*value)?;
            let info = self.builder.info(*value)?;
            *value = if let Source::Bytes(_) = info.source {
                rest.copy_leaf(info, None)?
            } else {
                arguments.push(*value);
                rest.placeholder(&info.name, info.ty.clone())?
            };
        }
        self.values = values;
        self.early_ends.gates.push(Gate { builder: mem::replace(&mut self.builder, rest), condition, arguments });
        Ok(())
    }

    /// Returns to the signature's own function after its last node, with a value for each output.
    pub fn rejoin(&mut self) -> Result<()> {
        if self.early_ends.gates.is_empty() {
            return Ok(());
        }
        self.hold_outputs()?;
        while let Some(Gate { builder, condition, arguments }) = self.early_ends.gates.pop() {
            let then = super::subgraph::unless_idle(mem::replace(&mut self.builder, builder))?;
            self.builder.named("rest").branch(condition, &arguments, If { then, otherwise: None })?;
        }
        self.values.fill(None);
        for (index, ty) in mem::take(&mut self.early_ends.held) {
            let state = self.tensor_state(index, "/output", ty)?;
            let value = self.builder.read_variable(state)?;
            self.define(index, value)?;
        }
        Ok(())
    }

    fn hold_outputs(&mut self) -> Result<()> {
        for index in self.subgraph.outputs.0.clone() {
            let value = self.values.get(index as usize).copied().flatten();
            let Some(value) = value.filter(|_| !self.early_ends.held.contains_key(&index)) else { continue };
            let ty = self.builder.type_of(value)?;
            let state = self.tensor_state(index, "/output", ty.clone())?;
            self.builder.assign_variable(state, value)?;
            self.early_ends.held.insert(index, ty);
        }
        Ok(())
    }
}
