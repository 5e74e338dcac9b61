//! Functions of two values, element by element.

mod add;
mod attenuated;
mod compare;
mod rows;
mod select;

pub use add::Add;
pub use attenuated::{Attenuated, Formula};
pub use compare::{Compare, Comparison};
use rows::Pairs;
pub use select::Select;

use super::{Clamp, Counts, DType, Multiplier, Stored, Strides};
use crate::{
    Fault,
    math::{doubling_high_multiply, reciprocal},
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::choice! {
    /// What a [`Binary`] step computes from `a` on the left and `b` on the right.
    pub enum Operation {
        /// `a + b`.
        Add,
        /// `a - b`.
        Sub,
        /// `a * b`.
        Mul,
        /// `a / b`. Unquantised integers round towards zero.
        Div,
        /// `(a - b)^2`.
        SquaredDifference,
        /// The greater stored value.
        Maximum,
        /// The lesser stored value.
        Minimum,
        /// `a`, times `b` if it is negative.
        Prelu,
        /// `a / b`, rounded down.
        FloorDiv,
        /// The remainder of [`FloorDiv`](Self::FloorDiv), which has the sign of `b`.
        FloorMod,
        /// `a` to the power of `b`.
        Pow,
    }
}

impl Operation {
    /// Whether it is defined for inputs of this type.
    pub const fn takes(self, dtype: DType) -> bool {
        match dtype {
            DType::F32 | DType::I32 | DType::I64 => true,
            DType::I8 | DType::I16 => !matches!(self, Self::FloorDiv | Self::FloorMod | Self::Pow),
            DType::U8 | DType::Bool => matches!(self, Self::Maximum | Self::Minimum),
            _ => false,
        }
    }

    const fn is_partial_on_integers(self) -> bool {
        matches!(self, Self::Div | Self::FloorDiv | Self::FloorMod | Self::Pow)
    }
}

crate::record! {
    /// One input of a [`Binary`] or [`Compare`] step.
    pub struct BinaryInput {
        /// Its strides, with zeros where it is broadcast. The innermost is 0 or 1.
        pub strides: Strides,
        /// Its zero point.
        pub zero_point: i32,
        /// Brings it to the scale that both inputs share; for [`Operation::Prelu`], the left one to the output's.
        pub multiplier: Multiplier,
    }

    /// Arithmetic on two tensors. int8 and int16 are quantised; wider integers stand for themselves, and wrap.
    ///
    /// An integer divisor of zero or a negative integer exponent is a [`Fault::Domain`].
    ///
    /// Operands: left, right, output.
    pub struct Binary {
        /// What it computes.
        pub operation: Operation,
        /// The type of the inputs.
        pub dtype: DType,
        /// The type of the output: that of the inputs, or int8 for a product of int16.
        pub result: DType,
        /// The positions along each axis.
        pub counts: Counts,
        /// The first input.
        pub left: BinaryInput,
        /// The second input.
        pub right: BinaryInput,
        /// The output's strides. The innermost is 1.
        pub output: Strides,
        /// Bits of precision given to both inputs before they are scaled.
        pub headroom: u32,
        /// Brings the result to the output's scale.
        pub multiplier: Multiplier,
        /// The output's zero point.
        pub zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Binary, "binary", version 1);

impl BinaryInput {
    /// A stored value on the scale that both inputs share.
    #[inline(always)]
    pub const fn scaled(&self, stored: i32, headroom: u32) -> i32 {
        self.multiplier.apply(stored.wrapping_sub(self.zero_point).wrapping_shl(headroom))
    }
}

/// Defines the operations on an unquantised integer type.
macro_rules! whole_numbers {
    ($($name:ident: $type:ty),+) => {$(
        #[inline(always)]
        fn $name(&self, operation: Operation, a: $type, b: $type) -> $type {
            let remainder = || a.checked_rem(b).unwrap_or(0);
            let quotient = || a.checked_div(b).unwrap_or(a);
            let rounds_up = || remainder() != 0 && (remainder() < 0) != (b < 0);
            let result = match operation {
                Operation::Add => a.wrapping_add(b),
                Operation::Sub => a.wrapping_sub(b),
                Operation::Mul => a.wrapping_mul(b),
                Operation::Div => quotient(),
                Operation::SquaredDifference => a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b)),
                Operation::Maximum => a.max(b),
                Operation::Minimum => a.min(b),
                Operation::Prelu => if a < 0 { a.wrapping_mul(b) } else { a },
                Operation::FloorDiv => quotient().wrapping_sub(rounds_up().into()),
                Operation::FloorMod => remainder().wrapping_add(if rounds_up() { b } else { 0 }),
                Operation::Pow => a.wrapping_pow(b as u32),
            };
            // The ends of an `i32` stand for no bound at all.
            let min = if self.clamp.min == i32::MIN { <$type>::MIN } else { self.clamp.min as $type };
            let max = if self.clamp.max == i32::MAX { <$type>::MAX } else { self.clamp.max as $type };
            result.max(min).min(max)
        }
    )+};
}

impl Binary {
    /// The result for one pair of stored int8 or int16 values.
    #[inline]
    pub fn apply(&self, left: i32, right: i32) -> i32 {
        self.quantized(self.operation, left, right)
    }

    #[inline(always)]
    fn quantized(&self, operation: Operation, left: i32, right: i32) -> i32 {
        let (a, b) = (left.wrapping_sub(self.left.zero_point), right.wrapping_sub(self.right.zero_point));
        let (shared_a, shared_b) = (self.left.scaled(left, self.headroom), self.right.scaled(right, self.headroom));
        let difference = shared_a.wrapping_sub(shared_b);
        let (value, multiplier) = match operation {
            Operation::Maximum => return left.max(right),
            Operation::Minimum => return left.min(right),
            Operation::Add => (shared_a.wrapping_add(shared_b), self.multiplier),
            Operation::Sub => (difference, self.multiplier),
            Operation::SquaredDifference => (difference.wrapping_mul(difference), self.multiplier),
            Operation::Prelu if a >= 0 => (a, self.left.multiplier),
            Operation::Mul | Operation::Prelu => (a.wrapping_mul(b), self.multiplier),
            _ => self.quotient(a, b),
        };
        self.clamp.integer(multiplier.apply_saturating(value).saturating_add(self.zero_point))
    }

    /// `a / b` with as many bits as fit, and the factor that brings it to the output's scale.
    fn quotient(&self, a: i32, b: i32) -> (i32, Multiplier) {
        let a = if b < 0 { a.wrapping_neg() } else { a };
        let (inverse, inverse_shift) = reciprocal(b.wrapping_abs(), 31);
        let headroom = (a ^ a >> 31).leading_zeros().wrapping_sub(1);
        let shift = self.multiplier.shift.wrapping_sub(inverse_shift).wrapping_sub(headroom as i32);
        (doubling_high_multiply(a.wrapping_shl(headroom), inverse), Multiplier { shift, ..self.multiplier })
    }

    #[inline(always)]
    fn float(&self, operation: Operation, a: f32, b: f32) -> f32 {
        self.clamp.float(match operation {
            Operation::Add => a + b,
            Operation::Sub => a - b,
            Operation::Mul => a * b,
            Operation::Div => a / b,
            Operation::SquaredDifference => (a - b) * (a - b),
            Operation::Maximum if a > b => a,
            Operation::Minimum if a < b => a,
            Operation::Maximum | Operation::Minimum => b,
            Operation::Prelu if a < 0.0 => a * b,
            Operation::Prelu => a,
            // In single precision, a quotient just below a whole number could round up to it.
            Operation::FloorDiv => libm::floor(f64::from(a) / f64::from(b)) as f32,
            Operation::FloorMod => match a % b {
                remainder if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) => remainder + b,
                remainder => remainder,
            },
            Operation::Pow if b == 2.0 => a * a,
            Operation::Pow if b == 3.0 => a * a * a,
            Operation::Pow => libm::powf(a, b),
        })
    }

    whole_numbers!(int32: i32, int64: i64);

    const fn pairs(&self) -> Pairs<'_> {
        Pairs { counts: &self.counts, strides: [&self.left.strides, &self.right.strides, &self.output] }
    }

    const fn footprint(&self) -> Footprint {
        let open_ends = if self.dtype.is_float() { self.clamp.form() } else { 0 };
        let narrows = matches!((self.operation, self.dtype, self.result), (Operation::Mul, DType::I16, DType::I8));
        self.pairs()
            .footprint(
                self.dtype,
                self.result,
                self.operation.form() | self.dtype.form() << 8 | self.result.form() << 16 | open_ends << 32,
            )
            .require(self.operation.takes(self.dtype), "a type that the operation does not take")
            .require(self.result as u32 == self.dtype as u32 || narrows, "an output of the wrong type")
            .fallible(self.operation.is_partial_on_integers() && !self.dtype.is_float())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        use Operation::{Add, Maximum, Mul};
        // A copy cannot change when the output is written, so its fields can stay in registers.
        let (this, operands) = (Self { clamp: call.clamp.unless_fixed(FORM >> 32), ..*call }, call.operands()?);
        let (pairs, operation) = (call.pairs(), this.operation.unless_fixed(FORM));
        // The common operations get loops of their own even in the general form. The rest share one for each type.
        macro_rules! each {
            ($type:ty, $function:ident, $operation:expr) => {
                pairs.map::<FORM, $type, _>(operands, |a, b| this.$function($operation.unless_fixed(FORM), a, b))
            };
        }
        match (this.dtype.unless_fixed(FORM >> 8), this.result.unless_fixed(FORM >> 16), operation) {
            (DType::F32, _, Add) => each!(f32, float, Add),
            (DType::F32, _, Mul) => each!(f32, float, Mul),
            (DType::F32, ..) => each!(f32, float, operation),
            (DType::I8, _, Add) => each!(i8, stored, Add),
            (DType::I8, _, Mul) => each!(i8, stored, Mul),
            (DType::I8, ..) => this.check::<i8>(operation, operands[1]).and_then(|()| each!(i8, stored, operation)),
            (DType::I16, DType::I8, _) => {
                pairs.map::<FORM, i16, _>(operands, |a, b| this.quantized(Mul, a.into(), b.into()) as i8)
            }
            (DType::I16, ..) => this.check::<i16>(operation, operands[1]).and_then(|()| each!(i16, stored, operation)),
            (DType::I32, ..) => this.check::<i32>(operation, operands[1]).and_then(|()| each!(i32, int32, operation)),
            (DType::I64, ..) => this.check::<i64>(operation, operands[1]).and_then(|()| each!(i64, int64, operation)),
            _ => pairs.map::<FORM, u8, _>(operands, |a, b| if operation == Maximum { a.max(b) } else { a.min(b) }),
        }
    }

    #[inline(always)]
    fn stored<T: Stored>(&self, operation: Operation, left: T, right: T) -> T {
        T::narrow(self.quantized(operation, left.into(), right.into()))
    }

    /// Fails if any value of the right input lies outside the operation's domain.
    #[inline(always)]
    fn check<T: Scalar + Into<i64>>(&self, operation: Operation, right: Bytes<'_>) -> Result<(), Fault> {
        let zero = i64::from(self.right.zero_point);
        let is_outside =
            |b: T| if operation == Operation::Pow { u32::try_from(b.into()).is_err() } else { b.into() == zero };
        if operation.is_partial_on_integers() && right.view()?.iter().any(is_outside) {
            return Err(Fault::Domain);
        }
        Ok(())
    }
}
