//! Frames: the pixels of a camera, a display or a picture.

use core::ops::{Deref, DerefMut};

use super::{DType, Error, PixelFormat, Tensor};

/// The pixels of a camera or a picture, to be read.
pub type Frame<'a> = FrameOver<&'a [u8]>;

/// The pixels of a display or a picture, to be written.
pub type FrameMut<'a> = FrameOver<&'a mut [u8]>;

/// Rows of pixels in the bytes `B`: a [`Frame`] or a [`FrameMut`]. Every row lies within the bytes.
#[derive(Clone, Copy, Debug)]
pub struct FrameOver<B> {
    pub(super) format: PixelFormat,
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) pitch: usize,
    pub(super) bytes: B,
}

impl<B: Deref<Target = [u8]>> FrameOver<B> {
    /// A frame whose rows fill `bytes` exactly.
    pub fn new(format: PixelFormat, width: usize, height: usize, bytes: B) -> Result<Self, Error> {
        let pitch = width.checked_mul(format.size()).ok_or(Error::TooLarge)?;
        Tensor::from_bytes(DType::U8, &[height, pitch], &bytes)?;
        Self::with_pitch(format, width, height, pitch, bytes)
    }

    /// A frame whose rows start `pitch` bytes apart.
    pub fn with_pitch(format: PixelFormat, width: usize, height: usize, pitch: usize, bytes: B) -> Result<Self, Error> {
        let row = width.checked_mul(format.size()).ok_or(Error::TooLarge)?;
        if pitch < row {
            return Err(Error::Pitch { pitch, row });
        }
        whole_pairs(format, width)?;
        Tensor::from_strided_bytes(DType::U8, &[height, row], &[pitch, 1], 0, &bytes)?;
        Ok(Self { format, width, height, pitch, bytes })
    }

    pub(super) fn view(&self) -> Frame<'_> {
        let Self { format, width, height, pitch, .. } = *self;
        Frame { format, width, height, pitch, bytes: &self.bytes }
    }
}

impl<B: DerefMut<Target = [u8]>> FrameOver<B> {
    pub(super) fn view_mut(&mut self) -> FrameMut<'_> {
        let Self { format, width, height, pitch, .. } = *self;
        FrameMut { format, width, height, pitch, bytes: &mut self.bytes }
    }
}

/// Refuses an edge between two pixels that share their colour.
pub(super) fn whole_pairs(format: PixelFormat, column: usize) -> Result<(), Error> {
    if format == PixelFormat::Yuv422 && column % 2 == 1 { Err(Error::SplitPair { column }) } else { Ok(()) }
}
