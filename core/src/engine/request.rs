//! What is submitted to a [`Queue`](super::Queue).

use core::{cell::RefCell, fmt, ops::DerefMut};

use super::{Context, Error, Function};

pub(super) type AnyContext<'a> = Context<dyn DerefMut<Target = [u8]> + 'a>;

/// Names an accepted request. A queue counts them from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ticket(pub u32);

/// One run to be done.
pub struct Request<'a, P, I> {
    pub(super) function: Function<'a, P>,
    pub(super) context: Option<&'a RefCell<AnyContext<'a>>>,
    /// Its inputs, which are read when it gets a stream.
    pub inputs: I,
}

impl<'a, P, I> Request<'a, P, I> {
    /// A request to run `function` on `inputs`.
    pub fn new(function: Function<'a, P>, inputs: I) -> Self {
        Self { function, context: None, inputs }
    }

    /// Runs it with this state, after every earlier request on it. The queue borrows the cell while the request runs.
    #[must_use]
    pub fn on(self, context: &'a RefCell<Context<impl DerefMut<Target = [u8]> + 'a>>) -> Self {
        Self { context: Some(context), ..self }
    }
}

/// A request that a full queue gave back. It converts to [`Error::Full`].
pub struct Refused<T> {
    /// The request, to submit again later.
    pub request: T,
    /// The most requests that may be in flight.
    pub limit: usize,
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&Error::Full(self.limit), f)
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Error::Full(self.limit), f)
    }
}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        Self::Full(refused.limit)
    }
}
