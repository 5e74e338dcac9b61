//! The part of tinwork that runs on a microcontroller.

#![no_std]

mod choice;
pub mod tensor;
