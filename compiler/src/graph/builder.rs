//! The one way to make a function.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use tinwork::tensor::{DType, Scalar};
use zerocopy::IntoBytes;

use super::{
    Attribute, Constant, Function, Input, Location, Names, Node, Output, Source, TensorType, Value, ValueInfo,
};
use crate::{
    Error, Result, bail, ensure,
    error::near_miss,
    invalid,
    operators::{Argument, Kind, Operator, OperatorSet},
    plan,
};

/// The bytes that nodes of constants may make, besides [`FOLDING_GROWTH`] for each byte of the function's own constants.
const FOLDING_BYTES: usize = 16 << 20;
const FOLDING_GROWTH: usize = 16;

/// Builds one named function. Each operator has a method here, and checks its inputs as it is applied.
///
/// ```
/// use tinwork_compiler::{DType, FunctionBuilder, graph::TensorType, operators::FullyConnected};
///
/// let mut builder = FunctionBuilder::new("main");
/// let x = builder.placeholder("x", TensorType::new(DType::F32, [1, 2]))?;
/// let weights = builder.constant(TensorType::new(DType::F32, [1, 2]), &[0.5_f32, -1.0])?;
/// let y = builder.fully_connected(x, weights, None, FullyConnected::default())?;
/// builder.retain(y)?;
/// assert_eq!(builder.finish()?.outputs()[0].name, "fully_connected");
/// # Ok::<(), tinwork_compiler::Error>(())
/// ```
#[derive(Clone)]
pub struct FunctionBuilder {
    id: u32,
    function: Function,
    kinds: Vec<Kind>,
    names: Names,
    output_names: Names,
    operators: OperatorSet,
    next_name: Option<String>,
    location: Option<Location>,
    /// The bytes that nodes of constants may still make. They are computed when compiling, so they take time and memory.
    folding_allowance: usize,
}

impl FunctionBuilder {
    /// Starts a function that uses the built-in operators.
    pub fn new(name: &str) -> Self {
        Self::with_operators(name, OperatorSet::default())
    }

    /// Starts a function that can also apply custom operators by name.
    pub fn with_operators(name: &str, operators: OperatorSet) -> Self {
        static BUILDERS: AtomicU32 = AtomicU32::new(1);
        Self {
            id: BUILDERS.fetch_add(1, Ordering::Relaxed),
            function: Function { name: name.into(), ..Function::default() },
            kinds: Vec::new(),
            names: Names::default(),
            output_names: Names::default(),
            operators,
            next_name: None,
            location: None,
            folding_allowance: FOLDING_BYTES,
        }
    }

    /// Names what the next call adds: a constant, a node or an output. A name that is taken gets a number after it.
    ///
    /// The name is used up even if that call fails, and a failed call leaves it free to give again.
    pub fn named(&mut self, name: &str) -> &mut Self {
        self.next_name = Some(name.into()).filter(|_| !name.is_empty());
        self
    }

    /// Withdraws the name that the next node was to get, and returns it.
    pub(crate) fn take_name(&mut self) -> String {
        self.next_name.take().unwrap_or_default()
    }

    /// Attributes all that follows to `location`, in place of the calling line. For importers.
    pub fn located(&mut self, location: Location) -> &mut Self {
        self.location = Some(location);
        self
    }

    /// Adds an input.
    #[track_caller]
    pub fn placeholder(&mut self, name: &str, ty: TensorType) -> Result<Value> {
        let value = self.named(name).leaf("input", ty, Source::Input)?;
        self.function.inputs.push(Input { value, default: None });
        Ok(value)
    }

    /// Adds an input that callers may leave out, and which then has these elements.
    #[track_caller]
    pub fn optional_placeholder<T: Scalar>(&mut self, name: &str, ty: TensorType, default: &[T]) -> Result<Value> {
        let default = Some(self.named(name).elements("input", &ty, default)?);
        let value = self.named(name).leaf("input", ty, Source::Input)?;
        self.function.inputs.push(Input { value, default });
        Ok(value)
    }

    /// Adds a constant with no axes.
    #[track_caller]
    pub fn scalar<T: Scalar>(&mut self, value: T) -> Value {
        let (name, location) = (self.claim_name("constant"), self.location());
        let (ty, source) = (TensorType::new(T::DTYPE, []), Source::Bytes(value.as_bytes().into()));
        self.push(ValueInfo { name, ty, source, location }, Kind::Constant)
    }

    /// Adds a constant with one axis.
    #[track_caller]
    pub fn list<T: Scalar>(&mut self, values: &[T]) -> Result<Value> {
        self.constant(TensorType::new(T::DTYPE, [values.len()]), values)
    }

    /// Adds a constant of any shape and quantisation.
    #[track_caller]
    pub fn constant<T: Scalar>(&mut self, ty: TensorType, values: &[T]) -> Result<Value> {
        let bytes = self.elements("constant", &ty, values)?;
        self.constant_bytes(ty, bytes)
    }

    /// Adds a constant from its little-endian bytes.
    #[track_caller]
    pub fn constant_bytes(&mut self, ty: TensorType, bytes: impl Into<Arc<[u8]>>) -> Result<Value> {
        self.leaf("constant", ty, Source::Bytes(bytes.into()))
    }

    /// Adds a constant whose bytes lie in a file from `offset` on. The file is not read until they are needed.
    #[track_caller]
    pub fn constant_file(&mut self, ty: TensorType, path: impl Into<PathBuf>, offset: u64) -> Result<Value> {
        self.leaf("constant", ty, Source::File { path: path.into(), offset })
    }

    /// Adds state that starts as real zeros. Every function that gives the same `key` shares it.
    ///
    /// Only operators that read or update state take the result.
    #[track_caller]
    pub fn variable(&mut self, key: &str, ty: TensorType) -> Result<Value> {
        if let Err(error) = ty.check() {
            return Err(self.named(key).blame("variable", error));
        }
        let zero = i64::from(ty.per_tensor().map_or(0, |quantization| quantization.zero_point)).to_le_bytes();
        let initial = zero[..ty.dtype.size()].repeat(ty.elements());
        self.variable_from(key, ty, initial)
    }

    /// Adds state that starts as these little-endian bytes.
    #[track_caller]
    pub fn variable_from(&mut self, key: &str, ty: TensorType, initial: impl Into<Arc<[u8]>>) -> Result<Value> {
        self.named(key).leaf("variable", ty, Source::Variable { key: key.into(), initial: initial.into() })
    }

    /// Applies any operator, to inputs in the order that it declares.
    #[track_caller]
    pub fn apply(&mut self, operator: &dyn Operator, inputs: &[Option<Value>]) -> Result<Vec<Value>> {
        let declaration = operator.declaration();
        let types = match self.check(operator, inputs) {
            Ok(types) => types,
            Err(error) => return Err(self.blame(declaration.name, error)),
        };
        let (name, location) = (self.claim_name(declaration.name), self.location());
        let is_constant = operator.is_foldable() && inputs.iter().flatten().all(|input| self.is_constant(*input));
        if is_constant {
            self.allow_folding(&types).map_err(|error| error.at(&name, declaration.name, &location))?;
        }

        let mut outputs = Vec::new();
        for ty in types {
            let name = if outputs.is_empty() { name.clone() } else { self.names.claim(&name) };
            let info =
                ValueInfo { name, ty, source: Source::Node(self.function.nodes.len()), location: location.clone() };
            outputs.push(self.push(info, if is_constant { Kind::Constant } else { Kind::Computed }));
        }
        let (attributes, operator) = (operator.attributes(), declaration.name.into());
        self.function.nodes.push(Node {
            name,
            location,
            operator,
            attributes,
            inputs: inputs.into(),
            outputs: outputs.clone(),
        });
        Ok(outputs)
    }

    /// Applies the operator called `name`, with named inputs and attributes. Repeat a name to give a list of inputs.
    #[track_caller]
    pub fn apply_named(
        &mut self,
        name: &str,
        inputs: &[(&str, Value)],
        attributes: &[(&str, Attribute)],
    ) -> Result<Vec<Value>> {
        let attributes = attributes.iter().map(|(key, value)| (key.to_string(), value.clone())).collect();
        let found = self.operators.find(name).and_then(|found| Ok((found.parse(&attributes)?, found.order(inputs)?)));
        match found {
            Ok((operator, inputs)) => self.apply(&*operator, &inputs),
            Err(error) => Err(self.blame(name, error)),
        }
    }

    /// Makes `value` the function's next output, under its own name.
    #[track_caller]
    pub fn retain(&mut self, value: Value) -> Result<()> {
        let given = self.next_name.take();
        let name = given.unwrap_or(self.info(value)?.name.clone());
        self.retain_as(value, &name)
    }

    /// Makes the value called `name` the function's next output.
    #[track_caller]
    pub fn retain_named(&mut self, name: &str) -> Result<()> {
        let value = self.value(name).inspect_err(|_| self.next_name = None)?;
        self.retain(value)
    }

    /// The value called `name`.
    #[track_caller]
    pub fn value(&self, name: &str) -> Result<Value> {
        let mut names = self.function.values.iter().map(|info| info.name.as_str());
        let Some(index) = names.clone().position(|known| known == name) else {
            let hint = near_miss(name, &mut names).map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
            return Err(invalid!("no value has this name{hint}").at(name, "value", &self.location()));
        };
        Ok(Value { index: index as u32, builder: self.id })
    }

    /// Makes `value` the function's next output, under another name.
    #[track_caller]
    pub fn retain_as(&mut self, value: Value, name: &str) -> Result<()> {
        self.next_name = None;
        let location = self.location();
        if self.argument(value).map_err(|error| error.at(name, "output", &location))?.kind == Kind::Variable {
            return Err(invalid!("a variable cannot be an output; read it first").at(name, "output", &location));
        }
        let name = self.output_names.claim(if name.is_empty() { "output" } else { name });
        self.function.outputs.push(Output { name, value, labels: Vec::new() });
        Ok(())
    }

    /// The finished function.
    #[track_caller]
    pub fn finish(self) -> Result<Function> {
        let (name, has_effect) = (&self.function.name, !self.function.outputs.is_empty() || self.function.has_state());
        if !has_effect {
            return Err(invalid!("it has no output and changes no state; retain a value").at(
                name,
                "function",
                &self.location(),
            ));
        }
        Ok(self.function)
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The operators that this builder finds by name.
    pub fn operators(&self) -> &OperatorSet {
        &self.operators
    }

    /// The name, type and origin of one of this builder's values.
    #[track_caller]
    pub fn info(&self, value: Value) -> Result<&ValueInfo> {
        match self.own(value) {
            Err(error) => Err(error.at(&self.function.name, "function", &self.location())),
            info => info,
        }
    }

    /// The type of one of this builder's values.
    #[track_caller]
    pub fn type_of(&self, value: Value) -> Result<TensorType> {
        Ok(self.info(value)?.ty.clone())
    }

    /// Whether `value` depends on nothing but constants.
    pub fn is_constant(&self, value: Value) -> bool {
        self.argument(value).is_ok_and(|argument| argument.kind == Kind::Constant)
    }

    /// The elements of `value`, if it depends on nothing but constants. The plain kernels compute them.
    #[track_caller]
    pub fn evaluate(&mut self, value: Value) -> Result<Option<Constant>> {
        self.info(value)?;
        if !self.is_constant(value) {
            return Ok(None);
        }
        let (mut pending, mut nodes) = (vec![value], BTreeSet::new());
        while let Some(value) = pending.pop() {
            let info = &mut self.function.values[value.index()];
            match &info.source {
                Source::Node(node) if nodes.insert(*node) => {
                    pending.extend(self.function.nodes[*node].inputs.iter().flatten())
                }
                Source::File { path, offset } => {
                    let bytes = read_range(path, *offset, info.ty.bytes());
                    info.source =
                        Source::Bytes(bytes.map_err(|error| error.at(&info.name, "constant", &info.location))?);
                }
                _ => {}
            }
        }
        for position in nodes {
            let node = &self.function.nodes[position];
            let inputs: Vec<_> = node.inputs.iter().map(|input| input.and_then(|value| self.known(value))).collect();
            let results = self.operators.instantiate(node).and_then(|operator| plan::evaluate(&*operator, &inputs));
            let results = results.map_err(|error| error.at(&node.name, &node.operator, &node.location))?;
            for (output, result) in node.outputs.iter().zip(results) {
                self.function.values[output.index()].source = Source::Bytes(result.bytes);
            }
        }
        Ok(self.known(value))
    }

    /// The types that `operator` would give for `inputs`.
    #[track_caller]
    pub(crate) fn check(&self, operator: &dyn Operator, inputs: &[Option<Value>]) -> Result<Vec<TensorType>> {
        let arguments = inputs.iter().map(|input| input.map(|value| self.argument(value)).transpose());
        let types = operator.infer(&operator.declaration().check(arguments.collect::<Result<_>>()?)?)?;
        types.iter().try_for_each(TensorType::check)?;
        Ok(types)
    }

    /// Adds a copy of another function's input, constant or variable.
    pub(crate) fn copy_leaf(&mut self, info: &ValueInfo, default: Option<Arc<[u8]>>) -> Result<Value> {
        ensure!(!matches!(info.source, Source::Node(_)), "`{}` is used before it is computed", info.name);
        ensure!(default.as_ref().is_none_or(|bytes| bytes.len() == info.ty.bytes()), "a default has the wrong size");
        let value = self.located(info.location.clone()).named(&info.name).leaf(
            "value",
            info.ty.clone(),
            info.source.clone(),
        )?;
        if info.source == Source::Input {
            self.function.inputs.push(Input { value, default });
        }
        Ok(value)
    }

    /// Adds a copy of another function's output.
    pub(crate) fn copy_output(&mut self, output: &Output, value: Value) -> Result<()> {
        self.retain_as(value, &output.name)?;
        self.function.outputs.last_mut().into_iter().for_each(|copy| copy.labels.clone_from(&output.labels));
        Ok(())
    }

    fn allow_folding(&mut self, results: &[TensorType]) -> Result<()> {
        let (bytes, left) =
            (results.iter().map(TensorType::bytes).fold(0, usize::saturating_add), self.folding_allowance);
        ensure!(
            bytes <= left,
            "it would make {bytes} bytes of constants, and the limit leaves {left}; let a small constant broadcast instead"
        );
        self.folding_allowance -= bytes;
        Ok(())
    }

    fn known(&self, value: Value) -> Option<Constant> {
        let ValueInfo { ty, source: Source::Bytes(bytes), .. } = self.function.value(value) else { return None };
        Some(Constant { ty: ty.clone(), bytes: bytes.clone() })
    }

    fn own(&self, value: Value) -> Result<&ValueInfo> {
        let info = self.function.values.get(value.index()).filter(|_| value.builder == self.id);
        info.ok_or_else(|| invalid!("a value belongs to another function"))
    }

    fn argument(&self, value: Value) -> Result<Argument> {
        Ok(Argument { ty: self.own(value)?.ty.clone(), kind: self.kinds[value.index()] })
    }

    #[track_caller]
    fn location(&self) -> Location {
        let caller = Location::caller();
        self.location.clone().unwrap_or(caller)
    }

    fn claim_name(&mut self, otherwise: &str) -> String {
        self.names.claim(self.next_name.take().as_deref().unwrap_or(otherwise))
    }

    #[track_caller]
    fn blame(&mut self, operator: &str, error: Error) -> Error {
        let name = self.claim_name(operator);
        self.names.release(&name);
        error.at(&name, operator, &self.location())
    }

    #[track_caller]
    fn elements<T: Scalar>(&mut self, role: &str, ty: &TensorType, values: &[T]) -> Result<Arc<[u8]>> {
        let is_typed = ty.dtype == T::DTYPE || (ty.dtype, T::DTYPE) == (DType::Bool, DType::U8);
        if !is_typed || values.len() != ty.elements() {
            return Err(self.blame(role, invalid!("{ty} was given {} values of {}", values.len(), T::DTYPE)));
        }
        Ok(values.as_bytes().into())
    }

    #[track_caller]
    fn leaf(&mut self, role: &str, ty: TensorType, source: Source) -> Result<Value> {
        let (kind, bytes) = match &source {
            Source::Bytes(bytes) => (Kind::Constant, bytes.len()),
            Source::File { .. } => (Kind::Constant, ty.bytes()),
            Source::Variable { initial, .. } => (Kind::Variable, initial.len()),
            Source::Input | Source::Node(_) => (Kind::Computed, ty.bytes()),
        };
        let check = || {
            ty.check()?;
            ensure!(bytes == ty.bytes(), "{ty} takes {} bytes, not {bytes}", ty.bytes());
            Ok(())
        };
        if let Err(error) = check() {
            return Err(self.blame(role, error));
        }
        let (name, location) = (self.claim_name(role), self.location());
        if kind == Kind::Constant {
            self.folding_allowance = self.folding_allowance.saturating_add(bytes.saturating_mul(FOLDING_GROWTH));
        }
        Ok(self.push(ValueInfo { name, ty, source, location }, kind))
    }

    fn push(&mut self, info: ValueInfo, kind: Kind) -> Value {
        self.function.values.push(info);
        self.kinds.push(kind);
        Value { index: self.kinds.len() as u32 - 1, builder: self.id }
    }
}

fn read_range(path: &Path, offset: u64, length: usize) -> Result<Arc<[u8]>> {
    let mut bytes = Vec::new();
    let read = |mut file: File| {
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(length as u64).read_to_end(&mut bytes))
    };
    let found = File::open(path).and_then(read).map_err(Error::file(path))?;
    if found < length {
        bail!("{} has {found} bytes from offset {offset} on, and the constant takes {length}", path.display());
    }
    Ok(bytes.into())
}
