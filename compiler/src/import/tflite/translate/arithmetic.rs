//! Functions of two values.

use super::{Translator, activation};
use crate::operators::Add;

pub(super) const TABLE: &[(&str, Translator)] = &[("ADD", |node| {
    node.apply(
        &Add { activation: activation(node.options::<ArithmeticOptions>()?.activation)?, output: node.output()? },
        0..2,
    )
})];

tables! {
    ArithmeticOptions { 0 activation: i8 }
}
