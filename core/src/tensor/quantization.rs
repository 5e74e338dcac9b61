//! The affine map between stored integers and real values.

/// Says that a stored integer `q` stands for `scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Quantization {
    /// The real value of one step.
    pub scale: f32,
    /// The integer that stands for zero.
    pub zero_point: i32,
}

impl Quantization {
    /// A quantisation from its two numbers.
    pub const fn new(scale: f32, zero_point: i32) -> Self {
        Self { scale, zero_point }
    }

    /// The integer nearest to `real`, with halves away from zero. The caller clamps it to its type.
    pub fn quantize(self, real: f32) -> i32 {
        (libm::roundf(real / self.scale) as i32).saturating_add(self.zero_point)
    }

    /// The real value that `stored` stands for.
    pub fn dequantize(self, stored: i32) -> f32 {
        self.scale * stored.wrapping_sub(self.zero_point) as f32
    }
}
