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
#[cfg(not(arm_dsp))]
mod portable;
mod tile;
mod widen;

#[cfg(arm_dsp)]
use dsp as isa;
use form::Form;
#[cfg(not(arm_dsp))]
use portable as isa;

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
        /// The plain kernel's formula for 32-bit sums. Each channel's scale is four words: a
        /// [`Multiplier`](super::Multiplier) and two that are unused.
        Plain,
        /// The plain kernel's formula for 64-bit sums. Each channel's scale is a multiplier and a 64-bit bias.
        PlainWide,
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
        /// 1 if each channel has its own scale, 0 if all have the same, which is then stored for one group.
        pub scale_pitch: u32,
        /// The type of the output: int8 or int16.
        pub output: DType,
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
        if saturates && !self.is_plain() { self.channels / Self::GROUP } else { 0 }
    }

    const fn is_plain(&self) -> bool {
        matches!(self.epilogue, Epilogue::Plain | Epilogue::PlainWide)
    }

    const fn group_words(&self) -> u32 {
        let constants = if matches!(self.epilogue, Epilogue::Fitted) { 3 * Self::GROUP } else { Self::GROUP };
        self.steps.wrapping_mul(2).wrapping_add(constants)
    }

    const fn group_scale_words(&self) -> u32 {
        Self::GROUP
            * match self.epilogue {
                Epilogue::Fitted => 0,
                Epilogue::Rounded => 3,
                Epilogue::Plain | Epilogue::PlainWide => 4,
            }
    }

    /// The words of scratch for the panel, and after it for results that the driver finishes or a run with padding.
    const fn scratch_words(&self) -> [u32; 2] {
        let pixels = self.block.saturating_mul(self.lanes);
        let results = if self.direct_groups < self.groups() { pixels.saturating_mul(Self::GROUP) } else { 0 };
        let run = self.patches.staging_bytes().div_ceil(4);
        [pixels.saturating_mul(self.steps), if results > run { results } else { run }]
    }

    const fn footprint(&self) -> Footprint {
        let (window, [panel, staging]) = (&self.patches.window, self.scratch_words());
        let (input, scales) = (self.patches.dtype, self.group_scale_words());
        Footprint::new()
            .require(self.patches.is_valid() && self.channels > 0 && self.block > 0, "an empty window")
            .require(
                matches!((input, self.output), (DType::I8 | DType::I16, DType::I8 | DType::I16)),
                "an unknown type",
            )
            .require(self.steps == Self::steps_for(&self.patches), "the wrong number of steps")
            .require(self.direct_groups == self.direct_groups_for(), "the wrong number of direct groups")
            .require(Form::exists(self) && self.shift < 24 && self.block <= 1 << 10 && self.scale_pitch <= 1, "no tile")
            .read(input, window.input_extent(self.patches.depth))
            .overlap(window.lead(input, self.output, self.channels))
            .read(DType::U32, product(&[self.groups(), self.group_words()]))
            .read(DType::I32, extent(&[(self.groups(), scales.saturating_mul(self.scale_pitch)), (scales, 1)]))
            .scratch(DType::U32, panel.saturating_add(staging))
            .write(self.output, window.output_extent(self.channels))
            .with_form(Form::of(self).bits())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let form = const { Form::from_bits(FORM) };
        let pieces = driver::Pieces {
            stage: (!form.is_inside).then_some(Patches::stage),
            widen: widen::select::<FORM>(&call),
            tile: if FORM == GENERAL { tile::general(&call) } else { isa::tile::<FORM> },
            finish: (!form.is_direct).then(|| finish::select::<FORM>(&call)),
        };
        if form.is_vector { driver::run::<true>(&call, &pieces) } else { driver::run::<false>(&call, &pieces) }
    }
}
