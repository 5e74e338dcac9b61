//! State: resource variables, which a whole model shares by name, and tensors that are marked as variables.

use std::collections::{HashMap, HashSet};

use super::{
    subgraph::{Role, Scope},
    text,
};
use crate::{
    Result, Value, bail, ensure,
    graph::{Constant, TensorType},
    invalid,
    operators::{Reinterpret, Reshape},
};

/// What is known about a model's resource variables.
#[derive(Default)]
pub(super) struct Variables {
    /// The subgraphs that have given variables their first values.
    initializers: HashSet<usize>,
    /// Those values, by key.
    initial: HashMap<String, Constant>,
    /// The type and first value of each variable that a function uses, by key.
    used: HashMap<String, Constant>,
}

impl Scope<'_> {
    /// Runs the subgraph that gives variables their first values, unless it has run.
    pub fn initialize(&mut self, index: usize) -> Result<()> {
        ensure!(self.role == Role::Signature, "only a signature's own subgraph can initialise variables");
        if !self.file.variables.borrow_mut().initializers.insert(index) {
            return Ok(());
        }
        self.enter(index, "initializer", Role::Initializer)?.translate_nodes()
    }

    /// Reads a resource variable, of which the file says that it is `stored`.
    pub fn read_resource(&mut self, key: &str, stored: TensorType) -> Result<Value> {
        let value = if self.role == Role::Initializer {
            let initial = self.file.variables.borrow().initial.get(key).cloned();
            let Constant { ty, bytes } = initial.map_or_else(|| self.zeros(stored.clone()), Ok)?;
            self.builder.constant_bytes(ty, bytes)?
        } else {
            let variable = self.resource(key, stored.clone())?;
            self.builder.named(key).read_variable(variable)?
        };
        // The stored shape may be stale, or another view of the same elements.
        let ty = self.builder.type_of(value)?;
        if ty.elements() == stored.elements() { self.conform(value, &stored) } else { Ok(value) }
    }

    /// Assigns to a resource variable.
    pub fn assign_resource(&mut self, key: &str, value: Value) -> Result<()> {
        if self.role == Role::Initializer {
            let Some(constant) = self.builder.evaluate(value)? else {
                bail!("the first value of {key:?} is not known when compiling; initialise it from a constant")
            };
            let mut variables = self.file.variables.borrow_mut();
            ensure!(!variables.used.contains_key(key), "{key:?} is used before it gets its first value here");
            variables.initial.insert(key.into(), constant);
            return Ok(());
        }
        let given = self.builder.type_of(value)?;
        let variable = self.resource(key, given.clone())?;
        let ty = self.builder.type_of(variable)?;
        ensure!(
            (ty.dtype, ty.elements()) == (given.dtype, given.elements()),
            "{key:?} is {ty}, and cannot become {given}; give the variable a fixed shape"
        );
        let value = self.conform(value, &ty)?;
        self.builder.named(key).assign_variable(variable, value)
    }

    /// State of type `ty` that belongs to a tensor and starts as real zeros. `part` tells several of them apart.
    pub fn tensor_state(&mut self, index: i32, part: &str, ty: TensorType) -> Result<Value> {
        let key = format!("{}#{}.{index}{part}", text(self.tensor(index)?.name), self.index);
        let Constant { ty, bytes } = self.zeros(ty)?;
        self.builder.variable_from(&key, ty, bytes)
    }

    /// The same bytes as a value of type `ty`.
    pub fn conform(&mut self, mut value: Value, ty: &TensorType) -> Result<Value> {
        let given = self.builder.type_of(value)?;
        ensure!(given.dtype == ty.dtype, "it has {} values where it needs {}", given.dtype, ty.dtype);
        if given.element != ty.element {
            value = self.builder.reinterpret(value, Reinterpret { output: Some(ty.element.clone()) })?;
        }
        if given.shape == ty.shape { Ok(value) } else { self.builder.reshape(value, Reshape::to(&ty.shape)) }
    }

    /// The key of the variable that a tensor refers to.
    pub fn handle(&self, index: i32) -> Result<String> {
        self.handles
            .get(&index)
            .cloned()
            .ok_or_else(|| invalid!("the variable that it uses is not known when compiling"))
    }

    /// A resource variable. Its first use gives it its quantisation, and its shape too unless its first value differs.
    fn resource(&mut self, key: &str, ty: TensorType) -> Result<Value> {
        ensure!(self.role != Role::InsideInitializer, "a branch or loop cannot give {key:?} its first value");
        let mut variables = self.file.variables.borrow_mut();
        let Constant { ty, bytes } = match (variables.used.get(key), variables.initial.get(key)) {
            (Some(used), _) => used.clone(),
            (_, Some(first)) if (first.dtype, first.elements()) == (ty.dtype, ty.elements()) => {
                Constant { ty, bytes: first.bytes.clone() }
            }
            (_, Some(first)) => first.clone(),
            (None, None) => self.zeros(ty)?,
        };
        variables.used.insert(key.into(), Constant { ty: ty.clone(), bytes: bytes.clone() });
        self.builder.variable_from(key, ty, bytes)
    }

    fn zeros(&self, ty: TensorType) -> Result<Constant> {
        ty.check()?;
        self.file.spend(ty.bytes())?;
        Ok(Constant { bytes: Constant::zero(&ty)?.bytes.repeat(ty.elements()).into(), ty })
    }
}
