//! Pictures as inputs.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, metadata::Orientation};
use tinwork::tensor::{DType, Frame, ImageOptions, PixelFormat};
use tinwork_compiler::{bail, ensure, graph::TensorType, invalid};

use crate::{Array, Result, array::refused};

/// The first bytes of a PNG file.
pub(crate) const MAGIC: &[u8] = b"\x89PNG";

/// Reads a PNG file as an input of type `ty`, and says in `notes` how its pixels became numbers.
pub(crate) fn read(file: &[u8], ty: &TensorType, notes: &mut Vec<String>) -> Result<Array> {
    let (height, width, channels) = match *ty.shape {
        [1, height, width, channels @ (1 | 3)] | [height, width, channels @ (1 | 3)] => (height, width, channels),
        [1, height, width] | [height, width] => (height, width, 1),
        _ => bail!("the input is {ty}, and a picture needs [1, height, width, 1 or 3]; give a .npy file"),
    };
    let mapping = match ty.dtype {
        DType::I8 => "pixel - 128",
        DType::U8 => "the pixel itself",
        _ => bail!("the input is {ty}, and the model does not say which range its pixels take; give a .npy file"),
    };
    let picture = decode(file, (width, height))?;
    // The colour under a transparent pixel is not what anyone sees, and the background that they do see is unknown.
    let is_opaque = !picture.has_alpha() || picture.to_rgba8().pixels().all(|pixel| pixel[3] == u8::MAX);
    ensure!(is_opaque, "the picture has transparent pixels; flatten it onto the background that the model expects");
    notes.push(format!("read as {}, {mapping}", if channels == 1 { "grey" } else { "RGB" }));

    // The core turns colour into grey, with the weights that a device uses.
    let pixels = picture.into_rgb8();
    let frame = Frame::new(PixelFormat::Rgb888, width, height, &pixels).map_err(refused)?;
    let mut image = Array::zeroed(&ty.shaped([height, width, channels]))?;
    image.tensor_mut().import_image(&frame, ImageOptions::new()).map_err(refused)?;
    Array::new(ty, image.bytes().to_vec())
}

/// Decodes a picture the right way up, unless its header shows that it is not `width` by `height`.
fn decode(file: &[u8], (width, height): (usize, usize)) -> Result<DynamicImage> {
    let damaged = |error: ImageError| invalid!("the PNG file is cut short or damaged: {error}");
    let mut decoder = ImageReader::with_format(Cursor::new(file), ImageFormat::Png).into_decoder().map_err(damaged)?;
    let orientation = decoder.orientation().map_err(damaged)?;
    let (across, down) = match (orientation, decoder.dimensions()) {
        (
            Orientation::Rotate90 | Orientation::Rotate270 | Orientation::Rotate90FlipH | Orientation::Rotate270FlipH,
            (down, across),
        ) => (across, down),
        (_, size) => size,
    };
    ensure!(
        (across as usize, down as usize) == (width, height),
        "the picture is {across} wide and {down} high, and the model takes {width} by {height}; resize it first"
    );
    let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}
