//! Each tuned kernel against the plain one, on seeded random layers.

mod add;
mod channels;
mod clamps;
mod depthwise;
mod floats;
mod gemm;
mod integers;
mod pointwise;
mod pool;
mod scalar;
mod vector;
mod windows;
mod winograd;
