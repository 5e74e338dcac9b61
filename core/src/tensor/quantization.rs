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
    #[inline]
    pub fn quantize(self, real: f32) -> i32 {
        // The cast truncates, so adding the float just under a half rounds exactly, with no call to `roundf`.
        let steps = real / self.scale;
        ((steps + 0.5f32.next_down().copysign(steps)) as i32).saturating_add(self.zero_point)
    }

    /// The real value that `stored` stands for.
    #[inline]
    pub fn dequantize(self, stored: i32) -> f32 {
        self.scale * stored.wrapping_sub(self.zero_point) as f32
    }
}
