//! Factors below one half, for cores with the DSP extension.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{
    Multiplier,
    lanes::{add_rounded_product, subtract_rounded_product},
};

/// A [`Multiplier`] below one half, in a shape that takes two multiplications to apply and rounds just as it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Attenuation {
    /// Twice the mantissa, less 2^32.
    pub fraction: i32,
    /// `-2^(32 + shift)`.
    pub divisor: i32,
}

impl Attenuation {
    /// The same factor as `multiplier`, if that is positive and below one half.
    pub const fn new(multiplier: Multiplier) -> Option<Self> {
        match multiplier {
            Multiplier { mantissa: mantissa @ 0x4000_0000.., shift: shift @ -31..0 } => {
                Some(Self { fraction: mantissa << 1, divisor: -1 << (32 + shift) })
            }
            _ => None,
        }
    }

    /// Scales `value` and adds `offset`.
    #[inline(always)]
    pub(super) fn scale(self, value: i32, offset: i32) -> i32 {
        let scaled = add_rounded_product(value, value, self.fraction);
        subtract_rounded_product(offset, scaled.wrapping_add(scaled >> 31), self.divisor)
    }
}
