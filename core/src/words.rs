//! Macros that declare the types in a step's parameters.

/// Declares an enum that is stored as one word, validated when read, and printed as the Rust path of its variant.
///
/// A variant's number is its position, so new variants go at the end.
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive($crate::zerocopy::TryFromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::Immutable, $crate::zerocopy::KnownLayout)]
        #[zerocopy(crate = "tinwork::zerocopy")]
        #[repr(u32)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        #[allow(dead_code)]
        impl $name {
            /// Every variant, in the order of their numbers.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The variant with this number.
            pub const fn from_number(number: u32) -> Option<Self> {
                if (number as usize) < Self::ALL.len() { Some(Self::ALL[number as usize]) } else { None }
            }

            /// This variant as one byte of a kernel's form: see `Footprint::with_form`.
            pub const fn form(self) -> u64 {
                self as u64 + 1
            }

            /// The variant that the low byte of `form` fixes, or this one if it fixes none.
            #[inline(always)]
            pub const fn unless_fixed(self, form: u64) -> Self {
                match Self::from_number((form as u8 as u32).wrapping_sub(1)) {
                    Some(fixed) => fixed,
                    None => self,
                }
            }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.write_str(match self { $(Self::$variant => concat!(stringify!($name), "::", stringify!($variant))),+ })
            }
        }
    };
}

/// Declares a struct of 32-bit fields that is stored in an image as it lies in memory.
///
/// The compiler writes a linked model's steps with `Debug`, so every field is public and prints as a Rust expression.
#[macro_export]
macro_rules! record {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty),* $(,)? })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive($crate::zerocopy::TryFromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::Immutable, $crate::zerocopy::KnownLayout)]
        #[zerocopy(crate = "tinwork::zerocopy")]
        #[repr(C)]
        pub struct $name { $($(#[$field_meta])* pub $field: $type),* }
    )+};
}
