//! Each tuned kernel against the plain one, on seeded random layers.

mod add;
mod channels;
mod gemm;
mod windows;
mod winograd;
