//! Cuts a patch into chunks that its lanes can hold, and packs and prices [`ScalarGemm`].

use tinwork::{
    Core,
    kernels::{Bundling, Patches, QuickScale, ScalarGemm},
};
use zerocopy::IntoBytes;

use super::{Choice, Filter, Layer};
use crate::{Optimize, Result, invalid, kernels::requantize::reachable_sums, plan::Call};

const GROUP: usize = ScalarGemm::GROUP as usize;

pub(super) fn calls(choice: &mut Choice<'_>, layer: &Layer, bundling: Bundling) -> Result<Vec<Call>> {
    let (conv, count) = (&layer.conv, layer.conv.channels as usize);
    let patches = Patches { staged: 1, ..crate::kernels::conv::patches(conv, conv.window) };
    // Each pixel of a block takes about 56 bytes of scratch, and each spread element 20.
    let (most_pixels, most_elements) = match (bundling, choice.settings.optimize) {
        (Bundling::Spread, Optimize::Speed) => (64, 144),
        (Bundling::Spread, _) => (12, 32),
        (Bundling::Bytes, Optimize::Speed) => (16, u32::MAX),
        (Bundling::Bytes, _) => (4, u32::MAX),
    };
    let pixels = conv.window.pixels();
    let call = |(group, filters): (usize, &[Filter])| {
        let gemm = ScalarGemm {
            patches,
            channels: conv.channels,
            bundling,
            width: width(&patches, filters, bundling, most_elements)?,
            block: pixels.div_ceil(pixels.div_ceil(most_pixels)).next_multiple_of(3).min(pixels),
            scale_pitch: conv.scale_pitch,
            output: conv.output,
            levels: layer.levels(),
        };
        let mut biases = layer.biases[group * count..][..count].to_vec();
        let weights = pack(&gemm, filters, &mut biases);
        let operands = [
            choice.slot(0).plus((group * conv.depth as usize) as isize),
            choice.store(&weights),
            choice.store(biases.as_bytes()),
            layer.scales.plus((group * count * conv.scale_pitch as usize * size_of::<QuickScale>()) as isize),
            choice.slot(4).plus((group * count * conv.output.size()) as isize),
        ];
        choice.call(gemm, &operands, cost(&gemm, layer.core))
    };
    layer.filters.chunks(count).enumerate().map(call).collect()
}

/// The numbers in a patch of each chunk's elements.
fn chunks(patches: &Patches, width: u32) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
    let [rows, runs, length, width] =
        [patches.window.rows.taps, patches.runs_per_row(), patches.run_length(), width].map(|size| size as usize);
    let spans = (0..runs).flat_map(move |run| {
        (0..length).step_by(width).map(move |first| run * length + first..run * length + length.min(first + width))
    });
    spans.map(move |span| (0..rows).flat_map(move |row| span.clone().map(move |at| row * runs * length + at)))
}

/// The width that gives the fewest chunks whose sums the lanes can hold. Tiles take four elements at a time.
fn width(patches: &Patches, filters: &[Filter], bundling: Bundling, most_elements: u32) -> Result<u32> {
    let (length, widest) = (patches.run_length(), (most_elements / patches.window.rows.taps).max(4));
    let even = (1..=length.div_ceil(4)).map(|count| length.div_ceil(count).next_multiple_of(4));
    let mut widths: Vec<_> = even.chain([2, 1]).map(|width| width.min(length)).collect();
    widths.dedup();
    let holds = |width: &u32| {
        chunks(patches, *width).all(|chunk| {
            let size =
                |filter: &Filter| chunk.clone().map(|at| u32::from(filter.weights[at].unsigned_abs())).sum::<u32>();
            filters.iter().all(|filter| size(filter) <= bundling.capacity())
        })
    };
    let found = widths.into_iter().filter(|width| *width <= widest).find(holds);
    found.ok_or_else(|| invalid!("one column of a filter is too much for a lane"))
}

/// The packed weights. A spread sum starts high enough never to be negative, which is taken from its bias.
fn pack(gemm: &ScalarGemm, filters: &[Filter], biases: &mut [i32]) -> Vec<u8> {
    let values = (i32::from(i8::MIN) - gemm.patches.padding, i32::from(i8::MAX) - gemm.patches.padding);
    let (mut bytes, offset) = (Vec::new(), if gemm.bundling == Bundling::Bytes { 0x80 } else { 0 });
    for (filters, biases) in filters.chunks(GROUP).zip(biases.chunks_mut(GROUP)) {
        let weight = |lane: usize, at: usize| filters.get(lane).map_or(0, |filter| filter.weights[at]);
        for chunk in chunks(&gemm.patches, gemm.width) {
            if gemm.bundling == Bundling::Spread {
                let sums = |lane| reachable_sums(chunk.clone().map(|at| weight(lane, at).into()), values);
                let starts = std::array::from_fn(|lane| -sums(lane).start() as i32);
                biases.iter_mut().zip(starts).for_each(|(bias, start)| *bias = bias.wrapping_sub(start));
                bytes.extend(Bundling::spread(starts).as_bytes());
            }
            bytes.extend(chunk.flat_map(|at| (0..GROUP).map(move |lane| weight(lane, at) as u8 ^ offset)));
        }
    }
    bytes
}

/// Modelled cycles, supposing that half of a ReLU's results are zero.
fn cost(gemm: &ScalarGemm, core: Core) -> u64 {
    let (patches, is_spread) = (&gemm.patches, gemm.bundling == Bundling::Spread);
    let (product, zero) = match (core, is_spread) {
        (Core::Rv32, true) => (19, 10),
        (Core::Rv32, false) => (28, 6),
        (_, true) => (22, 7),
        (_, false) => (26, 7),
    };
    let step = if patches.padding == i8::MIN.into() { (product + zero) / 2 } else { product };
    let [pixels, elements, rows, chunks] =
        [patches.window.pixels(), patches.elements(), patches.window.rows.taps, gemm.chunks()].map(u64::from);
    let pixel = elements * step + chunks * (20 * rows + if is_spread { 110 } else { 130 }) + 150;
    let block = chunks * 150 + if is_spread { 45 * elements } else { 0 } + if pixels > 1 { 450 } else { 100 };
    u64::from(gemm.channels.div_ceil(ScalarGemm::GROUP)) * (pixels * pixel + pixels.div_ceil(gemm.block.into()) * block)
        + 300
}
