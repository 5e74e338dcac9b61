//! Views: the same elements under another shape or order, shared or copied as the caller allows.

use core::iter::zip;
use core::ops::{Bound, Deref, DerefMut, RangeBounds};

use zerocopy::IntoBytes;

use super::base::{typed, typed_mut};
use super::convert::copy;
use super::layout::{Layout, same_rank, tail, tail_mut};
use super::{Error, MAX_RANK, Scalar, Tensor, TensorMut, TensorOver};

/// Whether a view shares its tensor's bytes.
///
/// A copy is contiguous and starts at the start of the storage. Writes to it do not reach the original.
///
/// ```
/// # use tinwork::tensor::*;
/// let columns = Tensor::from_matrix(&[[1i16, 2], [3, 4]])?.permute(&[1, 0], Aliasing::Share)?;
/// assert_eq!(columns.reshape(&[4], Aliasing::Share).unwrap_err(), Error::NeedsCopy { bytes: 8 });
///
/// let mut storage = [0i16; 4];
/// let flat = columns.reshape(&[4], Aliasing::share_or_copy(&mut storage))?;
/// assert_eq!(flat.as_slice::<i16>()?, [1, 3, 2, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub enum Aliasing<'a> {
    /// Share them, or fail with [`Error::NeedsCopy`].
    Share,
    /// Share them if the strides allow it, and otherwise copy into this storage.
    ShareOrCopy(&'a mut [u8]),
    /// Always copy into this storage.
    Copy(&'a mut [u8]),
}

impl<'a> Aliasing<'a> {
    /// [`Self::ShareOrCopy`] with storage that is aligned for `T`.
    pub fn share_or_copy<T: Scalar>(storage: &'a mut [T]) -> Self {
        Self::ShareOrCopy(storage.as_mut_bytes())
    }

    /// [`Self::Copy`] with storage that is aligned for `T`.
    pub fn copy<T: Scalar>(storage: &'a mut [T]) -> Self {
        Self::Copy(storage.as_mut_bytes())
    }
}

/// The bytes of a [`Tensor`] or a [`TensorMut`], for which a copy in the caller's storage can stand.
pub trait Borrowed<'a>: Deref<Target = [u8]> {
    /// The storage, borrowed in the same way.
    fn from_storage(storage: &'a mut [u8]) -> Self;
}

impl<'a> Borrowed<'a> for &'a [u8] {
    fn from_storage(storage: &'a mut [u8]) -> Self {
        storage
    }
}

impl<'a> Borrowed<'a> for &'a mut [u8] {
    fn from_storage(storage: &'a mut [u8]) -> Self {
        storage
    }
}

impl<'a, B: Borrowed<'a>> TensorOver<B> {
    /// The part that lies within `range` along one axis. It can always be shared.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let mut rows = [[1u8, 2, 3], [4, 5, 6]];
    /// TensorMut::from_matrix(&mut rows)?.slice(1, 2.., Aliasing::Share)?.import_slice(&[0u8, 0])?;
    /// assert_eq!(rows, [[1, 2, 0], [4, 5, 0]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>, aliasing: Aliasing<'a>) -> Result<Self, Error> {
        let layout = self.layout.sliced(axis, range.start_bound(), range.end_bound())?;
        Self { layout, ..self }.alias(Some(layout), &layout.shape, aliasing)
    }

    /// The tensor with its axes in another order: axis `i` of the view is axis `order[i]`. It can always be shared.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let transposed = Tensor::from_matrix(&[[1u8, 2, 3], [4, 5, 6]])?.permute(&[1, 0], Aliasing::Share)?;
    /// assert_eq!(transposed.to_string(), "[[1, 4], [2, 5], [3, 6]]");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn permute(self, order: &[usize], aliasing: Aliasing<'a>) -> Result<Self, Error> {
        let layout = self.layout.permuted(order)?;
        Self { layout, ..self }.alias(Some(layout), &layout.shape, aliasing)
    }

    /// The same elements in row-major order, under another shape.
    ///
    /// It can be shared unless it would merge axes that do not continue one another in memory.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let square = Tensor::from_slice(&[4], &[1u8, 2, 3, 4])?.reshape(&[2, 2], Aliasing::Share)?;
    /// assert_eq!(square.to_string(), "[[1, 2], [3, 4]]");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape(self, shape: &[usize], aliasing: Aliasing<'a>) -> Result<Self, Error> {
        let shared = self.layout.reshaped(shape, self.dtype().size())?;
        self.alias(shared, shape, aliasing)
    }

    /// The tensor as a matrix: its last axis gives the columns, and all others the rows.
    ///
    /// It can be shared if each row is contiguous and the rows are evenly spaced.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let tensor = Tensor::from_slice(&[1, 2, 3], &[1i32, 2, 3, 4, 5, 6])?;
    /// let matrix = tensor.slice(2, 1.., Aliasing::Share)?.matrix(Aliasing::Share)?;
    /// assert_eq!((matrix.rows(), matrix.columns(), matrix.row_stride()), (2, 2, 12));
    /// assert_eq!(matrix.row::<i32>(1)?, [5, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matrix(self, aliasing: Aliasing<'a>) -> Result<Matrix<B>, Error> {
        let (&columns, outer) = self.shape().split_last().unwrap_or((&1, &[]));
        let (shape, width) = ([outer.iter().product(), columns], self.dtype().size());
        let shared = self.layout.reshaped(&shape, width)?.filter(|layout| columns <= 1 || layout.strides[1] == width);
        self.alias(shared, &shape, aliasing).map(Matrix)
    }

    /// Applies the policy, given the layout that shares the bytes if there is one.
    fn alias(self, shared: Option<Layout>, shape: &[usize], aliasing: Aliasing<'a>) -> Result<Self, Error> {
        let need = self.copy_len();
        let storage = match (aliasing, shared) {
            (Aliasing::Share | Aliasing::ShareOrCopy(_), Some(layout)) => return Ok(Self { layout, ..self }),
            (Aliasing::Share, None) => return Err(Error::NeedsCopy { bytes: need }),
            (Aliasing::ShareOrCopy(storage) | Aliasing::Copy(storage), _) => storage,
        };
        let (have, layout) = (storage.len(), Layout::packed(shape, self.dtype().size())?);
        let storage = storage.get_mut(..need).ok_or(Error::Bytes { need, have })?;
        copy(&self.view(), &mut TensorMut::from_bytes(self.dtype(), self.shape(), storage)?);
        Ok(Self { encoding: self.encoding, layout, bytes: B::from_storage(storage) })
    }
}

impl Layout {
    fn sliced(&self, axis: usize, start: Bound<&usize>, end: Bound<&usize>) -> Result<Self, Error> {
        let (size, stride) = self.axis(axis)?;
        let start = match start {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match end {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => size,
        };
        if start > end || end > size {
            return Err(Error::Range { axis, start, end, size });
        }
        let mut layout = Self::from_axes(
            self.axes()
                .enumerate()
                .map(|(index, (size, stride))| (if index == axis { end - start } else { size }, stride)),
            self.offset,
        )?;
        if layout.shape.elements() > 0 {
            layout.offset += start * stride;
        }
        Ok(layout)
    }

    fn permuted(&self, order: &[usize]) -> Result<Self, Error> {
        same_rank(&self.shape, order)?;
        for (index, &axis) in order.iter().enumerate() {
            self.axis(axis)?;
            if order.iter().take(index).any(|&earlier| earlier == axis) {
                return Err(Error::RepeatedAxis { axis });
            }
        }
        Self::from_axes(order.iter().flat_map(|&axis| self.axis(axis)), self.offset)
    }

    /// The layout of the same bytes under another shape, if strides can express it.
    fn reshaped(&self, shape: &[usize], width: usize) -> Result<Option<Self>, Error> {
        let mut layout = Self { offset: self.offset, ..Self::packed(shape, width)? };
        let (expected, found) = (self.shape.elements(), layout.shape.elements());
        if expected != found {
            return Err(Error::Elements { expected, found });
        }
        if found == 0 {
            return Ok(Some(layout));
        }
        // From the innermost, each new axis takes a factor of what is `left` of a run of evenly spaced elements.
        let mut old = self.axes().rev().filter(|&(size, _)| size > 1);
        let (mut left, mut step) = (1usize, width);
        for (stride, &size) in zip(&mut layout.strides, shape).rev() {
            while left.checked_rem(size) != Some(0) {
                match old.next() {
                    Some(axis) if left == 1 => (left, step) = axis,
                    Some((size, stride)) if step.checked_mul(left) == Some(stride) => left *= size,
                    _ => return Ok(None),
                }
            }
            *stride = step;
            (left, step) = (left.checked_div(size).unwrap_or(1), step.saturating_mul(size));
        }
        Ok(Some(layout))
    }

    fn from_axes(axes: impl Iterator<Item = (usize, usize)>, offset: usize) -> Result<Self, Error> {
        let (mut sizes, mut strides, mut rank) = ([0; MAX_RANK], [0; MAX_RANK], 0);
        for ((size, stride), axis) in zip(zip(&mut sizes, &mut strides), axes) {
            (*size, *stride) = axis;
            rank += 1;
        }
        Self::strided(sizes.get(..rank).unwrap_or_default(), strides.get(..rank).unwrap_or_default(), offset)
    }
}

/// A tensor with two axes and contiguous rows, made by [`TensorOver::matrix`].
#[derive(Clone, Copy)]
pub struct Matrix<B>(TensorOver<B>);

impl<B: Deref<Target = [u8]>> Matrix<B> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.shape().first().copied().unwrap_or(0)
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.0.shape().last().copied().unwrap_or(0)
    }

    /// The bytes from one row to the next.
    pub fn row_stride(&self) -> usize {
        self.0.layout.strides[0]
    }

    /// The stored elements of one row.
    pub fn row<T: Scalar>(&self, row: usize) -> Result<&[T], Error> {
        let (offset, len) = self.locate::<T>(row)?;
        typed(tail(&self.0.bytes, offset).get(..len).unwrap_or_default())
    }

    /// Borrows the matrix as a tensor.
    pub fn view(&self) -> Tensor<'_> {
        self.0.view()
    }

    fn locate<T: Scalar>(&self, row: usize) -> Result<(usize, usize), Error> {
        self.0.holds::<T>()?;
        let layout = self.0.layout.sliced(0, Bound::Included(&row), Bound::Included(&row))?;
        Ok((layout.offset, self.columns() * size_of::<T>()))
    }
}

impl<B: DerefMut<Target = [u8]>> Matrix<B> {
    /// The stored elements of one row.
    pub fn row_mut<T: Scalar>(&mut self, row: usize) -> Result<&mut [T], Error> {
        let (offset, len) = self.locate::<T>(row)?;
        typed_mut(tail_mut(&mut self.0.bytes, offset).get_mut(..len).unwrap_or_default())
    }
}

impl<B> From<Matrix<B>> for TensorOver<B> {
    fn from(matrix: Matrix<B>) -> Self {
        matrix.0
    }
}

impl<B: Deref<Target = [u8]>> core::fmt::Debug for Matrix<B> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.0.fmt(f)
    }
}
