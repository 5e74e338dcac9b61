//! Draws four shapes, and logs what the model takes each for.

#![no_std]
#![no_main]

use cortex_m as _;
use cortex_m_rt::{ExceptionFrame, entry, exception};
use defmt_semihosting as _;
use semihosting::process::exit;
use static_cell::ConstStaticCell;

tinwork::include_model!(shapes);
static ARENA: ConstStaticCell<shapes::Arena> = ConstStaticCell::new(shapes::Arena::new());

/// Stands in for a camera: whether a shape covers the pixel at (x, y) from the centre.
type Shape = fn(i32, i32) -> bool;

const SHAPES: [(&str, Shape); 4] = [
    ("circle", |x, y| x * x + y * y <= 90),
    ("square", |x, y| x.abs().max(y.abs()) <= 7),
    ("triangle", |x, y| y <= 6 && 7 * x.abs() <= 4 * (y + 11)),
    ("cross", |x, y| x.abs().min(y.abs()) <= 2 && x.abs().max(y.abs()) <= 10),
];

#[entry]
fn main() -> ! {
    let mut model = shapes::Model::new(ARENA.take());
    defmt::info!("the model works in {} bytes", shapes::Arena::SIZE);

    for (name, covers) in SHAPES {
        for (index, pixel) in (0..).zip(model.input()) {
            *pixel = if covers(index % 32 - 16, index / 32 - 16) { 90 } else { -90 };
        }
        let [best] = model.run().top();
        defmt::info!("drew a {}, saw a {} with probability {}", name, best.label, best.probability);
    }
    exit(0)
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    defmt::error!("hard fault at {:#x}", frame.pc());
    exit(1)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    defmt::error!("{}", defmt::Display2Format(info));
    exit(1)
}
