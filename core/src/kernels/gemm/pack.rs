//! Packs weights that are known only at run time, such as those of a product of two activations.

use super::{DType, Gemm};
use crate::{
    Fault,
    schedule::{Call, Footprint, extent, product},
};

const GROUP: usize = Gemm::GROUP as usize;

crate::record! {
    /// Makes the weights of a [`Gemm`] with one tap, whose packing is [`Apart`](super::Packing::Apart) and whose
    /// epilogue is [`Plain`](super::Epilogue::Plain). It adds the group of ones for a weight zero point other than 0.
    ///
    /// Operands: int8 weights; a 32-bit bias for each channel; packed weights.
    pub struct PackWeights {
        /// Output channels.
        pub channels: u32,
        /// The weights of each, which lie side by side.
        pub depth: u32,
        /// Weights from one channel to the next.
        pub pitch: u32,
        /// The zero point of the values that they will multiply.
        pub input_zero_point: i32,
        /// Their own zero point.
        pub weight_zero_point: i32,
    }
}

crate::kernel!(PackWeights, "gemm_pack", version 1);

impl PackWeights {
    /// The words of the result.
    pub const fn words(&self) -> u32 {
        let groups = self.channels.div_ceil(Gemm::GROUP).saturating_add((self.weight_zero_point != 0) as u32);
        product(&[groups, self.depth.div_ceil(2).saturating_add(2), 2])
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.channels > 0 && self.depth > 0, "no weights")
            .read(DType::I8, extent(&[(self.channels, self.pitch), (self.depth, 1)]))
            .read(DType::I32, self.channels)
            .write(DType::U32, self.words())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [weights, bias, packed] = call.operands()?;
        let (weights, bias, packed) = (weights.view::<u8>()?, bias.view::<i32>()?, packed.view_mut::<u32>()?);
        let (channels, depth) = (call.channels as usize, call.depth as usize);
        let (group_words, groups) = (GROUP + 2 * depth.div_ceil(2), channels.div_ceil(GROUP));
        let shared = call.input_zero_point.wrapping_mul(call.weight_zero_point).wrapping_mul(depth as i32);
        for pair in 0..2 * groups {
            // Channels past the last repeat it, and their results are dropped.
            let [even, odd] = [2 * pair, 2 * pair + 1].map(|channel| channel.min(channels - 1));
            let rows =
                [weights.slice(even * call.pitch as usize, depth)?, weights.slice(odd * call.pitch as usize, depth)?];
            let (group, half) = (packed.slice(pair / 2 * group_words, group_words)?, pair % 2);
            for (at, (row, channel)) in rows.iter().zip([even, odd]).enumerate() {
                let sum = row.iter().fold(0_i32, |sum, weight| sum.wrapping_add((weight as i8).into()));
                let start =
                    bias.get(channel)?.wrapping_add(shared).wrapping_sub(call.input_zero_point.wrapping_mul(sum));
                group.set(2 * half + at, start as u32)?;
            }
            let both =
                |index| u32::from(rows[0].get(index).unwrap_or(0)) << 8 | u32::from(rows[1].get(index).unwrap_or(0));
            for step in 0..depth.div_ceil(2) {
                // The order of `Gemm::position`.
                let (first, gap) = if step < depth / 4 * 2 { (2 * step - step % 2, 2) } else { (2 * step, 1) };
                group.set(GROUP + 2 * step + half, both(first) | both(first + gap) << 16)?;
            }
        }
        let word = |index: usize| match index.checked_sub(GROUP) {
            None => 0,
            Some(at) if at / 2 < depth / 2 => 0x0101_0101,
            Some(_) => 0x0101,
        };
        packed.skip(groups * group_words)?.assign((0..group_words).map(word));
        Ok(())
    }
}
