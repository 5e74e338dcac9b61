//! What a linked step fixes about the code that runs it.

use super::{DType, Epilogue, Gemm, Packing, Sharing};

/// Declares a struct of small numbers, each with its width, that packs into the bits of a form.
macro_rules! packed {
    ($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $bits:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        pub(super) struct $name { $($(#[$field_meta])* pub $field: u32,)+ }

        impl $name {
            pub const fn bits(self) -> u64 {
                let mut bits = 0;
                $(bits = bits << $bits | self.$field as u64 & ((1 << $bits) - 1);)+
                bits << (u64::BITS $(- $bits)+)
            }

            const fn unpack(mut bits: u64) -> Self {
                Self { $($field: { bits = bits.rotate_left($bits); bits as u32 & ((1 << $bits) - 1) },)+ }
            }
        }
    };
}

packed! {
    /// What the innermost loops are built for. A zero leaves the matter to be read from the step.
    Form {
        lanes: 2,
        is_summed: 1,
        /// The number of an [`Epilogue`].
        epilogue: 3,
        /// The bytes in a result. Results of four bytes are bare sums.
        result_bytes: 3,
        /// The steps that are written out first.
        straight: 6,
        /// The steps in each pass of the loop that follows them, if one does.
        unrolled: 6,
        /// The bytes from one group's weights to the next's, for a vector whose whole groups are computed in twos.
        second_group: 12,
        /// Whether some group is left over from that.
        has_single_group: 1,
        /// The number of a [`Sharing`].
        sharing: 2,
        /// See [`Gemm::shift`].
        shift: 5,
        /// The bytes in an input value.
        input_bytes: 2,
        /// The bytes in a run of the input.
        run_bytes: 7,
        /// Whether the tile adds another tensor to its results.
        adds: 1,
        /// Whether the input is one run, for one pixel.
        is_vector: 1,
        /// Whether no patch has padding.
        is_inside: 1,
        /// Whether the tile writes every result to the output itself.
        is_direct: 1,
    }
}

impl Form {
    /// Longer runs gain little from being written out.
    const LONGEST_RUN: u32 = 64;

    /// The form that is specialised to `gemm`.
    pub const fn of(gemm: &Gemm) -> Self {
        let (steps, patches, is_summed) = (gemm.steps, &gemm.patches, matches!(gemm.packing, Packing::Summed));
        let is_vector = gemm.lanes == 1 && patches.window.pixels() == 1 && patches.runs() == 1 && patches.is_inside();
        let has_pairs = is_vector && is_summed && gemm.direct_groups >= 8 && 16 <= steps && steps <= 470;
        // As many steps as leave the tile inside a 2 KiB code cache.
        let (straight, unrolled) = unrolling(
            steps,
            if has_pairs {
                26
            } else if gemm.lanes == 1 {
                48
            } else {
                33
            },
        );
        Self {
            straight,
            unrolled,
            second_group: if has_pairs { 4 * gemm.epilogue.group_words(steps) } else { 0 },
            has_single_group: (!has_pairs || gemm.direct_groups % 2 == 1 || gemm.direct_groups < gemm.groups()) as u32,
            sharing: gemm.sharing as u32,
            // Layers that differ only in their shifts share a long tile, where one more instruction is nothing.
            shift: if is_vector && unrolled > 0 { 0 } else { gemm.shift },
            input_bytes: patches.dtype.size() as u32,
            run_bytes: if patches.run_bytes() <= Self::LONGEST_RUN && !is_vector { patches.run_bytes() } else { 0 },
            is_vector: is_vector as u32,
            is_inside: patches.is_inside() as u32,
            is_direct: (gemm.direct_groups == gemm.groups()) as u32,
            ..Self::of_tile(gemm.lanes, gemm.packing, gemm.epilogue, gemm.output)
        }
    }

    /// The general form of one kind of tile.
    pub const fn of_tile(lanes: u32, packing: Packing, epilogue: Epilogue, output: DType) -> Self {
        Self {
            is_summed: matches!(packing, Packing::Summed) as u32,
            epilogue: epilogue as u32,
            result_bytes: if epilogue.is_plain() { 4 } else { output.size() as u32 },
            ..Self::of_widening(lanes, 1)
        }
    }

    /// The general form of one kind of widening.
    pub const fn of_widening(lanes: u32, input_bytes: u32) -> Self {
        Self { lanes, input_bytes, result_bytes: 4, epilogue: Epilogue::Plain as u32, ..Self::unpack(0) }
    }

    pub const fn from_bits(bits: u64) -> Self {
        // The general form names no one tile, but code that it never runs must still assemble.
        if bits == 0 { Self::of_widening(1, 1) } else { Self::unpack(bits) }
    }

    pub const fn epilogue(self) -> Epilogue {
        match Epilogue::from_number(self.epilogue) {
            Some(epilogue) => epilogue,
            None => Epilogue::Plain,
        }
    }

    /// Whether groups are known to have the same scales.
    pub const fn shares_scales(self) -> bool {
        self.sharing != Sharing::None as u32
    }
}

/// At least one step to write out, and the longest loop for the rest, with at most `most` steps in both.
pub(in crate::kernels) const fn unrolling(steps: u32, most: u32) -> (u32, u32) {
    let mut unrolled = most - 1;
    while steps > most && unrolled > 1 {
        let straight = (steps - 1) % unrolled + 1;
        if straight + unrolled <= most {
            return (straight, unrolled);
        }
        unrolled -= 1;
    }
    (steps, 0)
}
