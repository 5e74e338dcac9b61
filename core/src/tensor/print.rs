//! Printing tensors, through `core::fmt` and `defmt`.

use core::{fmt, ops::Deref};

use super::layout::tail;
use super::{Tensor, TensorOver, Value};

/// A tensor with more elements than this shows only the ends of each axis.
const PRINTED_IN_FULL: usize = 256;
/// How many entries are shown at each end.
const EDGE: usize = 3;

/// A piece of the nested lists that show a tensor.
enum Piece {
    Open,
    Close,
    Comma,
    Gap,
    Value(Value),
}

impl Tensor<'_> {
    /// Emits the part that starts at `offset` and spans the axes from `axis` on.
    fn print(
        &self,
        axis: usize,
        offset: usize,
        brief: bool,
        emit: &mut dyn FnMut(Piece) -> fmt::Result,
    ) -> fmt::Result {
        let Ok((size, stride)) = self.layout.axis(axis) else {
            return emit(Piece::Value(self.encoding.read(tail(self.bytes, offset))));
        };
        emit(Piece::Open)?;
        let mut index = 0;
        while index < size && self.shape().elements() > 0 {
            if index > 0 {
                emit(Piece::Comma)?;
            }
            if brief && index == EDGE && size > 2 * EDGE {
                emit(Piece::Gap)?;
                index = size - EDGE;
            } else {
                self.print(axis + 1, offset + index * stride, brief, emit)?;
                index += 1;
            }
        }
        emit(Piece::Close)
    }
}

/// Shows the real values as nested lists. A large tensor shows the ends of each axis, or with `{:#}` everything.
///
/// ```
/// # use tinwork::tensor::*;
/// let tensor = Tensor::from_matrix(&[[1i8, 2], [3, 4]])?.with_quantization(Quantization::new(0.25, 0));
/// assert_eq!(format!("{tensor:.2}"), "[[0.25, 0.50], [0.75, 1.00]]");
/// assert_eq!(format!("{tensor:?}"), "i8[2, 2] (scale 0.25, zero point 0) [[1, 2], [3, 4]]");
/// # Ok::<(), Error>(())
/// ```
impl<B: Deref<Target = [u8]>> fmt::Display for TensorOver<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = !f.alternate() && self.shape().elements() > PRINTED_IN_FULL;
        self.view().print(0, self.offset(), brief, &mut |piece| match piece {
            Piece::Open => f.write_str("["),
            Piece::Close => f.write_str("]"),
            Piece::Comma => f.write_str(", "),
            Piece::Gap => f.write_str("..."),
            Piece::Value(value) => value.fmt(f),
        })
    }
}

/// Shows the type, shape and quantisation, then the stored values.
impl<B: Deref<Target = [u8]>> fmt::Debug for TensorOver<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} ", self.dtype(), self.shape())?;
        if let Some(quantization) = self.quantization() {
            write!(f, "(scale {}, zero point {}) ", quantization.scale, quantization.zero_point)?;
        }
        fmt::Display::fmt(&self.view().with_quantization(None), f)
    }
}

/// Shows what `Display` does.
#[cfg(feature = "defmt")]
impl<B: Deref<Target = [u8]>> defmt::Format for TensorOver<B> {
    fn format(&self, f: defmt::Formatter<'_>) {
        let _ = self.view().print(0, self.offset(), self.shape().elements() > PRINTED_IN_FULL, &mut |piece| {
            match piece {
                Piece::Open => defmt::write!(f, "["),
                Piece::Close => defmt::write!(f, "]"),
                Piece::Comma => defmt::write!(f, ", "),
                Piece::Gap => defmt::write!(f, "..."),
                Piece::Value(value) => defmt::write!(f, "{}", value),
            }
            Ok(())
        });
    }
}
