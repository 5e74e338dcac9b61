//! Functions, and the values and nodes in them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Attribute, Attributes, Location, TensorType};
use crate::operators::Declared;

/// A handle to a tensor in one function.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Value {
    pub(super) index: u32,
    /// The builder that made it, so that another can refuse it.
    #[serde(skip)]
    pub(super) builder: u32,
}

impl Value {
    /// Its position among its function's values.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Eq for Value {}

/// Where a value gets its elements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// From the function's caller.
    Input,
    /// From these bytes.
    Bytes(Arc<[u8]>),
    /// From a file, which is read when the function is compiled or archived.
    File {
        /// The file.
        path: PathBuf,
        /// Where the elements start in it.
        offset: u64,
    },
    /// It is state, kept from run to run and shared by every function that names it.
    Variable {
        /// Identifies it throughout the graph.
        key: String,
        /// Its elements after a reset.
        initial: Arc<[u8]>,
    },
    /// From the node at this position.
    Node(usize),
}

/// What is known about a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueInfo {
    /// Its name, unique in its function.
    pub name: String,
    /// Its type.
    pub ty: TensorType,
    /// Where it gets its elements.
    pub source: Source,
    /// Where it was made.
    pub location: Location,
}

/// One application of an operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its name, unique in its function, which labels its steps and its first result.
    pub name: String,
    /// Where it was made.
    pub location: Location,
    /// The name of its operator.
    pub operator: String,
    /// The operator's attributes.
    pub attributes: Attributes,
    /// Its inputs in the operator's order, with `None` for an optional one that is left out.
    pub inputs: Vec<Option<Value>>,
    /// Its results.
    pub outputs: Vec<Value>,
}

impl Node {
    /// The node's operator, if it is an `O`.
    pub fn as_operator<O: Declared>(&self) -> Option<O> {
        (self.operator == O::NAME).then(|| O::from_attributes(&self.attributes).ok()).flatten()
    }

    /// One input, unless it is left out.
    pub fn input(&self, position: usize) -> Option<Value> {
        self.inputs.get(position).copied().flatten()
    }
}

/// An input of a function, named as its value is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The placeholder.
    pub value: Value,
    /// Its elements when a caller leaves it out, if a caller may.
    pub default: Option<Arc<[u8]>>,
}

/// An output of a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Its name, unique among the outputs.
    pub name: String,
    /// The value.
    pub value: Value,
    /// The names of the classes along its last axis, if it has any.
    pub labels: Vec<String>,
}

/// A named computation, made by a [`FunctionBuilder`](super::FunctionBuilder). Its nodes run in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub(super) name: String,
    pub(super) values: Vec<ValueInfo>,
    pub(super) nodes: Vec<Node>,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<Output>,
}

impl Function {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is known about each value, by [`Value::index`].
    pub fn values(&self) -> &[ValueInfo] {
        &self.values
    }

    /// What is known about one of this function's values.
    pub fn value(&self, value: Value) -> &ValueInfo {
        &self.values[value.index()]
    }

    /// Its nodes, in the order in which they run.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Its inputs.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Its outputs.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The same function with other outputs, under their own names: a way to see the values inside it.
    pub fn with_outputs(&self, values: impl IntoIterator<Item = Value>) -> Self {
        let output = |value| Output { name: self.value(value).name.clone(), value, labels: Vec::new() };
        Self { outputs: values.into_iter().map(output).collect(), ..self.clone() }
    }

    /// The node that computes `value`, if one does.
    pub fn producer(&self, value: Value) -> Option<&Node> {
        match self.value(value).source {
            Source::Node(position) => self.nodes.get(position),
            _ => None,
        }
    }

    /// Whether `node` is given a variable, or holds a function that uses one.
    pub fn may_change_state(&self, node: &Node) -> bool {
        let is_variable = |value: &Value| {
            matches!(self.values.get(value.index()), Some(ValueInfo { source: Source::Variable { .. }, .. }))
        };
        let is_stateful = |attribute: &Attribute| matches!(attribute, Attribute::Function(inner) if inner.has_state());
        node.inputs.iter().flatten().any(is_variable) || node.attributes.values().any(is_stateful)
    }

    /// Whether any node uses a variable.
    pub fn has_state(&self) -> bool {
        self.nodes.iter().any(|node| self.may_change_state(node))
    }

    /// The files that hold its constants, and those of the functions inside it.
    pub fn files(&self) -> Vec<&Path> {
        let mut files = Vec::new();
        for info in &self.values {
            if let Source::File { path, .. } = &info.source {
                files.push(path.as_path());
            }
        }
        for attribute in self.nodes.iter().flat_map(|node| node.attributes.values()) {
            if let Attribute::Function(inner) = attribute {
                files.extend(inner.files());
            }
        }
        files
    }

    /// How deeply other functions lie inside it, which is 0 if it holds none.
    pub fn nesting(&self) -> usize {
        let depth =
            |attribute: &Attribute| if let Attribute::Function(inner) = attribute { 1 + inner.nesting() } else { 0 };
        self.nodes.iter().flat_map(|node| node.attributes.values()).map(depth).max().unwrap_or(0)
    }

    /// How many node inputs and function outputs each value is, by [`Value::index`].
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.values.len()];
        let by_nodes = self.nodes.iter().flat_map(|node| node.inputs.iter().flatten());
        for value in by_nodes.chain(self.outputs.iter().map(|output| &output.value)) {
            if let Some(count) = counts.get_mut(value.index()) {
                *count += 1;
            }
        }
        counts
    }
}
