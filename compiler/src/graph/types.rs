//! The types of values.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use tinwork::tensor::{DType, MAX_RANK, Quantization, Shape};

use crate::{Result, bail, ensure};

/// The most bytes that one tensor can have.
pub const MAX_TENSOR_BYTES: usize = 1 << 29;

/// What a tensor's integers stand for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scaling {
    /// Themselves.
    #[default]
    None,
    /// `scale * (q - zero_point)`, throughout.
    Tensor(#[serde(with = "StoredQuantization")] Quantization),
    /// `scale * (q - zero_point)`, with both numbers given for each position along an axis.
    Channel {
        /// The axis.
        axis: usize,
        /// The scales.
        scales: Arc<[f32]>,
        /// The zero points.
        zero_points: Arc<[i32]>,
    },
}

/// The type of a tensor's elements, and what they stand for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    /// How they are stored.
    #[serde(with = "stored_dtype")]
    pub dtype: DType,
    /// What they stand for.
    pub scaling: Scaling,
}

impl From<DType> for Element {
    fn from(dtype: DType) -> Self {
        Self { dtype, scaling: Scaling::None }
    }
}

impl Element {
    /// Integers with one scale and zero point.
    pub fn quantized(dtype: DType, scale: f32, zero_point: i32) -> Self {
        Self { dtype, scaling: Scaling::Tensor(Quantization::new(scale, zero_point)) }
    }

    /// Integers with a scale for each position along `axis`, and zero points of zero.
    pub fn per_channel(dtype: DType, axis: usize, scales: &[f32]) -> Self {
        let zero_points = vec![0; scales.len()].into();
        Self { dtype, scaling: Scaling::Channel { axis, scales: scales.into(), zero_points } }
    }

    /// The one scale and zero point, if that is what it has.
    pub fn per_tensor(&self) -> Option<Quantization> {
        match self.scaling {
            Scaling::Tensor(quantization) => Some(quantization),
            _ => None,
        }
    }

    /// The one scale and zero point, for an operator that cannot work without a usable pair.
    pub fn quantization(&self) -> Result<Quantization> {
        let Some(quantization) = self.per_tensor() else { bail!("{self} values need one scale and zero point") };
        let (min, max) = self.range();
        ensure!(quantization.scale > 0.0, "the scale of {self} is not positive");
        ensure!((min..=max).contains(&quantization.zero_point), "the zero point of {self} is out of range");
        Ok(quantization)
    }

    /// Whether this is `other`, but for a scale that is off by a thousandth at most, as converters round some.
    pub fn is_close_to(&self, other: &Self) -> bool {
        let is_close = |(a, b): (Quantization, Quantization)| {
            a.zero_point == b.zero_point && (a.scale / b.scale - 1.0).abs() <= 0.001
        };
        self == other || self.dtype == other.dtype && self.per_tensor().zip(other.per_tensor()).is_some_and(is_close)
    }

    /// The least and greatest stored value of an integer type, as far as an `i32` reaches.
    pub fn range(&self) -> (i32, i32) {
        match self.dtype {
            DType::I8 => (i8::MIN.into(), i8::MAX.into()),
            DType::U8 => (0, u8::MAX.into()),
            DType::I16 => (i16::MIN.into(), i16::MAX.into()),
            DType::Bool => (0, 1),
            DType::U32 | DType::U64 => (0, i32::MAX),
            _ => (i32::MIN, i32::MAX),
        }
    }

    /// Fails unless the type is one of `allowed`.
    pub fn expect(&self, allowed: &[DType]) -> Result<()> {
        let names: Vec<_> = allowed.iter().map(|dtype| dtype.name()).collect();
        ensure!(allowed.contains(&self.dtype), "it takes {}, not {}", names.join(" or "), self.dtype);
        Ok(())
    }

    /// A tensor of these elements.
    pub fn shaped(&self, shape: impl Into<Vec<usize>>) -> TensorType {
        TensorType { element: self.clone(), shape: shape.into() }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scaling {
            Scaling::None => write!(f, "{}", self.dtype),
            Scaling::Tensor(q) => write!(f, "{} (scale {}, zero point {})", self.dtype, q.scale, q.zero_point),
            Scaling::Channel { axis, .. } => write!(f, "{} (scales along axis {axis})", self.dtype),
        }
    }
}

/// The type of a value. It dereferences to its [`Element`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TensorType {
    /// The type of its elements.
    pub element: Element,
    /// The size of each axis, outermost first.
    pub shape: Vec<usize>,
}

impl std::ops::Deref for TensorType {
    type Target = Element;

    fn deref(&self) -> &Element {
        &self.element
    }
}

impl TensorType {
    /// A type from its parts. `element` may be just a [`DType`].
    pub fn new(element: impl Into<Element>, shape: impl Into<Vec<usize>>) -> Self {
        Self { element: element.into(), shape: shape.into() }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.shape.iter().fold(1, |total, size| total.saturating_mul(*size))
    }

    /// The number of bytes.
    pub fn bytes(&self) -> usize {
        self.elements().saturating_mul(self.dtype.size())
    }

    /// The elements from one position to the next along each axis.
    pub fn strides(&self) -> Vec<isize> {
        (1..=self.rank()).map(|axis| self.shape[axis..].iter().product::<usize>() as isize).collect()
    }

    /// The shape, for an operator that needs exactly `N` axes of its input called `role`.
    pub fn dims<const N: usize>(&self, role: &str) -> Result<[usize; N]> {
        self.shape.as_slice().try_into().map_err(|_| crate::invalid!("`{role}` needs {N} axes, but is {self}"))
    }

    /// The position of an axis that counts from the end if it is negative.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        let rank = self.rank() as i64;
        ensure!((-rank..rank).contains(&axis), "axis {axis} is out of range for {self}");
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// Checks the limits that every value keeps to, so that later arithmetic on sizes cannot overflow.
    pub fn check(&self) -> Result<()> {
        ensure!(self.rank() <= MAX_RANK, "a tensor has {} axes, and the limit is {MAX_RANK}", self.rank());
        let fits = Shape::new(&self.shape).is_some() && self.bytes() <= MAX_TENSOR_BYTES;
        ensure!(fits, "{self} is larger than the limit of {MAX_TENSOR_BYTES} bytes for a tensor");
        let scales = match &self.scaling {
            Scaling::None => &[],
            Scaling::Tensor(quantization) => std::slice::from_ref(&quantization.scale),
            Scaling::Channel { axis, scales, zero_points } => {
                let matches = self.shape.get(*axis) == Some(&scales.len()) && scales.len() == zero_points.len();
                ensure!(matches, "{self} has {} scales along axis {axis}", scales.len());
                &**scales
            }
        };
        ensure!(
            scales.iter().all(|scale| scale.is_finite() && *scale >= 0.0),
            "{self} has a negative or infinite scale"
        );
        Ok(())
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{:?}", self.dtype, self.shape))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Quantization")]
struct StoredQuantization {
    scale: f32,
    zero_point: i32,
}

mod stored_dtype {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use tinwork::tensor::DType;

    pub fn serialize<S: Serializer>(dtype: &DType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(*dtype as u32)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DType, D::Error> {
        DType::from_number(u32::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("an unknown element type"))
    }
}
