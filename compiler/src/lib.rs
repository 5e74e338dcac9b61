//! Turns a trained model into a static schedule for the `tinwork` runtime.
//!
//! A [`Graph`] is the logical program, made by an importer or with a [`FunctionBuilder`]. [`compile`] simplifies it,
//! lowers it to plain kernels, chooses faster ones for a core, places every buffer and packs the result into an image.
//! Firmware does all that from its build script with [`build`].

mod aligned;
mod archive;
mod compile;
mod compiled;
pub mod emit;
mod error;
pub mod graph;
pub mod import;
mod kernels;
pub mod operators;
mod options;
mod passes;
pub mod plan;
mod script;
mod tuning;

pub use aligned::AlignedBytes;
pub use archive::{Archive, StoredImage};
pub use compile::compile;
pub use compiled::{Action, Compiled, CompiledFunction, CompiledPort, CompiledStep};
pub use error::{Error, NodeError, Result};
pub use graph::{FunctionBuilder, Graph, Value};
pub use options::{Optimize, Options, Setting, Settings};
pub use script::{Build, build};
pub use tinwork::{
    self, Core,
    tensor::{DType, Quantization},
};
pub use tuning::{Decision, KernelOption, StepSettings, Tune, Variant};

/// The version of this compiler, which images and archives record.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
