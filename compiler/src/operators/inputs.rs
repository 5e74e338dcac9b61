//! The inputs of a node, as its operator sees them.

use std::ops::{Deref, Index};

use crate::graph::TensorType;

/// When a value's elements are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// When compiling.
    Constant,
    /// During a run.
    Computed,
    /// They are state, which an operator may update.
    Variable,
}

/// An input during type inference. It dereferences to its type.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Its type.
    pub ty: TensorType,
    /// When its elements are known.
    pub kind: Kind,
}

impl Deref for Argument {
    type Target = TensorType;

    fn deref(&self) -> &TensorType {
        &self.ty
    }
}

/// A node's inputs, in the order of its operator's declaration. Index those that are required.
#[derive(Clone, Debug)]
pub struct Inputs<T>(pub(crate) Vec<Option<T>>);

impl<T> Inputs<T> {
    /// An optional input.
    pub fn get(&self, position: usize) -> Option<&T> {
        self.0.get(position)?.as_ref()
    }

    /// The inputs that were given.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flatten()
    }

    /// The same inputs in another form.
    pub fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Inputs<U> {
        Inputs(self.0.iter().map(|input| input.as_ref().map(&mut convert)).collect())
    }
}

impl<T> Index<usize> for Inputs<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        self.get(position).expect("the declaration requires this input")
    }
}
