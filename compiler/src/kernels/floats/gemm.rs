//! Packs and prices [`FloatGemm`].

use tinwork::kernels::{Conv, DType, FloatGemm, FloatWeights};
use zerocopy::IntoBytes;

use super::{super::conv::lengthen_rows, Choice, Weights, unit};
use crate::{Optimize, Result, ensure, plan::Call};

const GROUP: u32 = FloatGemm::GROUP;
const LANES: u32 = FloatGemm::LANES;

/// A call for each group.
pub(super) fn calls(choice: &mut Choice<'_>, conv: &Conv) -> Result<Vec<Call>> {
    let weights = Weights::of(choice, conv);
    let ignores_zeros = weights.as_ref().is_ok_and(Weights::are_finite);
    let dtype = conv.arithmetic.dtypes()[1];
    let has_rows = dtype == DType::F32 && (conv.window.taps() == 1 || conv.tap_pitch == conv.depth);
    // Packing fills the last group with zeros, which take flash.
    let packs_well = weights.is_ok() && conv.channels.is_multiple_of(GROUP);
    let packed = if has_rows && !packs_well { None } else { Some(weights?) };
    let layout = match dtype {
        _ if packed.is_none() => FloatWeights::Rows,
        DType::F32 => FloatWeights::Packed,
        DType::F16 => FloatWeights::Halves,
        _ => FloatWeights::Bytes,
    };
    let (Conv { depth, channels, channel_pitch: row_pitch, clamp, .. }, window) = (*conv, lengthen_rows(conv.window));
    let mut gemm =
        FloatGemm { window, depth, channels, unit: unit(choice), weights: layout, row_pitch, block: 0, clamp };
    // Padding is multiplied, where the plain kernel leaves it out.
    ensure!(gemm.patches().is_inside() || ignores_zeros, "it has padding, and its weights may not be finite");
    gemm.block = block(choice, &gemm);

    let call = |group: u32| {
        let first = group * channels;
        let [weights, scales] = match &packed {
            Some(weights) => {
                let scales = weights.scales.get(first as usize..(first + channels) as usize).unwrap_or_default();
                [choice.store(&pack(weights, &gemm, first)), choice.store(scales.as_bytes())]
            }
            None => [choice.slot(1).plus(4 * (first * row_pitch) as isize), choice.slot(3)],
        };
        let [input, bias, output] = [(0, group * conv.depth), (2, first), (4, first)]
            .map(|(operand, elements)| choice.slot(operand).plus(4 * elements as isize));
        choice.call(gemm, &[input, weights, bias, scales, output], cost(&gemm))
    };
    (0..conv.groups).map(call).collect()
}

/// The pixels to gather at a time: a few tiles if they are small, and single pixels if even one tile is too large.
fn block(choice: &Choice<'_>, gemm: &FloatGemm) -> u32 {
    if gemm.can_read_in_place() {
        return 0;
    }
    let (budget, pixels) = (if choice.settings.optimize == Optimize::Speed { 2048 } else { 512 }, gemm.window.pixels());
    let tile_bytes = gemm.patches().elements().saturating_mul(4 * LANES);
    let is_affordable = tile_bytes <= 4096 || choice.can_spare_scratch(&FloatGemm { block: LANES, ..*gemm });
    if is_affordable && pixels >= LANES { ((budget / tile_bytes).clamp(1, 8) * LANES).min(pixels) } else { 1 }
}

/// The weights of the step whose channels start at `first`.
fn pack(weights: &Weights<'_>, gemm: &FloatGemm, first: u32) -> Vec<u8> {
    let (mut packed, zero) = (Vec::new(), vec![0; weights.dtype.size()]);
    for group in (0..gemm.channels).step_by(GROUP as usize) {
        for element in 0..gemm.patches().elements() {
            for channel in group..group + GROUP {
                packed.extend_from_slice(if channel < gemm.channels {
                    weights.get(first + channel, element)
                } else {
                    &zero
                });
            }
        }
    }
    packed
}

fn cost(gemm: &FloatGemm) -> u64 {
    let (patches, window) = (gemm.patches(), &gemm.window);
    let (pixels, length) = (u64::from(window.pixels()), u64::from(patches.elements()));
    let stretch = if gemm.block == 0 { window.columns.output } else { gemm.block };
    let stretches = pixels.div_ceil(stretch.into());
    let tiles = (stretches * u64::from(stretch / LANES)).min(pixels / u64::from(LANES));
    let singles = pixels - tiles * u64::from(LANES);
    let widening = match gemm.weights {
        FloatWeights::Packed => 0,
        FloatWeights::Rows => 1,
        FloatWeights::Halves => 2,
        FloatWeights::Bytes => 8,
    };
    let group = tiles * (length * (43 + widening) + 180) + singles * (length * (14 + widening) + 70);
    let gathering = if gemm.block == 0 { 0 } else { pixels * (5 * length / 2 + 25 * u64::from(patches.runs()) + 200) };
    u64::from(gemm.channels.div_ceil(GROUP)) * group + 70 * (tiles + singles) + gathering + 40 * stretches + 200
}
