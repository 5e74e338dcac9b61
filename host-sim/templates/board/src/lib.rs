//! What all firmware that tinwork builds for QEMU's boards has in common.
//!
//! A program defines `#[unsafe(no_mangle)] extern "C" fn main()`. QEMU exits when that returns, or at a fault or panic.

#![no_std]

pub mod benchmark;
mod console;
pub mod link;
pub mod profile;
mod start;
