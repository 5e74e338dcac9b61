//! Turns one subgraph into a function.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tinwork::tensor::DType;

use super::{
    File,
    early_end::EarlyEnds,
    schema::{Operator, SignatureDef, SubGraph, Tables, Tensor, TensorMap},
    text, translate,
};
use crate::{
    Error, FunctionBuilder, NodeError, Result, Value, bail, ensure,
    graph::{Function, Location, MAX_NESTING, Scaling},
    invalid,
};

/// The function for a signature, with the signature's names for its inputs and outputs where it has any.
pub(super) fn import_signature<'a>(file: &'a File<'a>, signature: &SignatureDef<'a>, name: &str) -> Result<Function> {
    let mut scope = Scope::new(file, vec![signature.subgraph_index as usize], name, Role::Signature)?;
    let inputs = scope.ports(&scope.subgraph.inputs, &signature.inputs)?;
    let outputs = scope.ports(&scope.subgraph.outputs, &signature.outputs)?;
    for (position, (index, name)) in inputs.into_iter().enumerate() {
        let location = Location::Model(format!("input {position}"));
        let ty = scope.tensor(index)?.stored_type().map_err(|error| error.at(&name, "input", &location))?;
        let value = scope.builder.located(location).placeholder(&name, ty)?;
        scope.define(index, value)?;
    }
    scope.translate_nodes()?;
    scope.rejoin()?;
    for (index, name) in outputs {
        let value = scope.value(index)?;
        scope.builder.retain_as(value, &name)?;
    }
    scope.builder.finish()
}

/// The finished function, unless it has no output and changes no state.
pub(super) fn unless_idle(builder: FunctionBuilder) -> Result<Option<Arc<Function>>> {
    let is_idle = builder.function().outputs().is_empty() && !builder.function().has_state();
    Ok(if is_idle { None } else { Some(builder.finish()?.into()) })
}

/// What a subgraph is translated for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A function of the graph.
    Signature,
    /// A branch, or a part of a loop.
    Inside,
    /// The first values of variables, which are computed when compiling.
    Initializer,
    /// A branch or a part of a loop in that.
    InsideInitializer,
}

/// A subgraph that is being translated.
pub(super) struct Scope<'a> {
    pub file: &'a File<'a>,
    pub subgraph: SubGraph<'a>,
    /// The subgraph's position in the file.
    pub index: usize,
    pub role: Role,
    pub builder: FunctionBuilder,
    /// The value of each tensor that has one yet.
    pub values: Vec<Option<Value>>,
    /// The key of the resource variable that each handle refers to, by its tensor.
    pub handles: HashMap<i32, String>,
    pub early_ends: EarlyEnds,
    tensors: Vec<Tensor<'a>>,
    /// The subgraphs that lead here, and this one.
    path: Vec<usize>,
    /// Tensors after a failed node for which no stand-in will do. Nodes that use them may fail for that alone.
    doubtful: HashSet<i32>,
}

impl<'a> Scope<'a> {
    fn new(file: &'a File<'a>, path: Vec<usize>, name: &str, role: Role) -> Result<Self> {
        let index = path[path.len() - 1];
        let subgraph = file.subgraph(index)?;
        let tensors = file.read(&subgraph.tensors, Tensor::size)?;
        Ok(Self {
            file,
            subgraph,
            index,
            role,
            builder: FunctionBuilder::with_operators(name, file.operators.clone()),
            values: vec![None; tensors.len()],
            handles: HashMap::new(),
            early_ends: EarlyEnds::default(),
            tensors,
            path,
            doubtful: HashSet::new(),
        })
    }

    /// Starts to translate a subgraph that a node of this one uses.
    pub fn enter(&self, index: usize, name: &str, role: Role) -> Result<Self> {
        ensure!(!self.path.contains(&index), "subgraph {index} uses itself; rewrite the recursion as a loop");
        ensure!(self.path.len() <= MAX_NESTING, "subgraphs nest more deeply than the limit of {MAX_NESTING}");
        let initializes = matches!(self.role, Role::Initializer | Role::InsideInitializer);
        let role = if initializes { Role::InsideInitializer } else { role };
        Self::new(self.file, [&self.path[..], &[index]].concat(), name, role)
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

    /// Likewise, but gives `value` the tensor's quantisation: operators that only move elements pass them on as they
    /// are, whatever the file says that they stand for.
    pub fn define_as_stored(&mut self, index: i32, value: Value) -> Result<()> {
        let (stored, inferred) = (self.tensor(index)?.element()?, self.builder.type_of(value)?);
        ensure!(stored.dtype == inferred.dtype, "it gives {}, but its output is {}", inferred.dtype, stored.dtype);
        let value = self.conform(value, &stored.shaped(inferred.shape))?;
        self.define(index, value)
    }

    /// The value of a tensor. Constants enter the function when they are first used, and state is read each time.
    pub fn value(&mut self, index: i32) -> Result<Value> {
        let tensor = self.tensor(index)?;
        self.file.spend(tensor.size())?;
        if let Some(value) = self.values[index as usize] {
            return Ok(value);
        }
        let (name, ty) = (text(tensor.name), tensor.stored_type()?);
        if tensor.is_variable {
            let state = self.tensor_state(index, "", ty)?;
            return self.builder.named(&name).read_variable(state);
        }
        let Some(data) = tensor.data(self.file)? else { bail!("`{name}` is used before any node computes it") };
        let value = self.builder.named(&name).constant_bytes(ty, data)?;
        self.define(index, value)?;
        Ok(value)
    }

    /// Translates every node, and reports all that fail together.
    pub fn translate_nodes(&mut self) -> Result<()> {
        let mut failures = Vec::new();
        for (position, node) in self.file.read(&self.subgraph.operators, Operator::size)?.iter().enumerate() {
            let (operator, is_custom) = self.file.operator_name(node.opcode_index)?;
            let within = if self.index == 0 { String::new() } else { format!(" of subgraph {}", self.index) };
            let location = Location::Model(format!("node {position}{within}"));
            let outputs = node.outputs.iter().map(|index| self.tensor(*index)).collect::<Result<Vec<_>>>()?;
            outputs.iter().try_for_each(|tensor| self.file.spend(tensor.size()))?;
            let name = outputs.first().map(|tensor| label(&text(tensor.name)).to_owned());
            let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| operator.to_lowercase());
            let is_doubtful = node.inputs.iter().any(|index| self.doubtful.contains(index));
            self.doubtful.extend(node.outputs.iter().filter(|_| is_doubtful));

            self.builder.located(location.clone());
            let results = translate::node(self, node, &name, &operator, is_custom);
            let Err(error) = results.and_then(|results| self.define_results(node, results)) else { continue };
            self.file.ensure_within_limit()?;
            node.outputs.iter().for_each(|index| self.stand_in(*index));
            let Error::Nodes(nodes) = error.at(&name, &operator, &location) else { continue };
            if !is_doubtful || !translate::is_known(self.file.operators, &operator) {
                // The builder knows this node by its own operator's name; the reader knows the file's.
                failures.extend(nodes.into_iter().map(|failure| match failure.location == location {
                    true => NodeError { name: name.clone(), operator: operator.to_string(), ..failure },
                    false => failure,
                }));
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Nodes(failures)) }
    }

    /// Gives an output of a failed node a value of its stored type, so that later nodes can be checked too.
    fn stand_in(&mut self, index: i32) {
        let ty = self.tensors[index as usize].stored_type().ok();
        // Plain integers may be sizes, which the node would have given when compiling.
        let is_data =
            ty.as_ref().is_some_and(|ty| !matches!((ty.dtype, &ty.scaling), (DType::I32 | DType::I64, Scaling::None)));
        self.values[index as usize] = ty.and_then(|ty| self.builder.placeholder("", ty).ok());
        if !is_data || self.values[index as usize].is_none() {
            self.doubtful.insert(index);
        }
    }

    fn define_results(&mut self, node: &Operator<'a>, results: Vec<Value>) -> Result<()> {
        ensure!(results.len() <= node.outputs.len(), "it has {} outputs, not {}", node.outputs.len(), results.len());
        node.outputs.iter().zip(results).try_for_each(|(index, value)| self.define_as_stored(*index, value))
    }

    /// Each of `tensors`, with the name that a signature gives it or else its own.
    fn ports(&self, tensors: &[i32], names: &Tables<'a>) -> Result<Vec<(i32, String)>> {
        let mut given: HashMap<i32, Vec<&[u8]>> = HashMap::new();
        for map in self.file.read(names, |map: &TensorMap<'_>| map.name.len())?.iter().rev() {
            given.entry(map.tensor_index as i32).or_default().push(map.name);
        }
        let port = |index: &i32| {
            let name = given.get_mut(index).and_then(Vec::pop).unwrap_or(self.tensor(*index)?.name);
            self.file.spend(name.len() + self.tensor(*index)?.size())?;
            Ok((*index, text(name).into()))
        };
        tensors.iter().map(port).collect()
    }
}

/// The converter names a tensor after every node that it fused, with semicolons between. The first is enough.
fn label(name: &str) -> &str {
    name.split(';').next().unwrap_or(name)
}
