//! What can go wrong on the way from a model to an image.

use std::{fmt, io, path::PathBuf};

use crate::graph::Location;

/// The result of anything that the compiler does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be read, built or compiled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// Some nodes cannot be compiled. An importer lists them all at once.
    #[error("{}", list(.0))]
    Nodes(Vec<NodeError>),
    /// The model needs more RAM than it may have.
    #[error("the model needs at least {need} bytes of RAM, {} more than the {limit} allowed; its peak is at `{peak}`", need - limit)]
    DoesNotFit {
        /// The bytes of arena and state of its smallest schedule.
        need: usize,
        /// The bytes allowed.
        limit: usize,
        /// The step during which the most memory is in use.
        peak: String,
    },
    /// Anything else that is wrong with the input, in words.
    #[error("{0}")]
    Invalid(String),
}

/// A build script or test that ends in an error prints it with `Debug`, and its reader wants the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// For `map_err`: names the file that an I/O error is about.
    pub fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::File { path: path.into(), error }
    }

    /// Attributes this error to a node, unless it names nodes already.
    pub(crate) fn at(self, name: &str, operator: &str, location: &Location) -> Self {
        match self {
            Self::Nodes(_) => self,
            other => Self::Nodes(vec![NodeError {
                name: name.into(),
                operator: operator.into(),
                location: location.clone(),
                problem: other.to_string(),
            }]),
        }
    }
}

/// A node that cannot be compiled.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{}` ({}, {location}): {problem}", name.escape_debug(), operator.escape_debug())]
pub struct NodeError {
    /// The node's name.
    pub name: String,
    /// Its operator.
    pub operator: String,
    /// Where it came from.
    pub location: Location,
    /// What is wrong with it.
    pub problem: String,
}

fn list(nodes: &[NodeError]) -> String {
    match nodes {
        [node] => node.to_string(),
        _ => nodes
            .iter()
            .fold(format!("{} nodes cannot be compiled:", nodes.len()), |text, node| format!("{text}\n  {node}")),
    }
}

/// The name among `known` that `wanted` is most likely a slip for.
pub(crate) fn near_miss<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = wanted.to_lowercase();
    let scored =
        known.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(&wanted, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Ends a message about a name that is not among `known`: lists them, with any near miss.
pub(crate) fn choices<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.into_iter().collect();
    known.dedup();
    let hint = near_miss(wanted, known.iter().copied()).map(|name| format!("did you mean {name:?}? "));
    format!("{}it has {known:?}", hint.unwrap_or_default())
}

/// Makes an [`Error::Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`].
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::invalid!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        match $holds {
            true => {}
            false => $crate::bail!($($message)+),
        }
    };
}
