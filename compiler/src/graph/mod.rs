//! The logical program: operators and original weights, with no layouts and no core.
//!
//! These types are what an archive stores, so changing one changes the archive's format.

mod attribute;
mod builder;
mod constant;
mod function;
mod location;
mod names;
mod operand;
mod types;

use std::collections::BTreeMap;

pub use attribute::{Attribute, AttributeValue, Attributes, MAX_NESTING};
pub use builder::FunctionBuilder;
pub use constant::Constant;
pub use function::{Function, Input, Node, Output, Source, Value, ValueInfo};
pub use location::Location;
pub(crate) use names::Names;
pub use operand::Operand;
use serde::{Deserialize, Serialize};
pub use types::{Element, MAX_TENSOR_BYTES, Scaling, TensorType};

use crate::{Result, ensure, error::choices, invalid};

/// A library of named functions that share equal weights, their variables and one arena.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// The functions. The first is the default.
    pub functions: Vec<Function>,
    /// What the model says of itself.
    pub description: String,
    /// Anything else that should travel with the model, down to the device.
    pub metadata: BTreeMap<String, Vec<u8>>,
}

impl From<Function> for Graph {
    fn from(function: Function) -> Self {
        Self::new([function])
    }
}

impl Graph {
    /// A graph of these functions.
    pub fn new(functions: impl IntoIterator<Item = Function>) -> Self {
        Self { functions: functions.into_iter().collect(), ..Self::default() }
    }

    /// The position of the function with this name.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.functions.iter().position(|function| function.name() == name).ok_or_else(|| {
            invalid!("the model has no function {name:?}; {}", choices(name, self.functions.iter().map(Function::name)))
        })
    }

    /// Drops every function but the one with this name.
    pub fn keep_function(&mut self, name: &str) -> Result<()> {
        self.functions = vec![self.functions.swap_remove(self.position(name)?)];
        Ok(())
    }

    /// Names the classes of each function whose final output has one value, on its last axis, for each label.
    pub fn set_labels(&mut self, labels: &[impl AsRef<str>]) -> Result<()> {
        let labels: Vec<String> = labels.iter().map(|label| label.as_ref().into()).collect();
        ensure!(labels.iter().all(|label| !label.contains(['\n', '\r'])), "a label holds a line break");
        let mut classes = Vec::new();
        for function in &mut self.functions {
            let Some(last) = function.outputs.last().map(|output| output.value) else { continue };
            classes.push(function.value(last).ty.shape.last().copied().unwrap_or(1));
            if let Some(output) = function.outputs.last_mut().filter(|_| classes.last() == Some(&labels.len())) {
                output.labels.clone_from(&labels);
            }
        }
        let (count, first) = (labels.len(), classes.first().unwrap_or(&0));
        ensure!(classes.contains(&count), "there are {count} labels, but the model's output has {first} classes");
        Ok(())
    }
}
