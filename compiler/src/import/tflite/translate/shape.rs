//! Operators that change only a shape.

use super::{super::schema::List, Node, Translator};
use crate::{Result, Value, operators::Reshape};

pub(super) const TABLE: &[(&str, Translator)] = &[("RESHAPE", reshape)];

tables! {
    ReshapeOptions { 0 new_shape: List<i32> }
}

/// The shape is an input, or in old files an option, or in the oldest only the output's.
fn reshape(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let widen = |sizes: &[i32]| sizes.iter().map(|size| i64::from(*size)).collect();
    let shape = match (node.optional(1)?, &*node.options::<ReshapeOptions>()?.new_shape) {
        (Some(_), _) if node.input_type(1)?.rank() == 1 => node.integers(1, "shape")?,
        (_, [] | [0]) => widen(&node.output_tensor(0)?.shape),
        (_, sizes) => widen(sizes),
    };
    node.apply(&Reshape { shape }, [0])
}
