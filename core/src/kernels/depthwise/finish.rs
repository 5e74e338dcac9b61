//! How a depthwise kernel turns sums into outputs.

use crate::kernels::{
    Attenuation, Clamp,
    lanes::{add_rounded_product, saturate_to_byte, subtract_rounded_product},
};

crate::choice! {
    /// The work that a layer's outputs need, from the least to the most.
    pub enum Finish {
        /// Negative sums all give the least output, so how they round does not matter.
        Rectified,
        /// Outputs take the whole range of a byte.
        Saturated,
        /// Outputs are held to any range.
        Clamped,
    }
}

crate::record! {
    /// The outputs of a depthwise kernel.
    pub struct Levels {
        /// Their zero point.
        pub zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

impl Levels {
    /// The least work that gives these outputs.
    pub const fn finish(&self) -> Finish {
        match (self.clamp.min, self.clamp.max, self.zero_point) {
            (-128, 127, -128) => Finish::Rectified,
            (-128, 127, _) => Finish::Saturated,
            _ => Finish::Clamped,
        }
    }
}

impl Attenuation {
    #[inline(always)]
    pub(super) fn apply(self, sum: i32, levels: &Levels, finish: Finish) -> i8 {
        let scaled = add_rounded_product(sum, sum, self.fraction);
        let nudged = if finish == Finish::Rectified { scaled } else { scaled.wrapping_add(scaled >> 31) };
        let level = subtract_rounded_product(levels.zero_point, nudged, self.divisor);
        if finish == Finish::Clamped { levels.clamp.integer(level) as i8 } else { saturate_to_byte(level) as i8 }
    }
}
