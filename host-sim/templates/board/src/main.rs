//! The general runner, which loads one image after another.

#![no_std]
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() {
    // SAFETY: `main` runs once.
    unsafe { tinwork_board::link::serve_images() }
}
