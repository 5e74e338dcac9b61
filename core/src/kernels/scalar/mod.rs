//! Int8 kernels for cores without SIMD: Cortex-M0+, Cortex-M3 and RV32IMC.
//!
//! They make no misaligned access, and nearly every result needs only 32-bit multiplications.

mod bundling;
mod depthwise;
mod driver;
mod gemm;
#[cfg(not(target_arch = "arm"))]
mod portable;
mod scale;
#[cfg(short_multiply)]
mod short;
mod square;
#[cfg(target_arch = "arm")]
mod thumb;
#[cfg(not(short_multiply))]
mod wide;

pub use bundling::Bundling;
pub use depthwise::{ScalarDepthwise, Sweep};
pub use gemm::ScalarGemm;
#[cfg(not(target_arch = "arm"))]
use portable as isa;
pub use scale::QuickScale;
#[cfg(short_multiply)]
use short as loops;
#[cfg(target_arch = "arm")]
use thumb as isa;
#[cfg(not(short_multiply))]
use wide as loops;
