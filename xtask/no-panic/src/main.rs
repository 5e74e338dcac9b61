//! Firmware that links only if nothing that loads or runs a model can panic. It is never run.
//!
//! Every input is opaque to the optimiser, so a panic that some image, tensor or request could reach stays in the
//! program, and with it the panic handler's call of a function that does not exist.

#![no_std]
#![no_main]

use core::{hint::black_box, panic::PanicInfo};

use embedded_io::{ErrorKind, ErrorType, Read, Write};
use tinwork::{Engine, Image, Program, engine, kernels, tensor::Tensor};
use tinwork_hal::link::Server;

#[unsafe(no_mangle)]
extern "C" fn _start() {
    if cfg!(feature = "planted") {
        return planted();
    }
    black_box(predict(unknown(), black_box(None)).is_ok());
    black_box(Server::<_, 256>::new(Wire, unknown()).serve_images(unknown(), &kernels::ALL).is_ok());
    black_box(Server::<_, 256>::new(Wire, unknown()).serve::<dyn Program>(black_box(&[])).is_ok());
}

/// What firmware does with the engine: load, restore, conform, run, rank and save.
fn predict(bytes: &[u8], input: Option<Tensor<'_>>) -> Result<(), engine::Error> {
    let (Ok(image), Some(input)) = (Image::load(bytes, &kernels::ALL), input) else { return Ok(()) };
    let engine = Engine::new(&image);
    let mut context = engine.context(unknown())?;
    context.restore(unknown())?;
    let mut session = engine.function(black_box(""))?.session_with(unknown(), &mut context)?;
    session.reset()?;
    black_box(session.predict(&input)?.top::<3>()?);
    black_box(context.save(unknown())?);
    Ok(())
}

#[inline(never)]
fn planted() {
    black_box(unknown()[1]);
}

fn unknown() -> &'static mut [u8] {
    black_box(&mut [])
}

struct Wire;

impl ErrorType for Wire {
    type Error = ErrorKind;
}

impl Read for Wire {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        black_box((Ok(0), bytes)).0
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        black_box((Ok(0), bytes)).0
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        black_box(Ok(()))
    }
}

#[panic_handler]
fn panic(_: &PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
