//! Functions of two or more values, element by element.

use super::{Node, Translator, activation};
use crate::{
    Result, Value,
    operators::{
        Activation, Add, AddN, Div, Equal, FloorDiv, FloorMod, Greater, GreaterEqual, Less, LessEqual, LogicalAnd,
        LogicalOr, Maximum, Minimum, Mul, NotEqual, Pow, Prelu, Reshape, Select, SquaredDifference, Sub,
    },
};

macro_rules! arithmetic {
    ($operator:ident) => {
        |node| node.apply_signed(&$operator { activation: Activation::None, output: node.signed_output()? }, 0..2)
    };
    ($operator:ident with activation) => {
        |node| {
            let activation = activation(node.options::<ArithmeticOptions>()?.activation)?;
            node.apply_signed(&$operator { activation, output: node.signed_output()? }, 0..2)
        }
    };
}

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("ADD", arithmetic!(Add with activation)),
    ("ADD_N", |node| node.apply_signed(&AddN { output: node.signed_output()? }, 0..node.stored.inputs.len())),
    ("DIV", arithmetic!(Div with activation)),
    ("EQUAL", |node| node.apply_signed(&Equal {}, 0..2)),
    ("FLOOR_DIV", arithmetic!(FloorDiv)),
    ("FLOOR_MOD", arithmetic!(FloorMod)),
    ("GREATER", |node| node.apply_signed(&Greater {}, 0..2)),
    ("GREATER_EQUAL", |node| node.apply_signed(&GreaterEqual {}, 0..2)),
    ("LESS", |node| node.apply_signed(&Less {}, 0..2)),
    ("LESS_EQUAL", |node| node.apply_signed(&LessEqual {}, 0..2)),
    ("LOGICAL_AND", |node| node.apply(&LogicalAnd {}, 0..2)),
    ("LOGICAL_OR", |node| node.apply(&LogicalOr {}, 0..2)),
    ("MAXIMUM", |node| node.apply(&Maximum::default(), 0..2)),
    ("MINIMUM", |node| node.apply(&Minimum::default(), 0..2)),
    ("MUL", arithmetic!(Mul with activation)),
    ("NOT_EQUAL", |node| node.apply_signed(&NotEqual {}, 0..2)),
    ("POW", arithmetic!(Pow)),
    ("PRELU", arithmetic!(Prelu)),
    ("SELECT", select),
    ("SELECT_V2", |node| node.apply(&Select {}, 0..3)),
    ("SQUARED_DIFFERENCE", arithmetic!(SquaredDifference)),
    ("SUB", arithmetic!(Sub with activation)),
];

tables! {
    ArithmeticOptions { 0 activation: i8 }
}

/// In the first version of the operator, a vector of conditions runs along the first axis rather than the last.
fn select(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (mut condition, if_true, if_false) = (node.input(0)?, node.input(1)?, node.input(2)?);
    if let ([count], rank @ 2..) = (&node.input_type(0)?.shape[..], node.input_type(1)?.rank()) {
        condition = node.scope.builder.reshape(condition, Reshape::to(&[vec![*count], vec![1; rank - 1]].concat()))?;
    }
    Ok(vec![node.builder().select(condition, if_true, if_false)?])
}
