//! Int8 convolution on cores without SIMD.

mod depthwise;
mod gemm;
mod scale;

use tinwork::{
    Core,
    kernels::{Arithmetic, Bundling, Conv, DType, Levels},
};

use super::{
    Choice,
    conv::{Filter, lengthen_rows},
};

pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(core @ (Core::M0Plus | Core::M3 | Core::Rv32)) = choice.tuned_core() else { return };
    let is_int8 = |conv: &Conv| conv.arithmetic == Arithmetic::I8 && i8::try_from(conv.input_zero_point).is_ok();
    let Some(conv) = choice.plain::<Conv>().filter(is_int8) else { return };
    let filters = match Filter::all(choice, &conv) {
        Ok(filters) => filters,
        Err(reason) => return choice.offer("gemm", |_| Err(reason)),
    };
    let layer = Layer::new(choice, core, Conv { window: lengthen_rows(conv.window), ..conv }, filters);
    if conv.depth == 1 && conv.output == DType::I8 {
        depthwise::offer(choice, &layer);
    }
    if conv.depth > 1 || conv.channels >= 4 || conv.groups == 1 {
        choice.offer("gemm, with weights as they are stored", |choice| gemm::calls(choice, &layer, Bundling::Bytes));
        if conv.window.pixels() > 1 {
            choice.offer("gemm, eight channels in five words", |choice| gemm::calls(choice, &layer, Bundling::Spread));
        }
    }
}

/// A plain call that the kernels could replace.
struct Layer {
    core: Core,
    conv: Conv,
    filters: Vec<Filter>,
    /// For each channel, what turns its sum of weights times values less their zero point into a position on its scale.
    biases: Vec<i32>,
    /// The scales, as far apart as the plain call's.
    scales: crate::plan::Slot,
}

impl Layer {
    fn new(choice: &mut Choice<'_>, core: Core, conv: Conv, filters: Vec<Filter>) -> Self {
        let sharing = if conv.scale_pitch == 0 { filters.len() } else { 1 };
        let scales: Vec<_> = filters.chunks(sharing).map(|filters| scale::fit(filters, conv.output)).collect();
        let bias = |(index, filter): (usize, &Filter)| {
            let weights: i64 = filter.weights.iter().copied().map(i64::from).sum();
            let centred = filter.channel.bias + i64::from(conv.input_zero_point) * weights;
            (centred as i32).wrapping_sub(scales[index / sharing].first)
        };
        let biases = filters.iter().enumerate().map(bias).collect();
        Self { core, conv, filters, biases, scales: choice.store(zerocopy::IntoBytes::as_bytes(&scales[..])) }
    }

    fn levels(&self) -> Levels {
        Levels { zero_point: self.conv.output_zero_point, clamp: self.conv.clamp }
    }
}
