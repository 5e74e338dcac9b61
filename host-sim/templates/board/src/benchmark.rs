//! One inference between the marker instructions that a cycle model looks for.

use core::{arch::asm, hint::black_box};

use zerocopy::{FromBytes, IntoBytes};

use crate::console::fail;
pub use crate::console::print_hex;

/// Gives the outputs of a model that cannot fail the `is_ok` of a `Result`.
pub trait Infallible {
    /// True.
    fn is_ok(&self) -> bool {
        true
    }
}

impl<T> Infallible for T {}

/// Copies `bytes` to a model's input.
pub fn fill(input: &mut (impl FromBytes + IntoBytes), bytes: &[u8]) {
    // Byte by byte, so that the image has a `memcpy` only if the model needs one.
    input.as_mut_bytes().iter_mut().zip(bytes).for_each(|(to, from)| *to = *black_box(from));
}

/// Calls `run` between the markers, and ends the firmware unless it succeeds.
#[inline(always)]
pub fn measure<M>(model: &mut M, run: impl FnOnce(&mut M) -> bool) {
    mark::<1>();
    let succeeded = run(black_box(model));
    black_box(model);
    mark::<2>();
    if !succeeded {
        fail(c"a step of the model failed\n");
    }
}

/// `mov r9, r9` and `mov r10, r10` on Arm; `slti zero, zero, 1` and `slti zero, zero, 2` on RISC-V.
#[inline(always)]
fn mark<const N: u32>() {
    // SAFETY: none of these instructions changes anything.
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!("mov r{0}, r{0}", const 8 + N);
        #[cfg(target_arch = "riscv32")]
        asm!("slti zero, zero, {0}", const N);
    }
}
