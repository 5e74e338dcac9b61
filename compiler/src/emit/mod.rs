//! Writes a compiled program in the forms that firmware takes.

mod image;
mod rust;

pub(crate) use image::image;
pub use rust::{RustModule, rust, rust_in_section};
