//! The tiles in assembly, for the DSP extension.
//!
//! Each takes a job, a struct of words, and copies it to the bottom of its stack frame to work on.

#![allow(unsafe_code)]

mod pixels;
mod rows;
mod square;

pub(super) use pixels::pixel;
pub(super) use rows::row;
pub(super) use square::square;
