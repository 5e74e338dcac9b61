//! Operators that sum products of values and weights.

use tinwork::{
    kernels::{Arithmetic, Axis, Conv, Multiplier, Window},
    tensor::DType,
};
use zerocopy::IntoBytes;

use super::{Activation, Argument, Inputs, Operator, Padding, Slide, window_shape};
use crate::{
    Result, Value, bail, ensure,
    graph::{Element, Scaling, TensorType},
    plan::{Dense, Lowering, Slot},
};

operators! {
    /// Convolves `[batch, rows, columns, channels]` with `[outputs, rows, columns, channels / groups]`.
    pub struct Conv2d as conv_2d(input: Value, filter: Value, bias: Option<Value>) -> Value {
        /// Input rows and columns from one output to the next.
        pub stride: [usize; 2] = [1, 1],
        /// Input rows and columns from one tap to the next.
        pub dilation: [usize; 2] = [1, 1],
        /// What happens at the edges.
        pub padding: Padding,
        /// The fused activation.
        pub activation: Activation,
        /// The result's type and quantisation, if not the input's.
        pub output: Option<Element>,
    }

    /// Convolves each channel of `[batch, rows, columns, channels]` by itself, with `[1, rows, columns, outputs]`.
    pub struct DepthwiseConv2d as depthwise_conv_2d(input: Value, filter: Value, bias: Option<Value>) -> Value {
        /// Input rows and columns from one output to the next.
        pub stride: [usize; 2] = [1, 1],
        /// Input rows and columns from one tap to the next.
        pub dilation: [usize; 2] = [1, 1],
        /// What happens at the edges.
        pub padding: Padding,
        /// The fused activation.
        pub activation: Activation,
        /// The result's type and quantisation, if not the input's.
        pub output: Option<Element>,
    }

    /// Multiplies each run of `depth` input values by `[outputs, depth]`.
    pub struct FullyConnected as fully_connected(input: Value, filter: Value, bias: Option<Value>) -> Value {
        /// Keeps the input's leading axes, in place of flattening them to one.
        pub keep_dims: bool,
        /// Rounds each 8-bit result once, as LiteRT does for uint8 layers, rather than twice as TFLM does.
        pub round_once: bool,
        /// The fused activation.
        pub activation: Activation,
        /// The result's type and quantisation, if not the input's.
        pub output: Option<Element>,
    }
}

/// Where the weights of a sum of products lie, and which channels they join.
#[derive(Clone, Copy, Debug)]
pub struct Filtering {
    /// The positions to compute.
    pub window: Window,
    /// Sets of channels that do not mix.
    pub groups: usize,
    /// Input channels in each group.
    pub depth: usize,
    /// Output channels in each group.
    pub channels: usize,
    /// The filter's axis of output channels.
    pub channel_axis: usize,
    /// Weights from one output channel to the next, and from one tap to the next.
    pub pitches: [usize; 2],
}

/// A sum of products with all its types decided: the part that convolutions and matrix products share.
#[derive(Clone, Debug)]
pub struct Products {
    /// The plain kernel's parameters.
    pub kernel: Conv,
    /// The kernel's operand of scales.
    pub scales: Vec<u8>,
    /// The type of the result's elements.
    pub output: Element,
}

impl Products {
    /// Checks the types of input, filter and bias against each other, and works out the arithmetic.
    pub fn new(
        filtering: Filtering,
        [input, filter]: [&TensorType; 2],
        bias: Option<&TensorType>,
        output: Option<&Element>,
        activation: Activation,
    ) -> Result<Self> {
        let (output, outputs) = (output.unwrap_or(input).clone(), filtering.groups * filtering.channels);
        let arithmetic = arithmetic(input.dtype, filter.dtype, bias.map(|bias| bias.dtype))?;
        output.expect(if input.dtype == DType::I8 {
            &[DType::I8, DType::I16]
        } else {
            std::slice::from_ref(&input.dtype)
        })?;
        ensure!(outputs > 0 && filtering.depth > 0, "its filter {filter} is empty");
        if let Some(bias) = bias {
            ensure!(bias.elements() == outputs, "its bias is {bias}, for {outputs} output channels");
        }

        let (mut input_zero_point, mut output_zero_point) = (0, 0);
        let (weight_scales, weight_zero_point) = weight_scales(filter, filtering.channel_axis)?;
        let mut scales = weight_scales.as_bytes().to_vec();
        if !input.dtype.is_float() {
            let (from, to) = (input.quantization()?, output.quantization()?);
            let factor = |scale: &f32| f64::from(from.scale) * f64::from(*scale) / f64::from(to.scale);
            scales = weight_scales.iter().map(factor).map(Multiplier::from_real).collect::<Vec<_>>().as_bytes().into();
            (input_zero_point, output_zero_point) = (from.zero_point, to.zero_point);
        }
        let kernel = Conv {
            arithmetic,
            window: filtering.window,
            groups: filtering.groups as u32,
            depth: filtering.depth as u32,
            channels: filtering.channels as u32,
            channel_pitch: filtering.pitches[0] as u32,
            tap_pitch: filtering.pitches[1] as u32,
            scale_pitch: u32::from(weight_scales.len() > 1),
            input_zero_point,
            weight_zero_point,
            output: output.dtype,
            output_zero_point,
            clamp: activation.clamp(&output)?,
        };
        Ok(Self { kernel, scales, output })
    }

    /// The kernel's operands of bias and scales.
    pub fn store(&self, plan: &mut Lowering<'_>, bias: Option<&Dense>) -> [Slot; 2] {
        let no_bias = vec![0_u8; self.kernel.outputs() as usize * self.kernel.arithmetic.dtypes()[2].size()];
        [bias.map_or_else(|| plan.constant(&no_bias), |bias| bias.slot), plan.constant(&self.scales)]
    }

    /// Adds the step. The window covers one of the `batch` equal parts of `input` and of `output`.
    pub fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, output: &Dense, batch: usize) -> Result<()> {
        let [bias, scales] = self.store(plan, inputs.get(2));
        plan.repeat(batch, |plan, pass| {
            let [input, output] = [&inputs[0], output].map(|dense| pass.part(dense, batch));
            plan.call(self.kernel, &[input, inputs[1].slot, bias, scales, output])
        })
    }

    fn of(
        filtering: Filtering,
        inputs: &Inputs<&TensorType>,
        output: &Option<Element>,
        activation: Activation,
    ) -> Result<Self> {
        Self::new(filtering, [inputs[0], inputs[1]], inputs.get(2).copied(), output.as_ref(), activation)
    }
}

fn arithmetic(input: DType, filter: DType, bias: Option<DType>) -> Result<Arithmetic> {
    // With no bias to say otherwise, int16 sums are 64 bits wide, as they are in TFLM.
    let preferred = [Arithmetic::I16Wide].iter().chain(Arithmetic::ALL).copied();
    let mut matching = preferred.filter(|arithmetic| arithmetic.dtypes()[..2] == [input, filter]).peekable();
    ensure!(matching.peek().is_some(), "it cannot multiply {input} values by {filter} weights");
    match (matching.find(|arithmetic| bias.is_none_or(|bias| bias == arithmetic.dtypes()[2])), bias) {
        (Some(arithmetic), _) => Ok(arithmetic),
        (None, bias) => bail!("a bias of {} does not go with {input} values", bias.unwrap_or(input)),
    }
}

/// The scale of each output channel or of all, and the zero point that they share.
fn weight_scales(filter: &TensorType, channel_axis: usize) -> Result<(Vec<f32>, i32)> {
    match &filter.scaling {
        _ if filter.dtype.is_float() => Ok((Vec::new(), 0)),
        Scaling::None => bail!("its {} filter has no scale", filter.dtype),
        Scaling::Tensor(quantization) => Ok((vec![quantization.scale], quantization.zero_point)),
        Scaling::Channel { axis, scales, zero_points } => {
            ensure!(*axis == channel_axis, "its filter has scales along axis {axis}, not axis {channel_axis}");
            ensure!(zero_points.iter().all(|zero| *zero == 0), "its filter has a zero point for each channel");
            Ok((scales.to_vec(), 0))
        }
    }
}

/// An operator that is one sum of products.
pub(crate) trait Filter {
    /// The sum, the shape of the result, and how many times the window repeats.
    fn products(&self, inputs: &Inputs<&TensorType>) -> Result<(Products, Vec<usize>, usize)>;
}

macro_rules! filter_operators {
    ($($type:ty),+) => {$(
        impl Operator for $type {
            fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                let (products, shape, _) = self.products(&inputs.map(|input| &input.ty))?;
                Ok(vec![products.output.shaped(shape)])
            }

            fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                let (products, _, batch) = self.products(&inputs.map(|input| &input.ty))?;
                products.lower(plan, inputs, &outputs[0], batch)
            }
        }
    )+};
}

filter_operators!(Conv2d, DepthwiseConv2d, FullyConnected);

impl Filter for Conv2d {
    fn products(&self, inputs: &Inputs<&TensorType>) -> Result<(Products, Vec<usize>, usize)> {
        let [batch, rows, columns, all_depth] = inputs[0].dims("input")?;
        let [outputs, filter_rows, filter_columns, depth] = inputs[1].dims("filter")?;
        let groups = all_depth.checked_div(depth).unwrap_or(0);
        let divides = groups > 0 && groups * depth == all_depth && outputs.is_multiple_of(groups);
        ensure!(divides, "its filter {} does not fit the channels of its input {}", inputs[1], inputs[0]);
        let taps = [filter_rows, filter_columns];
        let slide = Slide { taps, stride: self.stride, dilation: self.dilation, padding: self.padding };
        let window = slide.window([rows, columns, all_depth], outputs)?;
        let pitches = [filter_rows * filter_columns * depth, depth];
        let filtering = Filtering { window, groups, depth, channels: outputs / groups, channel_axis: 0, pitches };
        let products = Products::of(filtering, inputs, &self.output, self.activation)?;
        Ok((products, window_shape(batch, &window, outputs).into(), batch))
    }
}

impl Filter for DepthwiseConv2d {
    fn products(&self, inputs: &Inputs<&TensorType>) -> Result<(Products, Vec<usize>, usize)> {
        let [batch, rows, columns, groups] = inputs[0].dims("input")?;
        let [one, filter_rows, filter_columns, outputs] = inputs[1].dims("filter")?;
        let divides = one == 1 && groups > 0 && outputs.is_multiple_of(groups);
        ensure!(divides, "its filter {} does not fit the channels of its input {}", inputs[1], inputs[0]);
        let taps = [filter_rows, filter_columns];
        let slide = Slide { taps, stride: self.stride, dilation: self.dilation, padding: self.padding };
        let window = slide.window([rows, columns, groups], outputs)?;
        let (channels, pitches) = (outputs / groups, [1, outputs]);
        let filtering = Filtering { window, groups, depth: 1, channels, channel_axis: 3, pitches };
        let products = Products::of(filtering, inputs, &self.output, self.activation)?;
        Ok((products, window_shape(batch, &window, outputs).into(), batch))
    }
}

impl Filtering {
    /// A dense `[rows, depth]` matrix times the transpose of a dense `[channels, depth]` one.
    pub fn matrix(rows: usize, depth: usize, channels: usize) -> Self {
        let columns = Axis::pointwise(rows as u32, depth as u32, channels as u32);
        let window = Window { rows: Axis::pointwise(1, 0, 0), columns };
        Self { window, groups: 1, depth, channels, channel_axis: 0, pitches: [depth, depth] }
    }
}

impl Filter for FullyConnected {
    fn products(&self, inputs: &Inputs<&TensorType>) -> Result<(Products, Vec<usize>, usize)> {
        let (input, [channels, depth]) = (inputs[0], inputs[1].dims("filter")?);
        let rows = input.elements().checked_div(depth).unwrap_or(0);
        let divides = rows * depth == input.elements() && (!self.keep_dims || input.shape.last() == Some(&depth));
        ensure!(divides, "its filter {} does not fit its input {input}", inputs[1]);
        let leading = if self.keep_dims { &input.shape[..input.rank() - 1] } else { &[rows] };
        let mut products =
            Products::of(Filtering::matrix(rows, depth, channels), inputs, &self.output, self.activation)?;
        if self.round_once {
            ensure!(products.output.dtype == DType::I8, "its `round_once` is only for 8-bit results");
            products.kernel.arithmetic = Arithmetic::I8RoundedOnce;
        }
        Ok((products, [leading, &[channels]].concat(), 1))
    }
}
