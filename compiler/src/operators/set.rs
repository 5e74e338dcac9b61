//! Finding operators by name.

use super::{Declaration, Declared, FAMILIES, Operator};
use crate::{Error, Result, error::near_miss, graph::Node, invalid};

/// The built-in operators, and any custom ones.
#[derive(Clone, Debug, Default)]
pub struct OperatorSet {
    custom: Vec<&'static Declaration>,
}

impl OperatorSet {
    /// This set and a custom operator.
    #[must_use]
    pub fn with<O: Declared>(mut self) -> Self {
        self.custom.push(O::DECLARATION);
        self
    }

    /// Every operator in the set.
    pub fn iter(&self) -> impl Iterator<Item = &'static Declaration> {
        self.custom.iter().chain(FAMILIES.iter().copied().flatten()).copied()
    }

    /// The operator with this name.
    pub fn find(&self, name: &str) -> Result<&'static Declaration> {
        self.iter().find(|declaration| declaration.name == name).ok_or_else(|| missing(name, self.iter()))
    }

    /// The custom operator with this name. A model's own operator is not a built-in one that happens to share its name.
    pub fn find_custom(&self, name: &str) -> Result<&'static Declaration> {
        let custom = || self.custom.iter().copied();
        custom().find(|declaration| declaration.name == name).ok_or_else(|| missing(name, custom()))
    }

    /// The operator of `node`, with its attributes.
    pub fn instantiate(&self, node: &Node) -> Result<Box<dyn Operator>> {
        self.find(&node.operator)?.parse(&node.attributes)
    }
}

fn missing(name: &str, known: impl Iterator<Item = &'static Declaration>) -> Error {
    let near = near_miss(name, known.map(|declaration| declaration.name));
    invalid!(
        "tinwork has no kernel for {name:?}{}; a crate of your own can add one with `tinwork::kernel!` and \
         `tinwork_compiler::operator!`, as docs/kernels.md shows",
        near.map(|near| format!(" (did you mean {near:?}?)")).unwrap_or_default()
    )
}
