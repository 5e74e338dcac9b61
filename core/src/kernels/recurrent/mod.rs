//! What recurrent layers do in a time step besides their matrix products, which are convolutions.

mod lines;
mod lstm;
mod svdf;

pub use lines::*;
pub use lstm::*;
pub use svdf::*;
