//! The operators, one file a family.
//!
//! Each is declared once, with [`operator!`](crate::operator!). The declaration yields its attribute struct, its method
//! on [`FunctionBuilder`](crate::FunctionBuilder), its lookup by name and its documentation. Its [`Operator`]
//! implementation infers its result types and lowers it to plain kernels.

#[macro_use]
mod declare;

mod activation;
mod arithmetic;
mod control;
mod convert;
mod convolution;
mod detection;
mod filter_bank;
mod framing;
mod gather;
mod inputs;
mod layout;
mod logic;
mod lstm;
mod matmul;
mod pad;
mod pooling;
mod rank;
mod reduce;
mod resize;
mod set;
mod shape;
mod softmax;
mod spectrum;
mod state;
mod svdf;
mod transpose_conv;
mod unary;
mod window;

pub use activation::*;
pub use arithmetic::*;
pub use control::*;
pub use convert::*;
pub use convolution::*;
pub use declare::{Arity, AttributeInfo, Declaration, Declared, Described, InputList, ResultList};
pub use detection::*;
pub use filter_bank::*;
pub use framing::*;
pub use gather::*;
pub use inputs::{Argument, Inputs, Kind};
pub use layout::*;
pub use logic::*;
pub use lstm::*;
pub use matmul::*;
pub use pad::*;
pub use pooling::*;
pub use rank::*;
pub use reduce::*;
pub use resize::*;
pub use set::OperatorSet;
pub use shape::*;
pub use softmax::*;
pub use spectrum::*;
pub use state::*;
pub use svdf::*;
pub use transpose_conv::*;
pub use unary::*;
pub use window::*;

use crate::{
    Result,
    graph::TensorType,
    plan::{Dense, Lowering},
};

/// The built-in operators, by family.
#[rustfmt::skip]
const FAMILIES: &[&[&Declaration]] = &[
    arithmetic::TABLE,
    control::TABLE,
    convert::TABLE,
    convolution::TABLE,
    gather::TABLE,
    detection::TABLE,
    filter_bank::TABLE,
    framing::TABLE,
    layout::TABLE,
    logic::TABLE,
    matmul::TABLE,
    lstm::TABLE,
    pad::TABLE,
    pooling::TABLE,
    rank::TABLE,
    reduce::TABLE,
    resize::TABLE,
    shape::TABLE,
    softmax::TABLE,
    spectrum::TABLE,
    state::TABLE,
    transpose_conv::TABLE,
    unary::TABLE,
    svdf::TABLE,
];

/// Whether each element of an operator's result depends only on the matching elements of its inputs.
pub(crate) fn is_elementwise(declaration: &Declaration) -> bool {
    let families = [arithmetic::TABLE, convert::TABLE, logic::TABLE, unary::TABLE];
    families.iter().copied().flatten().any(|member| member.name == declaration.name)
}

/// What an operator computes.
pub trait Operator: Described {
    /// The types of its results. Every reason to refuse a node belongs here, so that importers can list them all.
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>>;

    /// Adds the steps that compute `outputs`, which have the types that [`infer`](Self::infer) gave.
    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()>;

    /// Whether the compiler may compute it when all its inputs are constants.
    fn is_foldable(&self) -> bool {
        self.declaration().is_built_in()
    }
}
