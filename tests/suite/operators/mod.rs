//! Operators at edges that the fixtures do not reach.

mod detection;
mod elementwise;
mod reductions;
