//! Tensors: typed, strided views of borrowed bytes.
//!
//! A [`Tensor`] reads and a [`TensorMut`] also writes. Both are a [`TensorOver`], which has the methods.
//!
//! ```
//! use tinwork::tensor::{Quantization, Tensor, TensorMut};
//!
//! let mut stored = [0i8; 4];
//! let mut input = TensorMut::from_slice(&[2, 2], &mut stored)?.with_quantization(Quantization::new(0.5, -1));
//! input.import(&Tensor::from_matrix(&[[0.0f32, 0.5], [-3.0, 1000.0]])?)?;
//! assert_eq!(stored, [-1, 0, -7, 127]);
//! # Ok::<(), tinwork::tensor::Error>(())
//! ```

mod base;
mod check;
mod convert;
mod dtype;
mod error;
mod frame;
mod image;
mod layout;
mod pixel;
mod print;
mod quantization;
mod shape;
mod value;
mod view;

pub use base::{Tensor, TensorMut, TensorOver};
pub use check::{Comparison, Difference, Tolerance};
pub use dtype::{DType, Element, Scalar};
pub use error::Error;
pub use frame::{Frame, FrameMut, FrameOver};
pub use half::{bf16, f16};
pub use image::ImageOptions;
pub use pixel::PixelFormat;
pub use quantization::Quantization;
pub use shape::{MAX_RANK, Position, Shape};
pub use value::Value;
pub use view::{Aliasing, Borrowed, Matrix};
