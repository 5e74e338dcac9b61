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
mod square;
#[cfg(target_arch = "arm")]
mod thumb;

pub use bundling::Bundling;
pub use depthwise::{ScalarDepthwise, Sweep};
pub use gemm::ScalarGemm;
#[cfg(not(target_arch = "arm"))]
use portable as isa;
pub use scale::QuickScale;
#[cfg(target_arch = "arm")]
use thumb as isa;
