//! Activations that other operators apply to their results.

use tinwork::kernels::Clamp;

use crate::{Result, graph::Element};

crate::attribute_choice! {
    /// A range that an operator holds its results to.
    pub enum Activation {
        /// Any value.
        None = "none",
        /// Zero and above.
        Relu = "relu",
        /// From zero to six.
        Relu6 = "relu6",
        /// From minus one to one.
        ReluN1To1 = "relu_n1_to_1",
    }
}

impl Activation {
    /// The least and greatest real result.
    pub fn bounds(self) -> (f32, f32) {
        match self {
            Self::None => (f32::NEG_INFINITY, f32::INFINITY),
            Self::Relu => (0.0, f32::INFINITY),
            Self::Relu6 => (0.0, 6.0),
            Self::ReluN1To1 => (-1.0, 1.0),
        }
    }

    /// The range in terms of the stored values of `output`.
    pub fn clamp(self, output: &Element) -> Result<Clamp> {
        clamp_between(self.bounds(), output)
    }
}

/// A range of real numbers in terms of the stored values of `output`.
pub(super) fn clamp_between((low, high): (f32, f32), output: &Element) -> Result<Clamp> {
    if output.dtype.is_float() {
        return Ok(Clamp::of_floats(low, high));
    }
    let (min, max) = output.range();
    let quantization = output.per_tensor().map(|_| output.quantization()).transpose()?;
    let stored = |real: f32| match quantization {
        Some(quantization) if real.is_finite() => quantization.quantize(real),
        _ => real as i32,
    };
    Ok(Clamp { min: stored(low).clamp(min, max), max: stored(high).clamp(min, max) })
}
