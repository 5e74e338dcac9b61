//! Two ways for one multiplication to serve several channels, and how their sums are told apart again.

crate::choice! {
    /// How the weights of eight channels share words.
    pub enum Bundling {
        /// Bundling of 20 bits that overlap in five words, into which the weights are spread at run time. Each sum must
        /// lie in `0..2^20`.
        Spread,
        /// Unsigned bytes, as they are stored, with three multiplications for each word of four.
        Bytes,
    }
}

impl Bundling {
    /// The greatest sum of one channel's absolute weights for which any input gives sums that can be told apart.
    pub const fn capacity(self) -> u32 {
        match self {
            Self::Spread => (1 << 20) / 255,
            Self::Bytes => ((1 << 23) - (1 << 15)) / 255,
        }
    }

    /// The words that a tile reads for each element of a patch.
    pub(super) const fn step_words(self) -> usize {
        if matches!(self, Self::Spread) { 5 } else { 2 }
    }

    /// The words that a tile writes for each pixel.
    pub(super) const fn sum_words(self) -> usize {
        if matches!(self, Self::Spread) { 5 } else { 7 }
    }

    /// Eight numbers as [`Spread`](Self::Spread) lanes.
    #[inline(always)]
    pub const fn spread([a, b, c, d, e, f, g, h]: [i32; 8]) -> [i32; 5] {
        [
            a.wrapping_add(f << 20),
            b.wrapping_add(f << 8).wrapping_add(g << 28),
            c.wrapping_add(g << 16),
            d.wrapping_add(g << 4).wrapping_add(h << 24),
            e.wrapping_add(h << 12),
        ]
    }
}

/// Undoes [`Bundling::spread`]. Each word gives one whole lane, and above it more bits of those that the next word holds.
#[inline(always)]
pub(super) fn separate_spread(word: impl Fn(usize) -> u32, mut emit: impl FnMut(usize, i32)) {
    let mut split = |lane: usize, known: u32| {
        let rest = word(lane).wrapping_sub(known);
        emit(lane, (rest << 12 >> 12) as i32);
        rest >> 20
    };
    let f = split(0, 0);
    let above = split(1, f << 8);
    let (f, g) = (f | (above & 0xff) << 12, above >> 8);
    let g = g | split(2, g << 16) << 4;
    let above = split(3, g << 4);
    let (g, h) = (g | (above & 0xf) << 16, above >> 4);
    let h = h | split(4, h << 12) << 8;
    emit(5, f as i32);
    emit(6, g as i32);
    emit(7, h as i32);
}

/// What a word of [`Bundling::Bytes`] is multiplied as. Only Arm reverses bytes in one instruction.
#[inline(always)]
pub(super) const fn byte_factors(word: u32) -> [u32; 3] {
    [word, word >> 16, if cfg!(target_arch = "arm") { word.swap_bytes() } else { word >> 8 & 0x00ff_00ff }]
}

/// The sums of four channels, from those of their [`byte_factors`] and from the sum of the values.
#[inline(always)]
pub(super) fn separate_bytes(sums: [u32; 3], values: u32) -> [i32; 4] {
    let offsets = byte_factors(0x8080_8080);
    let signed = |at: usize| sums[at].wrapping_sub(values.wrapping_mul(offsets[at])) as i32;
    // Each of these is an even channel's sum plus 256 times the next one's, which it therefore gives to within 2^15.
    let (low, high) = (signed(0).wrapping_sub(signed(1) << 16), signed(1));
    let odd = |pair: i32, low_bits: i32| (pair >> 8) + i32::from(low_bits.wrapping_sub(pair >> 8) as i16);
    let (second, fourth) = if cfg!(target_arch = "arm") {
        let mixed = signed(2).wrapping_sub(high << 8).wrapping_sub(low << 24);
        let fourth = odd(high, mixed);
        (odd(low, (mixed.wrapping_sub(fourth) >> 16) + fourth), fourth)
    } else {
        let second = odd(low, signed(2));
        (second, odd(high, signed(2).wrapping_sub(second) >> 16))
    };
    [low.wrapping_sub(second << 8), second, high.wrapping_sub(fourth << 8), fourth]
}
