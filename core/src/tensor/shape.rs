//! Shapes.

use core::{fmt, ops::Deref};

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 8;

/// The size of each axis, outermost first. The product of the non-zero sizes fits a `u32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    sizes: [usize; MAX_RANK],
    rank: usize,
}

impl Shape {
    /// The shape of a single value.
    pub const SCALAR: Self = Self { sizes: [0; MAX_RANK], rank: 0 };

    /// A shape, unless it has more than [`MAX_RANK`] axes or more than `u32::MAX` elements.
    pub const fn new(sizes: &[usize]) -> Option<Self> {
        if sizes.len() > MAX_RANK {
            return None;
        }
        let (mut shape, mut elements) = (Self::SCALAR, 1u64);
        while shape.rank < sizes.len() {
            let size = sizes[shape.rank];
            elements = elements.saturating_mul(if size == 0 { 1 } else { size as u64 });
            shape.sizes[shape.rank] = size;
            shape.rank += 1;
        }
        if elements <= u32::MAX as u64 { Some(shape) } else { None }
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.iter().product()
    }

    /// Where the element lies that comes `index`th in row-major order.
    pub fn position(&self, mut index: usize) -> Position {
        let mut position = *self;
        for (at, &size) in position.sizes.iter_mut().zip(self.iter()).rev() {
            *at = index.checked_rem(size).unwrap_or(0);
            index = index.checked_div(size).unwrap_or(0);
        }
        Position(position)
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        self.sizes.get(..self.rank).unwrap_or_default()
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Shape {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", &**self);
    }
}

/// An element's index along each axis, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Position(Shape);

impl Deref for Position {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
