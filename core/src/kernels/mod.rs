//! The kernels, one folder a family, and the parameter types that they share.
//!
//! Each family has a plain kernel that takes any shape and is written in safe Rust. Tuned kernels give the same
//! results from data that the compiler has packed for them.

mod approximate;
mod attenuation;
mod binary;
mod clamp;
mod conv;
mod copy;
mod depthwise;
mod detect;
mod elementary;
mod floats;
mod gemm;
mod lanes;
mod patches;
mod pointwise;
mod pool;
mod recurrent;
mod reduce;
mod resize;
mod scalar;
mod signal;
mod sizes;
mod softmax;
mod unary;
#[cfg(host)]
mod vector;
mod walk;
mod window;
mod winograd;

pub use approximate::*;
pub use attenuation::*;
pub use binary::*;
pub use clamp::*;
pub use conv::*;
pub use copy::*;
pub use depthwise::*;
pub use detect::*;
pub use floats::*;
pub use gemm::*;
pub use patches::*;
pub use pointwise::*;
pub use pool::*;
pub use recurrent::*;
pub use reduce::*;
pub use resize::*;
pub use scalar::*;
pub use signal::*;
pub use sizes::*;
pub use softmax::*;
pub use unary::*;
#[cfg(host)]
pub use vector::*;
pub use walk::*;
pub use window::*;
pub use winograd::*;

use crate::schedule::{Entry, KernelSet};
pub use crate::{math::Multiplier, tensor::DType};

/// Every built-in kernel.
#[rustfmt::skip]
pub static ALL: KernelSet = KernelSet::new(&[
    // Each step looks its kernel up, and these take so little time that the search would show.
    #[cfg(host)] Entry::of::<VectorAdd>(),
    #[cfg(host)] Entry::of::<VectorConv>(),
    Entry::of::<Bilinear>(),
    Entry::of::<AutoScale>(),
    Entry::of::<Add>(),
    Entry::of::<ApproximateLstmCell>(),
    Entry::of::<ApproximateSoftmax>(),
    Entry::of::<ApproximateUnary>(),
    Entry::of::<Attenuated>(),
    Entry::of::<Binary>(),
    Entry::of::<Cadence>(),
    Entry::of::<Compare>(),
    Entry::of::<Conv>(),
    Entry::of::<Convert>(),
    Entry::of::<Denoise>(),
    Entry::of::<Detect>(),
    Entry::of::<Energy>(),
    Entry::of::<Fft>(),
    Entry::of::<FilterBank>(),
    Entry::of::<FloatDepthwise>(),
    Entry::of::<FloatGemm>(),
    Entry::of::<FloatPool>(),
    Entry::of::<FloatSoftmax>(),
    Entry::of::<GainControl>(),
    Entry::of::<Depthwise3x3>(),
    Entry::of::<DepthwisePixels>(),
    Entry::of::<DepthwiseRows>(),
    Entry::of::<Gemm>(),
    Entry::of::<GemmAdd>(),
    Entry::of::<InverseRoot>(),
    Entry::of::<LogSoftmax>(),
    Entry::of::<Logarithm>(),
    Entry::of::<Lookup>(),
    Entry::of::<Normalize>(),
    Entry::of::<IndexedCopy>(),
    Entry::of::<OverlapAdd>(),
    Entry::of::<LstmCell>(),
    Entry::of::<PackWeights>(),
    Entry::of::<Pointwise>(),
    Entry::of::<Pool>(),
    Entry::of::<Ramp>(),
    Entry::of::<PoolBytes>(),
    Entry::of::<Rank>(),
    Entry::of::<Reduce>(),
    Entry::of::<SameSizes>(),
    Entry::of::<ScalarDepthwise>(),
    Entry::of::<ScalarGemm>(),
    Entry::of::<Scan>(),
    Entry::of::<Select>(),
    Entry::of::<Sigmoid>(),
    Entry::of::<Softmax>(),
    Entry::of::<SquareRoot>(),
    Entry::of::<StridedCopy>(),
    Entry::of::<Taper>(),
    Entry::of::<Unary>(),
    Entry::of::<WideDepthwise>(),
    Entry::of::<WideSoftmax>(),
    Entry::of::<Svdf>(),
    Entry::of::<Winograd>(),
]);
