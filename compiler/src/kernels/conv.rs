//! The plain convolution, and what the kernels that replace it need to know about a layer.

use tinwork::kernels::{Arithmetic, Axis, Conv, Multiplier, Patches, Window};

use super::{
    Choice,
    requantize::{Channel, reachable_sums},
};
use crate::{KernelOption, Result, ensure, graph::Element, invalid};

/// Declares the options of every kernel for a convolution or a product of matrices.
pub(super) fn declare(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>() else { return };
    choice.allow(KernelOption::NoTiling);
    if conv.arithmetic.dtypes()[0].is_float() {
        choice.advise("quantising the layer to int8 would admit the integer kernels, and shrink its weights");
    }
}

/// Prices the plain kernel, which pays for each product, each tap and each result, and for its own code.
pub(super) fn estimate(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>() else { return };
    let results = u64::from(conv.window.pixels()) * u64::from(conv.outputs());
    choice.plain.cost = 8 * conv.macs() + results * (30 * u64::from(conv.window.taps()) + 80) + 1000;
}

/// One output channel of an integer convolution with constant int8 weights.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    /// For each tap in order, `depth` weights.
    pub weights: Vec<i8>,
    pub channel: Channel,
}

impl Filter {
    /// The filters of the plain call. One whose result is always the same gets weights of zero.
    pub(super) fn all(choice: &Choice<'_>, conv: &Conv) -> Result<Vec<Self>> {
        let [input, weight, _] = conv.arithmetic.dtypes();
        ensure!(!input.is_float() && weight.size() == 1, "it takes int8 weights and integer values");
        ensure!(conv.arithmetic != Arithmetic::I8RoundedOnce, "the layer rounds once");
        let unknown = || invalid!("the weights or the bias are not constant");
        let (weights, scales) =
            (choice.constant::<i8>(1).ok_or_else(unknown)?, choice.constant::<Multiplier>(3).ok_or_else(unknown)?);
        let is_wide = conv.arithmetic == Arithmetic::I16Wide;
        let narrow_bias = || choice.constant::<i32>(2).map(|bias| bias.into_iter().map(i64::from).collect());
        let biases: Vec<i64> = if is_wide { choice.constant(2) } else { narrow_bias() }.ok_or_else(unknown)?;
        Self::read(conv, &weights, biases, &scales)
    }

    /// The filters of an int8 layer with their stored weights, for a kernel that deals with the weights' zero point
    /// itself. Their biases hold the product of both zero points, and nothing is known about their sums.
    pub(super) fn stored(choice: &Choice<'_>, conv: &Conv) -> Result<Vec<Self>> {
        let mut filters = Self::all(choice, &Conv { weight_zero_point: 0, ..*conv })?;
        let (weights, biases) =
            (choice.constant::<i8>(1).unwrap_or_default(), choice.constant::<i32>(2).unwrap_or_default());
        let (input_zero_point, weight_zero_point) =
            (i64::from(conv.input_zero_point), i64::from(conv.weight_zero_point));
        for (index, filter) in filters.iter_mut().enumerate() {
            filter.weights = own_weights(conv, &weights, index).collect();
            let centred: i64 = filter.weights.iter().map(|weight| i64::from(*weight) - weight_zero_point).sum();
            filter.channel.bias = i64::from(biases[index]) - input_zero_point * centred;
        }
        Ok(filters)
    }

    /// The filters in the plain kernel's operands.
    pub fn read(conv: &Conv, weights: &[i8], biases: Vec<i64>, scales: &[Multiplier]) -> Result<Vec<Self>> {
        let (input, is_wide) = (conv.arithmetic.dtypes()[0], conv.arithmetic == Arithmetic::I16Wide);
        let filter = |(index, bias): (usize, i64)| {
            let weights = own_weights(conv, weights, index)
                .map(|weight| i8::try_from(i64::from(weight) - i64::from(conv.weight_zero_point)));
            let mut weights =
                weights.collect::<Result<Vec<_>, _>>().map_err(|_| invalid!("the weights have a zero point"))?;
            let wide = weights.iter().copied().map(i64::from);
            let mut channel = Channel {
                bias: bias.wrapping_sub(i64::from(conv.input_zero_point) * wide.clone().sum::<i64>()),
                multiplier: scales[index * conv.scale_pitch as usize],
                zero_point: conv.output_zero_point,
                clamp: conv.clamp,
                sums: reachable_sums(wide, Element::from(input).range()),
            };
            ensure!(channel.bias.unsigned_abs() < 1 << 48, "a bias is too large");
            if !is_wide && channel.constant().is_some() {
                weights.fill(0);
                channel = Channel { bias: channel.bias + channel.sums.start(), sums: 0..=0, ..channel };
            }
            Ok(Self { weights, channel })
        };
        biases.into_iter().enumerate().map(filter).collect()
    }
}

/// The stored weights of one output channel, in the order of a patch.
fn own_weights(conv: &Conv, weights: &[i8], channel: usize) -> impl Iterator<Item = i8> {
    let starts = (0..conv.window.taps() as usize)
        .map(move |tap| channel * conv.channel_pitch as usize + tap * conv.tap_pitch as usize);
    starts.flat_map(|start| &weights[start..start + conv.depth as usize]).copied()
}

/// The same window with its pixels in as few and as long rows as can be, since kernels pay for each row.
pub(super) fn lengthen_rows(window: Window) -> Window {
    let Window { rows, columns } = window;
    let is_pointwise = |axis: &Axis| axis.taps == 1 && axis.padding == 0 && axis.span() <= axis.input;
    let joins = |outer: u32, inner: u32| u64::from(outer) == u64::from(columns.output) * u64::from(inner);
    let step = |axis: &Axis| axis.input_pitch.saturating_mul(axis.stride);
    let single = Axis::pointwise(1, 0, 0);
    if is_pointwise(&columns) && columns.output == 1 {
        Window { rows: single, columns: rows }
    } else if is_pointwise(&rows)
        && is_pointwise(&columns)
        && joins(step(&rows), step(&columns))
        && joins(rows.output_pitch, columns.output_pitch)
    {
        Window { rows: single, columns: Axis::pointwise(window.pixels(), step(&columns), columns.output_pitch) }
    } else {
        window
    }
}

/// The patches of `conv` for `window`. Where pixels are small, staging a whole row costs less than treating its edges apart.
pub(super) fn patches(conv: &Conv, window: Window) -> Patches {
    const STAGING_BUDGET: u32 = 640;
    let dtype = conv.arithmetic.dtypes()[0];
    let staging = |staged| Patches { window, depth: conv.depth, dtype, padding: conv.input_zero_point, staged };
    let most = (1..=window.columns.output.min(STAGING_BUDGET))
        .rev()
        .find(|staged| staging(*staged).staging_bytes() <= STAGING_BUDGET);
    staging(if staging(0).is_inside() { 0 } else { most.unwrap_or(1) })
}
