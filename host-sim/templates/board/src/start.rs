//! From reset to `main`, and from a fault to the end.
//!
//! One start-up for Arm and RISC-V, with a vector table of four words, keeps the measured flash close to the model's own.

use core::{arch::global_asm, panic::PanicInfo};

use crate::console;

#[cfg(target_arch = "arm")]
global_asm!(
    ".section .boot, \"a\"",
    // Every other fault is disabled, and so becomes a hard fault.
    ".word stack_top, reset, trap, trap",
    ".section .text.reset, \"ax\"",
    ".global reset",
    ".thumb_func",
    "reset: bl {start}",
    ".thumb_func",
    "trap: ldr r0, [sp, #24]",
    "bl {fault}",
    start = sym start,
    fault = sym fault,
);

#[cfg(target_arch = "riscv32")]
global_asm!(
    ".section .boot, \"ax\"",
    ".global reset",
    "reset: la sp, stack_top",
    "la t0, trap",
    "csrw mtvec, t0",
    "tail {start}",
    ".balign 4",
    "trap: csrr a0, mepc",
    "tail {fault}",
    start = sym start,
    fault = sym fault,
);

unsafe extern "C" {
    static data_source: u32;
    static mut data_start: u32;
    static mut data_end: u32;
    static mut bss_end: u32;
    safe fn main();
}

extern "C" fn start() -> ! {
    // SAFETY: this runs first and once. The linker script bounds the statics, and the registers are the architecture's.
    unsafe {
        #[cfg(target_abi = "eabihf")]
        {
            const CPACR: *mut u32 = 0xE000_ED88_usize as _;
            CPACR.write_volatile(0xF << 20);
            core::arch::asm!("dsb", "isb");
        }
        // Armv6-M code runs on an emulated Cortex-M3, which must be told to fault at a misaligned access.
        #[cfg(all(target_arch = "arm", not(target_has_atomic = "32")))]
        {
            const CCR: *mut u32 = 0xE000_ED14_usize as _;
            CCR.write_volatile(CCR.read_volatile() | 1 << 3);
        }
        let (mut from, mut to) = (&raw const data_source, &raw mut data_start);
        while to < &raw mut bss_end {
            to.write_volatile(if to < &raw mut data_end { from.read_volatile() } else { 0 });
            // Hidden from the optimiser, which would unroll the loop.
            (from, to) = (from.wrapping_add(1), core::hint::black_box(to.wrapping_add(1)));
        }
    }
    // Out of line, so that nothing in it can move ahead of the set-up.
    core::hint::black_box(main as extern "C" fn())();
    semihosting::process::exit(0)
}

extern "C" fn fault(address: u32) -> ! {
    console::print_hex(c"the processor faulted at 0x", &address.to_be_bytes());
    semihosting::process::exit(1)
}

#[panic_handler]
fn panic(_: &PanicInfo) -> ! {
    console::fail(c"the firmware panicked\n")
}
