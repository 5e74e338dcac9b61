//! Pixel formats, and their rows as 8-bit levels of grey or of red, green and blue.

use core::iter::zip;

use super::layout::tail;

/// How a camera or a display stores pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum PixelFormat {
    /// One byte of brightness.
    Grey,
    /// A byte each of red, green and blue.
    Rgb888,
    /// A little-endian word, with five bits of red at the top, six of green and five of blue.
    Rgb565,
    /// The same word with its high byte first, as many cameras and SPI displays send it.
    Rgb565BigEndian,
    /// Two pixels in the four bytes Y, U, Y, V, with the full range and the BT.601 weights of JPEG.
    Yuv422,
}

/// The channels of one pixel in a tensor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Channels {
    Grey = 1,
    Rgb = 3,
}

impl PixelFormat {
    /// Bytes in one pixel.
    pub const fn size(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb565 | Self::Rgb565BigEndian | Self::Yuv422 => 2,
            Self::Rgb888 => 3,
        }
    }

    /// Fills `levels` from the pixels of `row` that start at `column`. Each level is XORed with `flip`.
    pub(super) fn decode(self, row: &[u8], column: usize, channels: Channels, flip: u8, levels: &mut [u8]) {
        let pixels = tail(row, column * self.size());
        match (self, channels) {
            (Self::Grey, Channels::Grey) | (Self::Rgb888, Channels::Rgb) => copy_flipped(pixels, flip, levels),
            (Self::Grey, Channels::Rgb) => {
                zip(levels.as_chunks_mut().0, pixels).for_each(|(rgb, grey)| *rgb = [grey ^ flip; 3])
            }
            (Self::Rgb888, Channels::Grey) => {
                zip(levels, pixels.as_chunks().0).for_each(|(grey, &rgb)| *grey = luma(rgb) ^ flip)
            }
            (Self::Rgb565, _) => decode_565(pixels, channels, flip, levels, u16::from_le_bytes),
            (Self::Rgb565BigEndian, _) => decode_565(pixels, channels, flip, levels, u16::from_be_bytes),
            (Self::Yuv422, Channels::Grey) => {
                zip(levels, pixels.as_chunks().0).for_each(|(grey, [y, _])| *grey = y ^ flip)
            }
            (Self::Yuv422, Channels::Rgb) => decode_yuv(row, column, flip, levels.as_chunks_mut().0),
        }
    }

    /// Writes `levels`, each XORed with `flip`, to the start of `pixels`. YUV422 takes whole pairs.
    pub(super) fn encode(self, levels: &[u8], channels: Channels, flip: u8, pixels: &mut [u8]) {
        match channels {
            Channels::Grey => self.encode_rgb(levels.iter().map(|grey| [grey ^ flip; 3]), pixels),
            Channels::Rgb => self.encode_rgb(levels.as_chunks().0.iter().map(|&rgb| flipped(rgb, flip)), pixels),
        }
    }

    fn encode_rgb(self, mut colours: impl Iterator<Item = [u8; 3]>, pixels: &mut [u8]) {
        match self {
            Self::Grey => zip(pixels, colours).for_each(|(pixel, rgb)| *pixel = luma(rgb)),
            Self::Rgb888 => zip(pixels.as_chunks_mut().0, colours).for_each(|(pixel, rgb)| *pixel = rgb),
            Self::Rgb565 => {
                zip(pixels.as_chunks_mut().0, colours).for_each(|(pixel, rgb)| *pixel = pack_565(rgb).to_le_bytes())
            }
            Self::Rgb565BigEndian => {
                zip(pixels.as_chunks_mut().0, colours).for_each(|(pixel, rgb)| *pixel = pack_565(rgb).to_be_bytes())
            }
            Self::Yuv422 => {
                for pair in pixels.as_chunks_mut().0 {
                    let (Some(left), Some(right)) = (colours.next(), colours.next()) else { break };
                    *pair = pack_yuv(left, right);
                }
            }
        }
    }
}

fn copy_flipped(input: &[u8], flip: u8, output: &mut [u8]) {
    let input = input.get(..output.len()).unwrap_or_default();
    let ((words_in, rest_in), (words_out, rest_out)) = (input.as_chunks(), output.as_chunks_mut());
    for (to, &from) in zip(words_out, words_in) {
        *to = (u32::from_ne_bytes(from) ^ u32::from_ne_bytes([flip; 4])).to_ne_bytes();
    }
    zip(rest_out, rest_in).for_each(|(to, from)| *to = from ^ flip);
}

#[inline(always)]
fn flipped([red, green, blue]: [u8; 3], flip: u8) -> [u8; 3] {
    [red ^ flip, green ^ flip, blue ^ flip]
}

/// The brightness of a colour. The weights sum to one, so a grey keeps its level.
#[inline(always)]
fn luma([red, green, blue]: [u8; 3]) -> u8 {
    ((19595 * u32::from(red) + 38470 * u32::from(green) + 7471 * u32::from(blue) + (1 << 15)) >> 16) as u8
}

#[inline(always)]
fn decode_565(pixels: &[u8], channels: Channels, flip: u8, levels: &mut [u8], word: impl Fn([u8; 2]) -> u16) {
    let pixels = pixels.as_chunks().0;
    let both = |[left, right]: [[u8; 2]; 2]| u32::from(word(left)) | u32::from(word(right)) << 16;
    let flip = u32::from(flip) * 0x0001_0001;
    match channels {
        Channels::Rgb => by_pairs(pixels, levels.as_chunks_mut().0, |pair| unpack_565(both(pair), flip)),
        Channels::Grey => by_pairs(pixels, levels, |pair| luma_565(both(pair), flip)),
    }
}

#[inline(always)]
fn by_pairs<T: Copy>(pixels: &[[u8; 2]], output: &mut [T], convert: impl Fn([[u8; 2]; 2]) -> [T; 2]) {
    let pixels = pixels.get(..output.len()).unwrap_or_default();
    let ((pairs_in, odd_in), (pairs_out, odd_out)) = (pixels.as_chunks(), output.as_chunks_mut());
    for (to, &pair) in zip(pairs_out, pairs_in) {
        *to = convert(pair);
    }
    if let ([to], [pixel]) = (odd_out, odd_in) {
        *to = convert([*pixel; 2])[0];
    }
}

/// Widens two pixels at once, one in each half of a word. A field's top bits repeat below it, so that white is 255.
#[inline(always)]
fn unpack_565(both: u32, flip: u32) -> [[u8; 3]; 2] {
    let widen = |top: u32, bits: u32| (top | top >> bits) ^ flip;
    let red = widen(both >> 8 & 0x00f8_00f8, 5);
    let green = widen(both >> 3 & 0x00fc_00fc, 6);
    let blue = widen(both << 3 & 0x00f8_00f8, 5);
    [[red as u8, green as u8, blue as u8], [(red >> 16) as u8, (green >> 16) as u8, (blue >> 16) as u8]]
}

/// The brightness of two pixels at once. The weights are those of [`luma`], scaled to each field's range.
#[inline(always)]
fn luma_565(both: u32, flip: u32) -> [u8; 2] {
    let (red, green, blue) = (both >> 11 & 0x001f_001f, both >> 5 & 0x003f_003f, both & 0x001f_001f);
    let grey = (630 * red + 608 * green + 240 * blue + 0x0080_0080) >> 8 ^ flip;
    [grey as u8, (grey >> 16) as u8]
}

#[inline(always)]
fn pack_565([red, green, blue]: [u8; 3]) -> u16 {
    u16::from(red >> 3) << 11 | u16::from(green >> 2) << 5 | u16::from(blue >> 3)
}

fn decode_yuv(row: &[u8], column: usize, flip: u8, colours: &mut [[u8; 3]]) {
    let mut pairs = tail(row, column / 2 * 4).as_chunks().0.iter();
    let Some((first, colours)) = colours.split_at_mut_checked(column % 2) else { return };
    zip(first, &mut pairs).for_each(|(to, &pair)| *to = unpack_yuv(pair, flip)[1]);
    let (whole, last) = colours.as_chunks_mut();
    let (pairs, rest) = pairs.as_slice().split_at_checked(whole.len()).unwrap_or_default();
    zip(whole, pairs).for_each(|(to, &pair)| *to = unpack_yuv(pair, flip));
    zip(last, rest).for_each(|(to, &pair)| *to = unpack_yuv(pair, flip)[0]);
}

#[inline(always)]
fn unpack_yuv([left, u, right, v]: [u8; 4], flip: u8) -> [[u8; 3]; 2] {
    let (u, v) = (i32::from(u) - 128, i32::from(v) - 128);
    let round = |fixed: i32| (fixed + (1 << 15)) >> 16;
    let (red, green, blue) = (round(91881 * v), round(-22554 * u - 46802 * v), round(116130 * u));
    let level = |y: u8, tint: i32| (i32::from(y) + tint).clamp(0, 255) as u8 ^ flip;
    [
        [level(left, red), level(left, green), level(left, blue)],
        [level(right, red), level(right, green), level(right, blue)],
    ]
}

/// Two pixels, which share the mean of their colours.
#[inline(always)]
fn pack_yuv(left: [u8; 3], right: [u8; 3]) -> [u8; 4] {
    let sum = |a: u8, b: u8| i32::from(a) + i32::from(b);
    let (red, green, blue) = (sum(left[0], right[0]), sum(left[1], right[1]), sum(left[2], right[2]));
    let chroma = |fixed: i32| (((fixed + (1 << 16)) >> 17) + 128).clamp(0, 255) as u8;
    let u = chroma(-11058 * red - 21710 * green + 32768 * blue);
    let v = chroma(32768 * red - 27439 * green - 5329 * blue);
    [luma(left), u, luma(right), v]
}
