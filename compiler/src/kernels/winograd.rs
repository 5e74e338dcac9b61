//! When Winograd's 3x3 convolution is exact and pays, and how its weights are packed.

use tinwork::kernels::{Arithmetic, Conv, DType, Winograd};
use zerocopy::IntoBytes;

use super::{Choice, conv::Filter};
use crate::{Result, ensure, invalid, plan::Call};

/// The kernel recovers each sum times two to this power.
const EXTRA_BITS: i32 = 6;

pub(super) fn offer(choice: &mut Choice<'_>) {
    let is_3x3 = |conv: &Conv| {
        [conv.window.rows, conv.window.columns].iter().all(|axis| (axis.taps, axis.stride, axis.dilation) == (3, 1, 1))
    };
    let suits =
        |conv: &Conv| is_3x3(conv) && conv.groups == 1 && (conv.arithmetic, conv.output) == (Arithmetic::I8, DType::I8);
    if let Some(conv) =
        choice.plain::<Conv>().filter(suits).filter(|_| choice.tuned_core().is_some_and(|core| core.has_dsp()))
    {
        choice.offer("winograd", |choice| call(choice, &conv).map(|call| vec![call]));
    }
}

fn call(choice: &mut Choice<'_>, conv: &Conv) -> Result<Call> {
    ensure!(conv.depth.is_multiple_of(4), "its {} input channels are not a multiple of 4", conv.depth);
    let Conv { window, depth, channels, input_zero_point, output_zero_point, clamp, .. } = *conv;
    let with_block = |block| Winograd { window, depth, channels, input_zero_point, output_zero_point, block, clamp };
    let fours = with_block(1).patches().window.pixels().div_ceil(4);
    // Beyond sixteen patches, transforming the filters costs next to nothing.
    let kernels = (1..=fours.min(4)).rev().map(|most| with_block(fours.div_ceil(fours.div_ceil(most))));
    let kernel = choice.affordable(kernels).ok_or_else(|| {
        invalid!(
            "its {} bytes of scratch would make the arena larger",
            with_block(1).scratch_bytes().iter().sum::<u32>()
        )
    })?;

    let filters = Filter::all(choice, conv)?;
    let constants = filters.iter().map(constants).collect::<Option<Vec<_>>>();
    let constants = constants.ok_or_else(|| invalid!("a channel's sums or scale are too large or too small"))?;
    let mut weights = Vec::new();
    for pair in filters.chunks(2) {
        for first in (0..depth as usize).step_by(4) {
            for (filter, tap) in (0..2).flat_map(|filter| (0..9).map(move |tap| (filter, tap))) {
                let own =
                    pair.get(filter).map_or(&[0; 4][..], |filter| &filter.weights[tap * depth as usize + first..][..4]);
                weights.extend(own.iter().map(|weight| *weight as u8));
            }
        }
    }
    let operands = [choice.slot(0), choice.store(&weights), choice.store(constants.as_bytes()), choice.slot(4)];
    choice.call(kernel, &operands, cost(&kernel))
}

/// A channel's four words, unless its sums leave no room for the extra bits.
fn constants(Filter { weights, channel }: &Filter) -> Option<[i32; 4]> {
    if let Some(result) = channel.constant() {
        // A sum of zero is not negative, so nothing is taken from this addend.
        return Some([0, 0, result, 0]);
    }
    // The kernel adds 128 to every value.
    let bias = channel.bias - 128 * weights.iter().copied().map(i64::from).sum::<i64>();
    let shift = Some(-channel.multiplier.shift)
        .filter(|shift| (1..=17).contains(shift) && channel.has_headroom(EXTRA_BITS as u32))?;
    // Half for each of the reference's roundings, and the zero point.
    let addend = (1 + ((2 * channel.zero_point + 1) << shift)) << (EXTRA_BITS - 2);
    Some([(36 * bias) as i32, channel.multiplier.mantissa, addend, shift + EXTRA_BITS - 1])
}

fn cost(kernel: &Winograd) -> u64 {
    let [patches, depth, channels, block] =
        [kernel.patches().window.pixels(), kernel.depth, kernel.channels, kernel.block].map(u64::from);
    let (fours, pairs) = (patches.div_ceil(4), channels.div_ceil(2));
    let point = depth * if depth.is_multiple_of(16) { 9 } else { 11 } + 20;
    patches * (250 * depth + 500 * channels + 400)
        + fours.div_ceil(block) * pairs * depth * 130
        + fours * pairs * 36 * point
        + 600
}
