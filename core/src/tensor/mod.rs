//! Tensors: typed, strided views of borrowed bytes.

mod dtype;
mod quantization;
mod shape;

pub use dtype::{DType, Scalar};
pub use quantization::Quantization;
pub use shape::{MAX_RANK, Shape};
