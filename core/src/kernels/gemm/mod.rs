//! Convolution, fully connected and matrix multiplication for cores with the DSP extension.
//!
//! The driver *gathers* the patches of a block of pixels into a panel of 16-bit values. A *tile* then multiplies one or
//! two pixels by four channels at a time, two products to an instruction, and its *epilogue* requantises the sums.
//!
//! The weights of each group of four channels are four words that start the sums, then two words for each *step* of
//! two patch elements, then for [`Epilogue::Fitted`] a multiplier and an addend for each channel. Each halfword of a
//! step holds an even channel's weight in its high byte and the next channel's in its low byte.

mod driver;
#[cfg(arm_dsp)]
mod dsp;
mod finish;
mod form;
mod pack;
#[cfg(not(arm_dsp))]
mod portable;
mod residual;
mod tile;
mod widen;

#[cfg(arm_dsp)]
use dsp as isa;
use form::Form;
pub(super) use form::unrolling;
pub use pack::PackWeights;
#[cfg(not(arm_dsp))]
use portable as isa;
pub use residual::GemmAdd;

use super::{Clamp, DType, Patches};
use crate::{
    Fault,
    schedule::{Call, Footprint, GENERAL, extent, product},
};

crate::choice! {
    /// How a halfword of a [`Gemm`]'s weights holds two of them.
    pub enum Packing {
        /// As `256 * even + odd`, which is multiplied as it is. The even channel's sum comes out 256 times too large
        /// and with the odd one's added, so it must fit 24 bits. This saves one instruction in five.
        Summed,
        /// As two bytes, for any weights.
        Apart,
    }
}

crate::choice! {
    /// How a [`Gemm`] turns sums into results.
    pub enum Epilogue {
        /// One multiplication and one shift, by constants that the compiler has proved exact for the channel. The low
        /// byte of the addend is the shift.
        Fitted,
        /// Both roundings of the reference, for a multiplier below one half. Each channel's scale is three words:
        /// mantissa, addend and right shift.
        Rounded,
        /// For multipliers on either side of one half. Each channel's scale is four words: mantissa; addend; the shift
        /// that makes its sum twice the reference's left-shifted one; and the right shift, with the top bit set unless it is 0.
        Mixed,
        /// As `Mixed`, where no channel has a right shift.
        Enlarged,
        /// The plain kernel's formula for 32-bit sums. Each channel's scale is four words: a
        /// [`Multiplier`](super::Multiplier) and two that are unused.
        Plain,
        /// The plain kernel's formula for 64-bit sums. Each channel's scale is a multiplier and a 64-bit bias.
        PlainWide,
    }
}

crate::choice! {
    /// Which of a [`Gemm`]'s scales are the same.
    pub enum Sharing {
        /// None are known to be.
        None,
        /// Those of every group are the first group's, as for the four gates of an LSTM.
        Groups,
        /// Those of every channel are the first channel's.
        Channels,
    }
}

impl Epilogue {
    const fn is_plain(self) -> bool {
        matches!(self, Self::Plain | Self::PlainWide)
    }

    /// The words in a group of weights.
    const fn group_words(self, steps: u32) -> u32 {
        steps.wrapping_mul(2).wrapping_add(if matches!(self, Self::Fitted) { 3 * Gemm::GROUP } else { Gemm::GROUP })
    }

    /// The words in a group of scales.
    const fn scale_words(self) -> u32 {
        match self {
            Self::Fitted => 0,
            Self::Rounded => 3 * Gemm::GROUP,
            Self::Mixed | Self::Enlarged | Self::Plain | Self::PlainWide => 4 * Gemm::GROUP,
        }
    }
}

crate::record! {
    /// A convolution with packed int8 weights and no groups.
    ///
    /// Operands: input; packed weights; scales; scratch; output.
    pub struct Gemm {
        /// The positions to compute, and the input that each sees.
        pub patches: Patches,
        /// Output channels.
        pub channels: u32,
        /// The pairs of patch elements in each sum: [`Gemm::steps_for`].
        pub steps: u32,
        /// The groups that the tile writes straight to the output: [`Gemm::direct_groups_for`]. The driver finishes the rest.
        pub direct_groups: u32,
        /// The pixels that a tile computes together: 1 or 2.
        pub lanes: u32,
        /// The tiles of pixels that are gathered at a time.
        pub block: u32,
        /// How the weights are packed.
        pub packing: Packing,
        /// How results are made.
        pub epilogue: Epilogue,
        /// The shift that every channel has, or 0 if they vary. In a fitted epilogue, even channels have 8 more.
        pub shift: u32,
        /// Which scales are the same, and so are stored for one group only.
        pub sharing: Sharing,
        /// The type of the output: int8 or int16.
        pub output: DType,
        /// The weights' zero point, for [`Epilogue::Plain`]. Unless it is 0, one more group of weights follows, of ones.
        pub weight_zero_point: i32,
        /// The output's zero point, for the plain epilogues.
        pub output_zero_point: i32,
        /// The fused activation.
        pub clamp: Clamp,
    }
}

crate::kernel!(Gemm, "gemm_2x4_dsp", version 1);

impl Gemm {
    /// The channels that a tile computes together.
    pub const GROUP: u32 = 4;

    /// The steps that these patches take.
    pub const fn steps_for(patches: &Patches) -> u32 {
        patches.elements().div_ceil(2)
    }

    /// The groups of channels. The last may be partly unused.
    pub const fn groups(&self) -> u32 {
        self.channels.div_ceil(Self::GROUP)
    }

    /// The whole groups, if the tile's saturation is all that their results need.
    pub const fn direct_groups_for(&self) -> u32 {
        let limit = if self.output.size() == 1 { i8::MAX as i32 } else { i16::MAX as i32 };
        let saturates = self.clamp.min == !limit && self.clamp.max == limit;
        if saturates && !self.epilogue.is_plain() { self.channels / Self::GROUP } else { 0 }
    }

    /// Words from one group's scales to the next's.
    const fn scale_pitch(&self) -> u32 {
        if matches!(self.sharing, Sharing::None) { self.epilogue.scale_words() } else { 0 }
    }

    const fn extra_groups(&self) -> u32 {
        (self.weight_zero_point != 0) as u32
    }

    /// The words of scratch for the panel, and after it for results that the driver finishes or a run with padding.
    const fn scratch_words(&self) -> [u32; 2] {
        let pixels = self.block.saturating_mul(self.lanes);
        let results = if self.direct_groups < self.groups() {
            product(&[pixels, Self::GROUP, 1 + self.extra_groups()])
        } else {
            0
        };
        let run = self.patches.staging_bytes().div_ceil(4);
        [pixels.saturating_mul(self.steps), if results > run { results } else { run }]
    }

    /// One run is widened from its first value on, and never read again, so its panel can grow over it.
    const fn scratch_lead(&self) -> Option<u32> {
        let patches = &self.patches;
        let is_vector = patches.window.pixels() == 1 && patches.runs() == 1 && patches.is_inside() && self.lanes == 1;
        if is_vector { Some(patches.run_bytes()) } else { None }
    }

    const fn footprint(&self) -> Footprint {
        let (window, [panel, staging]) = (&self.patches.window, self.scratch_words());
        let (input, scales) = (self.patches.dtype, self.epilogue.scale_words());
        Footprint::new()
            .require(self.patches.is_valid() && self.channels > 0 && self.block > 0, "an empty window")
            .require(
                matches!((input, self.output), (DType::I8 | DType::I16, DType::I8 | DType::I16)),
                "an unknown type",
            )
            .require(!matches!((self.epilogue, self.output), (Epilogue::PlainWide, DType::I8)), "wide sums for int8")
            .require(self.steps == Self::steps_for(&self.patches), "the wrong number of steps")
            .require(self.direct_groups == self.direct_groups_for(), "the wrong number of direct groups")
            .require(Form::exists(self) && self.shift < 24 && self.block <= 1 << 10, "no tile")
            .read(input, window.input_extent(self.patches.depth))
            .overlap(window.lead(input, self.output, self.channels))
            .read(DType::U32, product(&[self.groups() + self.extra_groups(), self.epilogue.group_words(self.steps)]))
            .read(DType::I32, extent(&[(self.groups(), self.scale_pitch()), (scales, 1)]))
            .scratch(DType::U32, panel.saturating_add(staging))
            .overlap(self.scratch_lead())
            .write(self.output, window.output_extent(self.channels))
            .with_form(Form::of(self).bits())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let form = const { Form::from_bits(FORM) };
        let pieces = driver::Pieces {
            stage: (form.is_inside == 0).then_some(Patches::stage),
            widen: widen::select::<FORM>(&call),
            pair_tile: (form.second_group > 0).then_some(isa::tile::<FORM, true>),
            tile: if FORM == GENERAL {
                tile::general(&call)
            } else {
                (form.has_single_group == 1).then_some(isa::tile::<FORM, false>)
            },
            finish: (form.is_direct == 0).then(|| finish::select::<FORM>(&call)),
            residual: core::ptr::null(),
        };
        if form.is_vector == 1 {
            driver::run_vector::<FORM>(&call, call.operands_inline()?, &pieces)
        } else {
            Self::run_blocks(&call, &pieces)
        }
    }

    /// Keeps the code that finds the operands out of each form.
    #[inline(never)]
    fn run_blocks(call: &Call<'_, Self>, pieces: &driver::Pieces) -> Result<(), Fault> {
        driver::run(call, call.operands()?, pieces)
    }
}
