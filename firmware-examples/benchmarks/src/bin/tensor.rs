//! Copies, conversions and images of 96 by 96 pixels.

#![no_std]
#![no_main]

use core::hint::black_box;

use tinwork::tensor::{
    Aliasing, DType, Error, Frame, FrameMut, ImageOptions, PixelFormat, Quantization, Tensor, TensorMut,
};
use tinwork_benchmarks::measure;

const SIDE: usize = 96;
const SHAPE: [usize; 4] = [1, SIDE, SIDE, 3];
const ELEMENTS: usize = SIDE * SIDE * 3;
const QUANTIZATION: Quantization = Quantization::new(1.0 / 255.0, -128);

#[repr(align(4))]
struct Aligned<const N: usize>([u8; N]);

#[cortex_m_rt::entry]
fn main() -> ! {
    run().unwrap();
    semihosting::process::exit(0)
}

fn run() -> Result<(), Error> {
    let noise = &Aligned::<ELEMENTS>(core::array::from_fn(|index| (index * 7919 % 251) as u8)).0;
    let (bytes, floats) = (&mut Aligned([0; ELEMENTS]).0, &mut [0f32; ELEMENTS]);

    measure("Plain `memcpy` of int8", &mut || black_box(&mut bytes[..]).copy_from_slice(black_box(noise)));
    let source = Tensor::from_bytes(DType::I8, &SHAPE, noise)?;
    let mut int8 = TensorMut::from_bytes(DType::I8, &SHAPE, bytes)?.with_quantization(QUANTIZATION);
    let mut float = TensorMut::from_slice(&SHAPE, floats)?;
    measure("Contiguous int8 copy", &mut || int8.import(&source))?;
    let planes = Tensor::from_bytes(DType::I8, &[1, 3, SIDE, SIDE], noise)?.permute(&[0, 2, 3, 1], Aliasing::Share)?;
    measure("Planar to interleaved int8", &mut || int8.import(&planes))?;
    measure("int8 to f32", &mut || float.import(&int8))?;
    measure("f32 to int8", &mut || int8.import(&float))?;

    let options = ImageOptions::new();
    let frame = |format: PixelFormat| Frame::new(format, SIDE, SIDE, &noise[..SIDE * SIDE * format.size()]);
    for (name, format) in [
        ("RGB565 to int8", PixelFormat::Rgb565),
        ("Big-endian RGB565 to int8", PixelFormat::Rgb565BigEndian),
        ("RGB888 to int8", PixelFormat::Rgb888),
        ("YUV422 to int8", PixelFormat::Yuv422),
    ] {
        let frame = frame(format)?;
        measure(name, &mut || int8.import_image(&frame, options))?;
    }
    let camera = frame(PixelFormat::Rgb565)?;
    measure("RGB565 to int8, by a range that spans the type", &mut || {
        int8.import_image(&camera, options.range(0.0, 1.0))
    })?;
    measure("RGB565 to f32", &mut || float.import_image(&camera, options.range(0.0, 1.0)))?;

    let pixels = &mut [0; SIDE * SIDE * 2];
    let mut grey = TensorMut::from_bytes(DType::I8, &[SIDE, SIDE], &mut pixels[..SIDE * SIDE])?;
    measure("RGB565 to one grey int8 channel", &mut || grey.import_image(&camera, options))?;
    let mut display = FrameMut::new(PixelFormat::Rgb565, SIDE, SIDE, pixels)?;
    measure("int8 to RGB565", &mut || int8.export_image(&mut display, options))
}
