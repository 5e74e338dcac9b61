//! Runs tinwork programs on the desk.
//!
//! A [`Place`] says where a program runs, and starts a [`Runner`] there. [`Cases`] are inputs that have been read from
//! files and fitted to a function; running them gives an [`Array`] for each output.

mod array;
mod cases;
mod conform;
pub mod files;
pub mod firmware;
mod npy;
mod picture;
mod place;
mod simulator;

pub use array::Array;
pub use cases::{Cases, InputFile};
pub use place::{Place, Runner};
pub use simulator::Simulator;
pub use tinwork_compiler::{Error, Result};
