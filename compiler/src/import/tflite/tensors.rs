//! The types and data of a file's tensors.

use std::sync::Arc;

use tinwork::tensor::{DType, Quantization as Affine};

use super::{
    File,
    schema::{Quantization, Tensor},
    text,
};
use crate::{
    Result, bail, ensure,
    graph::{Element, Scaling, TensorType},
    invalid,
};

const INT4: i8 = 17;

/// The element type with this number in the schema. Four-bit integers are widened to eight.
pub(super) fn dtype(number: i8) -> Result<DType> {
    Ok(match number {
        0 => DType::F32,
        1 => DType::F16,
        2 => DType::I32,
        3 => DType::U8,
        4 => DType::I64,
        6 => DType::Bool,
        7 => DType::I16,
        9 | INT4 => DType::I8,
        12 => DType::U64,
        15 => DType::U32,
        18 => DType::BF16,
        5 => bail!("tensors of strings are not supported"),
        8 | 11 => bail!("tensors of complex numbers are not supported"),
        10 => bail!("f64 tensors are not supported; convert the model with f32"),
        13 => bail!("a variable's handle cannot be an input, an output or the result of a branch"),
        14 => bail!("tensor lists have no fixed size; convert the model with a fixed batch size and sequence length"),
        _ => bail!("tensor type {number} of the schema is not supported"),
    })
}

impl Tensor<'_> {
    /// The type as the file stores it. The shape can be trusted only for inputs, constants and variables.
    pub fn stored_type(&self) -> Result<TensorType> {
        let shape = self.shape.iter().map(|size| usize::try_from(*size));
        let shape =
            shape.collect::<Result<Vec<_>, _>>().map_err(|_| invalid!("a tensor has the shape {:?}", self.shape.0))?;
        Ok(self.element()?.shaped(shape))
    }

    pub fn element(&self) -> Result<Element> {
        let (dtype, stored) = (dtype(self.dtype)?, self.quantization.read::<Quantization>()?);
        ensure!(stored.details_type == 0, "`{}` has a custom or blockwise quantisation", text(self.name));
        let zero_point = |index: usize| {
            let given = stored.zero_point.get(index).or(stored.zero_point.first()).copied().unwrap_or(0);
            i32::try_from(given).map_err(|_| invalid!("`{}` has the zero point {given}", text(self.name)))
        };
        let scaling = match &*stored.scale {
            _ if dtype.is_float() || dtype == DType::Bool => Scaling::None,
            [] => Scaling::None,
            [scale] => Scaling::Tensor(Affine::new(*scale, zero_point(0)?)),
            scales => Scaling::Channel {
                // Converters give a bias the axis of its filter.
                axis: if self.shape.len() == 1 { 0 } else { stored.quantized_dimension as usize },
                scales: scales.into(),
                zero_points: (0..scales.len()).map(zero_point).collect::<Result<_>>()?,
            },
        };
        Ok(Element { dtype, scaling })
    }

    /// The elements of a constant.
    pub fn data(&self, file: &File<'_>) -> Result<Option<Arc<[u8]>>> {
        let name = text(self.name);
        ensure!(!self.sparsity.exists(), "`{name}` is sparse; convert the model without sparsity");
        ensure!(self.external_buffer == 0, "`{name}` lies in another file; convert the model with its weights inside");
        let (stored, ty) = (file.buffer(self.buffer)?, self.stored_type()?);
        if stored.is_empty() && ty.elements() > 0 {
            return Ok(None);
        }
        let needed = if self.dtype == INT4 { ty.elements().div_ceil(2) } else { ty.bytes() };
        let stored =
            stored.get(..needed).ok_or_else(|| invalid!("`{name}` is {ty}, but has {} bytes", stored.len()))?;
        let nibbles =
            stored.iter().flat_map(|pair| [(*pair << 4) as i8 >> 4, *pair as i8 >> 4]).map(|value| value as u8);
        let unpack = || if self.dtype == INT4 { nibbles.take(ty.elements()).collect() } else { stored.into() };
        file.share(stored, ty.bytes(), unpack).map(Some)
    }
}
