//! Tensors that own their bytes.

use std::fmt;

use tinwork::tensor::{self, DType, Quantization, Shape, Tensor, TensorMut};
use tinwork_compiler::{ensure, graph::TensorType, invalid};

use crate::{Error, Result};

/// A dense tensor that owns its bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    dtype: DType,
    shape: Shape,
    quantization: Option<Quantization>,
    bytes: Vec<u8>,
}

impl Array {
    /// An array whose elements fill `bytes` exactly, in row-major order.
    pub fn new(ty: &TensorType, bytes: Vec<u8>) -> Result<Self> {
        let shape = *Tensor::from_bytes(ty.dtype, &ty.shape, &bytes).map_err(refused)?.shape();
        let quantization = ty.per_tensor().filter(|quantization| quantization.scale > 0.0);
        Ok(Self { dtype: ty.dtype, shape, quantization, bytes })
    }

    /// An array of zero bytes.
    pub fn zeroed(ty: &TensorType) -> Result<Self> {
        ty.check()?;
        Self::new(ty, vec![0; ty.bytes()])
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements as they are stored.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Borrows it for reading.
    pub fn tensor(&self) -> Tensor<'_> {
        let tensor = Tensor::from_bytes(self.dtype, &self.shape, &self.bytes);
        tensor.expect("`new` checked the size").with_quantization(self.quantization)
    }

    /// Borrows it for writing.
    pub fn tensor_mut(&mut self) -> TensorMut<'_> {
        let tensor = TensorMut::from_bytes(self.dtype, &self.shape, &mut self.bytes);
        tensor.expect("`new` checked the size").with_quantization(self.quantization)
    }

    /// The same elements under another shape.
    pub(crate) fn with_shape(self, shape: &[usize]) -> Result<Self> {
        let shape = *Tensor::from_bytes(self.dtype, shape, &self.bytes).map_err(refused)?.shape();
        Ok(Self { shape, ..self })
    }

    /// What lies at one position of the first axis.
    pub fn case(&self, index: usize) -> Result<Self> {
        ensure!(self.shape.first().is_some_and(|&cases| index < cases), "{self} has no case {index}");
        let size = self.bytes.len() / self.shape[0];
        let shape = Shape::new(&self.shape[1..]).expect("part of a shape is a shape");
        Ok(Self { shape, bytes: self.bytes[index * size..][..size].to_vec(), ..*self })
    }
}

/// Writes the type and shape, such as `i8[1, 49, 10]`.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.dtype, self.shape)
    }
}

/// For `map_err` on the core's tensor operations.
pub(crate) fn refused(error: tensor::Error) -> Error {
    invalid!("{error}")
}
