//! The tile of a [`VectorConv`]: the sums of some pixels by some vectors of channels, held in registers.
//!
//! Sizes are not checked again here: each is a part of an extent that the footprint computed without saturating.

#![allow(unsafe_code)]
// Counted loops over constants unroll where iterators and closures might not.
#![allow(clippy::needless_range_loop)]

use super::{
    Mixing, VectorConv,
    isa::{Isa, Job, LANES},
};
use crate::{
    Fault,
    kernels::{Levels, Window},
    schedule::Call,
};

type Words = [i32; LANES];

/// A loop over a tile's vectors, written out. Left as a loop, a long body sends all the sums to memory.
macro_rules! for_each_vector {
    ($vector:ident => $body:block) => { for_each_vector!($vector => $body, 0 1 2 3) };
    ($vector:ident => $body:block, $($index:literal)+) => {$(
        let $vector = $index;
        if $vector < VECTORS $body
    )+};
}

/// Computes the output of a step whose input has been staged.
#[inline(always)]
pub(super) fn compute(isa: impl Isa, call: &Call<'_, VectorConv>) -> Result<(), Fault> {
    let ([_, packed, scratch, output], conv) = (call.operands()?, &**call);
    let Window { rows, columns } = conv.window;
    let mut panel = Panel {
        conv,
        loops: conv.loops(),
        strides: [rows.stride.wrapping_mul(conv.row_bytes()), columns.stride.wrapping_mul(conv.pixel_bytes())],
        staged: scratch.view()?.as_ptr(),
        packed: packed.view()?.as_ptr(),
        rows: conv.rows() as usize,
        width: 0,
        channel: 0,
        output: output.view_mut()?.as_mut_ptr(),
    };
    while panel.channel < conv.channels as usize {
        panel.width = (conv.channels as usize - panel.channel).div_ceil(LANES).min(VectorConv::PANEL);
        match conv.mixing {
            Mixing::Dense => panel.compute::<_, false>(isa),
            Mixing::Depthwise => panel.compute::<_, true>(isa),
        }
        panel.packed = panel.packed.wrapping_add((panel.rows - 1) * panel.width);
    }
    Ok(())
}

/// The channels of one panel from some vector on. Its pointers lie in the operands of a running step.
#[derive(Clone, Copy)]
struct Panel<'a> {
    conv: &'a VectorConv,
    loops: [(u32, u32); 3],
    /// Staged bytes from one output row to the next, and from one column to the next.
    strides: [u32; 2],
    staged: *const u8,
    /// The first of these vectors in the panel's first row.
    packed: *const Words,
    rows: usize,
    /// The vectors in each row.
    width: usize,
    /// The first of these channels.
    channel: usize,
    output: *mut i8,
}

impl Panel<'_> {
    /// Moves through the panel in the largest tiles that the registers hold.
    #[inline(always)]
    fn compute<I: Isa, const DEPTHWISE: bool>(&mut self, isa: I) {
        let (mut left, has_few_pixels) = (self.width, self.conv.window.pixels() < 3);
        while left > 0 {
            let done = match (has_few_pixels, left) {
                (true, 4..) if I::IS_WIDE => isa.run(Tiles::<1, 4, DEPTHWISE>(self)),
                (true, 2..) => isa.run(Tiles::<1, 2, DEPTHWISE>(self)),
                (true, _) => isa.run(Tiles::<1, 1, DEPTHWISE>(self)),
                (_, 4..) if I::IS_WIDE => isa.run(Tiles::<5, 4, DEPTHWISE>(self)),
                (_, 2..) if I::IS_WIDE => isa.run(Tiles::<8, 2, DEPTHWISE>(self)),
                _ if I::IS_WIDE => isa.run(Tiles::<8, 1, DEPTHWISE>(self)),
                _ => isa.run(Tiles::<4, 1, DEPTHWISE>(self)),
            };
            (self.packed, self.channel) = (self.packed.wrapping_add(done), self.channel + done * LANES);
            left -= done;
        }
    }
}

/// Computes the next `VECTORS` vectors of a panel that has as many left, for every pixel.
struct Tiles<'a, const PIXELS: usize, const VECTORS: usize, const DEPTHWISE: bool>(&'a Panel<'a>);

impl<const PIXELS: usize, const VECTORS: usize, const DEPTHWISE: bool> Job for Tiles<'_, PIXELS, VECTORS, DEPTHWISE> {
    /// The vectors that were computed.
    type Output = usize;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> usize {
        let (panel, VectorConv { window: Window { rows, columns }, levels, channels, .. }) = (*self.0, *self.0.conv);
        let mut scales = [isa.scales(isa.splat(0), isa.splat(0)); VECTORS];
        for vector in 0..VECTORS {
            // SAFETY: the footprint gives the panel its rows, which end with these two.
            scales[vector] = unsafe {
                let mantissas = panel.packed.add((panel.rows - 2) * panel.width + vector);
                isa.scales(isa.vector(mantissas.read()), isa.vector(mantissas.add(panel.width).read()))
            };
        }
        let first_patch = panel.staged.wrapping_add(if DEPTHWISE { panel.channel } else { 0 });
        let (first_output, channels) = (panel.output.wrapping_add(panel.channel), channels as usize - panel.channel);
        let place = |y: usize, x: usize| {
            let patch = y * panel.strides[0] as usize + x * panel.strides[1] as usize;
            let output = y * rows.output_pitch as usize + x * columns.output_pitch as usize;
            (first_patch.wrapping_add(patch), first_output.wrapping_add(output))
        };
        let (height, width, mut y, mut x) = (rows.output as usize, columns.output as usize, 0, 0);
        while y < height {
            let (mut patches, mut outputs) = ([first_patch; PIXELS], [first_output; PIXELS]);
            if x + PIXELS <= width {
                for pixel in 0..PIXELS {
                    (patches[pixel], outputs[pixel]) = place(y, x + pixel);
                }
                (y, x) = if x + PIXELS == width { (y + 1, 0) } else { (y, x + PIXELS) };
            } else {
                // A tile that runs out of pixels computes some again.
                for pixel in 0..PIXELS {
                    (patches[pixel], outputs[pixel]) = place(y.min(height - 1), x);
                    (y, x) = if x + 1 == width { (y + 1, 0) } else { (y, x + 1) };
                }
            }
            // SAFETY: these are pixels of the window. The footprint gives each its patch, with room for a last step that
            // reaches further, and its channels.
            unsafe {
                let sums = Self::sums(isa, &panel, patches);
                let scaled = match levels.clamp.min >= levels.zero_point {
                    true => Self::scale::<I, true>(isa, sums, &scales),
                    false => Self::scale::<I, false>(isa, sums, &scales),
                };
                Self::store(isa, scaled, levels, outputs, channels);
            }
        }
        VECTORS
    }
}

impl<const PIXELS: usize, const VECTORS: usize, const DEPTHWISE: bool> Tiles<'_, PIXELS, VECTORS, DEPTHWISE> {
    /// # Safety
    ///
    /// Each of `patches` is the first tap of a staged patch.
    #[inline(always)]
    unsafe fn sums<I: Isa>(isa: I, panel: &Panel<'_>, patches: [*const u8; PIXELS]) -> [[I::Vector; PIXELS]; VECTORS] {
        let [outer, middle, inner] = panel.loops;
        let (mut row, mut sums) = (panel.packed.wrapping_add(panel.width), [[isa.splat(0); PIXELS]; VECTORS]);
        // SAFETY: the panel has two rows of starts, and one for each step. The caller vouches for the patches.
        unsafe {
            let starts = if I::IS_SIGNED { panel.packed } else { row };
            for vector in 0..VECTORS {
                sums[vector] = [isa.vector(starts.add(vector).read()); PIXELS];
            }
            // No count is zero. Saying so spares the sums a way round each loop.
            for i in 0..if DEPTHWISE { 1 } else { outer.0.max(1) } {
                for j in 0..middle.0.max(1) {
                    let mut offset = (i * outer.1 + j * middle.1) as usize;
                    for _ in 0..inner.0.max(1) {
                        row = row.add(panel.width);
                        for pixel in 0..PIXELS {
                            let values = patches[pixel].add(offset);
                            for vector in 0..VECTORS {
                                let (sum, weights) = (sums[vector][pixel], isa.vector(row.add(vector).read()));
                                sums[vector][pixel] = if DEPTHWISE {
                                    let values = values.cast::<[u8; LANES]>().add(vector).read();
                                    isa.sparse_dot(sum, isa.repeat(values), weights)
                                } else {
                                    isa.dot(sum, isa.splat(values.cast::<i32>().read_unaligned()), weights)
                                };
                            }
                        }
                        offset = offset.wrapping_add(if DEPTHWISE { inner.1 as usize } else { size_of::<i32>() });
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn scale<I: Isa, const RECTIFIED: bool>(
        isa: I,
        mut sums: [[I::Vector; PIXELS]; VECTORS],
        scales: &[I::Scales; VECTORS],
    ) -> [[I::Vector; PIXELS]; VECTORS] {
        for_each_vector!(vector => {
            for pixel in 0..PIXELS {
                sums[vector][pixel] = isa.scale::<RECTIFIED>(sums[vector][pixel], &scales[vector]);
            }
        });
        sums
    }

    /// # Safety
    ///
    /// Each of `outputs` is valid for `channels` writes, which reach into the last vector.
    #[inline(always)]
    unsafe fn store<I: Isa>(
        isa: I,
        scaled: [[I::Vector; PIXELS]; VECTORS],
        levels: Levels,
        outputs: [*mut i8; PIXELS],
        channels: usize,
    ) {
        let together = 4 / VECTORS;
        for set in 0..PIXELS.div_ceil(together) {
            let (first, mut four) = (set * together, [scaled[0][0]; 4]);
            for at in 0..4 {
                four[at] = scaled[at % VECTORS][(first + at / VECTORS) % PIXELS];
            }
            let results = isa.narrow::<DEPTHWISE>(four, levels);
            let (pixels, _) = results.as_chunks::<VECTORS>();
            for pixel in 0..together.min(PIXELS - first) {
                let to = outputs[first + pixel];
                // SAFETY: neither way writes more than `channels` results.
                unsafe {
                    if channels >= VECTORS * LANES {
                        to.cast::<[[i8; LANES]; VECTORS]>().write(pixels[pixel]);
                    } else {
                        for vector in 0..VECTORS {
                            isa.store(pixels[pixel][vector], to.add(vector * LANES), channels - vector * LANES);
                        }
                    }
                }
            }
        }
    }
}
