//! The results of a run.

use super::{Class, Classes, Error, Function, Key, Role, conform};
use crate::{
    Program,
    image::Name,
    program::Port,
    tensor::{Tensor, TensorMut},
};

/// The results of a run. They lie in the arena, so the borrow ends before the next run can start.
pub struct Outputs<'p, 'a, P> {
    function: Function<'p, P>,
    arena: &'a [u8],
}

impl<'p, 'a, P: Program> Outputs<'p, 'a, P> {
    /// What the last run of `function` left in `arena`.
    pub fn new(function: Function<'p, P>, arena: &'a [u8]) -> Self {
        Self { function, arena }
    }

    /// The output with this name, or at this position.
    pub fn get<'k>(&self, key: impl Into<Key<'k>>) -> Result<Tensor<'a>, Error> {
        Ok(self.function.output(key)?.tensor(self.arena)?)
    }

    /// Every output with its name, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&'p str, Tensor<'a>)> + use<'p, 'a, P> {
        let arena = self.arena;
        self.function.outputs().filter_map(|port| Some((port.name, port.tensor(arena).ok()?)))
    }

    /// Converts one output into the caller's buffer, by the rules that inputs follow.
    pub fn export<'k>(&self, key: impl Into<Key<'k>>, buffer: &mut TensorMut<'_>) -> Result<(), Error> {
        let port = self.function.output(key)?;
        let output = self.admit(&port, buffer)?;
        conform::copy(output, buffer).map_err(|mismatch| Error::Output(Name::new(port.name), mismatch))
    }

    /// The final output as classes, if it is a vector of two or more.
    pub fn classes(&self) -> Result<Classes<'p, 'a>, Error> {
        let none = Error::Position { role: Role::Output, position: 0, count: 0 };
        let port = self.function.outputs().next_back().ok_or(none)?;
        Classes::new(port.tensor(self.arena)?, port.labels)
    }

    /// The `K` most probable [`classes`](Self::classes). Ties go to the lowest index.
    pub fn top<const K: usize>(&self) -> Result<[Class<'p>; K], Error> {
        self.classes()?.top()
    }

    /// The output at `port`, if `buffer` has a shape and a type for it.
    pub(super) fn admit(&self, port: &Port<'_>, buffer: &TensorMut<'_>) -> Result<Tensor<'a>, Error> {
        let output = port.tensor(self.arena)?;
        let admitted = conform::shape(&port.shape, buffer.shape()).and(conform::types(&output, &buffer.view()));
        admitted.map(|()| output).map_err(|mismatch| Error::Output(Name::new(port.name), mismatch))
    }
}
