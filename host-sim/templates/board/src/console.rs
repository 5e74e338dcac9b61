//! Text on QEMU's standard error, without the formatting machinery.

use core::{ffi::CStr, hint::black_box};

use semihosting::sys::arm_compat::{sys_write0, sys_writec};

/// Prints a line: `label`, then two hexadecimal digits a byte.
#[inline(never)]
pub fn print_hex(label: &CStr, bytes: &[u8]) {
    sys_write0(label);
    for byte in bytes {
        for digit in [black_box(byte) >> 4, byte & 15] {
            sys_writec(digit + if digit < 10 { b'0' } else { b'a' - 10 });
        }
    }
    sys_writec(b'\n');
}

/// Prints `message` and ends with a failure.
pub fn fail(message: &CStr) -> ! {
    sys_write0(message);
    semihosting::process::exit(1)
}
