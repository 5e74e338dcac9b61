//! Finding operators by name.

use super::{Declaration, Declared, FAMILIES, Operator};
use crate::{Result, graph::Node, invalid};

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
        self.iter().find(|declaration| declaration.name == name).ok_or_else(|| {
            invalid!(
                "tinwork has no kernel for {name:?}; a crate of your own can add one with `tinwork::kernel!` and \
                 `tinwork_compiler::operator!`"
            )
        })
    }

    /// The operator of `node`, with its attributes.
    pub fn instantiate(&self, node: &Node) -> Result<Box<dyn Operator>> {
        self.find(&node.operator)?.parse(&node.attributes)
    }
}
