//! Tensors whose values are known when compiling.

use std::sync::Arc;

use tinwork::tensor::{DType, Scalar};
use zerocopy::IntoBytes;

use super::{Element, TensorType};
use crate::{Result, bail, ensure};

/// A tensor whose values are known. It dereferences to its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// Its type.
    pub ty: TensorType,
    /// Its elements, dense and little-endian.
    pub bytes: Arc<[u8]>,
}

impl std::ops::Deref for Constant {
    type Target = TensorType;

    fn deref(&self) -> &TensorType {
        &self.ty
    }
}

impl Constant {
    /// A vector of unquantised values.
    pub fn list<T: Scalar>(values: &[T]) -> Self {
        Self { ty: TensorType::new(T::DTYPE, [values.len()]), bytes: values.as_bytes().into() }
    }

    /// A real zero with no axes: the zero point, if `element` has one.
    pub fn zero(element: &Element) -> Result<Self> {
        let ((min, max), zero) = (element.range(), element.per_tensor().map_or(0, |affine| affine.zero_point));
        ensure!((min..=max).contains(&zero), "the zero point of {element} is out of range");
        Ok(Self { ty: element.shaped([]), bytes: i64::from(zero).to_le_bytes()[..element.dtype.size()].into() })
    }

    /// The bytes, read as values of type `T`.
    pub fn values<T: Scalar>(&self) -> Vec<T> {
        let mut values = vec![T::new_zeroed(); self.bytes.len() / size_of::<T>()];
        let bytes = values.as_mut_bytes();
        bytes.copy_from_slice(&self.bytes[..bytes.len()]);
        values
    }

    /// The values of a tensor of any integer type.
    pub fn integers(&self) -> Result<Vec<i64>> {
        fn widen<T: Scalar + Into<i64>>(constant: &Constant) -> Vec<i64> {
            constant.values::<T>().into_iter().map(Into::into).collect()
        }
        Ok(match self.dtype {
            DType::I8 => widen::<i8>(self),
            DType::U8 | DType::Bool => widen::<u8>(self),
            DType::I16 => widen::<i16>(self),
            DType::I32 => widen::<i32>(self),
            DType::U32 => widen::<u32>(self),
            DType::I64 => self.values(),
            _ => bail!("it needs integers, not {}", self.ty),
        })
    }
}
