//! The tensor itself: making one, and reaching its elements.

use core::ops::{Deref, DerefMut};

use zerocopy::{FromBytes, IntoBytes};

use super::layout::{Layout, Runs, tail, tail_mut};
use super::value::Encoding;
use super::{DType, Element, Error, Quantization, Scalar, Shape, Value};

/// A tensor that reads borrowed bytes. Its methods are those of [`TensorOver`].
pub type Tensor<'a> = TensorOver<&'a [u8]>;

/// A tensor that reads and writes borrowed bytes. Its methods are those of [`TensorOver`].
pub type TensorMut<'a> = TensorOver<&'a mut [u8]>;

/// A type, shape, strides, offset and quantisation over the bytes `B`: a [`Tensor`] or a [`TensorMut`].
///
/// Every element lies within the bytes, in the machine's byte order. They need not be aligned.
#[derive(Clone, Copy)]
pub struct TensorOver<B> {
    pub(super) encoding: Encoding,
    pub(super) layout: Layout,
    pub(super) bytes: B,
}

impl<B: Deref<Target = [u8]>> TensorOver<B> {
    /// A tensor whose elements fill `bytes` exactly, in row-major order.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let tensor = Tensor::from_bytes(DType::I8, &[1, 2], &[1, 255])?;
    /// assert_eq!(tensor.get(&[0, 1])?, Value::Int(-1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: B) -> Result<Self, Error> {
        let layout = Layout::packed(shape, dtype.size())?;
        let (need, have) = (layout.shape.elements() * dtype.size(), bytes.len());
        if need != have {
            return Err(Error::Bytes { need, have });
        }
        Ok(Self { encoding: Encoding::plain(dtype), layout, bytes })
    }

    /// A tensor that starts `offset` bytes into `bytes`, and has a stride in bytes for each axis.
    ///
    /// A stride of zero repeats elements; where elements share bytes, one of the values written stays.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let padded_rows = [0, 1, 2, 0, 3, 4];
    /// let tensor = Tensor::from_strided_bytes(DType::U8, &[2, 2], &[3, 1], 1, &padded_rows)?;
    /// assert_eq!(tensor.get(&[1, 0])?, Value::Int(3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_strided_bytes(
        dtype: DType,
        shape: &[usize],
        strides: &[usize],
        offset: usize,
        bytes: B,
    ) -> Result<Self, Error> {
        let layout = Layout::strided(shape, strides, offset)?;
        let (need, have) = (layout.end(dtype.size()).ok_or(Error::TooLarge)?, bytes.len());
        if need > have {
            return Err(Error::Bytes { need, have });
        }
        Ok(Self { encoding: Encoding::plain(dtype), layout, bytes })
    }

    fn from_elements(dtype: DType, shape: &[usize], found: usize, bytes: B) -> Result<Self, Error> {
        let layout = Layout::packed(shape, dtype.size())?;
        let expected = layout.shape.elements();
        if expected != found {
            return Err(Error::Elements { expected, found });
        }
        Ok(Self { encoding: Encoding::plain(dtype), layout, bytes })
    }

    /// The same tensor with a quantisation, or with `None` to see its stored integers. Other types have none.
    #[must_use]
    pub fn with_quantization(mut self, quantization: impl Into<Option<Quantization>>) -> Self {
        self.encoding.quantization = quantization.into().filter(|_| self.dtype().is_integer());
        self
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.encoding.dtype
    }

    /// The size of each axis.
    pub fn shape(&self) -> &Shape {
        &self.layout.shape
    }

    /// The bytes from one element to the next, along each axis.
    pub fn strides(&self) -> &[usize] {
        self.layout.strides.get(..self.shape().len()).unwrap_or_default()
    }

    /// Where the first element lies in the borrowed bytes.
    pub fn offset(&self) -> usize {
        self.layout.offset
    }

    /// What the stored integers stand for, if they are quantised.
    pub fn quantization(&self) -> Option<Quantization> {
        self.encoding.quantization
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.packed_len().is_ok()
    }

    /// Borrows the tensor for reading.
    pub fn view(&self) -> Tensor<'_> {
        Tensor { encoding: self.encoding, layout: self.layout, bytes: &self.bytes }
    }

    /// The bytes of a contiguous tensor.
    pub fn as_bytes(&self) -> Result<&[u8], Error> {
        Ok(tail(&self.bytes, self.offset()).get(..self.packed_len()?).unwrap_or_default())
    }

    /// The stored elements of a contiguous, aligned tensor of `T`.
    pub fn as_slice<T: Scalar>(&self) -> Result<&[T], Error> {
        self.holds::<T>()?;
        typed(self.as_bytes()?)
    }

    /// The value at a position.
    pub fn get(&self, position: &[usize]) -> Result<Value, Error> {
        Ok(self.encoding.read(tail(&self.bytes, self.layout.locate(position)?)))
    }

    /// Every value, in row-major order.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        Runs::new(&self.layout, &self.layout).elements().map(|[at, _]| self.encoding.read(tail(&self.bytes, at)))
    }

    pub(super) fn holds<T: Scalar>(&self) -> Result<(), Error> {
        if self.dtype() == T::DTYPE { Ok(()) } else { Err(Error::Type { expected: self.dtype(), found: T::DTYPE }) }
    }

    /// The storage that a contiguous copy takes.
    pub(super) fn copy_len(&self) -> usize {
        self.shape().elements().saturating_mul(self.dtype().size())
    }

    fn packed_len(&self) -> Result<usize, Error> {
        self.layout.packed_len(self.dtype().size()).ok_or_else(|| Error::NeedsCopy { bytes: self.copy_len() })
    }
}

impl<B: DerefMut<Target = [u8]>> TensorOver<B> {
    /// Borrows the tensor for writing, so that a view can be taken without giving it up.
    pub fn view_mut(&mut self) -> TensorMut<'_> {
        TensorMut { encoding: self.encoding, layout: self.layout, bytes: &mut self.bytes }
    }

    /// The bytes of a contiguous tensor.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8], Error> {
        let len = self.packed_len()?;
        Ok(tail_mut(&mut self.bytes, self.layout.offset).get_mut(..len).unwrap_or_default())
    }

    /// The stored elements of a contiguous, aligned tensor of `T`.
    pub fn as_slice_mut<T: Scalar>(&mut self) -> Result<&mut [T], Error> {
        self.holds::<T>()?;
        typed_mut(self.as_bytes_mut()?)
    }

    /// Writes one element, converting it as [`import`](Self::import) does.
    pub fn set<T: Element>(&mut self, position: &[usize], value: T) -> Result<(), Error> {
        let layout = Layout { offset: self.layout.locate(position)?, ..Layout::SCALAR };
        TensorMut { layout, ..self.view_mut() }.import(&Tensor::from_scalar(&value))
    }
}

impl<'a> Tensor<'a> {
    /// A tensor over a slice, in row-major order.
    pub fn from_slice<T: Element>(shape: &[usize], elements: &'a [T]) -> Result<Self, Error> {
        Self::from_elements(T::TYPE, shape, elements.len(), elements.as_bytes())
    }

    /// A tensor with no axes.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// assert_eq!(Tensor::from_scalar(&true).get(&[]), Ok(Value::Bool(true)));
    /// ```
    pub fn from_scalar<T: Element>(value: &'a T) -> Self {
        Self { encoding: Encoding::plain(T::TYPE), layout: Layout::SCALAR, bytes: value.as_bytes() }
    }

    /// A tensor with two axes, over an array of rows.
    pub fn from_matrix<T: Element, const COLUMNS: usize>(rows: &'a [[T; COLUMNS]]) -> Result<Self, Error> {
        Self::from_bytes(T::TYPE, &[rows.len(), COLUMNS], rows.as_bytes())
    }
}

impl<'a> TensorMut<'a> {
    /// A tensor over a slice, in row-major order.
    pub fn from_slice<T: Scalar>(shape: &[usize], elements: &'a mut [T]) -> Result<Self, Error> {
        Self::from_elements(T::DTYPE, shape, elements.len(), elements.as_mut_bytes())
    }

    /// A tensor with no axes.
    pub fn from_scalar<T: Scalar>(value: &'a mut T) -> Self {
        Self { encoding: Encoding::plain(T::DTYPE), layout: Layout::SCALAR, bytes: value.as_mut_bytes() }
    }

    /// A tensor with two axes, over an array of rows.
    pub fn from_matrix<T: Scalar, const COLUMNS: usize>(rows: &'a mut [[T; COLUMNS]]) -> Result<Self, Error> {
        Self::from_bytes(T::DTYPE, &[rows.len(), COLUMNS], rows.as_mut_bytes())
    }
}

impl<'a> From<TensorMut<'a>> for Tensor<'a> {
    fn from(TensorMut { encoding, layout, bytes }: TensorMut<'a>) -> Self {
        Self { encoding, layout, bytes }
    }
}

pub(super) fn typed<T: Scalar>(bytes: &[u8]) -> Result<&[T], Error> {
    if bytes.is_empty() {
        return Ok(&[]);
    }
    <[T]>::ref_from_bytes(bytes).map_err(|_| Error::Misaligned { alignment: align_of::<T>() })
}

pub(super) fn typed_mut<T: Scalar>(bytes: &mut [u8]) -> Result<&mut [T], Error> {
    if bytes.is_empty() {
        return Ok(&mut []);
    }
    <[T]>::mut_from_bytes(bytes).map_err(|_| Error::Misaligned { alignment: align_of::<T>() })
}
