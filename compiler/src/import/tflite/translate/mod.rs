//! Translates a file's nodes into calls to the builder, one file a family.

mod arithmetic;
mod control;
mod detection;
mod gather;
mod layers;
mod layout;
mod products;
mod recurrent;
mod reduce;
mod shape;
mod signal;
mod slices;
mod state;
mod unary;
mod unsigned;

use std::sync::Arc;

use super::{
    custom_options::CustomOptions,
    schema::{Fields, Operator as StoredNode, Tensor},
    subgraph::Scope,
};
use crate::{
    FunctionBuilder, Result, Value, bail, ensure,
    graph::{Attribute, Attributes, Element, TensorType},
    invalid,
    operators::{Activation, AttributeInfo, Operator, Padding},
};

/// Adds a node to the builder and returns its results.
type Translator = fn(&mut Node<'_, '_>) -> Result<Vec<Value>>;

/// Each family's operators, by the name that they have in the schema or by their custom code.
#[rustfmt::skip]
const FAMILIES: &[&[(&str, Translator)]] = &[
    arithmetic::TABLE,
    control::TABLE,
    detection::TABLE,
    gather::TABLE,
    layers::TABLE,
    layout::TABLE,
    products::TABLE,
    recurrent::TABLE,
    reduce::TABLE,
    shape::TABLE,
    signal::TABLE,
    slices::TABLE,
    state::TABLE,
    unary::TABLE,
];

/// The operators that the importer takes, by their name in the schema or by their custom code.
pub fn supported_operators() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().copied().flatten().map(|(name, _)| *name)
}

/// Whether there is a translator or a custom operator of this name.
pub(super) fn is_known(operators: &crate::operators::OperatorSet, operator: &str) -> bool {
    supported_operators().any(|known| known == operator) || operators.find_custom(operator).is_ok()
}

pub(super) fn node<'a>(
    scope: &mut Scope<'a>,
    stored: &StoredNode<'a>,
    name: &str,
    operator: &str,
    is_custom: bool,
) -> Result<Vec<Value>> {
    let mut node = Node { scope, stored, name };
    match FAMILIES.iter().copied().flatten().find(|(known, _)| *known == operator) {
        Some((_, translate)) => translate(&mut node),
        None if is_custom && operator.starts_with("Flex") => bail!(
            "it is a TensorFlow operator, which needs the whole TensorFlow runtime; convert the model without \
             SELECT_TF_OPS, replacing the layer that needs it"
        ),
        None if is_custom => custom(&mut node, operator),
        None if let Some((_, way_out)) = shape::DATA_DEPENDENT.iter().find(|(known, _)| *known == operator) => {
            bail!("the size of its result depends on the data, so it has no place in a fixed arena; {way_out}")
        }
        None => bail!("tinwork does not support this operator; replace the layer, or compute it outside the model"),
    }
}

/// Applies a user's operator. Its attributes `options` and `outputs`, if it declares them, get the node's custom
/// options as bytes and the element types of the node's outputs. Without `options`, the others get the numbers of the same
/// names from those options, which are then a FlexBuffers map.
fn custom(node: &mut Node<'_, '_>, name: &str) -> Result<Vec<Value>> {
    let declaration = node.builder().operators().find_custom(name)?;
    let outputs =
        (0..node.stored.outputs.len()).map(|position| node.output_element(position)).collect::<Result<Vec<_>>>()?;
    let offered =
        [("options", Attribute::from(Arc::<[u8]>::from(node.stored.custom_options))), ("outputs", outputs.into())];
    let is_declared = |(name, _): &(&str, Attribute)| declaration.attributes.iter().any(|known| known.name == *name);
    let mut attributes: Attributes =
        offered.into_iter().filter(is_declared).map(|(name, value)| (name.into(), value)).collect();
    if !attributes.contains_key("options") && !node.stored.custom_options.is_empty() {
        for AttributeInfo { name, ty, .. } in declaration.attributes.iter().filter(|known| known.name != "outputs") {
            let value = match CustomOptions(node.stored.custom_options).optional(name)? {
                None => continue,
                Some(number) if *ty == "bool" => Attribute::Bool(number != 0.0),
                Some(number) if number as i64 as f64 == number => Attribute::Int(number as i64),
                Some(number) => Attribute::Float(number as f32),
            };
            attributes.insert((*name).into(), value);
        }
    }
    node.apply(&*declaration.parse(&attributes)?, 0..node.stored.inputs.len())
}

/// A node of the file, as its translator sees it.
pub(super) struct Node<'s, 'a> {
    scope: &'s mut Scope<'a>,
    stored: &'s StoredNode<'a>,
    name: &'s str,
}

impl<'a> Node<'_, 'a> {
    /// The builder, which gives its next node this node's name. Fetch inputs first.
    fn builder(&mut self) -> &mut FunctionBuilder {
        self.scope.builder.named(self.name)
    }

    /// Applies `operator` to the inputs at these positions.
    fn apply(&mut self, operator: &dyn Operator, positions: impl IntoIterator<Item = usize>) -> Result<Vec<Value>> {
        let inputs = positions.into_iter().map(|position| self.optional(position)).collect::<Result<Vec<_>>>()?;
        self.builder().apply(operator, &inputs)
    }

    fn options<T: Fields<'a>>(&self) -> Result<T> {
        self.stored.builtin_options.read()
    }

    fn optional(&mut self, position: usize) -> Result<Option<Value>> {
        let index = self.stored.inputs.get(position).copied().filter(|index| *index != -1);
        index.map(|index| self.scope.value(index)).transpose()
    }

    fn input(&mut self, position: usize) -> Result<Value> {
        self.optional(position)?.ok_or_else(|| invalid!("input {position} is missing"))
    }

    fn input_type(&mut self, position: usize) -> Result<TensorType> {
        let input = self.input(position)?;
        self.scope.builder.type_of(input)
    }

    /// The values of an input that decides a shape, and so must be known when compiling. `role` names it for errors.
    fn integers(&mut self, position: usize, role: &str) -> Result<Vec<i64>> {
        let input = self.input(position)?;
        let Some(constant) = self.scope.builder.evaluate(input)? else {
            bail!(
                "its `{role}` is computed while the model runs, so the size of its result is not known when compiling; \
                 convert the model with a constant `{role}`"
            )
        };
        constant.integers()
    }

    fn output_tensor(&self, position: usize) -> Result<&Tensor<'a>> {
        self.scope.tensor(*self.stored.outputs.get(position).ok_or_else(|| invalid!("output {position} is missing"))?)
    }

    fn output_element(&self, position: usize) -> Result<Element> {
        self.output_tensor(position)?.element()
    }

    /// The `output` attribute of an operator with one result.
    fn output(&self) -> Result<Option<Element>> {
        self.output_element(0).map(Some)
    }
}

fn activation(number: i8) -> Result<Activation> {
    Ok(match number {
        0 => Activation::None,
        1 => Activation::Relu,
        2 => Activation::ReluN1To1,
        3 => Activation::Relu6,
        4 => bail!("its `fused_activation_function` is TANH, which cannot be fused; make it a layer of its own"),
        _ => bail!("its `fused_activation_function` is {number}, which is not supported"),
    })
}

fn padding(number: i8) -> Result<Padding> {
    ensure!(matches!(number, 0 | 1), "its `padding` is {number}, which is neither SAME nor VALID");
    Ok(if number == 0 { Padding::Same } else { Padding::Valid })
}

/// The `[rows, columns]` of an attribute that must be positive.
fn pair(attribute: &str, rows: i32, columns: i32) -> Result<[usize; 2]> {
    ensure!(rows > 0 && columns > 0, "its `{attribute}` is {rows} by {columns}");
    Ok([rows as usize, columns as usize])
}
