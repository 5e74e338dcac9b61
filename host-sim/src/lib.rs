//! Runs tinwork programs on the desk.
