//! The `tinwork` program.

fn main() {}
