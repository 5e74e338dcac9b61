//! The numbers that a Fourier transform works in.

use crate::tensor::Scalar;

/// A real part and an imaginary part.
pub type Complex<T> = [T; 2];

/// `f32`, or an `i16` or `i32` that stands for a fraction in [-1, 1). Integers wrap, and their products round halves up.
pub trait Sample: Scalar + Default {
    /// The sample nearest to a number in [-1, 1].
    fn nearest(real: f64) -> Self;
    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self + other`, held to the type's range.
    fn saturating_plus(self, other: Self) -> Self;
    /// `self - other`.
    fn minus(self, other: Self) -> Self;
    /// `self * other`.
    fn times(self, other: Self) -> Self;
    /// `(self + other) / 2`, rounded down.
    fn half_sum(self, other: Self) -> Self;
    /// `(self - other) / 2`, rounded down.
    fn half_difference(self, other: Self) -> Self;
    /// The product of two complex numbers, with each part rounded once.
    fn rotate(value: Complex<Self>, by: Complex<Self>) -> Complex<Self>;
    /// Divides an integer, so that a sum of `TERMS` of them stays in range. A float needs no such care.
    fn shrink<const TERMS: usize>(self) -> Self;
    /// Divides a float by the length of an inverse transform. An integer has shrunk by that much already.
    fn normalize(self, length: usize) -> Self;
}

macro_rules! fixed_point {
    ($($type:ty: $wide:ty),+) => {$(
        const _: () = {
            const FRACTION: u32 = <$type>::BITS - 1;

            #[inline(always)]
            fn product(a: $type, b: $type) -> $wide {
                <$wide>::from(a) * <$wide>::from(b)
            }

            #[inline(always)]
            fn round(product: $wide) -> $type {
                (product.wrapping_add(1 << (FRACTION - 1)) >> FRACTION) as $type
            }

            impl Sample for $type {
                fn nearest(real: f64) -> Self {
                    libm::floor(0.5 + f64::from(Self::MAX) * real) as Self
                }
                #[inline(always)]
                fn plus(self, other: Self) -> Self {
                    self.wrapping_add(other)
                }
                #[inline(always)]
                fn saturating_plus(self, other: Self) -> Self {
                    self.saturating_add(other)
                }
                #[inline(always)]
                fn minus(self, other: Self) -> Self {
                    self.wrapping_sub(other)
                }
                #[inline(always)]
                fn times(self, other: Self) -> Self {
                    round(product(self, other))
                }
                #[inline(always)]
                fn half_sum(self, other: Self) -> Self {
                    (i32::from(self).wrapping_add(other.into()) >> 1) as Self
                }
                #[inline(always)]
                fn half_difference(self, other: Self) -> Self {
                    (i32::from(self).wrapping_sub(other.into()) >> 1) as Self
                }
                #[inline(always)]
                fn rotate([a, b]: Complex<Self>, [c, d]: Complex<Self>) -> Complex<Self> {
                    [round(product(a, c).wrapping_sub(product(b, d))), round(product(a, d).wrapping_add(product(b, c)))]
                }
                #[inline(always)]
                fn shrink<const TERMS: usize>(self) -> Self {
                    self.times(const { Self::MAX / TERMS as Self })
                }
                #[inline(always)]
                fn normalize(self, _: usize) -> Self {
                    self
                }
            }
        };
    )+};
}

fixed_point!(i16: i32, i32: i64);

impl Sample for f32 {
    fn nearest(real: f64) -> Self {
        real as Self
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn saturating_plus(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
    #[inline(always)]
    fn half_sum(self, other: Self) -> Self {
        (self + other) * 0.5
    }
    #[inline(always)]
    fn half_difference(self, other: Self) -> Self {
        (self - other) * 0.5
    }
    #[inline(always)]
    fn rotate([a, b]: Complex<Self>, [c, d]: Complex<Self>) -> Complex<Self> {
        [a * c - b * d, a * d + b * c]
    }
    #[inline(always)]
    fn shrink<const TERMS: usize>(self) -> Self {
        self
    }
    #[inline(always)]
    fn normalize(self, length: usize) -> Self {
        self / length as Self
    }
}

#[inline(always)]
pub(super) fn add<T: Sample>([a, b]: Complex<T>, [c, d]: Complex<T>) -> Complex<T> {
    [a.plus(c), b.plus(d)]
}

#[inline(always)]
pub(super) fn subtract<T: Sample>([a, b]: Complex<T>, [c, d]: Complex<T>) -> Complex<T> {
    [a.minus(c), b.minus(d)]
}

#[inline(always)]
pub(super) fn scale<T: Sample>([a, b]: Complex<T>, factor: T) -> Complex<T> {
    [a.times(factor), b.times(factor)]
}

#[inline(always)]
pub(super) fn shrink<T: Sample, const TERMS: usize>([a, b]: Complex<T>) -> Complex<T> {
    [a.shrink::<TERMS>(), b.shrink::<TERMS>()]
}

#[inline(always)]
pub(super) fn conjugate<T: Sample>([a, b]: Complex<T>) -> Complex<T> {
    [a, T::default().minus(b)]
}

/// `[x + iy, x - iy]`.
#[inline(always)]
pub(super) fn quadrature<T: Sample>([a, b]: Complex<T>, [c, d]: Complex<T>) -> [Complex<T>; 2] {
    [[a.minus(d), b.plus(c)], [a.plus(d), b.minus(c)]]
}
