//! Where a tensor's elements lie in its bytes, and how to visit them.

use core::iter::zip;

use super::{Error, MAX_RANK, Shape};

/// A shape with its strides and offset, in bytes.
///
/// A tensor checks once that every element lies within its buffer, so later sums of offsets cannot overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub shape: Shape,
    pub strides: [usize; MAX_RANK],
    pub offset: usize,
}

impl Layout {
    /// One element at the start of the buffer.
    pub const SCALAR: Self = Self { shape: Shape::SCALAR, strides: [0; MAX_RANK], offset: 0 };

    /// Row-major order with no gaps, for elements of `width` bytes.
    pub fn packed(sizes: &[usize], width: usize) -> Result<Self, Error> {
        let mut layout = Self { shape: checked_shape(sizes)?, ..Self::SCALAR };
        let mut span = width;
        for (stride, &size) in zip(&mut layout.strides, sizes).rev() {
            *stride = span;
            span = span.checked_mul(size).ok_or(Error::TooLarge)?;
        }
        Ok(layout)
    }

    pub fn strided(sizes: &[usize], strides: &[usize], offset: usize) -> Result<Self, Error> {
        same_rank(sizes, strides)?;
        let mut layout = Self { shape: checked_shape(sizes)?, offset, ..Self::SCALAR };
        zip(&mut layout.strides, strides).for_each(|(to, from)| *to = *from);
        Ok(layout)
    }

    /// The size and stride of each axis, outermost first.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        zip(self.shape.iter(), &self.strides).map(|(&size, &stride)| (size, stride))
    }

    /// The size and stride of one axis.
    pub fn axis(&self, axis: usize) -> Result<(usize, usize), Error> {
        let found = self.shape.get(axis).zip(self.strides.get(axis));
        found.map(|(&size, &stride)| (size, stride)).ok_or(Error::Axis { axis, rank: self.shape.len() })
    }

    /// How many bytes a buffer needs to hold every element.
    pub fn end(&self, width: usize) -> Option<usize> {
        if self.shape.elements() == 0 {
            return Some(self.offset);
        }
        let first = self.offset.checked_add(width)?;
        self.axes().try_fold(first, |end, (size, stride)| end.checked_add((size - 1).checked_mul(stride)?))
    }

    /// The bytes that the elements span, if they lie in row-major order with no gaps.
    pub fn packed_len(&self, width: usize) -> Option<usize> {
        let grow = |span: usize, (size, stride)| (size == 1 || stride == span).then(|| span * size);
        self.axes().rev().try_fold(width, grow).or_else(|| (self.shape.elements() == 0).then_some(0))
    }

    /// The offset of one element.
    pub fn locate(&self, position: &[usize]) -> Result<usize, Error> {
        same_rank(&self.shape, position)?;
        let mut offset = self.offset;
        for (axis, ((size, stride), &start)) in zip(self.axes(), position).enumerate() {
            if start >= size {
                return Err(Error::Range { axis, start, end: start.saturating_add(1), size });
            }
            // The strides of an empty tensor are unchecked, and a later axis refuses its position.
            offset = offset.wrapping_add(start.wrapping_mul(stride));
        }
        Ok(offset)
    }
}

fn checked_shape(sizes: &[usize]) -> Result<Shape, Error> {
    let rank = sizes.len();
    Shape::new(sizes).ok_or(if rank > MAX_RANK { Error::TooManyAxes { rank } } else { Error::TooLarge })
}

pub(super) fn same_rank(expected: &[usize], found: &[usize]) -> Result<(), Error> {
    let (expected, found) = (expected.len(), found.len());
    if expected == found { Ok(()) } else { Err(Error::Rank { expected, found }) }
}

pub(super) fn same_shape(expected: &[usize], found: &[usize]) -> Result<(), Error> {
    same_rank(expected, found)?;
    match zip(expected, found).enumerate().find(|(_, (expected, found))| expected != found) {
        Some((axis, (&expected, &found))) => Err(Error::Size { axis, expected, found }),
        None => Ok(()),
    }
}

/// Below this many elements, starting a run costs more than the run.
const SHORT_RUN: usize = 8;

/// Evenly spaced elements of two layouts.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub len: usize,
    pub strides: [usize; 2],
}

/// Walks two layouts of one shape in row-major order, yielding where each run starts in both.
///
/// Axes that continue one another in both layouts are merged, so runs are as long as they can be.
pub(super) struct Runs {
    pub run: Run,
    /// The remaining axes, innermost first, each with the index reached.
    outer: heapless::Vec<(Run, usize), MAX_RANK>,
    next: Option<[usize; 2]>,
}

impl Runs {
    pub fn new(a: &Layout, b: &Layout) -> Self {
        let next = (a.shape.elements() > 0).then_some([a.offset, b.offset]);
        let mut runs = Self { run: Run { len: 1, strides: [0; 2] }, outer: heapless::Vec::new(), next };
        for ((len, a), (_, b)) in zip(a.axes().rev(), b.axes().rev()).filter(|((len, _), _)| *len > 1) {
            let axis = Run { len, strides: [a, b] };
            let last = runs.outer.last_mut().map_or(&mut runs.run, |(last, _)| last);
            let [last_a, last_b] = last.strides;
            if last.len == 1 {
                *last = axis;
            } else if last_a.checked_mul(last.len) == Some(a) && last_b.checked_mul(last.len) == Some(b) {
                last.len *= len;
            } else {
                // There is room for every axis.
                let _ = runs.outer.push((axis, 0));
            }
        }
        runs
    }

    /// Gives up row-major order where that makes short runs, such as a pixel's channels, longer.
    pub fn in_any_order(mut self) -> Self {
        for (axis, _) in &mut self.outer {
            if self.run.len < axis.len.min(SHORT_RUN) {
                core::mem::swap(&mut self.run, axis);
            }
        }
        self
    }

    /// The offsets of each element in turn.
    pub fn elements(self) -> impl Iterator<Item = [usize; 2]> {
        let Run { len, strides: [step_a, step_b] } = self.run;
        self.flat_map(move |[a, b]| (0..len).map(move |index| [a + index * step_a, b + index * step_b]))
    }
}

impl Iterator for Runs {
    type Item = [usize; 2];

    fn next(&mut self) -> Option<[usize; 2]> {
        let current = self.next.take()?;
        let [mut a, mut b] = current;
        for (Run { len, strides: [step_a, step_b] }, index) in &mut self.outer {
            if *index + 1 < *len {
                *index += 1;
                self.next = Some([a + *step_a, b + *step_b]);
                break;
            }
            (a, b, *index) = (a - *index * *step_a, b - *index * *step_b, 0);
        }
        Some(current)
    }
}

/// The bytes from `offset` on.
#[inline(always)]
pub(super) fn tail(bytes: &[u8], offset: usize) -> &[u8] {
    bytes.get(offset..).unwrap_or_default()
}

/// The bytes from `offset` on.
#[inline(always)]
pub(super) fn tail_mut(bytes: &mut [u8], offset: usize) -> &mut [u8] {
    bytes.get_mut(offset..).unwrap_or_default()
}
