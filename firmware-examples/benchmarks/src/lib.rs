//! What the benchmarks share: a marked region, and a fault handler that ends the run.

#![no_std]

use core::{arch::asm, hint::black_box};

use cortex_m_rt::{ExceptionFrame, exception};

/// Prints `name`, then runs `work` between the instructions `mov r9, r9` and `mov r10, r10`.
///
/// A cycle model finds the region by those markers in QEMU's instruction trace.
#[inline(never)]
pub fn measure<T>(name: &str, work: &mut dyn FnMut() -> T) -> T {
    semihosting::println!("{name}");
    let work = black_box(work);
    // SAFETY: moving a register to itself changes nothing.
    unsafe { asm!("mov r9, r9") };
    let result = black_box(work());
    // SAFETY: as above.
    unsafe { asm!("mov r10, r10") };
    result
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}", frame.pc())
}
