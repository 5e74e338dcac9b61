//! A layer that adds another tensor to its results before it stores them.

use super::{DType, Epilogue, Gemm, Packing, driver, form::Form, isa, widen};
use crate::{
    Fault,
    kernels::Patches,
    schedule::{Call, Footprint, GENERAL},
};

crate::record! {
    /// A [`Gemm`] and the [`Add`](crate::kernels::Add) that follows it, as at the end of a residual block.
    ///
    /// Operands: those of the `Gemm`, then the other tensor, which is laid out as the output is.
    pub struct GemmAdd {
        /// The layer, which this kernel must [take](Self::takes).
        pub gemm: Gemm,
        /// What the layer's result and the other tensor are multiplied by.
        pub factors: [i32; 2],
        /// What is added to the products, before they are shifted right by [`SHIFT`](Self::SHIFT) and saturated.
        pub offset: i32,
    }
}

crate::kernel!(GemmAdd, "gemm_add_2x4_dsp", version 1);

impl GemmAdd {
    /// The fractional bits of the sum.
    pub const SHIFT: u32 = 22;

    /// Whether the tile stores all of this layer's results itself, in the way that a layer without an activation needs.
    pub const fn takes(gemm: &Gemm) -> bool {
        matches!(
            (gemm.lanes, gemm.packing, gemm.epilogue, gemm.output),
            (2, Packing::Summed, Epilogue::Rounded, DType::I8)
        ) && gemm.direct_groups == gemm.groups()
    }

    const fn footprint(&self) -> Footprint {
        self.gemm
            .footprint()
            .require(Self::takes(&self.gemm), "a layer that it cannot add to")
            .read(DType::I8, self.gemm.patches.window.output_extent(self.gemm.channels))
            .in_place()
            .with_form(Form { adds: 1, ..Form::of(&self.gemm) }.bits())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        const ANY: u64 = Form { adds: 1, ..Form::of_tile(2, Packing::Summed, Epilogue::Rounded, DType::I8) }.bits();
        let [input, weights, scales, scratch, output, other] = call.operands()?;
        let distance =
            other.view::<u8>()?.as_ptr().expose_provenance().wrapping_sub(output.view::<u8>()?.as_ptr().addr());
        let pieces = driver::Pieces {
            stage: (Form::from_bits(FORM).is_inside == 0).then_some(Patches::stage),
            widen: widen::select::<FORM>(&call.gemm),
            pair_tile: None,
            tile: Some(if FORM == GENERAL { isa::tile::<ANY, false> } else { isa::tile::<FORM, false> }),
            finish: None,
            residual: &super::tile::Residual { distance, factors: call.factors, offset: call.offset },
        };
        driver::run(&call.gemm, [input, weights, scales, scratch, output], &pieces)
    }
}
