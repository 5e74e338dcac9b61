//! Convolution, depthwise convolution and fully connected layers of int8.
//!
//! The whole input is first *staged*: copied to scratch with its padding, and made unsigned if the instruction set
//! needs that. Tiles then read each patch where it lies, one *step* at a time.
//!
//! The packed operand is rows of vectors. The channels come in *panels* of [`VectorConv::PANEL`] vectors, of which the
//! last may have fewer. A panel has a row that starts the sums of signed values and one for unsigned values, a row of
//! weights for each step, a row of mantissas and a row of shifts.

use super::{
    InstructionSet,
    isa::{Isa, Job, LANES, TRANSPOSE},
    stage::{BLOCK, stage},
    tile,
};
use crate::{
    Fault,
    kernels::{DType, Levels, Window},
    schedule::{ALIGNMENT, Call, Footprint, product},
};

crate::choice! {
    /// Which input channels an output channel of a [`VectorConv`] depends on.
    pub enum Mixing {
        /// All of them. A step is four values of a run, and each lane has a byte of weight for each.
        Dense,
        /// One. A step is a tap. A lane sees four channels' values, and has a weight for its own: see [`VectorConv::lane`].
        Depthwise,
    }
}

crate::record! {
    /// An int8 convolution on the host's vector unit.
    ///
    /// Operands: input; packed weights and scales; scratch; output.
    pub struct VectorConv {
        /// The best instruction set that it may use.
        pub limit: InstructionSet,
        /// How channels mix.
        pub mixing: Mixing,
        /// The positions to compute.
        pub window: Window,
        /// Input channels.
        pub depth: u32,
        /// How many times each input value is staged: a depthwise layer's multiplier, and otherwise 1.
        pub copies: u32,
        /// Output channels. If a depthwise layer has more than a staged pixel does, they go on into the next pixels.
        pub channels: u32,
        /// The input's zero point, which padding has.
        pub input_zero_point: i32,
        /// The output's zero point and clamp.
        pub levels: Levels,
    }
}

crate::kernel!(VectorConv, "conv_i8_vector", version 1);

impl VectorConv {
    /// The channels in a vector.
    pub const LANES: usize = LANES;
    /// The vectors in a panel.
    pub const PANEL: usize = 4;
    /// What is added to a value to make it unsigned.
    pub const OFFSET: u8 = 128;

    /// The position of a channel in each row of its panel.
    pub const fn lane(&self, channel: usize) -> usize {
        match self.mixing {
            Mixing::Dense => channel,
            Mixing::Depthwise => channel / LANES * LANES + TRANSPOSE[channel % LANES] as usize,
        }
    }

    /// The values of a filter that lie side by side when staged. Each such run starts a new step.
    pub const fn run_length(&self) -> u32 {
        match (self.mixing, self.window.columns.dilation) {
            (Mixing::Depthwise, _) => 1,
            (Mixing::Dense, 1) => self.depth.saturating_mul(self.window.columns.taps),
            (Mixing::Dense, _) => self.depth,
        }
    }

    /// The steps of a patch, as three nested loops of `(count, bytes)`.
    pub(super) const fn loops(&self) -> [(u32, u32); 3] {
        let Window { rows, columns } = &self.window;
        let down = (rows.taps, rows.dilation.wrapping_mul(self.row_bytes()));
        let along = (columns.taps, columns.dilation.wrapping_mul(self.pixel_bytes()));
        let run = (self.run_length().div_ceil(4), 4);
        match (self.mixing, columns.dilation) {
            (Mixing::Depthwise, _) => [(1, 0), down, along],
            (Mixing::Dense, 1) => [(1, 0), down, run],
            (Mixing::Dense, _) => [down, along, run],
        }
    }

    /// The steps in each sum.
    pub const fn steps(&self) -> u32 {
        let [outer, middle, inner] = self.loops();
        product(&[outer.0, middle.0, inner.0])
    }

    /// The rows in a panel.
    pub const fn rows(&self) -> u32 {
        self.steps().saturating_add(4)
    }

    /// The bytes in a staged pixel.
    pub(super) const fn pixel_bytes(&self) -> u32 {
        self.depth.saturating_mul(self.copies)
    }

    /// The pixels in a staged row.
    pub(super) const fn staged_width(&self) -> u32 {
        let further = match (self.mixing, self.channels.saturating_sub(1).checked_div(self.pixel_bytes())) {
            (Mixing::Depthwise, Some(pixels)) => pixels,
            _ => 0,
        };
        self.window.columns.span().saturating_add(further)
    }

    /// The bytes in a staged row.
    pub(super) const fn row_bytes(&self) -> u32 {
        self.staged_width().saturating_mul(self.pixel_bytes())
    }

    /// The bytes of scratch. Padding and the last step of a run reach less than a block too far, to no effect.
    pub const fn scratch_bytes(&self) -> u32 {
        self.window.rows.span().saturating_mul(self.row_bytes()).saturating_add(BLOCK as u32)
    }

    const fn footprint(&self) -> Footprint {
        let packed = product(&[self.channels.div_ceil(LANES as u32), self.rows(), LANES as u32]);
        Footprint::new()
            .require(self.window.is_valid() && self.pixel_bytes() > 0 && self.channels > 0, "an empty window")
            .read(DType::I8, self.window.input_extent(self.depth))
            .in_place()
            .read(DType::I32, packed)
            .aligned(ALIGNMENT as u32)
            .scratch(DType::U8, self.scratch_bytes())
            .aligned(ALIGNMENT as u32)
            .write(DType::I8, self.window.output_extent(self.channels))
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.limit.run(&call)
    }
}

impl Job for &Call<'_, VectorConv> {
    type Output = Result<(), Fault>;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> Self::Output {
        let [input, _, scratch, _] = self.operands()?;
        stage(self, input.view()?, scratch.view_mut()?, if I::IS_SIGNED { 0 } else { VectorConv::OFFSET })?;
        tile::compute(isa, self)
    }
}
