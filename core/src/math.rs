//! Fixed-point arithmetic that rounds exactly as TensorFlow Lite Micro's reference kernels do.
//!
//! Every function is total: parameters come from images, so no value may make one panic.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// `a * b / 2^31`, with halves rounded up, saturating.
#[inline]
pub const fn doubling_high_multiply(a: i32, b: i32) -> i32 {
    // Only the square of the least value overflows, and no other product gives the least value.
    let product = wrapping_high_multiply(a, b);
    if product == i32::MIN { i32::MAX } else { product }
}

/// The same from four 32-bit products, for cores on which a longer one is a library call.
#[inline]
const fn doubling_high_multiply_by_halves(a: i32, b: i32) -> i32 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let first = a_high * b_low + ((a_low as u32 * b_low as u32) >> 16) as i32;
    let second = a_low * b_high + (first & 0xffff) + (1 << 14);
    let product = ((a_high * b_high + (first >> 16)) << 1).wrapping_add(second >> 15);
    // Only the square of the least number gives this.
    if product == i32::MIN { i32::MAX } else { product }
}

#[inline(always)]
const fn wrapping_high_multiply(a: i32, b: i32) -> i32 {
    if cfg!(short_multiply) {
        return doubling_high_multiply_by_halves(a, b);
    }
    ((a as i64 * b as i64 + (1 << 30)) >> 31) as i32
}

/// `value / 2^shift`, with halves rounded away from zero.
#[inline]
pub const fn rounding_shift_right(value: i32, shift: u32) -> i32 {
    if shift > 31 {
        return 0;
    }
    let mask = ((1u32 << shift) - 1) as i32;
    (value >> shift) + (value & mask > (mask >> 1) + (value < 0) as i32) as i32
}

/// `value * 2^shift`, saturating.
#[inline]
pub const fn saturating_shift_left(value: i32, shift: u32) -> i32 {
    let wide = (value as i64) << if shift < 32 { shift } else { 32 };
    if wide as i32 as i64 == wide { wide as i32 } else { i32::MAX ^ (value >> 31) }
}

/// `1 / (1 + x)` for `x` in [0, 1), both with 31 fractional bits, by three rounds of Newton's method.
pub const fn one_over_one_plus(x: i32) -> i32 {
    // The estimate has 29 fractional bits, and starts on the line 48/17 - 32/17 d. It stays within 1/17 of a
    // value from 1 to 2, so only the last step can saturate.
    let half_denominator = ((x as i64 + (1 << 31)) / 2) as i32;
    let mut estimate = 1_515_870_810_i32.wrapping_add(wrapping_high_multiply(half_denominator, -1_010_580_540));
    let mut round = 0;
    while round < 3 {
        let error = (1_i32 << 29).wrapping_sub(wrapping_high_multiply(half_denominator, estimate));
        estimate = estimate.wrapping_add(wrapping_high_multiply(estimate, error) << 2);
        round += 1;
    }
    saturating_shift_left(estimate, 1)
}

/// The reciprocal of a positive `value` that has `integer_bits` integer bits, as `(mantissa, shift)`: it is
/// `mantissa / 2^31 / 2^shift`.
pub const fn reciprocal(value: i32, integer_bits: i32) -> (i32, i32) {
    let headroom = value.leading_zeros();
    let fraction = (value as u32).wrapping_shl(headroom) & i32::MAX as u32;
    (one_over_one_plus(fraction as i32), integer_bits.wrapping_sub(headroom as i32))
}

/// `1 / sqrt(value)`, by five rounds of Newton's method that round as TFLM's do. Values below two give one.
pub fn inverse_sqrt(value: i32) -> Multiplier {
    const ONE: i32 = 1 << 28;
    const HALF_SQRT_2: i32 = 1_518_500_250;
    if value <= 1 {
        return Multiplier { mantissa: i32::MAX, shift: 0 };
    }
    // A power of four brings the value into [2^27, 2^29).
    let pairs = (value.leading_zeros() as i32 - 1) / 2 - 1;
    let scaled = if pairs < 0 { value >> 2 } else { value << (2 * pairs) };
    let half = rounding_shift_right(scaled >> 1, 1);
    let estimate = (0..5).fold(ONE, |x, _| {
        let cube = saturating_shift_left(doubling_high_multiply(doubling_high_multiply(x, x), x), 6);
        saturating_shift_left(
            doubling_high_multiply(ONE + ONE / 2, x).wrapping_sub(doubling_high_multiply(half, cube)),
            3,
        )
    });
    let (mantissa, shift) = (doubling_high_multiply(estimate, HALF_SQRT_2), pairs - 11);
    Multiplier { mantissa: mantissa << shift.max(0), shift: shift.min(0) }
}

/// A real factor, as `mantissa * 2^(shift - 31)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Multiplier {
    /// Zero, or of a magnitude in [2^30, 2^31).
    pub mantissa: i32,
    /// Positive for factors of one and more.
    pub shift: i32,
}

impl Multiplier {
    /// The multiplier nearest to `real`. Factors below 2^-32 become zero.
    pub fn from_real(real: f64) -> Self {
        let (fraction, shift) = libm::frexp(real);
        match libm::round(fraction * (1u32 << 31) as f64) as i64 {
            0x8000_0000 if shift >= -32 => Self { mantissa: 1 << 30, shift: shift + 1 },
            _ if shift < -31 => Self::default(),
            mantissa => Self { mantissa: mantissa as i32, shift },
        }
    }

    /// Whether the factor is below one half, and neither negative nor too small to count.
    pub(crate) const fn attenuates(self) -> bool {
        self.mantissa >= 0 && matches!(self.shift, -31..0)
    }

    /// The same multiplier if it [`attenuates`](Self::attenuates), in terms that let the optimiser drop other cases.
    #[inline(always)]
    pub(crate) fn attenuating(self) -> Self {
        Self { mantissa: self.mantissa & i32::MAX, shift: self.shift.clamp(-31, -1) }
    }

    /// Scales `value`, rounding twice: after the multiplication and after the shift.
    #[inline(always)]
    pub const fn apply(self, value: i32) -> i32 {
        match self.shift {
            0.. => doubling_high_multiply(value.wrapping_shl(self.shift as u32), self.mantissa),
            -31..0 => self.attenuate(value),
            _ => 0,
        }
    }

    /// [`apply`](Self::apply) for a shift from -31 to -1, in one long multiplication and no branch.
    ///
    /// Rounding down twice is rounding down once, so both halves are added first. The second is one less below zero.
    #[inline(always)]
    const fn attenuate(self, value: i32) -> i32 {
        if cfg!(short_multiply) {
            return rounding_shift_right(doubling_high_multiply(value, self.mantissa), self.shift.unsigned_abs());
        }
        let shift = !self.shift as u32;
        let half = (1_u32 << shift).wrapping_add_signed((value ^ self.mantissa) >> 31);
        let halves = ((half >> 1) as i64) << 32 | (half << 31 | 1 << 30) as i64;
        ((value as i64 * self.mantissa as i64 + halves) >> 32) as i32 >> shift
    }

    /// [`apply`](Self::apply), except that a factor above one saturates where that would wrap.
    #[inline(always)]
    pub const fn apply_saturating(self, value: i32) -> i32 {
        match self.shift {
            -31..0 => self.attenuate(value),
            ..0 => 0,
            _ => self.amplify(value),
        }
    }

    #[inline]
    const fn amplify(self, value: i32) -> i32 {
        let product = value as i64 * self.mantissa as i64;
        let scaled = if self.shift < 31 { ((product >> (30 - self.shift)) + 1) >> 1 } else { product.signum() << 32 };
        if scaled as i32 as i64 == scaled { scaled as i32 } else { i32::MAX ^ (scaled >> 63) as i32 }
    }

    /// Scales `value` with one rounding, of halves away from zero.
    #[inline]
    pub const fn apply_once(self, value: i32) -> i32 {
        let (product, shift) = (value as i64 * self.mantissa as i64, 31_i32.wrapping_sub(self.shift) as u32);
        let half = 1_i64.wrapping_shl(shift.wrapping_sub(1));
        product.wrapping_add(half).wrapping_add(product >> 63).wrapping_shr(shift) as i32
    }

    /// The mantissa, rounded to 16 bits.
    #[inline]
    pub const fn wide_mantissa(self) -> i32 {
        if self.mantissa < 0x7FFF_0000 { (self.mantissa + (1 << 15)) >> 16 } else { 0x7FFF }
    }

    /// Scales a 48-bit `value`, with the mantissa cut to 16 bits and one rounding.
    #[inline]
    pub const fn apply_wide(self, value: i64) -> i32 {
        let shift = 15_i32.wrapping_sub(self.shift) as u32;
        let half = 1_i64.wrapping_shl(shift.wrapping_sub(1));
        value.wrapping_mul(self.wide_mantissa() as i64).wrapping_add(half).wrapping_shr(shift) as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplier_rounds_after_multiplying_and_after_shifting() {
        for mantissa in [0, 1 << 30, 0x5A82_799A, i32::MAX, -(1 << 30), -0x5A82_799A, i32::MIN] {
            for shift in 0..=33 {
                let multiplier = Multiplier { mantissa, shift: -(shift as i32) };
                let ties = (-5..=5).flat_map(|halves: i64| (-3..=3).map(move |step| (halves << shift) + step));
                for value in ties.map(|tie| tie.clamp(i32::MIN.into(), i32::MAX.into()) as i32) {
                    let product = (i64::from(value) * i64::from(mantissa) + (1 << 30)) >> 31;
                    let expected = rounding_shift_right(product.min(i32::MAX.into()) as i32, shift);
                    let results = [multiplier.apply(value), multiplier.apply_saturating(value)];
                    assert_eq!(results, [expected; 2], "{value} by {multiplier:?}");
                }
            }
        }
    }

    #[test]
    fn a_product_by_halves_is_the_long_one() {
        let halves = [0, 1, 0x3fff, 0x4000, 0x4001, 0x5a83, 0x7fff, 0x8000, 0x8001, 0xc000, 0xfffe, 0xffff];
        let numbers = halves.iter().flat_map(|high| halves.map(|low: i32| high << 16 | low));
        for (a, b) in numbers.clone().flat_map(|a| numbers.clone().map(move |b| (a, b))) {
            assert_eq!(doubling_high_multiply_by_halves(a, b), doubling_high_multiply(a, b), "{a} * {b}");
        }
    }
}
