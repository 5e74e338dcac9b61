//! The arithmetic of audio front ends, which gives the same integers as TensorFlow Lite Micro's Signal library.
//!
//! These are plain functions over [`View`](crate::schedule::View)s, which any slice converts into, so firmware can call
//! them without a schedule. None panics. Those that pair elements stop at the end of the shortest operand. The
//! functions that yield tables use double precision, and are meant for a build script.
//!
//! ```
//! use tinwork::signal::{self, RealFft};
//!
//! let (order, twiddles): (Vec<_>, Vec<_>) = (signal::fft_order(8).collect(), signal::fft_twiddles(8, false).collect());
//! let fft = RealFft::<i16>::new(order[..].into(), twiddles[..].into());
//!
//! let (samples, mut spectrum, mut energies) = ([800, 0, -800, 0, 800, 0, -800, 0], [[0; 2]; 5], [0; 5]);
//! fft.forward(samples[..].into(), (&mut spectrum[..]).into())?;
//! signal::energy(spectrum[..].into(), (&mut energies[..]).into());
//! assert_eq!(energies, [0, 0, 400 * 400, 0, 0]);
//! # Ok::<(), tinwork::Fault>(())
//! ```

mod bands;
mod butterfly;
mod fft;
mod sample;
mod waveform;

pub use bands::*;
pub use fft::*;
pub use sample::{Complex, Sample};
pub use waveform::*;
