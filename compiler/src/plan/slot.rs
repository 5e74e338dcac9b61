//! Addresses, before buffers have their places.

use std::ops::{Deref, Range};

use tinwork::tensor::DType;

use crate::graph::TensorType;

/// Identifies a buffer in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(pub(super) usize);

/// Where an operand starts. The kernel's footprint says how long it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The buffer that holds it.
    pub buffer: BufferId,
    /// Bytes from the buffer's start.
    pub offset: usize,
    /// Bytes that it moves on each pass of the enclosing repeat.
    pub advance: isize,
}

impl Slot {
    /// The slot this many bytes further on.
    #[must_use]
    pub fn plus(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add_signed(bytes), ..self }
    }
}

/// A tensor whose elements lie side by side, the last axis innermost. It dereferences to its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    /// Its type.
    pub ty: TensorType,
    /// Where it starts.
    pub slot: Slot,
}

impl Deref for Dense {
    type Target = TensorType;

    fn deref(&self) -> &TensorType {
        &self.ty
    }
}

impl Dense {
    /// The tensor that starts at the same place and has another shape.
    #[must_use]
    pub fn reshaped(&self, shape: impl Into<Vec<usize>>) -> Self {
        Self { ty: self.shaped(shape), slot: self.slot }
    }

    /// The tensor as a view that can be sliced and reordered.
    pub fn view(&self) -> View {
        View { dtype: self.dtype, slot: self.slot, shape: self.shape.clone(), strides: self.strides() }
    }
}

/// Elements at any strides.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct View {
    /// Their type.
    pub dtype: DType,
    /// Where the element at position zero lies.
    pub slot: Slot,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The elements from one position to the next along each axis.
    pub strides: Vec<isize>,
}

impl View {
    /// `count` positions along `axis`, from `start` on and `step` apart.
    pub fn stepped(mut self, axis: usize, start: usize, count: usize, step: isize) -> Self {
        self.slot = self.slot.plus(start as isize * self.strides[axis] * self.dtype.size() as isize);
        self.shape[axis] = count;
        self.strides[axis] = if count > 1 { self.strides[axis] * step } else { 0 };
        self
    }

    /// A range of positions along `axis`.
    pub fn slice(self, axis: usize, range: Range<usize>) -> Self {
        self.stepped(axis, range.start, range.len(), 1)
    }

    /// The view whose axis `i` is this one's `order[i]`.
    pub fn permuted(self, order: &[usize]) -> Self {
        let (shape, strides) = order.iter().map(|axis| (self.shape[*axis], self.strides[*axis])).unzip();
        Self { shape, strides, ..self }
    }

    /// The view repeated along new leading axes and along its axes of size one, to fill `shape`.
    pub fn broadcast(self, shape: &[usize]) -> Self {
        let own = self.shape.iter().zip(&self.strides).map(|(size, stride)| if *size == 1 { 0 } else { *stride });
        let strides = std::iter::repeat_n(0, shape.len() - self.shape.len()).chain(own).collect();
        Self { shape: shape.into(), strides, ..self }
    }
}
