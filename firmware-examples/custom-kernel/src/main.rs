//! Takes the spikes out of a signal with a kernel that is not tinwork's own: once linked, and once from an image.

#![no_std]
#![no_main]

use semihosting::{println, process};
use tinwork::{
    Engine, Image,
    engine::Error,
    kernels::Unary,
    linked::Arena,
    schedule::{Aligned, Entry, KernelSet},
    tensor::Tensor,
};

tinwork::include_model!(despike);

static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/despike.image")));
/// Extend `tinwork::kernels::ALL` instead to load any model.
static STOCK: KernelSet = KernelSet::new(&[Entry::of::<Unary>()]);
static KERNELS: KernelSet = STOCK.with(&[Entry::of::<median_filter::Median>()]);

const SIGNAL: [f32; 12] = [-3.0, -2.0, 90.0, 0.0, 1.0, 2.0, -70.0, 4.0, 5.0, 80.0, 7.0, 8.0];

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut arena = despike::Arena::new();
    let mut model = despike::Model::new(&mut arena);
    model.input().copy_from_slice(&SIGNAL);
    println!("linked: {:?}", model.run().expect("the kernel stays inside its operands").output());

    let image = Image::load(&IMAGE.0, &KERNELS).expect("the firmware has the image's kernels");
    run(&image).expect("the arena and the signal suit the model");
    process::exit(0)
}

fn run(image: &Image<'_>) -> Result<(), Error> {
    let mut arena = Arena::<1024>::new();
    let mut session = Engine::new(image).function(0)?.session(arena.bytes_mut())?;
    let outputs = session.predict(&Tensor::from_slice(&[12], &SIGNAL)?)?;
    println!("loaded: {:?}", outputs.get(0)?.as_slice::<f32>()?);
    Ok(())
}
