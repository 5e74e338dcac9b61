//! When the DSP matrix kernel applies, how its weights are packed, and what it costs.

use tinwork::kernels::{Arithmetic, Axis, Conv, DType, Epilogue, Gemm, Packing, Patches, Window};
use zerocopy::IntoBytes;

use super::{
    Choice,
    conv::{Filter, lengthen_rows, patches},
    requantize::{Channel, Ramp, first_multiple_in},
};
use crate::{Optimize, Result, ensure, plan::Call};

const GROUP: usize = Gemm::GROUP as usize;

pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>().filter(|_| choice.tuned_core().is_some_and(|core| core.has_dsp())) else {
        return;
    };
    // Depthwise layers have a kernel of their own.
    if conv.arithmetic.dtypes()[0].is_float() || conv.depth == 1 && conv.channels < Gemm::GROUP && conv.groups > 1 {
        return;
    }
    let window = lengthen_rows(conv.window);
    let filters = match Filter::all(choice, &conv) {
        Ok(filters) => filters,
        Err(reason) => return choice.offer("gemm", |_| Err(reason)),
    };
    let layer = Layer { conv, filters };
    if window.pixels() == 1 {
        return choice.offer("gemm, one pixel a tile", |choice| layer.calls(choice, &[(window, 0, 1)], false));
    }
    choice.offer("gemm, two pixels a tile", |choice| layer.calls(choice, &[(window, 0, 2)], true));
    // A second step costs code and keeps the output from overlapping the input, so it must save 3%.
    let (Window { rows, columns }, favours_speed) = (window, choice.settings.optimize == Optimize::Speed);
    if favours_speed && rows.output == 1 && columns.output % 2 == 1 && columns.output < 16 {
        let last = columns.output - 1;
        let parts = [(Window { rows, columns: Axis { output: last, ..columns } }, 0, 2), (window, last, 1)];
        choice.offer("gemm, with the odd pixel by itself", |choice| layer.calls(choice, &parts, false));
    }
}

struct Layer {
    conv: Conv,
    filters: Vec<Filter>,
}

impl Layer {
    /// A call for each group and each part. A part is the columns of a window from some column on, and its lanes.
    fn calls(&self, choice: &mut Choice<'_>, parts: &[(Window, u32, u32)], may_fit: bool) -> Result<Vec<Call>> {
        let (conv, input) = (&self.conv, self.conv.arithmetic.dtypes()[0]);
        let mut calls = Vec::new();
        for (group, filters) in self.filters.chunks(conv.channels as usize).enumerate() {
            let scheme = Scheme::best(conv, filters, may_fit)?;
            let mut stored = None;
            for (whole, first, lanes) in parts.iter().copied() {
                let (columns, skipped) = whole.columns.part(first..whole.columns.output);
                let window = Window { columns, ..whole };
                let patches = patches(conv, window);
                let mut gemm = Gemm {
                    patches,
                    steps: Gemm::steps_for(&patches),
                    direct_groups: 0,
                    channels: conv.channels,
                    lanes,
                    block: block(&patches, conv.channels, lanes, choice.settings.optimize),
                    packing: scheme.packing,
                    epilogue: scheme.epilogue,
                    shift: scheme.shift,
                    scale_pitch: u32::from(scheme.scales.iter().any(|scale| *scale != scheme.scales[0])),
                    output: conv.output,
                    output_zero_point: conv.output_zero_point,
                    clamp: conv.clamp,
                };
                gemm.direct_groups = gemm.direct_groups_for();
                let [weights, scales] = *stored.get_or_insert_with(|| {
                    [
                        choice.store(scheme.pack(&gemm, filters).as_bytes()),
                        choice.store(scheme.scales.concat().as_bytes()),
                    ]
                });
                let from = group * conv.depth as usize + (skipped * columns.input_pitch) as usize;
                let to = group * conv.channels as usize + (first * columns.output_pitch) as usize;
                let from = choice.slot(0).plus((from * input.size()) as isize);
                let to = choice.slot(4).plus((to * conv.output.size()) as isize);
                calls.push(choice.call(gemm, &[from, weights, scales, to], cost(&gemm))?);
            }
        }
        Ok(calls)
    }
}

/// The tiles to gather at a time: enough to hide the driver, within a budget of scratch.
fn block(patches: &Patches, channels: u32, lanes: u32, optimize: Optimize) -> u32 {
    const ENOUGH_MACS: u32 = 1 << 16;
    let budget = if optimize == Optimize::Speed { 4096 } else { 768 };
    let tile_values = patches.elements().next_multiple_of(2).saturating_mul(lanes);
    let wanted = ENOUGH_MACS.div_ceil(tile_values.saturating_mul(channels)).min(budget / 2 / tile_values).min(48);
    let tiles = patches.window.pixels().div_ceil(lanes);
    tiles.div_ceil(tiles.div_ceil(wanted.max(1)))
}

fn cost(gemm: &Gemm) -> u64 {
    let (patches, lanes, steps) = (&gemm.patches, u64::from(gemm.lanes), u64::from(gemm.steps));
    let (pixels, groups) = (u64::from(patches.window.pixels()), u64::from(gemm.groups()));
    let two_steps = match (lanes, gemm.packing) {
        (1, Packing::Summed) => 19,
        (1, Packing::Apart) => 23,
        (_, Packing::Summed) => 30,
        (_, Packing::Apart) => 36,
    };
    let (epilogue, finish) = match gemm.epilogue {
        Epilogue::Fitted => (if gemm.shift == 0 { 63 } else { 55 }, 12),
        Epilogue::Rounded => (36 + 27 * lanes, 12),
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

/// The arithmetic of one step, proved exact for its filters, with the constants of each channel and of the unused ones
/// that fill the last group.
struct Scheme {
    packing: Packing,
    epilogue: Epilogue,
    shift: u32,
    /// What each channel's sum starts from.
    starts: Vec<i32>,
    /// The words that follow each group's weights.
    fitted: Vec<[i32; 2]>,
    /// Each channel's words of scale, or one group's if all are the same.
    scales: Vec<Vec<i32>>,
}

impl Scheme {
    fn best(conv: &Conv, filters: &[Filter], may_fit: bool) -> Result<Self> {
        let unused = Channel { bias: 0, sums: 0..=0, ..filters[0].channel.clone() };
        let channels = filters.iter().map(|filter| &filter.channel).chain(std::iter::repeat(&unused));
        let channels: Vec<_> = channels.take(filters.len().next_multiple_of(GROUP)).collect();
        if conv.arithmetic == Arithmetic::I16Wide {
            let fits = |channel: &&Channel| Channel { bias: 0, ..(*channel).clone() }.has_headroom(0);
            ensure!(channels.iter().all(fits), "a sum of products can exceed 32 bits");
            return Ok(Self::plain(Epilogue::PlainWide, &channels));
        }
        let sums_fit = |pair: &[Filter]| match pair {
            [even, odd] => even.weights.iter().zip(&odd.weights).all(|(even, odd)| *even > i8::MIN || *odd >= 0),
            _ => true,
        };
        let (may_sum, is_byte) = (filters.chunks(2).all(sums_fit), conv.output == DType::I8);
        let fitted = || (may_fit && may_sum && is_byte).then(|| Self::fitted(&channels))?;
        let summed = || may_sum.then(|| Self::rounded(Packing::Summed, &channels))?;
        let apart = || is_byte.then(|| Self::rounded(Packing::Apart, &channels))?;
        Ok(fitted().or_else(summed).or_else(apart).unwrap_or_else(|| Self::plain(Epilogue::Plain, &channels)))
    }

    fn new(packing: Packing, epilogue: Epilogue, starts: Vec<i32>, mut scales: Vec<Vec<i32>>) -> Self {
        if scales.iter().all(|scale| *scale == scales[0]) {
            scales.truncate(GROUP);
        }
        Self { packing, epilogue, shift: 0, starts, fitted: Vec::new(), scales }
    }

    fn plain(epilogue: Epilogue, channels: &[&Channel]) -> Self {
        // A 32-bit sum wraps the same way wherever its bias is added, and a bias in the sum lets channels share a scale.
        let split =
            |channel: &Channel| if epilogue == Epilogue::Plain { (channel.bias as i32, 0) } else { (0, channel.bias) };
        let scale = |channel: &&Channel| {
            let bias = split(channel).1;
            vec![channel.multiplier.mantissa, channel.multiplier.shift, bias as i32, (bias >> 32) as i32]
        };
        Self::new(
            Packing::Apart,
            epilogue,
            channels.iter().map(|channel| split(channel).0).collect(),
            channels.iter().map(scale).collect(),
        )
    }

    fn rounded(packing: Packing, channels: &[&Channel]) -> Option<Self> {
        let constants = channels.iter().enumerate().map(|(index, channel)| {
            let extra_bits = if packing == Packing::Summed { extra_bits(index) } else { 0 };
            let shift = -channel.multiplier.shift;
            // The addend holds the zero point above the shift, and the product takes up to 30 bits more.
            let addend = (1..=30).contains(&shift).then(|| (2 * i64::from(channel.zero_point) + 1) << (shift - 1));
            match addend.filter(|addend| addend.abs() < 1 << 30 && channel.has_headroom(extra_bits.max(1))) {
                Some(addend) => {
                    Some(((channel.bias as i32) << extra_bits, vec![channel.multiplier.mantissa, addend as i32, shift]))
                }
                None => channel.constant().map(|result| (0, vec![0, result, 0])),
            }
        });
        let (starts, scales): (_, Vec<Vec<i32>>) = constants.collect::<Option<_>>()?;
        let shift = Some(scales[0][2]).filter(|shift| *shift < 24 && scales.iter().all(|scale| scale[2] == *shift));
        Some(Self { shift: shift.unwrap_or(0) as u32, ..Self::new(packing, Epilogue::Rounded, starts, scales) })
    }

    /// A shift that all channels share saves an instruction, but leaves some with a coarser multiplier.
    fn fitted(channels: &[&Channel]) -> Option<Self> {
        // The reference rounds negative sums differently, which no straight line follows.
        let is_straight = |channel: &Channel| {
            channel.result(*channel.sums.start()) >= channel.zero_point || channel.constant().is_some()
        };
        let ramps = channels
            .iter()
            .map(|channel| channel.ramp().filter(|_| is_straight(channel)))
            .collect::<Option<Vec<_>>>()?;
        let own_shift =
            |channel: &Channel| if channel.constant().is_some() { 12 } else { (-channel.multiplier.shift - 1).min(14) };
        let attempt = |shared: Option<i32>| {
            let fits = channels.iter().zip(&ramps).enumerate();
            let fits = fits.map(|(index, (channel, ramp))| {
                fit(channel, ramp, extra_bits(index), shared.unwrap_or(own_shift(channel)))
            });
            let (starts, fitted) = fits.collect::<Option<_>>()?;
            Some(Self {
                shift: shared.unwrap_or(0) as u32,
                fitted,
                ..Self::new(Packing::Summed, Epilogue::Fitted, starts, Vec::new())
            })
        };
        let shared = channels.iter().map(|channel| own_shift(channel)).min().filter(|shift| *shift > 0);
        shared.and_then(|shift| attempt(Some(shift))).or_else(|| attempt(None))
    }

    fn pack(&self, gemm: &Gemm, filters: &[Filter]) -> Vec<i32> {
        let positions: Vec<usize> =
            (0..gemm.patches.elements()).map(|element| gemm.position(element) as usize).collect();
        let weight = |channel: usize, element: usize| {
            filters.get(channel).map_or(0, |filter| i16::from(filter.weights[element]))
        };
        let is_summed = self.packing == Packing::Summed;
        let mut words = Vec::new();
        for first in (0..filters.len()).step_by(GROUP) {
            // An even channel's sum has the odd one's taken from it at the end.
            let carried =
                |channel: usize| if is_summed && channel.is_multiple_of(2) { self.starts[channel + 1] } else { 0 };
            words.extend((first..first + GROUP).map(|channel| self.starts[channel].wrapping_add(carried(channel))));
            let mut steps = vec![[[0_i16; 2]; 2]; gemm.steps as usize];
            for (element, position) in positions.iter().enumerate() {
                for (pair, halves) in steps[position / 2].iter_mut().enumerate() {
                    let (even, odd) = (weight(first + 2 * pair, element), weight(first + 2 * pair + 1, element));
                    halves[position % 2] = 256 * even + if is_summed { odd } else { odd & 0xff };
                }
            }
            words
                .extend(steps.as_flattened().iter().map(|[low, high]| i32::from(*high) << 16 | i32::from(*low as u16)));
            words.extend(self.fitted.iter().skip(first).take(GROUP).flatten());
        }
        words
    }
}

/// With summed weights, a channel's sum comes out times two to this power.
fn extra_bits(channel: usize) -> u32 {
    if channel.is_multiple_of(2) { 8 } else { 0 }
}

/// A start, a multiplier and an addend for which `((((sum << extra) + start) * multiplier >> 32) + addend) >> shift` is
/// exact, where `shift` is `base_shift + extra` and is also the addend's low byte.
fn fit(channel: &Channel, ramp: &Ramp, extra: u32, base_shift: i32) -> Option<(i32, [i32; 2])> {
    let shift = u32::try_from(base_shift).ok()? + extra;
    let nominal = match channel.constant() {
        Some(_) => 0x3779_b97f,
        None => i64::from(channel.multiplier.mantissa) >> (-channel.multiplier.shift - 1 - base_shift),
    };
    let (low, high) = (i128::from(*channel.sums.start()) << extra, i128::from(*channel.sums.end()) << extra);
    // Starts are tried upwards from one that centres the sums, which leaves the most room in the addition.
    let first_start = -(low + high) / 2;
    [0, 1, -1, 2].into_iter().find_map(|nudge| {
        let multiplier = i32::try_from(nominal + nudge).ok().filter(|multiplier| *multiplier > 0)?;
        let offsets = ramp.offsets(i64::from(multiplier) << extra, 32 + shift)?;
        let (step, known) = (i128::from(multiplier), first_start * i128::from(multiplier) + (i128::from(shift) << 32));
        let start = first_start + first_multiple_in(step, 1 << 40, offsets.start() - known..=offsets.end() - known)?;
        let rest = offsets.start() - start * step - (i128::from(shift) << 32);
        let addend = (-(-rest >> 40) << 8) + i128::from(shift);
        let fits = |sum: i128| {
            i32::try_from(sum + start).is_ok() && i32::try_from((((sum + start) * step) >> 32) + addend).is_ok()
        };
        (fits(low) && fits(high)).then_some((start as i32, [multiplier, addend as i32]))
    })
}
