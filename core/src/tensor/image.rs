//! Images in and out of tensors.

use core::iter::zip;
use core::ops::{Deref, DerefMut};

use zerocopy::IntoBytes;

use super::convert::convert_run;
use super::frame::whole_pairs;
use super::layout::{Run, tail, tail_mut};
use super::pixel::Channels;
use super::value::Encoding;
use super::{DType, Error, Frame, FrameMut, FrameOver, Quantization, Tensor, TensorMut, TensorOver};

/// Where in a frame a tensor lies, and what its values mean.
///
/// By default it lies at the top left and is RGB, with a pixel stored as itself in `u8` and less 128 in `i8`, whatever
/// the quantisation. Other types need a range.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ImageOptions {
    x: usize,
    y: usize,
    range: Option<(f32, f32)>,
    bgr: bool,
}

impl ImageOptions {
    /// The defaults.
    pub const fn new() -> Self {
        Self { x: 0, y: 0, range: None, bgr: false }
    }

    /// Puts the tensor's top left pixel at this column and row of the frame.
    #[must_use]
    pub const fn at(self, x: usize, y: usize) -> Self {
        Self { x, y, ..self }
    }

    /// Gives the real values that stand for the levels 0 and 255.
    #[must_use]
    pub const fn range(self, black: f32, white: f32) -> Self {
        Self { range: Some((black, white)), ..self }
    }

    /// Says that the tensor's channels are blue, green, red.
    #[must_use]
    pub const fn bgr(self) -> Self {
        Self { bgr: true, ..self }
    }
}

impl<B: DerefMut<Target = [u8]>> TensorOver<B> {
    /// Fills the tensor from a window of a frame, of the tensor's own width and height.
    ///
    /// The shape is `[height, width]`, `[height, width, channels]` or `[1, height, width, channels]`, with one channel
    /// or three. For a planar tensor, [`permute`](Self::permute) it first.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let camera = Frame::new(PixelFormat::Rgb565, 2, 1, &[0x00, 0x00, 0x00, 0xf8])?; // Black, then red.
    ///
    /// let mut int8 = [0i8; 6];
    /// TensorMut::from_slice(&[1, 1, 2, 3], &mut int8)?.import_image(&camera, ImageOptions::new())?;
    /// assert_eq!(int8, [-128, -128, -128, 127, -128, -128]);
    ///
    /// let mut float = [0f32; 3];
    /// let options = ImageOptions::new().at(1, 0).range(-1.0, 1.0);
    /// TensorMut::from_slice(&[1, 1, 3], &mut float)?.import_image(&camera, options)?;
    /// assert_eq!(float, [1.0, -1.0, -1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn import_image(
        &mut self,
        frame: &FrameOver<impl Deref<Target = [u8]>>,
        options: ImageOptions,
    ) -> Result<(), Error> {
        import(&frame.view(), options, &mut self.view_mut())
    }
}

impl<B: Deref<Target = [u8]>> TensorOver<B> {
    /// Draws the tensor into a window of a frame: the reverse of [`import_image`](Self::import_image).
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let mut screen = [9; 6];
    /// let mut frame = FrameMut::new(PixelFormat::Grey, 3, 2, &mut screen)?;
    /// Tensor::from_matrix(&[[0.2f32, 1.5]])?.export_image(&mut frame, ImageOptions::new().at(1, 1).range(0.0, 1.0))?;
    /// assert_eq!(screen, [9, 9, 9, 9, 51, 255]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn export_image(
        &self,
        frame: &mut FrameOver<impl DerefMut<Target = [u8]>>,
        options: ImageOptions,
    ) -> Result<(), Error> {
        export(&self.view(), options, &mut frame.view_mut())
    }
}

/// How many pixels are converted at a time, through the stack. Even, for YUV422.
const BATCH: usize = 32;
const BYTES: Encoding = Encoding::plain(DType::U8);
const REALS: Encoding = Encoding::plain(DType::F32);

fn import(frame: &Frame<'_>, options: ImageOptions, tensor: &mut TensorMut<'_>) -> Result<(), Error> {
    let window = Window::new(&tensor.view(), frame, options)?;
    let Window { channels, mut flip, mut range, encoding, .. } = window;
    // An 8-bit tensor quantises each level once, not each pixel. Often that only moves zero, and needs no table.
    let mut table = range.take_if(|_| encoding.dtype.size() == 1).map(|range| range.table(encoding));
    if let Some([black, ..]) =
        table.take_if(|table| zip(&*table, 0..256).all(|(&stored, level)| stored ^ table[0] == level as u8))
    {
        flip = black;
    }
    let look_up = |levels: &mut [u8]| {
        if let Some(table) = &table {
            levels.iter_mut().for_each(|level| *level = table[usize::from(*level)]);
        }
    };
    let (mut levels, mut reals) = ([0; 3 * BATCH], [0.0f32; 3 * BATCH]);
    for y in 0..window.height {
        let pixels = tail(frame.bytes, (options.y + y) * frame.pitch);
        let row = tail_mut(tensor.bytes, tensor.layout.offset + y * window.strides[0]);
        if window.packed && encoding.dtype.size() == 1 {
            let levels = row.get_mut(..window.width * channels as usize).unwrap_or_default();
            frame.format.decode(pixels, options.x, channels, flip, levels);
            look_up(levels);
            continue;
        }
        for (x, count) in window.batches() {
            let levels = levels.get_mut(..count * channels as usize).unwrap_or_default();
            frame.format.decode(pixels, options.x + x, channels, flip, levels);
            look_up(levels);
            let (from, staged, to) = match range {
                Some(range) => {
                    zip(&mut reals, levels).for_each(|(real, level)| *real = range.real(*level));
                    (REALS, reals.as_bytes(), encoding)
                }
                _ => (BYTES, &*levels, BYTES),
            };
            for (run, [read, write]) in window.runs(x, count, from.dtype.size()) {
                convert_run(run, from, tail(staged, read), to, tail_mut(row, write));
            }
        }
    }
    Ok(())
}

fn export(tensor: &Tensor<'_>, options: ImageOptions, frame: &mut FrameMut<'_>) -> Result<(), Error> {
    let window = Window::new(tensor, &frame.view(), options)?;
    whole_pairs(frame.format, options.x)?;
    whole_pairs(frame.format, options.x + window.width)?;
    let (mut levels, mut reals) = ([0; 3 * BATCH], [0.0f32; 3 * BATCH]);
    for y in 0..window.height {
        let pixels = tail_mut(frame.bytes, (options.y + y) * frame.pitch);
        let row = tail(tensor.bytes, tensor.offset() + y * window.strides[0]);
        for (x, count) in window.batches() {
            let levels = levels.get_mut(..count * window.channels as usize).unwrap_or_default();
            let (from, to, staged) = match window.range {
                Some(_) => (window.encoding, REALS, reals.as_mut_bytes()),
                None => (BYTES, BYTES, &mut *levels),
            };
            for (Run { len, strides: [near, far] }, [write, read]) in window.runs(x, count, to.dtype.size()) {
                convert_run(Run { len, strides: [far, near] }, from, tail(row, read), to, tail_mut(staged, write));
            }
            if let Some(range) = window.range {
                zip(&mut *levels, &reals).for_each(|(level, &real)| *level = range.level(real));
            }
            let pixels = tail_mut(pixels, (options.x + x) * frame.format.size());
            frame.format.encode(levels, window.channels, window.flip, pixels);
        }
    }
    Ok(())
}

/// The real values that the 256 levels divide.
#[derive(Clone, Copy)]
struct Range {
    black: f32,
    span: f32,
}

impl Range {
    /// Dividing last gives the very floats of `pixel / 255` and `pixel / 127.5 - 1`, which training code uses.
    fn real(self, level: u8) -> f32 {
        f32::from(level) * self.span / 255.0 + self.black
    }

    /// What each level is stored as, in an 8-bit encoding.
    fn table(self, encoding: Encoding) -> [u8; 256] {
        let mut table = [0; 256];
        for (batch, stored) in table.as_chunks_mut::<BATCH>().0.iter_mut().enumerate() {
            let reals: [f32; BATCH] = core::array::from_fn(|index| self.real((batch * BATCH + index) as u8));
            convert_run(Run { len: BATCH, strides: [size_of::<f32>(), 1] }, REALS, reals.as_bytes(), encoding, stored);
        }
        table
    }

    fn level(self, real: f32) -> u8 {
        Quantization::new(self.span, 0).quantize((real - self.black) * 255.0).clamp(0, 255) as u8
    }
}

/// A tensor seen as an image, which has been checked to lie within its frame.
struct Window {
    height: usize,
    width: usize,
    channels: Channels,
    /// The strides of rows, pixels and channels.
    strides: [usize; 3],
    encoding: Encoding,
    /// Without a range, the tensor's bytes are the levels XORed with `flip`.
    range: Option<Range>,
    flip: u8,
    bgr: bool,
    /// Whether a row is contiguous, and its channels in their usual order.
    packed: bool,
}

impl Window {
    fn new(tensor: &Tensor<'_>, frame: &Frame<'_>, options: ImageOptions) -> Result<Self, Error> {
        let (encoding, size) = (tensor.encoding, tensor.dtype().size());
        let [a, b, c, d, ..] = tensor.layout.strides;
        let (height, width, channels, strides) = match **tensor.shape() {
            [height, width] => (height, width, 1, [a, b, size]),
            [height, width, channels] => (height, width, channels, [a, b, c]),
            [1, height, width, channels] => (height, width, channels, [b, c, d]),
            [found, _, _, _] => return Err(Error::Size { axis: 0, expected: 1, found }),
            _ => return Err(Error::Rank { expected: 4, found: tensor.shape().len() }),
        };
        let (channels, packed) = match channels {
            1 => (Channels::Grey, strides[1] == size),
            3 => (Channels::Rgb, strides[1..] == [3 * size, size] && !options.bgr),
            found => return Err(Error::Channels { found }),
        };
        let need = [options.x.saturating_add(width), options.y.saturating_add(height)];
        if need[0] > frame.width || need[1] > frame.height {
            return Err(Error::Window { need, have: [frame.width, frame.height] });
        }
        let (range, flip) = match (options.range, encoding.dtype) {
            (Some((black, white)), _) if black == white || !(white - black).is_finite() => {
                return Err(Error::EmptyRange { black, white });
            }
            (Some((black, white)), _) => encoding.checked().map(|_| (Some(Range { black, span: white - black }), 0))?,
            (None, DType::U8) => (None, 0),
            (None, DType::I8) => (None, 0x80),
            (None, dtype) => return Err(Error::NeedsRange { dtype }),
        };
        // An empty tensor's strides are unchecked, so none of its rows is visited.
        let height = if width == 0 { 0 } else { height };
        Ok(Self { height, width, channels, strides, encoding, range, flip, bgr: options.bgr, packed })
    }

    /// The first column and the width of each batch of a row.
    fn batches(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.width.div_ceil(BATCH)).map(|batch| (batch * BATCH, BATCH.min(self.width - batch * BATCH)))
    }

    /// The runs that pair a packed batch, of elements of `size` bytes, with its place in a row; and where they start.
    fn runs(&self, x: usize, count: usize, size: usize) -> impl Iterator<Item = (Run, [usize; 2])> {
        let (channels, [_, pixel, channel]) = (self.channels as usize, self.strides);
        let (runs, run) = if self.packed {
            (1, Run { len: count * channels, strides: [size, self.encoding.dtype.size()] })
        } else {
            (channels, Run { len: count, strides: [channels * size, pixel] })
        };
        (0..runs).map(move |index| {
            let place = if self.bgr { runs - 1 - index } else { index };
            (run, [index * size, x * pixel + place * channel])
        })
    }
}
