//! Declaring operators.

use super::{Argument, FAMILIES, Inputs, Kind, Operator};
use crate::{
    Result, bail, ensure,
    error::choices,
    graph::{Attributes, Value},
    invalid,
};

/// How many values an input stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none.
    Optional,
    /// Any number. Only the last input can be a list.
    List,
}

/// The documentation of an attribute.
#[derive(Clone, Copy, Debug)]
pub struct AttributeInfo {
    /// Its name.
    pub name: &'static str,
    /// Its Rust type.
    pub ty: &'static str,
    /// What it means.
    pub doc: &'static str,
}

/// A row of the operator table.
#[derive(Debug)]
pub struct Declaration {
    /// The operator's name.
    pub name: &'static str,
    /// What it computes.
    pub doc: &'static str,
    /// Its inputs. One whose name ends in `state` takes a variable; no other does.
    pub inputs: &'static [(&'static str, Arity)],
    /// Its attributes.
    pub attributes: &'static [AttributeInfo],
    #[doc(hidden)]
    pub parse: fn(&Attributes) -> Result<Box<dyn Operator>>,
}

impl Declaration {
    /// The operator with these attributes.
    pub fn parse(&self, attributes: &Attributes) -> Result<Box<dyn Operator>> {
        let known: Vec<_> = self.attributes.iter().map(|attribute| attribute.name).collect();
        if let Some(unknown) = attributes.keys().find(|key| !known.contains(&key.as_str())) {
            bail!("it has no attribute {unknown:?}; {}", choices(unknown, known));
        }
        (self.parse)(attributes)
    }

    /// Whether the operator comes with the compiler, so that the compiler can run its kernels.
    pub fn is_built_in(&self) -> bool {
        FAMILIES.iter().copied().flatten().any(|built_in| built_in.name == self.name)
    }

    /// Puts named inputs in the order of the declaration.
    pub(crate) fn order(&self, named: &[(&str, Value)]) -> Result<Vec<Option<Value>>> {
        let known: Vec<_> = self.inputs.iter().map(|(name, _)| *name).collect();
        if let Some((unknown, _)) = named.iter().find(|(name, _)| !known.contains(name)) {
            bail!("it has no input {unknown:?}; {}", choices(unknown, known));
        }
        let mut ordered = Vec::new();
        for (name, arity) in self.inputs {
            let given: Vec<_> = named.iter().filter(|input| input.0 == *name).map(|input| Some(input.1)).collect();
            match (arity, given.as_slice()) {
                (Arity::List, _) | (_, [_]) => ordered.extend(given),
                (_, []) => ordered.push(None),
                _ => bail!("input `{name}` is given {} times", given.len()),
            }
        }
        Ok(ordered)
    }

    /// Checks that the required inputs are there, and that state goes where state is expected.
    pub(crate) fn check(&self, arguments: Vec<Option<Argument>>) -> Result<Inputs<Argument>> {
        let list = self.inputs.last().filter(|(_, arity)| *arity == Arity::List);
        for position in 0..arguments.len().max(self.inputs.len() - usize::from(list.is_some())) {
            let declared = self.inputs.get(position).or(list);
            let (name, arity) = declared.ok_or_else(|| invalid!("it takes {} inputs", self.inputs.len()))?;
            match arguments.get(position).and_then(Option::as_ref).map(|argument| argument.kind == Kind::Variable) {
                None => ensure!(*arity == Arity::Optional, "input `{name}` is missing"),
                Some(true) => ensure!(name.ends_with("state"), "input `{name}` is a variable; read it first"),
                Some(false) => ensure!(!name.ends_with("state"), "input `{name}` must be a variable"),
            }
        }
        Ok(Inputs(arguments))
    }
}

/// What [`operator!`](crate::operator!) provides for any operator, in a form that works behind `dyn`.
pub trait Described: Send + Sync {
    /// Its row of the operator table.
    fn declaration(&self) -> &'static Declaration;

    /// Its attributes, untyped.
    fn attributes(&self) -> Attributes;
}

/// What [`operator!`](crate::operator!) provides for an operator's type.
pub trait Declared: Operator + Sized {
    /// Its row of the operator table.
    const DECLARATION: &'static Declaration;
    /// Its name.
    const NAME: &'static str = Self::DECLARATION.name;

    /// The operator with these attributes.
    fn from_attributes(attributes: &Attributes) -> Result<Self>;
}

/// A Rust type that an operator's input is declared with: `Value`, `Option<Value>` or `&[Value]`.
pub trait InputList {
    /// How many values it stands for.
    const ARITY: Arity;

    /// Appends its values.
    fn append_to(self, inputs: &mut Vec<Option<Value>>);
}

impl InputList for Value {
    const ARITY: Arity = Arity::One;

    fn append_to(self, inputs: &mut Vec<Option<Value>>) {
        inputs.push(Some(self));
    }
}

impl InputList for Option<Value> {
    const ARITY: Arity = Arity::Optional;

    fn append_to(self, inputs: &mut Vec<Option<Value>>) {
        inputs.push(self);
    }
}

impl InputList for &[Value] {
    const ARITY: Arity = Arity::List;

    fn append_to(self, inputs: &mut Vec<Option<Value>>) {
        inputs.extend(self.iter().copied().map(Some));
    }
}

/// A Rust type that a built-in operator's results are declared with: `()`, `Value`, `[Value; N]` or `Vec<Value>`.
pub trait ResultList: Sized {
    /// The results, if there are as many as this type holds.
    fn from_values(values: Vec<Value>) -> Option<Self>;
}

impl ResultList for () {
    fn from_values(values: Vec<Value>) -> Option<Self> {
        values.is_empty().then_some(())
    }
}

impl ResultList for Value {
    fn from_values(values: Vec<Value>) -> Option<Self> {
        <[Self; 1]>::from_values(values).map(|[value]| value)
    }
}

impl<const N: usize> ResultList for [Value; N] {
    fn from_values(values: Vec<Value>) -> Option<Self> {
        values.try_into().ok()
    }
}

impl ResultList for Vec<Value> {
    fn from_values(values: Vec<Value>) -> Option<Self> {
        Some(values)
    }
}

/// Declares an operator: its struct of attributes with their defaults, its name and its inputs.
///
/// ```
/// use tinwork_compiler::{Result, Value, graph::TensorType, operators::*, plan::{Dense, Lowering}};
///
/// tinwork_compiler::operator! {
///     /// Repeats its input along a new first axis.
///     pub struct Stutter as "stutter"(input: Value) {
///         /// The number of copies.
///         pub times: usize = 2,
///     }
/// }
///
/// impl Operator for Stutter {
///     fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
///         Ok(vec![inputs[0].shaped([&[self.times][..], &inputs[0].shape].concat())])
///     }
///
///     fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
///         plan.copy(&inputs[0].view().broadcast(&outputs[0].shape), &outputs[0].view())
///     }
/// }
/// assert!(OperatorSet::default().with::<Stutter>().find("stutter").is_ok());
/// ```
#[macro_export]
macro_rules! operator {
    (
        $(#[doc = $doc:literal])*
        pub struct $type:ident as $name:literal($($input:ident: $input_type:ty),* $(,)?) { $($attributes:tt)* }
    ) => {
        $crate::operator!(@named $name, $(#[doc = $doc])* $type($($input: $input_type),*) { $($attributes)* });
    };
    (
        @named $name:expr, $(#[doc = $doc:literal])* $type:ident($($input:ident: $input_type:ty),* $(,)?) {
            $($(#[doc = $field_doc:literal])* pub $field:ident: $field_type:ty $(= $default:expr)?),* $(,)?
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $type { $($(#[doc = $field_doc])* pub $field: $field_type),* }

        impl Default for $type {
            fn default() -> Self {
                Self { $($field: $crate::operator!(@default $($default)?)),* }
            }
        }

        impl $crate::operators::Declared for $type {
            const DECLARATION: &'static $crate::operators::Declaration = &$crate::operators::Declaration {
                name: $name,
                doc: concat!($($doc, "\n"),*),
                inputs: &[$((stringify!($input), <$input_type as $crate::operators::InputList>::ARITY)),*],
                attributes: &[$($crate::operators::AttributeInfo {
                    name: stringify!($field),
                    ty: stringify!($field_type),
                    doc: concat!($($field_doc),*),
                }),*],
                parse: |attributes| Ok(Box::new(<Self as $crate::operators::Declared>::from_attributes(attributes)?)),
            };

            fn from_attributes(_attributes: &$crate::graph::Attributes) -> $crate::Result<Self> {
                Ok(Self {$(
                    $field: match _attributes.get(stringify!($field)) {
                        None => $crate::operator!(@default $($default)?),
                        Some(given) => $crate::graph::AttributeValue::from_attribute(given).ok_or_else(|| {
                            let expected = <$field_type as $crate::graph::AttributeValue>::expected();
                            let expected = expected.unwrap_or(concat!("a ", stringify!($field_type)).into());
                            $crate::invalid!("`{}` is {expected}, not {given:?}", stringify!($field))
                        })?,
                    }
                ),*})
            }
        }

        impl $crate::operators::Described for $type {
            fn declaration(&self) -> &'static $crate::operators::Declaration {
                <Self as $crate::operators::Declared>::DECLARATION
            }

            fn attributes(&self) -> $crate::graph::Attributes {
                [$((stringify!($field).into(), $crate::graph::AttributeValue::to_attribute(&self.$field))),*].into()
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// Declares a family of built-in operators, with their builder methods and the family's `TABLE`.
macro_rules! operators {
    ($(
        $(#[doc = $doc:literal])*
        pub struct $type:ident as $method:ident($($inputs:tt)*) -> $results:ty { $($attributes:tt)* }
    )+) => {
        $(
            $crate::operator!(@named stringify!($method), $(#[doc = $doc])* $type($($inputs)*) { $($attributes)* });
            operators!(@method $(#[doc = $doc])* $type $method($($inputs)*) -> $results { $($attributes)* });
        )+

        pub(super) const TABLE: &[&$crate::operators::Declaration] = &[$(<$type as $crate::operators::Declared>::DECLARATION),+];
    };
    (@method $(#[$meta:meta])* $type:ident $method:ident($($inputs:tt)*) -> $results:ty {}) => {
        operators!(@impl $(#[$meta])* $method($($inputs)*) () -> $results, $type {});
    };
    (@method $(#[$meta:meta])* $type:ident $method:ident($($inputs:tt)*) -> $results:ty { $($any:tt)+ }) => {
        operators!(@impl $(#[$meta])* $method($($inputs)*) (attributes: $type) -> $results, attributes);
    };
    (
        @impl $(#[$meta:meta])* $method:ident($($input:ident: $(&[$list:ident])? $($one:ident $(<$inner:ident>)?)?),* $(,)?)
        ($($attributes:tt)*) -> $results:ty, $operator:expr
    ) => {
        impl $crate::FunctionBuilder {
            $(#[$meta])*
            #[track_caller]
            #[allow(clippy::too_many_arguments)]
            pub fn $method(
                &mut self,
                $($input: operators!(@parameter $(&[$list])? $($one $(<$inner>)?)?),)*
                $($attributes)*
            ) -> $crate::Result<$results> {
                // The name is for the node, and not for a constant that an operand becomes.
                #[allow(unused_mut)]
                let (name, mut inputs) = (self.take_name(), Vec::new());
                $(
                    let input = operators!(@argument self, $input, $(&[$list])? $($one $(<$inner>)?)?);
                    $crate::operators::InputList::append_to(input, &mut inputs);
                )*
                let results = $crate::operators::ResultList::from_values(self.named(&name).apply(&$operator, &inputs)?);
                Ok(results.expect("an operator infers as many results as it declares"))
            }
        }
    };
    (@parameter Value) => { impl $crate::graph::Operand };
    (@parameter $other:ty) => { $other };
    (@argument $builder:ident, $input:ident, Value) => { $crate::graph::Operand::into_value($input, $builder)? };
    (@argument $builder:ident, $input:ident, $other:ty) => { $input };
}
