//! Changes of type and of quantisation.

use half::{bf16, f16};

use super::map;
use crate::{
    Fault,
    kernels::{Clamp, DType, Multiplier, Stored},
    schedule::{Bytes, Call, Footprint, GENERAL},
    tensor::{Quantization, Scalar},
};

crate::choice! {
    /// What a [`Convert`] step does.
    pub enum Conversion {
        /// Keeps the stored number. Integers wrap; floats round towards zero and saturate.
        Cast,
        /// Rounds an f32 to steps of the scale.
        Quantize,
        /// Gives the f32 that an integer stands for.
        Dequantize,
        /// Rounds an integer to steps of another scale.
        Requantize,
    }
}

crate::record! {
    /// Converts each element to another type or quantisation.
    ///
    /// Operands: input, output.
    pub struct Convert {
        /// What it does.
        pub conversion: Conversion,
        /// The type of the input.
        pub from: DType,
        /// The type of the output.
        pub to: DType,
        /// The number of elements.
        pub count: u32,
        /// The input's zero point.
        pub input_zero_point: i32,
        /// The bits of the integers' scale, when the other side is f32.
        pub scale: u32,
        /// The input's scale over the output's, when both are integers.
        pub multiplier: Multiplier,
        /// The output's zero point.
        pub zero_point: i32,
        /// The range of a quantised output.
        pub clamp: Clamp,
    }
}

crate::kernel!(Convert, "convert", version 1);

/// An element's bits, so that there is one loop for each pair of sizes rather than for each pair of types.
trait Bits: Scalar + Into<i64> {
    fn truncate(bits: i64) -> Self;
}

macro_rules! bits {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn truncate(bits: i64) -> Self {
                bits as Self
            }
        }
    )+};
}

bits!(i8, i16, i32, i64);

impl Convert {
    const fn footprint(&self) -> Footprint {
        let growth = self.to.size().saturating_sub(self.from.size()) as u32;
        Footprint::new()
            .require(
                !matches!(self.from, DType::U64) && !matches!(self.to, DType::U64),
                "a type that it cannot convert",
            )
            .read(self.from, self.count)
            .overlap(Some(growth.saturating_mul(self.count)))
            .write(self.to, self.count)
            .with_form(
                self.conversion.form()
                    | self.from.form() << 8
                    | self.to.form() << 16
                    | (self.spans_output() as u64) << 24,
            )
    }

    /// Whether results take all of a signed type that holds the zero point, with a scale from 2^-64 to 2^64.
    const fn spans_output(&self) -> bool {
        let holds_zero = self.clamp.min <= self.zero_point && self.zero_point <= self.clamp.max;
        self.clamp.is_all_of(self.to) && holds_zero && matches!(self.scale >> 23, 63..191)
    }

    #[inline(always)]
    fn is_ordinary<const FORM: u64>(&self) -> bool {
        if FORM == GENERAL { self.spans_output() } else { FORM >> 24 != 0 }
    }

    /// Multiplies by the reciprocal of the scale, and divides only where the product is too near a tie to tell.
    ///
    /// A product that does not saturate is at most 2^24 in fixed point. Rounding the reciprocal, the product and the
    /// true quotient, and then cutting to a whole number, each move it by at most one.
    #[inline(always)]
    fn quantize<Y: Stored>(&self, operands: [Bytes<'_>; 2]) -> Result<(), Fault> {
        const MARGIN: i32 = 8;
        let (bits, clamp) = (24 - 8 * size_of::<Y>() as u32, self.clamp.or_all_of::<Y>(true));
        let quantization = Quantization::new(f32::from_bits(self.scale), self.zero_point);
        let (factor, offset) = ((1 << bits) as f32 / quantization.scale, (self.zero_point << bits) + (1 << (bits - 1)));
        map(operands, |x: f32| {
            let fixed = ((x * factor) as i32).clamp(-1 << 29, (1 << 29) - 1) + offset + MARGIN;
            let is_near_tie = fixed & ((1 << bits) - 2 * MARGIN) == 0;
            Y::narrow(if is_near_tie { clamp.integer(divide(quantization, x)) } else { clamp.integer(fixed >> bits) })
        })
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        use {Conversion::*, DType::*};
        let (this, operands) = (*call, call.operands()?);
        match this.kind::<FORM>() {
            // Most quantised models with float inputs and outputs begin and end with these.
            (Quantize, F32, I8) if this.is_ordinary::<FORM>() => this.quantize::<i8>(operands),
            (Quantize, F32, I16) if this.is_ordinary::<FORM>() => this.quantize::<i16>(operands),
            kind @ (Dequantize, I8, F32) => map(operands, |x: i8| this.apply(kind, x.into()) as i32),
            (_, from, _) => match from.size() {
                1 => this.read::<FORM, i8>(operands),
                2 => this.read::<FORM, i16>(operands),
                4 => this.read::<FORM, i32>(operands),
                _ => this.read::<FORM, i64>(operands),
            },
        }
    }

    #[inline(always)]
    fn kind<const FORM: u64>(&self) -> (Conversion, DType, DType) {
        (self.conversion.unless_fixed(FORM), self.from.unless_fixed(FORM >> 8), self.to.unless_fixed(FORM >> 16))
    }

    #[inline(always)]
    fn read<const FORM: u64, X: Bits>(&self, operands: [Bytes<'_>; 2]) -> Result<(), Fault> {
        match self.kind::<FORM>().2.size() {
            1 => map(operands, |x: X| i8::truncate(self.any::<FORM>(x.into()))),
            2 => map(operands, |x: X| i16::truncate(self.any::<FORM>(x.into()))),
            4 => map(operands, |x: X| i32::truncate(self.any::<FORM>(x.into()))),
            _ => map(operands, |x: X| self.any::<FORM>(x.into())),
        }
    }

    /// One copy serves every loop of the general form.
    #[inline]
    fn any<const FORM: u64>(&self, bits: i64) -> i64 {
        self.apply(self.kind::<FORM>(), bits)
    }

    /// The output's bits, for the input's with their sign extended.
    #[inline(always)]
    fn apply(&self, (conversion, from, to): (Conversion, DType, DType), bits: i64) -> i64 {
        let scale = f32::from_bits(self.scale);
        match conversion {
            Conversion::Cast if from.is_float() => from_real(real(from, bits), to),
            Conversion::Cast if to.is_float() => from_real(whole(from, bits) as f32, to),
            Conversion::Cast if to == DType::Bool => (bits != 0).into(),
            Conversion::Cast => whole(from, bits),
            Conversion::Quantize => {
                let stored = Quantization::new(scale, self.zero_point).quantize(f32::from_bits(bits as u32));
                self.clamp.integer(stored).into()
            }
            Conversion::Dequantize => {
                Quantization::new(scale, self.input_zero_point).dequantize(whole(from, bits) as i32).to_bits().into()
            }
            Conversion::Requantize => {
                let steps = (whole(from, bits) as i32).saturating_sub(self.input_zero_point);
                self.clamp.integer(self.multiplier.apply_saturating(steps).saturating_add(self.zero_point)).into()
            }
        }
    }
}

#[cold]
#[inline(never)]
fn divide(quantization: Quantization, real: f32) -> i32 {
    quantization.quantize(real)
}

#[inline(always)]
fn whole(dtype: DType, bits: i64) -> i64 {
    match dtype {
        DType::Bool => (bits != 0).into(),
        DType::U8 => (bits as u8).into(),
        DType::U32 => (bits as u32).into(),
        _ => bits,
    }
}

#[inline(always)]
fn real(dtype: DType, bits: i64) -> f32 {
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).to_f32(),
        DType::BF16 => bf16::from_bits(bits as u16).to_f32(),
        _ => f32::from_bits(bits as u32),
    }
}

#[inline(always)]
fn from_real(value: f32, dtype: DType) -> i64 {
    match dtype {
        DType::F32 => value.to_bits().into(),
        DType::F16 => f16::from_f32(value).to_bits().into(),
        DType::BF16 => bf16::from_f32(value).to_bits().into(),
        DType::Bool => (value != 0.0).into(),
        DType::I8 => (value as i8).into(),
        DType::U8 => (value as u8).into(),
        DType::I16 => (value as i16).into(),
        DType::I32 => (value as i32).into(),
        DType::U32 => (value as u32).into(),
        DType::I64 | DType::U64 => value as i64,
    }
}
