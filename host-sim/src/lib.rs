//! Runs tinwork programs on the desk.
//!
//! A [`Place`] says where a program runs, and starts a [`Runner`] there. [`Cases`] are inputs that have been read from
//! files and fitted to a function; running them gives an [`Array`] for each output.

mod array;
pub mod artifact;
mod cases;
pub mod check;
mod conform;
pub mod cycles;
pub mod files;
pub mod firmware;
pub mod inspect;
mod npy;
mod picture;
mod place;
mod port_file;
pub mod profile;
pub mod qemu;
mod results;
mod simulator;
pub mod streams;

pub use array::Array;
pub use cases::Cases;
pub use place::{Place, Runner};
pub use port_file::PortFile;
pub use results::Results;
pub use simulator::Simulator;
pub use tinwork_compiler::{Error, Result};

#[cfg(doctest)]
#[doc = include_str!("../../docs/builder.md")]
struct BuilderPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/kernels.md")]
struct KernelsPage;
