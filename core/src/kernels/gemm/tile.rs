//! What a tile is given, and which tiles exist.

use super::{DType, Epilogue, Gemm, Packing, form::Form, isa};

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
    /// Read only by a tile that adds.
    pub residual: *const Residual,
}

/// What a tile adds to its results: see [`GemmAdd`](super::GemmAdd).
#[repr(C)]
pub(super) struct Residual {
    /// Bytes from a result to the value that is added to it.
    pub distance: usize,
    pub factors: [i32; 2],
    pub offset: i32,
}

/// Computes `Work`, all of whose pointers must be good for as much as it says, with no count zero. A specialised
/// tile must be of the work's form.
pub(super) type Tile = unsafe extern "C" fn(&Work);

impl Form {
    /// The general tile that `gemm` needs. Some serve two epilogues.
    const fn wanted(gemm: &Gemm) -> u64 {
        let epilogue = match gemm.epilogue {
            Epilogue::PlainWide => Epilogue::Plain,
            Epilogue::Enlarged => Epilogue::Mixed,
            other => other,
        };
        Self::of_tile(gemm.lanes, gemm.packing, epilogue, gemm.output).bits()
    }
}

/// Lists the tiles that exist. Firmware that loads images carries them all, so combinations that gain little are left out.
macro_rules! tiles {
    ($($lanes:literal $packing:ident $epilogue:ident $output:ident,)+) => {
        impl Form {
            pub const fn exists(gemm: &Gemm) -> bool {
                let wanted = Self::wanted(gemm);
                gemm.lanes <= 2 && ($(wanted == tiles!(@bits $lanes $packing $epilogue $output))||+)
            }
        }

        /// The tile for any number of steps, if its form [exists](Form::exists).
        pub(super) fn general(gemm: &Gemm) -> Option<Tile> {
            const TILES: &[(u64, Tile)] = &[$((
                tiles!(@bits $lanes $packing $epilogue $output),
                isa::tile::<{ tiles!(@bits $lanes $packing $epilogue $output) }, false>,
            )),+];
            let wanted = Form::wanted(gemm);
            TILES.iter().find(|(bits, _)| *bits == wanted).map(|(_, tile)| *tile)
        }
    };
    (@bits $lanes:literal $packing:ident $epilogue:ident $output:ident) => {
        Form::of_tile($lanes, Packing::$packing, Epilogue::$epilogue, DType::$output).bits()
    };
}

tiles! {
    2 Summed Fitted I8,
    2 Summed Rounded I8,
    2 Apart Rounded I8,
    2 Summed Mixed I16,
    2 Apart Plain I8,
    1 Summed Fitted I8,
    1 Summed Rounded I8,
    1 Apart Rounded I8,
    1 Summed Mixed I16,
    1 Apart Plain I8,
}
