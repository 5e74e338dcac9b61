//! Bounded access to operands that may overlap.
//!
//! Like a slice of `Cell`s, a view reads and writes by value and never lends a reference. Unlike one, it can also cover
//! constants in flash. Every access is checked, and a failed check is a [`Fault`] rather than a panic.

#![allow(unsafe_code)]

use core::{cell::Cell, marker::PhantomData, ops::Deref, ptr::NonNull};

use zerocopy::{FromBytes, IntoBytes};

use super::Region;
use crate::Fault;

/// An operand of a running step, before the kernel has said what it holds.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    view: View<'a, u8>,
    /// Zero for constants, which cannot be written.
    region: usize,
}

impl<'a> Bytes<'a> {
    /// # Safety
    ///
    /// For `'a`, the range is initialised and readable, is writable unless `region` is zero, and is written only
    /// through views.
    pub(super) unsafe fn new(start: NonNull<u8>, len: usize, region: usize) -> Self {
        Self { view: View { start, len, borrow: PhantomData }, region }
    }

    /// The operand as elements to read.
    #[inline(always)]
    pub fn view<T: FromBytes + Copy>(self) -> Result<View<'a, T>, Fault> {
        let start = self.view.start.cast::<T>();
        if !start.is_aligned() {
            return Err(Fault::Misaligned);
        }
        Ok(View { start, len: self.view.len.checked_div(size_of::<T>()).unwrap_or(0), borrow: PhantomData })
    }

    /// The operand as elements to read and write.
    #[inline(always)]
    pub fn view_mut<T: FromBytes + IntoBytes + Copy>(self) -> Result<ViewMut<'a, T>, Fault> {
        if self.region != 0 { self.view().map(ViewMut) } else { Err(Fault::OutOfBounds) }
    }
}

/// Elements that a kernel may read. They are aligned, in bounds and valid for any bit pattern.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    start: NonNull<T>,
    len: usize,
    borrow: PhantomData<&'a Cell<u8>>,
}

impl<'a, T: Copy> From<&'a [T]> for View<'a, T> {
    fn from(elements: &'a [T]) -> Self {
        Self { start: NonNull::from(elements).cast(), len: elements.len(), borrow: PhantomData }
    }
}

impl<T: Copy> View<'_, T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The address of the first element, for tiles written in assembly.
    #[inline(always)]
    pub fn as_ptr(self) -> *const T {
        self.start.as_ptr()
    }

    /// One element.
    #[inline(always)]
    pub fn get(self, index: usize) -> Result<T, Fault> {
        // SAFETY: the index is below the length.
        if index < self.len { Ok(unsafe { self.start.add(index).read() }) } else { Err(Fault::OutOfBounds) }
    }

    /// `len` elements from `start` on.
    #[inline(always)]
    pub fn slice(self, start: usize, len: usize) -> Result<Self, Fault> {
        if start > self.len || len > self.len - start {
            return Err(Fault::OutOfBounds);
        }
        // SAFETY: the range was just checked against the length.
        Ok(Self { start: unsafe { self.start.add(start) }, len, borrow: PhantomData })
    }

    /// A copy of the first `N` elements, or defaults if there are fewer. In a `Result`, bytes would not load as a vector.
    #[inline(always)]
    pub fn array<const N: usize>(self) -> [T; N]
    where
        T: Default,
    {
        // SAFETY: there are enough elements, and an array is aligned as they are.
        if N <= self.len { unsafe { self.start.cast().read() } } else { [T::default(); N] }
    }

    /// The elements from `start` on.
    #[inline(always)]
    pub fn skip(self, start: usize) -> Result<Self, Fault> {
        self.slice(start, self.len.wrapping_sub(start))
    }

    /// Each element, read when the iterator reaches it.
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone {
        // SAFETY: the range ends at the length.
        (0..self.len).map(move |index| unsafe { self.start.add(index).read() })
    }

    /// Each whole block of `size` elements, and the elements after the last. A loop over a block needs no checks.
    #[inline(always)]
    pub fn blocks(self, size: usize) -> (impl ExactSizeIterator<Item = Self>, Self) {
        let count = self.len.checked_div(size).unwrap_or(0);
        // SAFETY: the blocks and the rest add up to the length.
        let part = move |block: usize, len| Self { start: unsafe { self.start.add(block * size) }, len, ..self };
        ((0..count).map(move |block| part(block, size)), part(count, self.len - count * size))
    }
}

impl<'a> ViewMut<'a, u8> {
    /// The same bytes as elements of another type.
    #[inline(always)]
    pub fn cast<T: FromBytes + IntoBytes + Copy>(self) -> Result<ViewMut<'a, T>, Fault> {
        Bytes { view: self.0, region: Region::Arena as usize }.view_mut()
    }
}

/// Elements that a kernel may read and write.
#[derive(Clone, Copy)]
pub struct ViewMut<'a, T>(View<'a, T>);

// A view is covariant, so it must not take elements that hold references: it could store shorter-lived ones.
impl<'a, T: FromBytes + Copy> From<&'a mut [T]> for ViewMut<'a, T> {
    fn from(elements: &'a mut [T]) -> Self {
        Self(View { len: elements.len(), start: NonNull::from(elements).cast(), borrow: PhantomData })
    }
}

impl<'a, T> Deref for ViewMut<'a, T> {
    type Target = View<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &View<'a, T> {
        &self.0
    }
}

impl<T: Copy> ViewMut<'_, T> {
    /// The address of the first element, for tiles written in assembly.
    #[inline(always)]
    pub fn as_mut_ptr(self) -> *mut T {
        self.0.start.as_ptr()
    }

    /// Writes one element.
    #[inline(always)]
    pub fn set(self, index: usize, value: T) -> Result<(), Fault> {
        // SAFETY: `slice` checks the index, and the view is writable.
        self.slice(index, 1).map(|one| unsafe { one.0.start.write(value) })
    }

    /// `len` elements from `start` on.
    #[inline(always)]
    pub fn slice(self, start: usize, len: usize) -> Result<Self, Fault> {
        self.0.slice(start, len).map(Self)
    }

    /// The elements from `start` on.
    #[inline(always)]
    pub fn skip(self, start: usize) -> Result<Self, Fault> {
        self.0.skip(start).map(Self)
    }

    /// Each whole block of `size` elements, and the elements after the last.
    #[inline(always)]
    pub fn blocks(self, size: usize) -> (impl ExactSizeIterator<Item = Self>, Self) {
        let (blocks, rest) = self.0.blocks(size);
        (blocks.map(Self), Self(rest))
    }

    /// Writes `values` in order, until they or the view run out.
    #[inline(always)]
    pub fn assign(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in (0..self.0.len).zip(values) {
            // SAFETY: the range ends at the length, and the view is writable.
            unsafe { self.0.start.add(index).write(value) }
        }
    }

    /// Sets every element to `value`.
    #[inline(always)]
    pub fn fill(self, value: T) {
        self.assign(core::iter::repeat(value));
    }

    /// Copies `source` to the start of this view. The two may overlap.
    #[inline(always)]
    pub fn copy_from(self, source: View<'_, T>) -> Result<(), Fault> {
        // SAFETY: `slice` checks that the destination is as long as the source, and the view is writable.
        self.slice(0, source.len).map(|to| unsafe { source.start.copy_to(to.0.start, source.len) })
    }
}
