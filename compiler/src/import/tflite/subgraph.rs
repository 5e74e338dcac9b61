//! Turns one subgraph into a function.

use super::{
    File,
    schema::{Operator, SignatureDef, SubGraph, Tables, Tensor, TensorMap},
    text, translate,
};
use crate::{
    Error, FunctionBuilder, Result, Value, bail, ensure,
    graph::{Function, Location},
    invalid,
    operators::Reinterpret,
};

/// The function for a signature, with the signature's names for its inputs and outputs where it has any.
pub(super) fn import_signature<'a>(file: &'a File<'a>, signature: &SignatureDef<'a>, name: &str) -> Result<Function> {
    let mut scope = Scope::new(file, signature.subgraph_index as usize, name)?;
    let port_name = |scope: &Scope<'a>, names: &Tables<'a>, index: i32| -> Result<String> {
        let given = names.read::<TensorMap<'_>>()?.into_iter().find(|map| map.tensor_index as i32 == index);
        Ok(text(given.map_or(scope.tensor(index)?.name, |map| map.name)).into())
    };
    for (position, index) in scope.subgraph.inputs.iter().copied().enumerate() {
        let (name, ty) = (port_name(&scope, &signature.inputs, index)?, scope.tensor(index)?.stored_type()?);
        let value = scope.builder.located(Location::Model(format!("input {position}"))).placeholder(&name, ty)?;
        scope.define(index, value)?;
    }
    scope.translate_nodes()?;
    for index in scope.subgraph.outputs.iter().copied() {
        let (name, value) = (port_name(&scope, &signature.outputs, index)?, scope.value(index)?);
        scope.builder.retain_as(value, &name)?;
    }
    scope.builder.finish()
}

/// A subgraph that is being translated.
pub(super) struct Scope<'a> {
    pub file: &'a File<'a>,
    pub subgraph: &'a SubGraph<'a>,
    /// The subgraph's position in the file.
    pub index: usize,
    pub builder: FunctionBuilder,
    tensors: Vec<Tensor<'a>>,
    values: Vec<Option<Value>>,
}

impl<'a> Scope<'a> {
    pub fn new(file: &'a File<'a>, index: usize, name: &str) -> Result<Self> {
        let subgraph = file.subgraphs.get(index).ok_or_else(|| invalid!("the model has no subgraph {index}"))?;
        let tensors: Vec<Tensor<'_>> = subgraph.tensors.read()?;
        let builder = FunctionBuilder::with_operators(name, file.operators.clone());
        Ok(Self { file, subgraph, index, builder, values: vec![None; tensors.len()], tensors })
    }

    pub fn tensor(&self, index: i32) -> Result<&Tensor<'a>> {
        self.tensors.get(index as usize).ok_or_else(|| invalid!("tensor {index} does not exist"))
    }

    /// Says that the tensor at `index` is now `value`.
    pub fn define(&mut self, index: i32, value: Value) -> Result<()> {
        self.tensor(index)?;
        self.values[index as usize] = Some(value);
        Ok(())
    }

    /// The value of a tensor. Constants and variables enter the function when they are first used.
    pub fn value(&mut self, index: i32) -> Result<Value> {
        let tensor = self.tensor(index)?.clone();
        if let Some(value) = self.values[index as usize] {
            return Ok(value);
        }
        let (name, ty) = (text(tensor.name), tensor.stored_type()?);
        let value = match tensor.data(self.file)? {
            _ if tensor.is_variable => self.builder.variable(&format!("{name}#{}.{index}", self.index), ty)?,
            Some(data) => self.builder.named(&name).constant_bytes(ty, data)?,
            None => bail!("`{name}` is used before any node computes it"),
        };
        self.define(index, value)?;
        Ok(value)
    }

    /// Translates every node, and reports all that fail together.
    pub fn translate_nodes(&mut self) -> Result<()> {
        let mut failures = Vec::new();
        for (position, node) in self.subgraph.operators.read::<Operator<'a>>()?.iter().enumerate() {
            let (operator, is_custom) = self.file.operator_name(node.opcode_index)?;
            let within = if self.index == 0 { String::new() } else { format!(" of subgraph {}", self.index) };
            let location = Location::Model(format!("node {position}{within}"));
            let output = node.outputs.first().map(|index| self.tensor(*index)).transpose()?;
            let name = output.map(|tensor| label(&text(tensor.name)).to_owned()).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| operator.to_lowercase());

            self.builder.located(location.clone());
            let results = translate::node(self, node, &name, &operator, is_custom);
            let Err(error) = results.and_then(|results| self.define_results(node, results)) else { continue };
            let Error::Nodes(nodes) = error.at(&name, &operator, &location) else { continue };
            // The builder knows this node by its own operator's name; the reader knows the file's.
            failures.extend(nodes.into_iter().map(|failure| match failure.location == location {
                true => crate::NodeError { name: name.clone(), operator: operator.to_string(), ..failure },
                false => failure,
            }));
            // Stand-ins of the stored types let the later nodes be checked too.
            for index in node.outputs.iter().copied() {
                if let Ok(stand_in) = self.tensor(index)?.stored_type().and_then(|ty| self.builder.placeholder("", ty))
                {
                    self.define(index, stand_in)?;
                }
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Nodes(failures)) }
    }

    fn define_results(&mut self, node: &Operator<'a>, results: Vec<Value>) -> Result<()> {
        ensure!(results.len() <= node.outputs.len(), "it has {} outputs, not {}", node.outputs.len(), results.len());
        for (index, mut value) in node.outputs.iter().copied().zip(results) {
            // Operators that only move elements pass them on as they are, whatever quantisation the file gives them.
            let (stored, inferred) = (self.tensor(index)?.element()?, self.builder.type_of(value)?);
            ensure!(stored.dtype == inferred.dtype, "it gives {}, but its output is {}", inferred.dtype, stored.dtype);
            if stored != inferred.element {
                value = self.builder.reinterpret(value, Reinterpret { output: Some(stored) })?;
            }
            self.define(index, value)?;
        }
        Ok(())
    }
}

/// The converter names a tensor after every node that it fused, with semicolons between. The first is enough.
fn label(name: &str) -> &str {
    name.split(';').next().unwrap_or(name)
}
