//! Comparing a tensor with a reference.

use core::{fmt, ops::Deref};

use half::{bf16, f16};

use super::layout::{Runs, same_shape, tail};
use super::value::Encoding;
use super::{DType, Error, Position, Tensor, TensorOver, Value};

/// How far a tensor may be from its reference. With no limit set, the values must be equal.
///
/// An element passes if it is within either of `ulps` and `absolute`. `psnr` applies to the whole tensor as well.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Tolerance {
    /// The most steps of the checked tensor's type between an element and the reference rounded to that type.
    pub ulps: Option<u64>,
    /// The largest difference between real values.
    pub absolute: Option<f64>,
    /// The lowest peak signal-to-noise ratio, in decibels.
    pub psnr: Option<f64>,
}

impl Tolerance {
    /// Allows no difference.
    pub const EXACT: Self = Self { ulps: None, absolute: None, psnr: None };

    /// Allows so many units in the last place; for integers, so many steps.
    pub const fn ulps(ulps: u64) -> Self {
        Self { ulps: Some(ulps), ..Self::EXACT }
    }

    /// Allows this difference between real values.
    pub const fn absolute(error: f64) -> Self {
        Self { absolute: Some(error), ..Self::EXACT }
    }

    /// Requires this peak signal-to-noise ratio, in decibels.
    pub const fn psnr(decibels: f64) -> Self {
        Self { psnr: Some(decibels), ..Self::EXACT }
    }

    /// Whether an element that differs from its reference passes.
    fn allows(&self, ulps: u64, absolute: f64) -> bool {
        let within = match (self.ulps, self.absolute) {
            (None, None) => self.psnr.is_some(),
            (steps, error) => steps.is_some_and(|most| ulps <= most) || error.is_some_and(|most| absolute <= most),
        };
        within && absolute.is_finite()
    }
}

/// An element that differs from its reference.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Difference {
    /// Where it lies.
    pub position: Position,
    /// Its value.
    pub found: Value,
    /// The reference's value.
    pub expected: Value,
    /// The steps between them, or `u64::MAX` if either is not finite.
    pub ulps: u64,
    /// The distance between them, or infinity if either is not finite.
    pub absolute: f64,
}

/// What [`TensorOver::check`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use = "a comparison that ran may not have passed"]
pub struct Comparison {
    /// Whether the tensor is within the tolerance.
    pub passed: bool,
    /// How many elements are outside it.
    pub failures: usize,
    /// The largest error of any element, in steps.
    pub max_ulps: u64,
    /// The largest error of any element, as a real value.
    pub max_absolute: f64,
    /// The reference's largest finite magnitude over the root-mean-square error, in decibels. Infinite if equal.
    pub psnr: f64,
    /// The element furthest off, among the failures if there are any; `None` if all are equal.
    ///
    /// Furthest is by ULPs if that is the only limit on elements, and otherwise by absolute error.
    pub worst: Option<Difference>,
}

impl<B: Deref<Target = [u8]>> TensorOver<B> {
    /// Compares the values with those of a reference of the same shape, whatever its type and strides.
    ///
    /// NaN equals only NaN, and an infinity only itself; against anything else they fail every tolerance.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let output = Tensor::from_slice(&[3], &[1.0f32, 2.5, 3.0])?;
    /// let reference = Tensor::from_slice(&[3], &[1.0f32, 2.0, 3.0])?;
    /// assert!(output.check(&reference, Tolerance::absolute(0.5))?.passed);
    ///
    /// let comparison = output.check(&reference, Tolerance::ulps(4))?;
    /// assert!(!comparison.passed);
    /// assert_eq!(*comparison.worst.unwrap().position, [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn check(
        &self,
        reference: &TensorOver<impl Deref<Target = [u8]>>,
        tolerance: Tolerance,
    ) -> Result<Comparison, Error> {
        compare(&self.view(), &reference.view(), tolerance)
    }
}

fn compare(tensor: &Tensor<'_>, reference: &Tensor<'_>, tolerance: Tolerance) -> Result<Comparison, Error> {
    same_shape(reference.shape(), tensor.shape())?;
    let (ours, theirs) = tensor.encoding.pair(reference.encoding)?;
    let mut result =
        Comparison { passed: true, failures: 0, max_ulps: 0, max_absolute: 0.0, psnr: f64::INFINITY, worst: None };
    if ours == theirs && matches!((tensor.as_bytes(), reference.as_bytes()), (Ok(a), Ok(b)) if a == b) {
        return Ok(result);
    }

    let by_ulps = tolerance.ulps.is_some() && tolerance.absolute.is_none();
    let (mut peak, mut squares, mut worst_rank) = (0.0f64, 0.0, (false, -1.0));
    for (index, [a, b]) in Runs::new(&tensor.layout, &reference.layout).elements().enumerate() {
        let (a, b) = (tail(tensor.bytes, a), tail(reference.bytes, b));
        let (found, expected) = (ours.read(a), theirs.read(b));
        peak = peak.max(Some(expected.to_f64().abs()).filter(|size| size.is_finite()).unwrap_or(0.0));
        let (ulps, absolute) = match ours.quantization {
            // Stored integers tell apart wide values that one `f32` would stand for.
            Some(quantization) if ours == theirs => {
                let plain = Encoding::plain(ours.dtype);
                let (ulps, steps) = distance(plain, a, plain.read(a), plain.read(b));
                (ulps, steps * f64::from(quantization.scale))
            }
            _ => distance(ours, a, found, expected),
        };
        if absolute == 0.0 {
            continue;
        }
        let failed = !tolerance.allows(ulps, absolute);
        result.failures += usize::from(failed);
        result.max_ulps = result.max_ulps.max(ulps);
        result.max_absolute = result.max_absolute.max(absolute);
        squares += absolute * absolute;
        let rank = (failed, if by_ulps { ulps as f64 } else { absolute });
        if rank > worst_rank {
            worst_rank = rank;
            result.worst =
                Some(Difference { position: tensor.shape().position(index), found, expected, ulps, absolute });
        }
    }
    if squares > 0.0 {
        result.psnr = 10.0 * libm::log10(peak * peak * tensor.shape().elements() as f64 / squares);
    }
    result.passed = result.failures == 0 && tolerance.psnr.is_none_or(|least| result.psnr >= least);
    Ok(result)
}

/// How far `found`, which was read from `stored`, is from `expected`: in steps of its encoding, and as a real value.
fn distance(encoding: Encoding, stored: &[u8], found: Value, expected: Value) -> (u64, f64) {
    let absolute = match (found, expected) {
        (Value::Int(a), Value::Int(b)) => a.abs_diff(b) as f64,
        _ => {
            let (a, b) = (found.to_f64(), expected.to_f64());
            if a == b || a.is_nan() && b.is_nan() {
                return (0, 0.0);
            }
            if !(a.is_finite() && b.is_finite()) {
                return (u64::MAX, f64::INFINITY);
            }
            (a - b).abs()
        }
    };
    let plain = Encoding::plain(encoding.dtype);
    let steps = ordinal(plain, plain.read(stored)).abs_diff(ordinal(encoding, expected));
    (steps.try_into().unwrap_or(u64::MAX), absolute)
}

/// How many steps of an encoding lie between its stored zero and `value`. Integers are not clamped to their type.
fn ordinal(encoding: Encoding, value: Value) -> i128 {
    let real = value.to_f32();
    let magnitude: i128 = match encoding.dtype {
        DType::F32 => real.abs().to_bits().into(),
        DType::F16 => f16::from_f32(real.abs()).to_bits().into(),
        DType::BF16 => bf16::from_f32(real.abs()).to_bits().into(),
        _ => return encoding.integer(value),
    };
    if real < 0.0 { -magnitude } else { magnitude }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { position, found, expected, ulps, absolute } = self;
        write!(f, "{found} for {expected} at {position}")?;
        if absolute.is_finite() {
            write!(f, ", off by {absolute:.3e} ({ulps} ULPs)")?;
        }
        Ok(())
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(worst) = &self.worst else { return f.write_str("equal") };
        match (self.passed, self.failures) {
            (true, _) => f.write_str("within the tolerance")?,
            (false, 0) => f.write_str("too noisy")?,
            (false, failures) => write!(f, "{failures} outside the tolerance")?,
        }
        write!(f, ": the worst is {worst}; PSNR {:.1} dB", self.psnr)
    }
}
