//! Kernels for the host's vector units. Builds for microcontrollers leave them out.
//!
//! An image does not depend on the processor that will run it. Every instruction set reads the same packed data, sixteen
//! channels to a vector, and each step takes the best one that the processor has.

mod add;
mod conv;
mod isa;
mod stage;
mod tile;

pub use add::VectorAdd;
pub use conv::{Mixing, VectorConv};
pub use isa::InstructionSet;
