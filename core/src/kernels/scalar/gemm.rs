//! Convolution, fully connected and matrix multiplication.
//!
//! A *tile* multiplies each value of a patch by the weights of a *group* of eight channels, which share words as
//! [`Bundling`] says. It reads the input where it lies, and spends nothing on padding and little on values that equal the
//! zero point, as about half do after a ReLU. So its time depends on the input, and is greatest where none do.
//!
//! Bundling are narrow, so a patch is summed in *chunks*: every row of taps, and [`width`](ScalarGemm::width) elements of
//! one run in each. For each chunk of each group, the weights are five words that start the sums if the lanes are
//! spread, and then eight bytes for each element, row by row.

use super::{Bundling, QuickScale, driver, isa};
use crate::{
    Fault,
    kernels::{DType, Levels, Patches},
    schedule::{Call, Footprint, GENERAL, extent, product},
};

crate::record! {
    /// A convolution of int8 values with packed weights and no groups.
    ///
    /// Operands: input; packed weights; for each channel, what turns its sum into a position; [`QuickScale`]s; scratch;
    /// output.
    pub struct ScalarGemm {
        /// The positions to compute, and the input that each sees.
        pub patches: Patches,
        /// Output channels.
        pub channels: u32,
        /// How the channels of a group share words.
        pub bundling: Bundling,
        /// The elements of each row of taps in a chunk. The last chunk of a run may have fewer.
        pub width: u32,
        /// The pixels for which weights are spread at a time.
        pub block: u32,
        /// 1 if each channel has its own scale, 0 if they share one.
        pub scale_pitch: u32,
        /// The type of the output: int8 or int16.
        pub output: DType,
        /// The outputs.
        pub levels: Levels,
    }
}

crate::kernel!(ScalarGemm, "gemm_1x8_scalar", version 1);

/// The bits of a form. The low byte is the [`Bundling`], and the next the input's zero point.
const IS_LINE: u64 = 1 << 16;
const IS_WIDE: u64 = 1 << 17;

impl ScalarGemm {
    /// The channels that a tile computes together.
    pub const GROUP: u32 = 8;

    /// The chunks of a patch.
    pub const fn chunks(&self) -> u32 {
        let width = if self.width == 0 { 1 } else { self.width };
        self.patches.runs_per_row().saturating_mul(self.patches.run_length().div_ceil(width))
    }

    /// Whether the pixels lie in one row, and each patch is one run with no padding.
    const fn is_line(&self) -> bool {
        self.patches.window.rows.output == 1 && self.patches.runs() == 1 && self.patches.is_inside()
    }

    /// The words of scratch for a block's sums, for what the tile makes of one chunk, and for spread weights.
    #[inline(always)]
    pub(super) const fn scratch_words(&self, bundling: Bundling) -> [u32; 3] {
        let spread = if matches!(bundling, Bundling::Spread) { bundling.step_words() as u32 } else { 0 };
        [
            self.block.wrapping_mul(Self::GROUP),
            self.block.wrapping_mul(bundling.sum_words() as u32),
            self.patches.window.rows.taps.wrapping_mul(self.width).wrapping_mul(spread),
        ]
    }

    /// Every group reads a block's patches again, so the block's whole output must lie before the first of them.
    const fn lead(&self) -> Option<u32> {
        let (window, columns) = (&self.patches.window, &self.patches.window.columns);
        let written = extent(&[(self.block, columns.output_pitch), (self.channels, 1)]);
        match window.lead(DType::I8, self.output, written) {
            Some(lead) => lead.checked_add(columns.stride.saturating_mul(columns.input_pitch)),
            None => None,
        }
    }

    const fn footprint(&self) -> Footprint {
        let (patches, [sums, words, panel]) = (&self.patches, self.scratch_words(self.bundling));
        let starts = if matches!(self.bundling, Bundling::Spread) { product(&[self.chunks(), 5]) } else { 0 };
        let group_words = product(&[patches.elements(), 2]).saturating_add(starts);
        let is_wide = matches!(self.output, DType::I16);
        let form = self.bundling.form()
            | (patches.padding as u8 as u64) << 8
            | if self.is_line() { IS_LINE } else { 0 }
            | if is_wide { IS_WIDE } else { 0 };
        Footprint::new()
            .require(patches.is_valid() && self.channels > 0, "an empty window")
            .require(matches!((patches.dtype, self.output), (DType::I8, DType::I8 | DType::I16)), "an unknown type")
            .require(patches.padding as i8 as i32 == patches.padding, "a zero point out of range")
            .require(0 < self.width && self.width <= patches.run_length(), "chunks that are empty or too wide")
            .require(0 < self.block && self.block <= 1 << 10 && self.scale_pitch <= 1, "no tile")
            .read(DType::I8, patches.window.input_extent(patches.depth))
            .overlap(self.lead())
            .read(DType::U32, product(&[self.channels.div_ceil(Self::GROUP), group_words]))
            .read(DType::I32, self.channels)
            .read(DType::I32, product(&[extent(&[(self.channels, self.scale_pitch)]), QuickScale::WORDS]))
            .scratch(DType::U32, sums.saturating_add(words).saturating_add(panel))
            .write(self.output, patches.window.output_extent(self.channels))
            .with_form(form)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let has = |bit: u64, general: bool| if FORM == GENERAL { general } else { FORM & bit != 0 };
        let is_spread = call.bundling.unless_fixed(FORM) == Bundling::Spread;
        let tile = isa::tile::<FORM>(is_spread, call.patches.padding);
        let finish = if has(IS_WIDE, call.output == DType::I16) { driver::finish_wide } else { driver::finish };
        match (is_spread, has(IS_LINE, call.is_line())) {
            (true, true) => driver::run::<true, true>(&call, tile, finish),
            (true, false) => driver::run::<true, false>(&call, tile, finish),
            (false, true) => driver::run::<false, true>(&call, tile, finish),
            (false, false) => driver::run::<false, false>(&call, tile, finish),
        }
    }
}
