//! Single elements: what their bytes mean, and the one place where types are converted.

use core::fmt;

use half::{bf16, f16};
use zerocopy::{FromBytes, Unalign};

use super::{DType, Error, Quantization, Scalar};

/// What an element stands for. A quantised element is a `Float`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A real number.
    Float(f32),
    /// An integer of any element type.
    Int(i128),
    /// A truth value, which counts as 0 or 1.
    Bool(bool),
}

impl Value {
    /// The nearest `f32`.
    #[inline]
    pub fn to_f32(self) -> f32 {
        match self {
            Self::Float(real) => real,
            Self::Int(integer) => i32::try_from(integer).map_or_else(|_| wide_to_f32(integer), |small| small as f32),
            Self::Bool(truth) => truth.into(),
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(integer) => integer as f64,
            _ => self.to_f32().into(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // `Debug` keeps the decimal point, and uses an exponent for extremes.
            Self::Float(real) => fmt::Debug::fmt(real, f),
            Self::Int(integer) => integer.fmt(f),
            Self::Bool(truth) => truth.fmt(f),
        }
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Value {
    fn format(&self, f: defmt::Formatter<'_>) {
        match *self {
            Self::Float(real) => real.format(f),
            Self::Int(integer) => match i32::try_from(integer) {
                Ok(small) => small.format(f),
                Err(_) => integer.format(f),
            },
            Self::Bool(truth) => truth.format(f),
        }
    }
}

/// How values are stored. Only integer types have a quantisation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Encoding {
    pub dtype: DType,
    pub quantization: Option<Quantization>,
}

impl Encoding {
    pub const fn plain(dtype: DType) -> Self {
        Self { dtype, quantization: None }
    }

    /// The encodings by which two tensors meet: plain integers beside quantised ones of their type are stored values.
    pub fn pair(self, other: Self) -> Result<(Self, Self), Error> {
        if self.dtype != other.dtype || self.quantization.is_some() && other.quantization.is_some() {
            return Ok((self.checked()?, other.checked()?));
        }
        let shared = if self.quantization.is_some() { self } else { other }.checked()?;
        Ok((shared, shared))
    }

    /// Refuses a scale that would turn every value into the same one.
    pub fn checked(self) -> Result<Self, Error> {
        match self.quantization {
            Some(Quantization { scale, .. }) if !(scale > 0.0 && scale.is_finite()) => Err(Error::Scale { scale }),
            _ => Ok(self),
        }
    }

    /// The value at the start of `bytes`.
    #[inline(never)]
    pub fn read(&self, bytes: &[u8]) -> Value {
        self.read_inline(bytes)
    }

    /// Stores the nearest value that the type has at the start of `bytes`.
    #[inline(never)]
    pub fn write(&self, value: Value, bytes: &mut [u8]) {
        self.write_inline(value, bytes);
    }

    /// [`Self::read`] for loops in which the type is a constant.
    #[inline(always)]
    pub fn read_inline(self, bytes: &[u8]) -> Value {
        let stored: i128 = match self.dtype {
            DType::F32 => return Value::Float(load(bytes)),
            DType::F16 => return Value::Float(load::<f16>(bytes).to_f32()),
            DType::BF16 => return Value::Float(load::<bf16>(bytes).to_f32()),
            DType::Bool => return Value::Bool(load::<u8>(bytes) != 0),
            DType::I8 => load::<i8>(bytes).into(),
            DType::U8 => load::<u8>(bytes).into(),
            DType::I16 => load::<i16>(bytes).into(),
            DType::I32 => load::<i32>(bytes).into(),
            DType::I64 => load::<i64>(bytes).into(),
            DType::U32 => load::<u32>(bytes).into(),
            DType::U64 => load::<u64>(bytes).into(),
        };
        match self.quantization {
            Some(Quantization { scale, zero_point }) => {
                let small = i32::try_from(stored).ok().and_then(|stored| stored.checked_sub(zero_point));
                Value::Float(
                    scale * small.map_or_else(|| wide_to_f32(stored - i128::from(zero_point)), |steps| steps as f32),
                )
            }
            None => Value::Int(stored),
        }
    }

    /// [`Self::write`] for loops in which the type is a constant.
    #[inline(always)]
    pub fn write_inline(self, value: Value, bytes: &mut [u8]) {
        let integer = match self.dtype {
            DType::F32 => return store(value.to_f32(), bytes),
            DType::F16 => return store(f16::from_f32(value.to_f32()), bytes),
            DType::BF16 => return store(bf16::from_f32(value.to_f32()), bytes),
            DType::Bool => return store(u8::from(value.to_f32() != 0.0), bytes),
            _ => self.integer(value),
        };
        macro_rules! saturated {
            ($type:ty) => {
                store(integer.max(<$type>::MIN.into()).min(<$type>::MAX.into()) as $type, bytes)
            };
        }
        match self.dtype {
            DType::I8 => saturated!(i8),
            DType::U8 => saturated!(u8),
            DType::I16 => saturated!(i16),
            DType::I32 => saturated!(i32),
            DType::I64 => saturated!(i64),
            DType::U32 => saturated!(u32),
            DType::U64 => saturated!(u64),
            DType::F32 | DType::F16 | DType::BF16 | DType::Bool => {}
        }
    }

    /// The integer that stands for `value`, before it is clamped to the type.
    #[inline]
    pub fn integer(self, value: Value) -> i128 {
        match (self.quantization, value) {
            (None, Value::Int(integer)) => integer,
            (quantization, _) => {
                let quantization = quantization.unwrap_or(Quantization::new(1.0, 0));
                if self.dtype.size() <= 2 {
                    return quantization.quantize(value.to_f32()).into();
                }
                let steps = libm::roundf(value.to_f32() / quantization.scale) as i128;
                steps.saturating_add(quantization.zero_point.into())
            }
        }
    }
}

/// Out of line, or the optimiser merges the cheap conversion of a small integer into this library call.
#[cold]
#[inline(never)]
fn wide_to_f32(integer: i128) -> f32 {
    integer as f32
}

#[inline(always)]
fn load<T: Scalar>(bytes: &[u8]) -> T {
    T::read_from_prefix(bytes).map_or(T::new_zeroed(), |(value, _)| value)
}

#[inline(always)]
fn store<T: Scalar>(value: T, bytes: &mut [u8]) {
    if let Ok((place, _)) = Unalign::<T>::mut_from_prefix(bytes) {
        place.set(value);
    }
}
