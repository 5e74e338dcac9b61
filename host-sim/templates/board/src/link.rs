//! The link, over QEMU's standard input and output.

use core::slice;

use embedded_io::{ErrorKind, ErrorType, Read, Write};
use semihosting::io::{self, Stdin, Stdout};
use tinwork::{Program, kernels};
use tinwork_hal::link::Server;

use crate::console::fail;

const FRAME: usize = 32 << 10;

/// Serves the images that the desk sends, with every stock kernel, until the desk closes the link.
///
/// # Safety
///
/// This takes all the free RAM, so a firmware serves only once.
pub unsafe fn serve_images() {
    // SAFETY: the caller's promise.
    let free = unsafe { free_ram() };
    let (store, ram) = free.split_at_mut_checked((free.len() / 2) & !15).unwrap_or_default();
    _ = Server::<_, FRAME>::new(Console::open(), ram).serve_images(store, &kernels::ALL);
}

/// Serves linked programs until the desk closes the link.
///
/// # Safety
///
/// As for [`serve_images`].
pub unsafe fn serve(programs: &[&dyn Program]) {
    // SAFETY: the caller's promise.
    _ = Server::<_, FRAME>::new(Console::open(), unsafe { free_ram() }).serve(programs);
}

/// # Safety
///
/// Call it once.
unsafe fn free_ram() -> &'static mut [u8] {
    unsafe extern "C" {
        static mut free_start: [u8; 0];
        static mut free_end: [u8; 0];
    }
    let (start, end) = (&raw mut free_start, &raw mut free_end);
    // SAFETY: the linker script puts nothing between these two, and QEMU's RAM starts as zeros.
    unsafe {
        slice::from_raw_parts_mut(core::ptr::with_exposed_provenance_mut(start.addr()), end.addr() - start.addr())
    }
}

struct Console(Stdin, Stdout);

impl Console {
    fn open() -> Self {
        let (Ok(input), Ok(output)) = (io::stdin(), io::stdout()) else { fail(c"semihosting has no console\n") };
        Self(input, output)
    }
}

impl ErrorType for Console {
    type Error = ErrorKind;
}

impl Read for Console {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        io::Read::read(&mut self.0, bytes).map_err(|_| ErrorKind::Other)
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        io::Write::write(&mut self.1, bytes).map_err(|_| ErrorKind::Other)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}
