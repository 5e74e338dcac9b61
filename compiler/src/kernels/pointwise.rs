//! When a pointwise layer's sums fit three to a 64-bit word, and how its weights are packed.

use tinwork::kernels::{Arithmetic, Clamp, Conv, DType, Pointwise, Window};
use zerocopy::IntoBytes;

use super::{
    Choice,
    conv::{Filter, lengthen_rows},
    requantize::Fit,
};
use crate::{Result, ensure, invalid, plan::Call};

const BITS: u32 = Pointwise::FIELD_BITS;

pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>().filter(|_| choice.tuned_core().is_some_and(|core| core.has_dsp())) else {
        return;
    };
    let Window { rows, columns } = lengthen_rows(conv.window);
    let is_row = |axis: &tinwork::kernels::Axis| axis.taps == 1 && axis.padding == 0 && axis.span() <= axis.input;
    let is_int8 = (conv.arithmetic, conv.output) == (Arithmetic::I8, DType::I8);
    if is_int8 && conv.groups == 1 && rows.output == 1 && is_row(&rows) && is_row(&columns) && columns.output >= 6 {
        let pitches = [columns.input_pitch * columns.stride, columns.output_pitch];
        let kernel = Pointwise {
            pixels: columns.output,
            pitches,
            depth: conv.depth,
            channels: conv.channels,
            block: 2,
            shift: 1,
        };
        choice.offer("pointwise, three products a multiplication", |choice| {
            call(choice, &conv, kernel).map(|call| vec![call])
        });
    }
}

fn call(choice: &mut Choice<'_>, conv: &Conv, kernel: Pointwise) -> Result<Call> {
    ensure!((conv.depth | conv.channels).is_multiple_of(4), "its channels are not multiples of 4");
    ensure!(conv.clamp == Clamp { min: i8::MIN.into(), max: i8::MAX.into() }, "its activation is narrower than int8");
    // Beyond this many threes of pixels, widening the weights costs next to nothing.
    let threes = kernel.pixels.div_ceil(3);
    let kernels = (2..=threes.min(32))
        .rev()
        .map(|most| Pointwise { block: threes.div_ceil(threes.div_ceil(most)).max(2), ..kernel });
    let kernel = choice.affordable(kernels).ok_or_else(|| invalid!("its scratch would make the arena larger"))?;

    let filters = Filter::all(choice, conv)?;
    let span = |filter: &Filter| filter.channel.sums.end() - filter.channel.sums.start();
    let too_large = || invalid!("the sums of two neighbouring channels do not fit {BITS} bits together");
    if filters.chunks(2).any(|pair| pair.iter().map(span).sum::<i64>() >= 1 << BITS) {
        return Err(too_large());
    }
    let shift = filters.iter().map(|filter| filter.channel.finest_shift()).min().filter(|shift| *shift > 0);
    let fit = |filter: &Filter| {
        let channel = &filter.channel;
        Fit::search(channel, &channel.straight_ramp()?, shift? as u32, 0, -channel.sums.start(), false)
    };
    let fits = filters.iter().map(fit).collect::<Option<Vec<_>>>();
    let fits = fits.ok_or_else(|| {
        invalid!("no multiplication and shared shift give its results, as they mostly do after a ReLU")
    })?;

    let mut bytes = Vec::new();
    for (filters, fits) in filters.chunks(4).zip(fits.chunks(4)) {
        for (filters, fits) in filters.chunks(2).zip(fits.chunks(2)) {
            let [a, b] = [0, 1].map(|at| i64::from(fits[at].start));
            if a + filters[0].channel.sums.end() + b + filters[1].channel.sums.end() >= 1 << BITS {
                return Err(too_large());
            }
            bytes.extend((a + ((a + b) << BITS) + (b << (2 * BITS))).as_bytes());
        }
        fits.iter().for_each(|fit| bytes.extend([fit.multiplier, fit.addend].as_bytes()));
        bytes
            .extend((0..conv.depth as usize).flat_map(|at| filters.iter().map(move |filter| filter.weights[at] as u8)));
    }
    let kernel = Pointwise { shift: shift.unwrap_or(1) as u32, ..kernel };
    let operands = [choice.slot(0), choice.store(&bytes), choice.slot(4)];
    choice.call(kernel, &operands, cost(&kernel))
}

fn cost(kernel: &Pointwise) -> u64 {
    let [threes, depth, groups] = [kernel.pixels.div_ceil(3), kernel.depth, kernel.channels / 4].map(u64::from);
    let blocks = threes.div_ceil(kernel.block.into());
    threes * (groups * (9 * depth + depth / 8 + 98) + 10 * depth + 45)
        + blocks * (groups * (10 * depth + 35) + 250)
        + 400
}
