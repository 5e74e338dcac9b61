//! What the builder's methods take as an input.

use tinwork::tensor::Scalar;

use super::{FunctionBuilder, Value};
use crate::Result;

/// A [`Value`], or a number or a list of numbers that becomes a constant of its Rust type.
pub trait Operand {
    /// The value, in `builder`.
    #[track_caller]
    fn into_value(self, builder: &mut FunctionBuilder) -> Result<Value>;
}

impl Operand for Value {
    fn into_value(self, _: &mut FunctionBuilder) -> Result<Value> {
        Ok(self)
    }
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Operand for $type {
            fn into_value(self, builder: &mut FunctionBuilder) -> Result<Value> {
                Ok(builder.scalar(self))
            }
        }
    )+};
}

// With `f32` as the only float, a literal needs no suffix.
numbers!(f32, i8, u8, i16, i32, i64);

impl<T: Scalar + Operand> Operand for &[T] {
    fn into_value(self, builder: &mut FunctionBuilder) -> Result<Value> {
        builder.list(self)
    }
}

impl<T: Scalar + Operand, const N: usize> Operand for [T; N] {
    fn into_value(self, builder: &mut FunctionBuilder) -> Result<Value> {
        builder.list(&self)
    }
}
