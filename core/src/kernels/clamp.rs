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
    /// A range of floats.
    pub const fn of_floats(min: f32, max: f32) -> Self {
        Self { min: min.to_bits() as i32, max: max.to_bits() as i32 }
    }

    /// Holds an integer to the range.
    #[inline(always)]
    pub fn integer(self, value: i32) -> i32 {
        value.max(self.min).min(self.max)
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
