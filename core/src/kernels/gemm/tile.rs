//! What a tile is given, and the forms in which it is built.

use super::{DType, Epilogue, Gemm, Packing, isa};

/// The work of one call to a tile: `tiles` times, for one or two pixels, every group from `weights` to `weights_end`.
///
/// The assembly addresses these fields by position.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Work {
    /// The first result of the first pixel.
    pub output: *mut u8,
    /// Bytes from a tile's first pixel to its second. The second is stored first, so 0 leaves it out.
    pub lane_pitch: usize,
    /// For each tile and each step, a word for each lane.
    pub panel: *const u32,
    pub weights_end: *const u32,
    pub weights: *const u32,
    /// Bytes from one group's scales to the next's.
    pub scale_pitch: usize,
    pub scales: *const i32,
    pub tiles: usize,
    /// Bytes from one tile's panel to the next's.
    pub panel_pitch: usize,
    /// Bytes from the end of a tile's first pixel to the start of the next tile's.
    pub output_gap: usize,
}

/// Computes `Work`, all of whose pointers must be good for as much as it says, with no count zero.
pub(super) type Tile = unsafe extern "C" fn(&Work);

/// What a tile is built for.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub lanes: u8,
    pub is_summed: bool,
    pub is_fitted: bool,
    /// The bytes in a result. Results of four bytes are bare sums.
    pub result_bytes: u8,
    /// The steps that are written out first, or 0 if the number of steps is read from the work.
    pub straight: u8,
    /// Whether a loop of [`Form::unrolled`] steps follows them.
    pub loops: bool,
    /// See [`Gemm::shift`].
    pub shift: u8,
    /// The bytes in an input value.
    pub input_bytes: u8,
    /// The bytes in a run of the input, or 0 if they are read from the step.
    pub run_bytes: u8,
}

impl Form {
    /// Longer runs gain little from being written out.
    const LONGEST_RUN: u32 = 40;

    /// The steps in a pass of the loop. Twice as many still fit a 2 KiB code cache.
    pub const fn unrolled(lanes: u8) -> u32 {
        if lanes == 1 { 24 } else { 16 }
    }

    /// The form that is specialised to `gemm`.
    pub const fn of(gemm: &Gemm) -> Self {
        let (steps, unrolled, run_bytes) = (gemm.steps(), Self::unrolled(gemm.lanes as u8), gemm.patches.run_bytes());
        let loops = steps > 2 * unrolled;
        Self {
            straight: if loops { (steps - 1) % unrolled + 1 } else { steps } as u8,
            loops,
            shift: gemm.shift as u8,
            input_bytes: gemm.patches.dtype.size() as u8,
            run_bytes: if run_bytes <= Self::LONGEST_RUN { run_bytes as u8 } else { 0 },
            ..Self::general(gemm.lanes as u8, gemm.packing, gemm.epilogue, gemm.output)
        }
    }

    const fn general(lanes: u8, packing: Packing, epilogue: Epilogue, output: DType) -> Self {
        Self {
            lanes,
            is_summed: matches!(packing, Packing::Summed),
            is_fitted: matches!(epilogue, Epilogue::Fitted),
            result_bytes: if matches!(epilogue, Epilogue::Fitted | Epilogue::Rounded) {
                output.size() as u8
            } else {
                4
            },
            straight: 0,
            loops: false,
            shift: 0,
            input_bytes: 0,
            run_bytes: 0,
        }
    }

    pub const fn bits(self) -> u64 {
        let flags = self.is_summed as u8 | (self.is_fitted as u8) << 1 | (self.loops as u8) << 2;
        u64::from_le_bytes([
            self.lanes,
            flags,
            self.result_bytes,
            self.straight,
            self.shift,
            self.input_bytes,
            self.run_bytes,
            0,
        ])
    }

    pub const fn from_bits(bits: u64) -> Self {
        let [lanes, flags, result_bytes, straight, shift, input_bytes, run_bytes, _] = bits.to_le_bytes();
        let (is_summed, is_fitted, loops) = (flags & 1 != 0, flags & 2 != 0, flags & 4 != 0);
        // The general form names no tile, but code that is never run still mentions one.
        let (lanes, result_bytes) = if bits == 0 { (1, 4) } else { (lanes, result_bytes) };
        Self { lanes, is_summed, is_fitted, result_bytes, straight, loops, shift, input_bytes, run_bytes }
    }
}

/// Lists the tiles that exist. Firmware that loads images carries them all, so combinations that gain little are left out.
macro_rules! tiles {
    ($($lanes:literal $packing:ident $epilogue:ident $output:ident,)+) => {
        impl Form {
            pub const fn exists(gemm: &Gemm) -> bool {
                let wanted = Self::general(gemm.lanes as u8, gemm.packing, gemm.epilogue, gemm.output).bits();
                gemm.lanes <= 2 && ($(wanted == tiles!(@bits $lanes $packing $epilogue $output))||+)
            }
        }

        /// The tile for any number of steps, for a `gemm` whose form [exists](Form::exists).
        pub(super) fn general(gemm: &Gemm) -> Tile {
            const TILES: &[(u64, Tile)] = &[$((
                tiles!(@bits $lanes $packing $epilogue $output),
                isa::tile::<{ tiles!(@bits $lanes $packing $epilogue $output) }>,
            )),+];
            extern "C" fn nothing(_: &Work) {}
            let wanted = Form::general(gemm.lanes as u8, gemm.packing, gemm.epilogue, gemm.output).bits();
            TILES.iter().find(|(bits, _)| *bits == wanted).map_or(nothing, |(_, tile)| *tile)
        }
    };
    (@bits $lanes:literal $packing:ident $epilogue:ident $output:ident) => {
        Form::general($lanes, Packing::$packing, Epilogue::$epilogue, DType::$output).bits()
    };
}

tiles! {
    2 Summed Fitted I8,
    2 Summed Rounded I8,
    2 Summed Rounded I16,
    2 Apart Rounded I8,
    2 Apart Plain I8,
    1 Summed Rounded I8,
    1 Summed Rounded I16,
    1 Apart Rounded I8,
    1 Apart Plain I8,
}
