//! Functions of one quantised value that a table of 256 entries cannot serve.

use super::map;
use crate::{
    Fault,
    kernels::{Clamp, DType, Multiplier, Stored},
    math::inverse_sqrt,
    schedule::{Bytes, Call, Footprint, View},
};

crate::choice! {
    /// What a [`Sigmoid`] step computes.
    pub enum SigmoidKind {
        /// `1 / (1 + e^-x)`.
        Logistic,
        /// The hyperbolic tangent.
        Tanh,
    }
}

crate::record! {
    /// Two straight lines through zero, on int16: the ReLUs and the absolute value.
    ///
    /// Operands: input, output.
    pub struct Ramp {
        /// The number of elements.
        pub count: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The slope from zero up.
        pub above: Multiplier,
        /// The slope below zero.
        pub below: Multiplier,
        /// 1 or -1, which multiplies results below zero after they are rounded.
        pub below_sign: i32,
        /// The output's zero point.
        pub zero_point: i32,
        /// The range of the results.
        pub clamp: Clamp,
    }

    /// The logistic function or tanh of int16, with 15 fractional bits in the result.
    ///
    /// Operands: input; the logistic function of 256 multiples of 1/24, as unsigned 16-bit fractions; output.
    pub struct Sigmoid {
        /// What it computes.
        pub kind: SigmoidKind,
        /// The number of elements.
        pub count: u32,
        /// With `shift`, brings the input to steps of 1/12288.
        pub factor: i32,
        /// Bits to round off after multiplying by `factor`.
        pub shift: u32,
    }

    /// One over the square root of int8 or int16. A negative input is a [`Fault::Domain`].
    ///
    /// Operands: input, output.
    pub struct InverseRoot {
        /// The type of the input and the output.
        pub dtype: DType,
        /// The number of elements.
        pub count: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// Brings the inverse root of a number of steps to the output's scale.
        pub multiplier: Multiplier,
        /// The output's zero point.
        pub zero_point: i32,
        /// The range of the output's type.
        pub clamp: Clamp,
    }
}

crate::kernel!(Ramp, "ramp", version 1);
crate::kernel!(Sigmoid, "sigmoid", version 1);
crate::kernel!(InverseRoot, "inverse_root", version 1);

impl Ramp {
    /// The result for one stored value.
    #[inline(always)]
    pub fn apply(&self, stored: i32) -> i32 {
        let scaled = match stored.wrapping_sub(self.input_zero_point) {
            x @ 0.. => self.above.apply_saturating(x),
            x => self.below.apply_saturating(x).max(-i32::MAX).wrapping_mul(self.below_sign),
        };
        self.clamp.integer(scaled.saturating_add(self.zero_point))
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new().read(DType::I16, self.count).in_place().write(DType::I16, self.count)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let this = *call;
        map(call.operands()?, |x: i16| this.apply(x.into()) as i16)
    }
}

impl Sigmoid {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.shift < 32, "a shift of a whole word")
            .read(DType::I16, self.count)
            .in_place()
            .read(DType::I16, 256)
            .write(DType::I16, self.count)
            .with_form(self.kind.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let ([input, table, output], Self { factor, shift, .. }) = (call.operands()?, *call);
        let (table, half) = (table.view::<u16>()?.slice(0, 256)?, (1_u32.wrapping_shl(shift) >> 1) as i32);
        let scaled = |x: i16| i32::from(x).wrapping_mul(factor).wrapping_add(half).wrapping_shr(shift);
        match call.kind.unless_fixed(FORM) {
            SigmoidKind::Logistic => map([input, output], |x| {
                let x = scaled(x);
                let rounded = (interpolate(table, x.unsigned_abs(), 9).unwrap_or(0x7FFF << 10) + (1 << 9)) >> 10;
                (if x < 0 { (1 << 15) - rounded } else { rounded }) as i16
            }),
            // tanh(x) is 2 logistic(2x) - 1.
            SigmoidKind::Tanh => map([input, output], |x| {
                let x = scaled(x);
                let rounded = (interpolate(table, x.unsigned_abs(), 8).unwrap_or(0xFFFF << 8) + (1 << 7)) >> 8;
                (if x < 0 { (1 << 15) - rounded } else { rounded - (1 << 15) }) as i16
            }),
        }
    }
}

/// The table at `position`, both with `bits` more fractional bits, unless that is at or past its last entry.
#[inline(always)]
fn interpolate(table: View<'_, u16>, position: u32, bits: u32) -> Option<i32> {
    let (index, fraction) = ((position >> bits) as usize, (position & ((1 << bits) - 1)) as i32);
    let (next, first) = (i32::from(table.get(index + 1).ok()?), i32::from(table.get(index).ok()?));
    Some((first << bits) + fraction * (next - first))
}

impl InverseRoot {
    /// The result for one stored value that is not below the zero point.
    #[inline]
    pub fn apply(&self, stored: i32) -> i32 {
        const FRACTION_BITS: i32 = 20;
        let steps = stored.wrapping_sub(self.input_zero_point);
        if steps <= 0 {
            return self.clamp.max;
        }
        let root = inverse_sqrt(steps);
        let fixed = Multiplier { shift: root.shift + FRACTION_BITS, ..root }.apply(1);
        let rescale = Multiplier { shift: self.multiplier.shift.wrapping_sub(FRACTION_BITS), ..self.multiplier };
        self.clamp.integer(rescale.apply_saturating(fixed).saturating_add(self.zero_point))
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(matches!(self.dtype, DType::I8 | DType::I16), "an input of the wrong type")
            .read(self.dtype, self.count)
            .in_place()
            .write(self.dtype, self.count)
            .with_form(self.dtype.form())
            .fallible(true)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        match call.dtype.unless_fixed(FORM) {
            DType::I8 => call.invert::<i8>(call.operands()?),
            _ => call.invert::<i16>(call.operands()?),
        }
    }

    fn invert<T: Stored>(&self, operands: [Bytes<'_>; 2]) -> Result<(), Fault> {
        if operands[0].view::<T>()?.iter().any(|x| x.into() < self.input_zero_point) {
            return Err(Fault::Domain);
        }
        map(operands, |x: T| T::narrow(self.apply(x.into())))
    }
}
