//! Images in and out of tensors.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tinwork::tensor::PixelFormat::{Grey, Rgb565, Rgb565BigEndian, Rgb888, Yuv422};
use tinwork::tensor::{
    Aliasing, DType, Error, Frame, FrameMut, ImageOptions, PixelFormat, Quantization, Tensor, TensorMut,
};

const FORMATS: &[PixelFormat] = &[Grey, Rgb888, Rgb565, Rgb565BigEndian, Yuv422];
const WIDTH: usize = 80;
const HEIGHT: usize = 4;
const PITCH: usize = 3 * WIDTH + 1;

/// A pixel's red, green, blue and brightness, from the formats' definitions.
fn colour(format: PixelFormat, row: &[u8], x: usize) -> [f32; 4] {
    let byte = |index: usize| f32::from(row[index]);
    let fields = |word: u16| {
        [(word >> 11, 31.0), (word >> 5 & 63, 63.0), (word & 31, 31.0)]
            .map(|(field, most)| f32::from(field) * 255.0 / most)
    };
    let [red, green, blue] = match format {
        Grey => [byte(x); 3],
        Rgb888 => [byte(3 * x), byte(3 * x + 1), byte(3 * x + 2)],
        Rgb565 => fields(u16::from_le_bytes([row[2 * x], row[2 * x + 1]])),
        Rgb565BigEndian => fields(u16::from_be_bytes([row[2 * x], row[2 * x + 1]])),
        Yuv422 => {
            let (y, u, v) = (byte(2 * x), byte(x / 2 * 4 + 1) - 128.0, byte(x / 2 * 4 + 3) - 128.0);
            return [y + 1.402 * v, y - 0.344_136 * u - 0.714_136 * v, y + 1.772 * u, y]
                .map(|level| level.clamp(0.0, 255.0));
        }
    };
    [red, green, blue, 0.299 * red + 0.587 * green + 0.114 * blue]
}

/// An element type, its quantisation, and the values of black and white if they are not the default.
type Kind = (DType, Option<Quantization>, Option<(f32, f32)>);

const KINDS: &[Kind] = &[
    (DType::U8, None, None),
    (DType::I8, None, None),
    (DType::F32, None, Some((-1.0, 1.0))),
    (DType::I16, Some(Quantization::new(0.001, 5)), Some((1.0, 0.0))),
    (DType::I8, Some(Quantization::new(1.0 / 255.0, -128)), Some((0.0, 1.0))),
    (DType::U8, None, Some((255.0, 0.0))),
];

/// A tensor of two rows, with its channels last, over interleaved or planar bytes.
fn tensor(kind: Kind, width: usize, channels: usize, planar: bool, bytes: &mut Vec<u8>) -> TensorMut<'_> {
    bytes.resize(2 * width * channels * kind.0.size(), 0);
    let (shape, order) = if planar { ([channels, 2, width], [1, 2, 0]) } else { ([2, width, channels], [0, 1, 2]) };
    TensorMut::from_bytes(kind.0, &shape, bytes)
        .unwrap()
        .with_quantization(kind.1)
        .permute(&order, Aliasing::Share)
        .unwrap()
}

fn options(kind: Kind, x: usize, bgr: bool) -> ImageOptions {
    let options = if bgr { ImageOptions::new().bgr() } else { ImageOptions::new() }.at(x, 1);
    kind.2.map_or(options, |(black, white)| options.range(black, white))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn imports_match_the_definitions(
        pixels in prop::collection::vec(any::<u8>(), HEIGHT * PITCH),
        (format, kind) in (prop::sample::select(FORMATS), prop::sample::select(KINDS)),
        (left, width) in (0..10usize, 0..70usize),
        [grey, planar, bgr] in any::<[bool; 3]>(),
    ) {
        let mut bytes = Vec::new();
        let mut tensor = tensor(kind, width, if grey { 1 } else { 3 }, planar, &mut bytes);
        let frame = Frame::with_pitch(format, WIDTH, HEIGHT, PITCH, &pixels).unwrap();
        tensor.import_image(&frame, options(kind, left, bgr)).unwrap();

        let (black, white) = kind.2.unwrap_or(if kind.0 == DType::I8 { (-128.0, 127.0) } else { (0.0, 255.0) });
        for (index, value) in tensor.values().enumerate() {
            let [y, x, channel] = *tensor.shape().position(index) else { unreachable!() };
            let channel = if grey { 3 } else if bgr { 2 - channel } else { channel };
            let expected = colour(format, &pixels[(y + 1) * PITCH..], left + x)[channel];
            let level = (value.to_f32() - black) / (white - black) * 255.0;
            prop_assert!((level - expected).abs() < 0.95, "{level} for {expected} at {index}");
        }
    }

    #[test]
    fn exports_undo_imports_within_the_window(
        mut pixels in prop::collection::vec(any::<u8>(), HEIGHT * PITCH),
        (format, kind) in (prop::sample::select(FORMATS), prop::sample::select(KINDS)),
        (left, width) in (0..5usize, 0..35usize).prop_map(|(left, width)| (2 * left, 2 * width)),
        [planar, bgr] in any::<[bool; 2]>(),
    ) {
        if format == Yuv422 {
            // Stay among the colours that RGB has.
            pixels.iter_mut().for_each(|byte| *byte = 96 + *byte / 4);
        }
        let (mut bytes, mut drawn) = (Vec::new(), vec![0xaa; pixels.len()]);
        let (mut tensor, options) = (tensor(kind, width, 3, planar, &mut bytes), options(kind, left, bgr));
        tensor.import_image(&Frame::with_pitch(format, WIDTH, HEIGHT, PITCH, &pixels).unwrap(), options).unwrap();
        let mut display = FrameMut::with_pitch(format, WIDTH, HEIGHT, PITCH, &mut drawn).unwrap();
        tensor.export_image(&mut display, options).unwrap();
        for (at, (&drawn, &original)) in drawn.iter().zip(&pixels).enumerate() {
            if (1..3).contains(&(at / PITCH)) && (left..left + width).contains(&(at % PITCH / format.size())) {
                prop_assert!(drawn.abs_diff(original) <= u8::from(format == Yuv422), "{drawn} for {original} at {at}");
            } else {
                prop_assert_eq!(drawn, 0xaa);
            }
        }
    }
}

#[test]
fn a_range_decides_whether_quantisation_counts() {
    let frame = Frame::new(Grey, 3, 1, &[0, 100, 255]).unwrap();
    let stored = |options| {
        let mut stored = [0i8; 3];
        let tensor = TensorMut::from_slice(&[1, 3], &mut stored).unwrap();
        tensor.with_quantization(Quantization::new(0.01, 3)).import_image(&frame, options).unwrap();
        stored
    };
    assert_eq!(stored(ImageOptions::new()), [-128, -28, 127]);
    assert_eq!(stored(ImageOptions::new().range(-1.0, 1.55)), [-97, 3, 127]);
}

#[test]
fn floats_are_those_of_training_code() {
    let levels: [u8; 256] = std::array::from_fn(|level| level as u8);
    let mut reals = [0f32; 256];
    let (frame, options) = (Frame::new(Grey, 256, 1, &levels).unwrap(), ImageOptions::new().range(-1.0, 1.0));
    TensorMut::from_slice(&[1, 256], &mut reals).unwrap().import_image(&frame, options).unwrap();
    assert_eq!(reals, levels.map(|level| f32::from(level) / 127.5 - 1.0));
}

#[test]
fn says_why_an_image_does_not_fit() {
    assert_eq!(Frame::new(Rgb565, 2, 2, &[0; 12]).unwrap_err(), Error::Bytes { need: 8, have: 12 });
    assert_eq!(Frame::with_pitch(Rgb888, 2, 2, 8, &[0; 12]).unwrap_err(), Error::Bytes { need: 14, have: 12 });
    assert_eq!(Frame::with_pitch(Rgb888, 2, 2, 5, &[0; 12]).unwrap_err(), Error::Pitch { pitch: 5, row: 6 });
    assert_eq!(Frame::new(Yuv422, 3, 2, &[0; 12]).unwrap_err(), Error::SplitPair { column: 3 });

    let mut pixels = [7; 16];
    let mut frame = FrameMut::new(Yuv422, 4, 2, &mut pixels).unwrap();
    let options = ImageOptions::new();
    let mut export = |dtype, shape: &[usize], options| {
        let tensor = Tensor::from_strided_bytes(dtype, shape, &vec![0; shape.len()], 0, &[0; 4]).unwrap();
        tensor.export_image(&mut frame, options).unwrap_err()
    };
    assert_eq!(export(DType::U8, &[2, 2], options.at(2, 1)), Error::Window { need: [4, 3], have: [4, 2] });
    assert_eq!(export(DType::U8, &[2, 2], options.at(1, 0)), Error::SplitPair { column: 1 });
    assert_eq!(export(DType::U8, &[2, 3], options), Error::SplitPair { column: 3 });
    assert_eq!(export(DType::U8, &[2, 2, 4], options), Error::Channels { found: 4 });
    assert_eq!(export(DType::U8, &[2, 2, 2, 3], options), Error::Size { axis: 0, expected: 1, found: 2 });
    assert_eq!(export(DType::U8, &[8], options), Error::Rank { expected: 4, found: 1 });
    assert_eq!(export(DType::F32, &[2, 2], options), Error::NeedsRange { dtype: DType::F32 });
    assert_eq!(export(DType::F32, &[2, 2], options.range(1.0, 1.0)), Error::EmptyRange { black: 1.0, white: 1.0 });
    assert_eq!(pixels, [7; 16]);
}
