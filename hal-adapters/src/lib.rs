//! Connects the tinwork runtime to the world around it.

#![no_std]

pub mod link;
