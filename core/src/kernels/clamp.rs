//! Fused activations.

crate::record! {
    /// The range that results are held to. For float results the two words are the bits of `f32`s.
    pub struct Clamp {
        /// The least result.
        pub min: i32,
        /// The greatest result.
        pub max: i32,
    }
}

impl Clamp {
    const OPEN: Self = Self::of_floats(f32::NEG_INFINITY, f32::INFINITY);

    /// A range of floats.
    pub const fn of_floats(min: f32, max: f32) -> Self {
        Self { min: min.to_bits() as i32, max: max.to_bits() as i32 }
    }

    /// Which ends of a range of floats are open, as two bits of a kernel's form.
    pub(super) const fn form(self) -> u64 {
        (self.min == Self::OPEN.min) as u64 | ((self.max == Self::OPEN.max) as u64) << 1
    }

    /// This range of floats, with the ends that `form` says are open made constant, so that their tests vanish.
    #[inline(always)]
    pub(super) const fn unless_fixed(self, form: u64) -> Self {
        Self {
            min: if form & 1 != 0 { Self::OPEN.min } else { self.min },
            max: if form & 2 != 0 { Self::OPEN.max } else { self.max },
        }
    }

    /// Holds an integer to the range.
    #[inline(always)]
    pub fn integer(self, value: i32) -> i32 {
        value.max(self.min).min(self.max)
    }

    /// Whether it is the whole range of a signed integer type.
    pub const fn is_all_of(self, dtype: super::DType) -> bool {
        let max = (i64::MAX >> (64 - 8 * dtype.size())) as i32;
        self.min == !max && self.max == max
    }

    /// The range of a signed integer type if `saturates`, which a form can make a constant. Then holding a value to it
    /// is one instruction on Arm.
    #[inline(always)]
    pub const fn or_all_of<T>(self, saturates: bool) -> Self {
        let max = i32::MAX >> (32 - 8 * size_of::<T>());
        if saturates { Self { min: !max, max } } else { self }
    }

    /// Holds a float to the range. NaN passes through.
    #[inline(always)]
    pub fn float(self, value: f32) -> f32 {
        let (min, max) = (f32::from_bits(self.min as u32), f32::from_bits(self.max as u32));
        let raised = if value < min { min } else { value };
        if raised > max { max } else { raised }
    }
}

/// An integer type in which quantised values are stored.
pub trait Stored: crate::tensor::Scalar + Ord + Into<i32> {
    /// The low bits of a value that a [`Clamp`] has held to this type's range.
    fn narrow(value: i32) -> Self;
}

macro_rules! stored {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            #[inline(always)]
            fn narrow(value: i32) -> Self {
                value as Self
            }
        }
    )+};
}

stored!(i8, u8, i16, i32);
