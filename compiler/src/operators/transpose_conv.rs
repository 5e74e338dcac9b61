//! Transposed convolution, as one small ordinary convolution for each phase of the stride.
//!
//! Input position `i` and tap `k` add to output `i * stride + k - padding`. So outputs that are a stride apart use the
//! same taps, themselves a stride apart, on neighbouring inputs: a convolution of stride one with those taps reversed.

use tinwork::kernels::{Axis, Conv, Window};

use super::{Activation, Argument, Filtering, Inputs, Operator, Padding, Products, Slice, Slide};
use crate::{
    Result, Value, ensure,
    graph::{Element, TensorType},
    plan::{Dense, Lowering, View},
};

operators! {
    /// Spreads each pixel of `[batch, rows, columns, channels]` over a larger image, through
    /// `[outputs, rows, columns, channels]`: the gradient of `conv_2d`.
    pub struct TransposeConv2d as transpose_conv_2d(input: Value, filter: Value, bias: Option<Value>) -> Value {
        /// The rows and columns of the result.
        pub size: [usize; 2],
        /// Output rows and columns from one input to the next.
        pub stride: [usize; 2] = [1, 1],
        /// The padding of the convolution that would map the result to the input.
        pub padding: Padding,
        /// The fused activation.
        pub activation: Activation,
        /// The result's type and quantisation, if not the input's.
        pub output: Option<Element>,
    }
}

/// The outputs along one axis that use the same taps.
struct Phase {
    first_output: usize,
    first_input: usize,
    /// The tap that meets the earliest input. The others come before it in the filter.
    last_tap: usize,
    axis: Axis,
}

impl TransposeConv2d {
    fn slide(&self, filter: &TensorType) -> Slide {
        Slide { taps: [filter.shape[1], filter.shape[2]], stride: self.stride, dilation: [1, 1], padding: self.padding }
    }

    /// The sum for one pixel that no input reaches.
    fn products(&self, inputs: &Inputs<&TensorType>) -> Result<Products> {
        let ([.., all_depth], [channels, .., depth]) = (inputs[0].dims::<4>("input")?, inputs[1].dims::<4>("filter")?);
        ensure!(depth == all_depth, "its filter {} does not fit the channels of its input {}", inputs[1], inputs[0]);
        let mut filtering = Filtering::matrix(1, depth, channels);
        filtering.window.rows.input = 0;
        Products::new(filtering, [inputs[0], inputs[1]], inputs.get(2).copied(), self.output.as_ref(), self.activation)
    }

    /// The phases along axis 0 (rows) or 1 (columns) that some input reaches.
    fn phases(&self, axis: usize, [input, filter, output]: [&TensorType; 3]) -> Vec<Phase> {
        let (slide, stride, size) = (self.slide(filter), self.stride[axis], self.size[axis]);
        let [padding, _] = slide.padding(axis, size);
        let phase = |first_tap: usize| {
            let first_output = (first_tap + stride - padding % stride) % stride;
            let taps = (slide.taps[axis] - first_tap).div_ceil(stride);
            let latest = (first_output + padding) / stride;
            let first_input = latest.saturating_sub(taps - 1);
            let axis = Axis {
                input: input.shape[axis + 1].saturating_sub(first_input) as u32,
                output: size.saturating_sub(first_output).div_ceil(stride) as u32,
                taps: taps as u32,
                padding: (taps - 1).saturating_sub(latest) as u32,
                ..Axis::pointwise(
                    1,
                    input.strides()[axis + 1] as u32,
                    (output.strides()[axis + 1] as usize * stride.min(size)) as u32,
                )
            };
            Phase { first_output, first_input, last_tap: first_tap + (taps - 1) * stride, axis }
        };
        (0..stride.min(slide.taps[axis]))
            .map(phase)
            .filter(|phase| phase.axis.input > 0 && phase.axis.output > 0)
            .collect()
    }
}

impl Operator for TransposeConv2d {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let element = self.products(&inputs.map(|input| &input.ty))?.output;
        let output = element.shaped([inputs[0].shape[0], self.size[0], self.size[1], inputs[1].shape[0]]);
        output.check()?;
        // The forward convolution has the same limits on its attributes.
        let taps = self.slide(&inputs[1]).taps;
        self.slide(&inputs[1]).window([self.size[0].max(taps[0]), self.size[1].max(taps[1]), 1], 1)?;
        Ok(vec![output])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output, products) = (&inputs[0], &outputs[0], self.products(&inputs.map(|input| &input.ty))?);
        let [bias, scales] = products.store(plan, inputs.get(2));
        // The scales are in `products` already, and a slice could not keep them.
        let filter = Dense { ty: TensorType::new(inputs[1].dtype, inputs[1].shape.clone()), slot: inputs[1].slot };
        let [batch, channels, depth] = [input.shape[0], filter.shape[0], filter.shape[3]];
        let [down, across] = [0, 1].map(|axis| self.phases(axis, [input, &filter, output]));

        if down.len() < self.stride[0].min(self.size[0]) || across.len() < self.stride[1].min(self.size[1]) {
            let unreached = plan.temporary(output.shaped([channels]));
            plan.call(products.kernel, &[input.slot, filter.slot, bias, scales, unreached.slot])?;
            plan.copy(&unreached.view().broadcast(&output.shape), &output.view())?;
        }
        for (y, x) in down.iter().flat_map(|y| across.iter().map(move |x| (y, x))) {
            let window = Window { rows: y.axis, columns: x.axis };
            let taps = Slice {
                starts: vec![0, y.last_tap, x.last_tap, 0],
                sizes: vec![channels, y.axis.taps as usize, x.axis.taps as usize, depth],
                steps: vec![1, -(self.stride[0] as i64), -(self.stride[1] as i64), 1],
            };
            let weights = plan.derive(&taps, &filter)?.slot;
            let kernel = Conv { window, channel_pitch: window.taps() * depth as u32, ..products.kernel };
            let images = |dense: &Dense, row: usize, column: usize| {
                let pixel = dense.view().slice(1, row..row + 1).slice(2, column..column + 1);
                View { shape: vec![batch], strides: pixel.strides[..1].into(), ..pixel }
            };
            let views = [images(input, y.first_input, x.first_input), images(output, y.first_output, x.first_output)];
            plan.repeat_over(views, &|plan, [from, to]| plan.call(kernel, &[from, weights, bias, scales, to]))?;
        }
        Ok(())
    }
}
