//! The ways to hand tensors to a function.

use super::{Error, Role};
use crate::{image::Name, tensor::Tensor};

/// Picks a function, input or output. Methods take a `&str` or a `usize` for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    /// By name.
    Name(&'a str),
    /// By position, from 0.
    Position(usize),
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for Key<'_> {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

impl Key<'_> {
    pub(super) fn find<'n, T>(
        self,
        role: Role,
        items: impl Iterator<Item = T>,
        name: impl Fn(&T) -> &'n str,
    ) -> Result<(usize, T), Error> {
        let mut count = 0;
        let mut items = items.enumerate().inspect(|_| count += 1);
        let found = items.find(|(position, item)| self == Key::Position(*position) || self == Key::Name(name(item)));
        found.ok_or_else(|| match self {
            Self::Name(name) => Error::Name(role, Name::new(name)),
            Self::Position(position) => Error::Position { role, position, count },
        })
    }
}

/// Takes one tensor for the input that the key picks.
pub type Give<'a> = &'a mut dyn FnMut(Key<'_>, Tensor<'_>) -> Result<(), Error>;

/// The inputs of one run: a [`Tensor`] for the first, or an array or slice of tensors in order or of `(name, tensor)`.
///
/// Implement it for a type that owns its data, and a request borrows nothing:
///
/// ```
/// use tinwork::{engine::{Error, Give, Inputs}, tensor::Tensor};
///
/// struct Sample([f32; 3]);
///
/// impl Inputs for Sample {
///     fn each(&self, give: Give<'_>) -> Result<(), Error> {
///         give("acceleration".into(), Tensor::from_slice(&[3], &self.0)?)
///     }
/// }
/// ```
pub trait Inputs {
    /// Calls `give` with each tensor, and stops at its first error.
    fn each(&self, give: Give<'_>) -> Result<(), Error>;
}

impl Inputs for Tensor<'_> {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        give(Key::Position(0), *self)
    }
}

impl Inputs for [Tensor<'_>] {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        self.iter().enumerate().try_for_each(|(position, tensor)| give(Key::Position(position), *tensor))
    }
}

impl Inputs for [(&str, Tensor<'_>)] {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        self.iter().try_for_each(|(name, tensor)| give(Key::Name(name), *tensor))
    }
}

impl<T, const N: usize> Inputs for [T; N]
where
    [T]: Inputs,
{
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        self.as_slice().each(give)
    }
}

impl<T: Inputs + ?Sized> Inputs for &T {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        T::each(self, give)
    }
}
