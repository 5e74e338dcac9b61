//! Where a value came from.

use std::{fmt, panic};

use serde::{Deserialize, Serialize};

/// Where a value came from, for errors and profiles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    /// A call in Rust source.
    Code {
        /// The source file, as rustc names it.
        file: String,
        /// The line, from 1.
        line: u32,
    },
    /// A place in an imported model, such as `node 3`.
    Model(String),
}

impl Location {
    /// The place from which the enclosing `#[track_caller]` functions were called.
    #[track_caller]
    pub fn caller() -> Self {
        let caller = panic::Location::caller();
        Self::Code { file: caller.file().into(), line: caller.line() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code { file, line } => f.pad(&format!("{file}:{line}")),
            Self::Model(place) => f.pad(place),
        }
    }
}
