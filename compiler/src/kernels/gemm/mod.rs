//! When the DSP matrix kernel applies, how a layer is cut into its steps, and what they cost.

mod scheme;

use std::ops::Range;

use scheme::Scheme;
use tinwork::kernels::{Arithmetic, Conv, Epilogue, Gemm, Multiplier, PackWeights, Packing, Patches, Window};
use zerocopy::IntoBytes;

use super::{
    Choice,
    conv::{Filter, lengthen_rows, patches},
    requantize::Channel,
};
use crate::{
    Optimize, Result, ensure, invalid,
    plan::{Call, Slot},
};

const GROUP: usize = Gemm::GROUP as usize;

pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>().filter(|_| choice.tuned_core().is_some_and(|core| core.has_dsp())) else {
        return;
    };
    // Depthwise layers have a kernel of their own.
    if conv.arithmetic.dtypes()[0].is_float() || conv.depth == 1 && conv.channels < Gemm::GROUP && conv.groups > 1 {
        return;
    }
    let conv = Conv { window: lengthen_rows(conv.window), ..conv };
    let (Window { rows, columns }, pixels) = (conv.window, conv.window.pixels());
    let whole = Part { columns: 0..columns.output, lanes: pixels.min(2) };
    let filters = match Filter::all(choice, &conv) {
        Ok(filters) => filters,
        Err(_) if conv.arithmetic == Arithmetic::I8 => {
            return choice.offer("gemm of any weights", |choice| unproved(choice, &conv, &whole));
        }
        Err(reason) => return choice.offer("gemm", |_| Err(reason)),
    };
    let name = if pixels == 1 { "gemm, one pixel a tile" } else { "gemm, two pixels a tile" };
    choice.offer(name, |choice| proved(choice, &conv, &filters, &[whole]));
    // A second step costs code and keeps the output from overlapping the input, so it is tried only where it can save 3%.
    if choice.settings.optimize == Optimize::Speed && rows.output == 1 && pixels % 2 == 1 && (3..16).contains(&pixels) {
        let parts = [Part { columns: 0..pixels - 1, lanes: 2 }, Part { columns: pixels - 1..pixels, lanes: 1 }];
        choice.offer("gemm, with the odd pixel by itself", |choice| proved(choice, &conv, &filters, &parts));
    }
}

/// Some columns of a layer, and the pixels that a tile takes of them.
struct Part {
    columns: Range<u32>,
    lanes: u32,
}

/// The calls for constant weights, with the fastest arithmetic that is exact for them.
fn proved(choice: &mut Choice<'_>, conv: &Conv, filters: &[Filter], parts: &[Part]) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for (group, filters) in filters.chunks(conv.channels as usize).enumerate() {
        // Fitted constants take flash for each channel, which does not pay for one pixel of a layer with one scale.
        let scheme = Scheme::best(conv, filters, conv.window.pixels() > 1 || conv.scale_pitch > 0)?;
        let step = Step { conv, group, scheme: &scheme, weight_zero_point: 0 };
        let weights = scheme.pack(&step.kernel(choice, &parts[0]), filters);
        let operands = [choice.store(weights.as_bytes()), choice.store(scheme.scales.concat().as_bytes())];
        for part in parts {
            calls.push(step.call(choice, part, operands)?);
        }
    }
    Ok(calls)
}

/// The calls for int8 weights that are computed or have a zero point, about whose sums nothing is proved.
fn unproved(choice: &mut Choice<'_>, conv: &Conv, whole: &Part) -> Result<Vec<Call>> {
    ensure!(conv.groups == 1, "its weights are computed or have a zero point, and it has groups");
    let multipliers = choice.constant::<Multiplier>(3).ok_or_else(|| invalid!("its scales are not constant"))?;
    let channel = |index: usize| Channel {
        bias: 0,
        multiplier: multipliers[index.min(conv.channels as usize - 1) * conv.scale_pitch as usize],
        zero_point: conv.output_zero_point,
        clamp: conv.clamp,
        sums: 0..=0,
    };
    let (count, zero_point) = (conv.channels as usize, conv.weight_zero_point);
    // The stored weights, whose sums the kernel corrects by the zero point times each pixel's sum of values.
    if let Ok(mut filters) = Filter::stored(choice, conv) {
        let unused = (count..count.next_multiple_of(GROUP))
            .map(|index| Filter { weights: vec![0; filters[0].weights.len()], channel: channel(index) });
        filters.extend(unused.collect::<Vec<_>>());
        filters.push(Filter { weights: vec![1; filters[0].weights.len()], channel: channel(0) });
        filters.extend(vec![filters[filters.len() - 1].clone(); GROUP - 1]);
        let mut scheme =
            Scheme::plain(Epilogue::Plain, &filters.iter().map(|filter| &filter.channel).collect::<Vec<_>>());
        scheme.scales.truncate(count.next_multiple_of(GROUP));
        let step = Step { conv, group: 0, scheme: &scheme, weight_zero_point: zero_point };
        let weights = scheme.pack(&step.kernel(choice, whole), &filters);
        let operands = [choice.store(weights.as_bytes()), choice.store(scheme.scales.concat().as_bytes())];
        return Ok(vec![step.call(choice, whole, operands)?]);
    }

    ensure!(conv.window.taps() == 1, "its weights are computed, and it has more than one tap");
    let channels: Vec<_> = (0..count.next_multiple_of(GROUP)).map(channel).collect();
    let scheme = Scheme::plain(Epilogue::Plain, &channels.iter().collect::<Vec<_>>());
    let (depth, input_zero_point) = (conv.depth, conv.input_zero_point);
    let pack = PackWeights {
        channels: conv.channels,
        depth,
        pitch: conv.channel_pitch,
        input_zero_point,
        weight_zero_point: zero_point,
    };
    let operands = [choice.temporary(4 * pack.words() as usize), choice.store(scheme.scales.concat().as_bytes())];
    let packing =
        choice.call(pack, &[choice.slot(1), choice.slot(2), operands[0]], 48 * u64::from(pack.words()) + 200)?;
    let step = Step { conv, group: 0, scheme: &scheme, weight_zero_point: zero_point };
    Ok(vec![packing, step.call(choice, whole, operands)?])
}

/// One of a layer's groups, with its arithmetic.
struct Step<'a> {
    conv: &'a Conv,
    group: usize,
    scheme: &'a Scheme,
    weight_zero_point: i32,
}

impl Step<'_> {
    fn kernel(&self, choice: &Choice<'_>, part: &Part) -> Gemm {
        let Self { conv, scheme, weight_zero_point, .. } = *self;
        let patches =
            patches(conv, Window { columns: conv.window.columns.part(part.columns.clone()).0, ..conv.window });
        let channels = conv.channels;
        let gemm = Gemm {
            patches,
            channels,
            steps: Gemm::steps_for(&patches),
            direct_groups: 0,
            lanes: part.lanes,
            block: block(&patches, channels, part.lanes, choice.settings.optimize),
            packing: scheme.packing,
            epilogue: scheme.epilogue,
            shift: scheme.shift,
            sharing: scheme.sharing,
            output: conv.output,
            weight_zero_point,
            output_zero_point: conv.output_zero_point,
            clamp: conv.clamp,
        };
        Gemm { direct_groups: gemm.direct_groups_for(), ..gemm }
    }

    fn call(&self, choice: &mut Choice<'_>, part: &Part, [weights, scales]: [Slot; 2]) -> Result<Call> {
        let (conv, gemm, columns) = (self.conv, self.kernel(choice, part), self.conv.window.columns);
        let from =
            self.group * conv.depth as usize + (columns.part(part.columns.clone()).1 * columns.input_pitch) as usize;
        let to = self.group * conv.channels as usize + (part.columns.start * columns.output_pitch) as usize;
        let from = choice.slot(0).plus((from * gemm.patches.dtype.size()) as isize);
        let to = choice.slot(4).plus((to * conv.output.size()) as isize);
        choice.call(gemm, &[from, weights, scales, to], cost(&gemm))
    }
}

/// The tiles to gather at a time: enough to hide the driver, within a budget of scratch.
fn block(patches: &Patches, channels: u32, lanes: u32, optimize: Optimize) -> u32 {
    const ENOUGH_MACS: u32 = 1 << 16;
    let budget = if optimize == Optimize::Speed { 3328 } else { 768 };
    let tile_values = patches.elements().next_multiple_of(2).saturating_mul(lanes);
    let wanted = ENOUGH_MACS.div_ceil(tile_values.saturating_mul(channels)).min(budget / 2 / tile_values).min(48);
    let tiles = patches.window.pixels().div_ceil(lanes);
    tiles.div_ceil(tiles.div_ceil(wanted.max(1)))
}

fn cost(gemm: &Gemm) -> u64 {
    let (patches, lanes, steps) = (&gemm.patches, u64::from(gemm.lanes), u64::from(gemm.steps));
    let (pixels, groups) =
        (u64::from(patches.window.pixels()), u64::from(gemm.groups()) + u64::from(gemm.weight_zero_point != 0));
    let two_steps = match (lanes, gemm.packing) {
        (1, Packing::Summed) => 19,
        (1, Packing::Apart) => 23,
        (_, Packing::Summed) => 30,
        (_, Packing::Apart) => 36,
    };
    let (epilogue, finish) = match gemm.epilogue {
        Epilogue::Fitted => (25 + lanes * if gemm.shift == 0 { 19 } else { 15 }, 12),
        Epilogue::Rounded | Epilogue::Mixed | Epilogue::Enlarged => (36 + 27 * lanes, 12),
        Epilogue::Plain | Epilogue::PlainWide => (16 + 4 * lanes, 32),
    };
    let (tiles, finished) = (pixels.div_ceil(lanes), groups - u64::from(gemm.direct_groups));
    let blocks = tiles.div_ceil(gemm.block.into());
    let segments = blocks + u64::from(patches.window.rows.output) * if patches.is_inside() { 1 } else { 3 };
    tiles * (groups * (steps * two_steps / 2 + steps / 3 + epilogue) + 16)
        + pixels * (3 * steps + 10 * u64::from(patches.runs()) + finished * 4 * finish)
        + segments * 60 * u64::from(patches.runs())
        + blocks * (200 + 250 * finished)
        + 300
}
