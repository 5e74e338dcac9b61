//! Operators that work along an axis.

use super::{Node, Translator};
use crate::{
    Result, Value, ensure, invalid,
    operators::{
        ArgMax, ArgMin, Cumsum, L2Normalization, Mean, ReduceAll, ReduceAny, ReduceMax, ReduceMin, ReduceProd, Sum,
        TopK,
    },
};

macro_rules! reduction {
    ($operator:ident) => {
        |node| {
            let (axes, keep_dims) = (node.integers(1, "axis")?, node.options::<ReducerOptions>()?.keep_dims);
            node.apply(&$operator { axes, keep_dims, output: node.output()? }, [0])
        }
    };
}

macro_rules! arg_extreme {
    ($operator:ident) => {
        |node| {
            let axis = node.one_integer(1, "axis")?;
            node.apply(&$operator { axis, output: node.output()? }, [0])
        }
    };
}

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("ARG_MAX", arg_extreme!(ArgMax)),
    ("ARG_MIN", arg_extreme!(ArgMin)),
    ("CUMSUM", cumsum),
    ("L2_NORMALIZATION", l2_normalization),
    ("MEAN", reduction!(Mean)),
    ("REDUCE_ALL", reduction!(ReduceAll)),
    ("REDUCE_ANY", reduction!(ReduceAny)),
    ("REDUCE_MAX", reduction!(ReduceMax)),
    ("REDUCE_MIN", reduction!(ReduceMin)),
    ("REDUCE_PROD", reduction!(ReduceProd)),
    ("SUM", reduction!(Sum)),
    ("TOPK_V2", top_k),
];

tables! {
    CumsumOptions { 0 exclusive: bool, 1 reverse: bool }
    L2NormOptions { 0 activation: i8 }
    ReducerOptions { 0 keep_dims: bool }
}

fn cumsum(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (axis, CumsumOptions { exclusive, reverse }) = (node.one_integer(1, "axis")?, node.options()?);
    node.apply(&Cumsum { axis, exclusive, reverse, output: node.output()? }, [0])
}

fn l2_normalization(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let activation = node.options::<L2NormOptions>()?.activation;
    ensure!(activation == 0, "it has a `fused_activation_function`; make the activation a layer of its own");
    node.apply_signed(&L2Normalization {}, [0])
}

fn top_k(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let k = node.one_integer(1, "k")?;
    node.apply(&TopK { k: k.try_into().map_err(|_| invalid!("its `k` is {k}"))? }, [0])
}
