//! Integer depthwise convolution on cores with the DSP extension.
//!
//! The costs are fitted to modelled Cortex-M4 cycles of linked layers.

mod parts;
mod pixels;
mod rows;
mod square;
mod wide;

use tinwork::{
    kernels::{Arithmetic, Attenuation, Axis, Conv, DType, Levels, Multiplier, Window},
    schedule::Kernel,
};

use self::parts::Part;
use super::{Choice, conv::Filter};
use crate::{
    Optimize, Result, ensure, invalid,
    plan::{Call, Slot},
};

/// Offers each kernel for a convolution whose groups have one input channel.
pub(super) fn offer(choice: &mut Choice<'_>) {
    wide::offer(choice);
    let Some(layer) = Layer::of(choice) else { return };
    choice.offer("depthwise, by pixels", |choice| pixels::calls(choice, &layer));
    let turned = layer.turned();
    // Only a kernel that finishes whole rows in order can write over its input.
    let may_turn = choice.settings.optimize == Optimize::Speed || layer.conv.window.columns.output == 1;
    for (direction, layer) in
        [("along rows", &layer), ("down columns", &turned)].into_iter().take(1 + usize::from(may_turn))
    {
        if (layer.conv.window.rows.taps, layer.conv.window.columns.taps) == (3, 3) {
            choice.offer(&format!("depthwise 3x3, {direction}"), |choice| square::calls(choice, layer));
        }
        choice.offer(&format!("depthwise, widened {direction}"), |choice| rows::calls(choice, layer));
    }
}

fn attenuation(filter: &Filter) -> Result<Attenuation> {
    Attenuation::new(filter.channel.multiplier).ok_or_else(|| invalid!("a channel's scale is one half or more"))
}

/// A plain call that the kernels could replace.
struct Layer {
    conv: Conv,
    filters: Vec<Filter>,
}

impl Layer {
    fn of(choice: &Choice<'_>) -> Option<Self> {
        let conv = choice.plain::<Conv>().filter(|_| choice.tuned_core().is_some_and(|core| core.has_dsp()))?;
        let is_int8 = (conv.arithmetic, conv.output) == (Arithmetic::I8, DType::I8);
        if !is_int8 || conv.depth != 1 || i8::try_from(conv.input_zero_point).is_err() {
            return None;
        }
        let mut filters = Filter::all(choice, &conv).ok()?;
        // A channel whose result never changes may have any scale, even zero, so it gets one that every kernel takes.
        for Filter { weights, channel } in &mut filters {
            if let Some(level) = channel.constant() {
                weights.fill(0);
                channel.sums = 0..=0;
                channel.bias = 4 * (i64::from(level) - i64::from(channel.zero_point));
                channel.multiplier = Multiplier::from_real(0.25);
            }
        }
        Some(Self { conv, filters })
    }

    /// The bias for a kernel that takes the zero point from its inputs itself.
    fn centred_bias(&self, filter: &Filter) -> i32 {
        let weights: i64 = filter.weights.iter().copied().map(i64::from).sum();
        (filter.channel.bias + i64::from(self.conv.input_zero_point) * weights) as i32
    }

    /// The same layer with rows and columns swapped.
    fn turned(&self) -> Self {
        let Window { rows, columns } = self.conv.window;
        let turn = |filter: &Filter| {
            let column = |at| filter.weights.iter().copied().skip(at).step_by(columns.taps as usize);
            Filter { weights: (0..columns.taps as usize).flat_map(column).collect(), ..filter.clone() }
        };
        let conv = Conv { window: Window { rows: columns, columns: rows }, ..self.conv };
        Self { conv, filters: self.filters.iter().map(turn).collect() }
    }

    fn levels(&self) -> Levels {
        Levels { zero_point: self.conv.output_zero_point, clamp: self.conv.clamp }
    }

    /// The filters of every channel's first output, then those of its second, and so on.
    fn filters_by_copy(&self) -> impl Iterator<Item = &Filter> {
        let copies = self.conv.channels as usize;
        (0..copies).flat_map(move |copy| self.filters.iter().skip(copy).step_by(copies))
    }

    /// Windows without dilation that together are the layer.
    fn undilated(&self) -> Result<Vec<Part>> {
        /// Each part is a step of its own.
        const MOST_PARTS: u64 = 16;
        let Window { rows, columns } = self.conv.window;
        let phases = |axis: Axis| if axis.taps > 1 { u64::from(axis.dilation) } else { 1 };
        ensure!(phases(rows) * phases(columns) <= MOST_PARTS, "its dilation is too large");
        Ok(Part::whole(self.conv.window).undilated())
    }
}

/// A call of `kernel`, which computes `part` from one operand of packed constants.
fn call(choice: &mut Choice<'_>, kernel: impl Kernel, part: &Part, packed: Slot, cost: u64) -> Result<Call> {
    let operands = [choice.slot(0).plus(part.input as isize), packed, choice.slot(4).plus(part.output as isize)];
    choice.call(kernel, &operands, cost)
}

/// The taps that are not padding, summed over all outputs.
pub(super) fn real_taps(axis: &Axis) -> u64 {
    (0..axis.output).map(|output| axis.taps_inside(output).0.len() as u64).sum()
}
