//! When the host's vector kernels apply, and how their weights are packed.
//!
//! Each is offered once for every instruction set, as a limit. The highest is the cheapest, and a processor that lacks
//! it takes the best that it has. The costs are rough: they serve only to put the variants in that order.

use tinwork::{
    Core,
    kernels::{
        Add, Arithmetic, Axis, Conv, DType, InstructionSet, Levels, Mixing, Multiplier, Pool, Pooling, VectorAdd,
        VectorConv, Window,
    },
};
use zerocopy::IntoBytes;

use super::{
    Choice,
    conv::{Filter, lengthen_rows},
    requantize::{Channel, reachable_sums},
};
use crate::{Result, ensure, plan::Slot};

const PANEL_CHANNELS: usize = VectorConv::PANEL * VectorConv::LANES;

/// Each limit, its name, and about how many cycles it takes for one step of one vector.
const LIMITS: [(InstructionSet, &str, u64); 5] = [
    (InstructionSet::Avx512Vnni, "vectors, up to AVX-512 VNNI", 1),
    (InstructionSet::AvxVnni, "vectors, up to AVX-VNNI", 2),
    (InstructionSet::Avx2, "vectors, up to AVX2", 3),
    (InstructionSet::NeonDot, "vectors, up to NEON with dot products", 4),
    (InstructionSet::Portable, "vectors, portable", 8),
];

/// Comes after the family that offers an [`Add`], whose proof it uses.
pub(super) fn offer(choice: &mut Choice<'_>) {
    if choice.tuned_core() != Some(Core::Host) {
        return;
    }
    let add = choice.variants.iter().flat_map(|variant| &variant.calls).find_map(|call| call.kernel::<Add>().copied());
    if let Some(add) = add {
        offer_add(choice, add);
    }
    let is_int8 = |conv: &Conv| (conv.arithmetic, conv.output) == (Arithmetic::I8, DType::I8);
    if let Some(conv) = choice.plain::<Conv>().filter(is_int8) {
        let layer = Filter::all(choice, &conv).and_then(|filters| convolution(&conv, filters));
        offer_layer(choice, layer, choice.slot(4));
    }
    if let Some(pool) =
        choice.plain::<Pool>().filter(|pool| (pool.pooling, pool.dtype) == (Pooling::Average, DType::I8))
    {
        offer_layer(choice, average(&pool), choice.slot(1));
    }
}

fn offer_add(choice: &mut Choice<'_>, add: Add) {
    let [outer @ .., length] = add.counts.map(u64::from);
    for (limit, name, cycles) in LIMITS {
        let cost = outer.iter().product::<u64>() * (40 + cycles * length.div_ceil(8));
        let operands = [0, 1, 2].map(|operand| choice.slot(operand));
        choice.offer(name, |choice| Ok(vec![choice.call(VectorAdd { limit, add }, &operands, cost)?]));
    }
}

fn offer_layer(choice: &mut Choice<'_>, layer: Result<Layer>, output: Slot) {
    let Layer { kernel, filters } = match layer.map(Layer::folded) {
        Ok(layer) => layer,
        Err(reason) => return choice.offer("vectors", |_| Err(reason)),
    };
    let group = |(group, filters): (usize, &[Filter])| {
        let packed: Vec<_> = filters.chunks(PANEL_CHANNELS).flat_map(|panel| pack(&kernel, panel)).collect();
        let [from, to] = [kernel.depth, kernel.channels].map(|pitch| group as isize * pitch as isize);
        [choice.slot(0).plus(from), choice.store(packed.as_bytes()), output.plus(to)]
    };
    let groups: Vec<_> = filters.chunks(kernel.channels as usize).enumerate().map(group).collect();
    let vectors = u64::from(kernel.window.pixels()) * u64::from(kernel.channels.div_ceil(VectorConv::LANES as u32));
    for (limit, name, cycles) in LIMITS {
        let cost = cycles * vectors * (u64::from(kernel.steps()) + 8) + u64::from(kernel.scratch_bytes()) / 16 + 100;
        choice.offer(name, |choice| {
            groups.iter().map(|operands| choice.call(VectorConv { limit, ..kernel }, operands, cost)).collect()
        });
    }
}

fn convolution(conv: &Conv, filters: Vec<Filter>) -> Result<Layer> {
    let is_depthwise = conv.depth == 1 && conv.groups > 1;
    let kernel = VectorConv {
        limit: InstructionSet::Portable,
        mixing: if is_depthwise { Mixing::Depthwise } else { Mixing::Dense },
        window: lengthen_rows(conv.window),
        depth: if is_depthwise { conv.groups } else { conv.depth },
        copies: if is_depthwise { conv.channels } else { 1 },
        channels: if is_depthwise { conv.outputs() } else { conv.channels },
        input_zero_point: conv.input_zero_point,
        levels: Levels { zero_point: conv.output_zero_point, clamp: conv.clamp },
    };
    Layer::new(kernel, filters)
}

/// An average as a depthwise layer, checked for every sum.
fn average(&Pool { window, channels, clamp, .. }: &Pool) -> Result<Layer> {
    /// Large weights make the first of the two roundings too fine to matter.
    const WEIGHT: i8 = 64;
    const MOST_TAPS: u32 = 1024;
    let is_inside = |axis: Axis| axis.padding == 0 && axis.span() <= axis.input;
    ensure!(is_inside(window.rows) && is_inside(window.columns), "some patches have padding");
    ensure!(window.taps() <= MOST_TAPS, "its patches are too large");
    let (weights, taps) = (vec![WEIGHT; window.taps() as usize], i64::from(window.taps()));
    let multiplier = Multiplier::from_real(1.0 / (f64::from(WEIGHT) * taps as f64));
    let sums = reachable_sums(weights.iter().copied().map(i64::from), (-128, 127));
    let channel = Channel { bias: 0, multiplier, zero_point: 0, clamp, sums };
    // Neither formula ever falls, so they agree everywhere if they do on both sides of each half.
    let near_halves = (0..128).flat_map(|level| [-1, 0, 1].map(|step| level * taps + (taps + 1) / 2 + step));
    let agrees = |sum: i64| {
        let mean = sum.signum() * ((sum.abs() + taps / 2) / taps);
        channel.result(sum * i64::from(WEIGHT)) == clamp.integer(mean as i32)
    };
    ensure!(near_halves.flat_map(|sum| [sum, -sum]).all(agrees), "no multiplier rounds as its division does");
    let kernel = VectorConv {
        limit: InstructionSet::Portable,
        mixing: Mixing::Depthwise,
        window,
        depth: channels,
        copies: 1,
        channels,
        input_zero_point: 0,
        levels: Levels { zero_point: 0, clamp },
    };
    Layer::new(kernel, vec![Filter { weights, channel }; channels as usize])
}

/// A kernel, and the filters of each of its calls: one for a depthwise layer, and otherwise one for each group.
struct Layer {
    kernel: VectorConv,
    filters: Vec<Filter>,
}

impl Layer {
    fn new(kernel: VectorConv, filters: Vec<Filter>) -> Result<Self> {
        let VectorConv { window, input_zero_point, levels: Levels { zero_point, clamp }, .. } = kernel;
        let levels = [input_zero_point, zero_point, clamp.min, clamp.max];
        ensure!(levels.iter().all(|level| i8::try_from(*level).is_ok()), "a zero point or a limit is not an int8");
        let tensors = u64::from(window.input_extent(kernel.depth)) + u64::from(window.output_extent(kernel.channels));
        ensure!(u64::from(kernel.scratch_bytes()) <= 16 * tensors + (1 << 16), "its window is nearly all padding");
        Ok(Self { kernel, filters: filters.into_iter().map(with_headroom).collect::<Result<_>>()? })
    }

    /// The same layer with neighbouring pixels taken as one, where they have too few channels to fill the lanes.
    fn folded(self) -> Self {
        let (kernel, columns) = (self.kernel, self.kernel.window.columns);
        let lanes = match kernel.mixing {
            Mixing::Dense if columns.dilation == 1 && self.filters.len() == kernel.channels as usize => {
                VectorConv::LANES
            }
            Mixing::Depthwise if columns.stride == 1 => PANEL_CHANNELS,
            _ => return self,
        };
        let fold = (2..=lanes as u32 / kernel.channels).rfind(|fold| columns.output.is_multiple_of(*fold));
        let Some(fold) = fold.filter(|_| columns.output_pitch == kernel.channels) else { return self };
        // A dense filter widens to the patches of all its pixels, with zeros for those of the others.
        let step = if kernel.mixing == Mixing::Dense { columns.stride } else { 0 };
        let widened = |pixel: u32, filter: &Filter| {
            let zeros = |pixels: u32| vec![0; (pixels * step * kernel.depth) as usize];
            let rows = filter.weights.chunks(filter.weights.len() / kernel.window.rows.taps as usize);
            let weights = rows.flat_map(|row| [&zeros(pixel), row, &zeros(fold - 1 - pixel)].concat()).collect();
            Filter { weights, channel: filter.channel.clone() }
        };
        let columns = Axis {
            output: columns.output / fold,
            taps: columns.taps + (fold - 1) * step,
            stride: columns.stride * fold,
            output_pitch: columns.output_pitch * fold,
            ..columns
        };
        Self {
            kernel: VectorConv {
                window: Window { columns, ..kernel.window },
                channels: kernel.channels * fold,
                ..kernel
            },
            filters: (0..fold)
                .flat_map(|pixel| self.filters.iter().map(move |filter| widened(pixel, filter)))
                .collect(),
        }
    }
}

/// The filter, if its sums can be doubled. One whose result never changes may have any bias and scale, so it gets tame ones.
fn with_headroom(Filter { mut weights, mut channel }: Filter) -> Result<Filter> {
    if let Some(level) = channel.constant() {
        weights.fill(0);
        let bias = i64::from(level) - i64::from(channel.zero_point);
        channel = Channel { bias, multiplier: Multiplier::from_real(1.0), sums: 0..=0, ..channel };
    }
    let Multiplier { mantissa, shift } = channel.multiplier;
    ensure!(mantissa >= 0 && (-31..31).contains(&shift), "a channel's scale is out of range");
    ensure!(channel.has_headroom(shift.max(0) as u32 + 1), "a channel's sum could overflow when doubled");
    Ok(Filter { weights, channel })
}

/// The rows of one panel.
fn pack(kernel: &VectorConv, filters: &[Filter]) -> Vec<i32> {
    let width = filters.len().next_multiple_of(VectorConv::LANES);
    let mut packed = vec![0; width * kernel.rows() as usize];
    for (index, Filter { weights, channel }) in filters.iter().enumerate() {
        let excess = i64::from(VectorConv::OFFSET) * weights.iter().copied().map(i64::from).sum::<i64>();
        let starts = [channel.bias, channel.bias - excess].map(|start| start as i32);
        let word = |step: &[i8]| match kernel.mixing {
            Mixing::Depthwise => i32::from(step[0] as u8) << (index % 4 * 8),
            Mixing::Dense => step.iter().rfold(0, |word, weight| word << 8 | i32::from(*weight as u8)),
        };
        let steps = weights.chunks(kernel.run_length() as usize).flat_map(|run| run.chunks(4)).map(word);
        let words = starts.into_iter().chain(steps).chain([channel.multiplier.mantissa, channel.multiplier.shift]);
        words.enumerate().for_each(|(row, word)| packed[row * width + kernel.lane(index)] = word);
    }
    packed
}
