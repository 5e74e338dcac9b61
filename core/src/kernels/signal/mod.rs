//! Steps that call the functions in [`signal`](crate::signal).

mod bands;
mod fft;
mod waveform;

pub use bands::*;
pub use fft::*;
pub use waveform::*;
