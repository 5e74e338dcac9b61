//! Support for models that are linked in as generated Rust.

use zerocopy::{FromBytes, IntoBytes};

use crate::{
    schedule::{ALIGNMENT, Aligned},
    tensor::Shape,
};

/// Declares the module that `tinwork_compiler::build` generated for the model of this name.
#[macro_export]
macro_rules! include_model {
    ($(#[$meta:meta])* $visibility:vis $name:ident) => {
        /// A model compiled by tinwork.
        $(#[$meta])*
        #[allow(dead_code)]
        $visibility mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    };
}

/// `N` aligned bytes for a model to work in.
#[derive(Clone)]
pub struct Arena<const N: usize>(Aligned<[u8; N]>);

impl<const N: usize> Default for Arena<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Arena<N> {
    /// The number of bytes.
    pub const SIZE: usize = N;

    /// An arena of zeros, which as a `static` takes no flash.
    pub const fn new() -> Self {
        Self(Aligned([0; N]))
    }

    /// All the bytes.
    pub const fn bytes(&self) -> &[u8; N] {
        &self.0.0
    }

    /// All the bytes, to write.
    pub const fn bytes_mut(&mut self) -> &mut [u8; N] {
        &mut self.0.0
    }

    /// The value at `OFFSET`. It does not compile unless the value fits there.
    #[allow(unsafe_code)]
    pub const fn at<T: FromBytes + IntoBytes + Copy, const OFFSET: usize>(&self) -> &T {
        const { Self::assert_holds::<T>(OFFSET) };
        // SAFETY: bounds and alignment were asserted, any bytes are a `T`, and a `Copy` type has no interior mutability.
        unsafe { &*self.0.0.as_ptr().add(OFFSET).cast() }
    }

    /// The value at `OFFSET`, to write. It does not compile unless the value fits there.
    #[allow(unsafe_code)]
    pub const fn at_mut<T: FromBytes + IntoBytes + Copy, const OFFSET: usize>(&mut self) -> &mut T {
        const { Self::assert_holds::<T>(OFFSET) };
        // SAFETY: bounds and alignment were asserted, any bytes are a `T`, and any `T` is initialised bytes.
        unsafe { &mut *self.0.0.as_mut_ptr().add(OFFSET).cast() }
    }

    const fn assert_holds<T>(offset: usize) {
        assert!(offset + size_of::<T>() <= N, "the arena is too small for the model");
        assert!(align_of::<T>() <= ALIGNMENT && offset.is_multiple_of(align_of::<T>()));
    }
}

/// Unwraps a step in a `const` item, so that an invalid one stops the build with its reason.
pub const fn valid<T: Copy>(step: Result<T, &'static str>) -> T {
    match step {
        Ok(step) => step,
        Err(reason) => panic!("{}", reason),
    }
}

/// Makes a shape in a `const` item, so that an impossible one stops the build.
pub const fn shape(sizes: &[usize]) -> Shape {
    Shape::new(sizes).expect("a shape is too large")
}
