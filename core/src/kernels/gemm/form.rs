//! What a linked step fixes about the code that runs it.

use super::{DType, Epilogue, Gemm, Packing};

/// What the innermost loops are built for. Zeros and `false` leave a matter to be read from the step.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub lanes: u8,
    pub is_summed: bool,
    pub is_fitted: bool,
    /// The bytes in a result. Results of four bytes are bare sums.
    pub result_bytes: u8,
    /// The steps that are written out first.
    pub straight: u8,
    /// Whether a loop of [`Form::unrolled`] steps follows them.
    pub loops: bool,
    /// Whether all channels have the same scale.
    pub shares_scale: bool,
    /// See [`Gemm::shift`].
    pub shift: u8,
    /// The bytes in an input value.
    pub input_bytes: u8,
    /// The bytes in a run of the input.
    pub run_bytes: u8,
    /// Whether the input is one run, for one pixel.
    pub is_vector: bool,
    /// Whether no patch has padding.
    pub is_inside: bool,
    /// Whether the tile writes every result to the output itself.
    pub is_direct: bool,
}

impl Form {
    /// Longer runs gain little from being written out.
    const LONGEST_RUN: u32 = 64;

    /// The steps in a pass of the loop. With as many again before it, the tile still fits a 2 KiB code cache.
    pub const fn unrolled(lanes: u8) -> u32 {
        if lanes == 1 { 24 } else { 16 }
    }

    /// The form that is specialised to `gemm`.
    pub const fn of(gemm: &Gemm) -> Self {
        let (steps, unrolled, patches) = (gemm.steps, Self::unrolled(gemm.lanes as u8), &gemm.patches);
        let (loops, is_vector) = (steps > 2 * unrolled, patches.window.pixels() == 1 && patches.runs() == 1);
        let is_worth_fixing = patches.run_bytes() <= Self::LONGEST_RUN && !is_vector;
        Self {
            straight: if loops { (steps - 1) % unrolled + 1 } else { steps } as u8,
            loops,
            shares_scale: gemm.scale_pitch == 0 && matches!(gemm.epilogue, Epilogue::Rounded),
            shift: gemm.shift as u8,
            input_bytes: patches.dtype.size() as u8,
            run_bytes: if is_worth_fixing { patches.run_bytes() as u8 } else { 0 },
            is_vector: is_vector && patches.is_inside(),
            is_inside: patches.is_inside(),
            is_direct: gemm.direct_groups == gemm.groups(),
            ..Self::of_tile(gemm.lanes as u8, gemm.packing, gemm.epilogue, gemm.output)
        }
    }

    /// The general form of one kind of tile.
    pub const fn of_tile(lanes: u8, packing: Packing, epilogue: Epilogue, output: DType) -> Self {
        Self {
            is_summed: matches!(packing, Packing::Summed),
            is_fitted: matches!(epilogue, Epilogue::Fitted),
            result_bytes: if matches!(epilogue, Epilogue::Fitted | Epilogue::Rounded) {
                output.size() as u8
            } else {
                4
            },
            ..Self::of_widening(lanes, 1)
        }
    }

    /// The general form of one kind of widening.
    pub const fn of_widening(lanes: u8, input_bytes: u8) -> Self {
        Self { lanes, input_bytes, ..Self::from_bits(0) }
    }

    pub const fn bits(self) -> u64 {
        let tile = self.is_summed as u8
            | (self.is_fitted as u8) << 1
            | (self.loops as u8) << 2
            | (self.shares_scale as u8) << 3;
        let driver = self.is_vector as u8 | (self.is_inside as u8) << 1 | (self.is_direct as u8) << 2;
        u64::from_le_bytes([
            self.lanes,
            tile,
            self.result_bytes,
            self.straight,
            self.shift,
            self.input_bytes,
            self.run_bytes,
            driver,
        ])
    }

    pub const fn from_bits(bits: u64) -> Self {
        // The general form names no one tile, but code that it never runs must still assemble.
        let [lanes, tile, result_bytes, straight, shift, input_bytes, run_bytes, driver] =
            if bits == 0 { [1, 0, 4, 0, 0, 1, 0, 0] } else { bits.to_le_bytes() };
        Self {
            lanes,
            is_summed: tile & 1 != 0,
            is_fitted: tile & 2 != 0,
            result_bytes,
            straight,
            loops: tile & 4 != 0,
            shares_scale: tile & 8 != 0,
            shift,
            input_bytes,
            run_bytes,
            is_vector: driver & 1 != 0,
            is_inside: driver & 2 != 0,
            is_direct: driver & 4 != 0,
        }
    }
}
