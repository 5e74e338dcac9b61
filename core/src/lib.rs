//! The part of tinwork that runs on a microcontroller.
//!
//! The compiler turns a model into a [`Program`]: a static schedule of kernel calls over one arena. Firmware either
//! links the program in as generated Rust (see [`include_model!`]) or loads it from an [`Image`] at run time. Nothing
//! here allocates, panics, blocks or keeps global state.

#![no_std]

#[cfg(target_endian = "big")]
compile_error!("tinwork's images and kernels are little-endian");

// Derived code names this crate, here as in the crates that declare kernels of their own.
extern crate self as tinwork;

mod words;

mod cores;
pub mod engine;
mod fault;
pub mod image;
pub mod kernels;
pub mod linked;
pub mod math;
pub mod program;
pub mod schedule;
pub mod signal;
pub mod tensor;

pub use cores::Core;
pub use engine::Engine;
pub use fault::Fault;
pub use image::Image;
pub use program::Program;
#[doc(hidden)]
pub use zerocopy;
