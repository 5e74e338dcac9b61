//! Seeded random layers, with scales chosen so that their results spread over the output's range.

use fastrand::Rng;
use tinwork_compiler::{
    DType, FunctionBuilder, Graph, Result, Value,
    graph::{Element, TensorType},
    operators::{Activation, Conv2d, DepthwiseConv2d, Operator, Padding},
};

/// One of `options`.
pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// A graph of one operator, whose first input is a placeholder of type `input` and whose others `rest` adds.
pub fn single(
    operator: &dyn Operator,
    input: TensorType,
    rest: impl FnOnce(&mut FunctionBuilder) -> Result<Vec<Value>>,
) -> Graph {
    let build = || {
        let mut builder = FunctionBuilder::new("main");
        let first = builder.placeholder("x", input)?;
        let inputs: Vec<_> = [first].into_iter().chain(rest(&mut builder)?).map(Some).collect();
        builder.apply(operator, &inputs)?.into_iter().try_for_each(|result| builder.retain(result))?;
        builder.finish()
    };
    build().expect("the layer is valid").into()
}

/// An integer convolution. Change any field of a [`random`](Self::random) one before calling [`graph`](Self::graph).
#[derive(Clone, Debug)]
pub struct ConvLayer {
    /// Decides weights, biases and scales.
    pub seed: u64,
    /// The type of the input and the output: int8 or int16.
    pub dtype: DType,
    /// Batch, rows and columns of the input.
    pub size: [usize; 3],
    /// Sets of channels that do not mix.
    pub groups: usize,
    /// Input channels in each group. With 1, and several groups, the layer is depthwise.
    pub depth: usize,
    /// Output channels in each group.
    pub channels: usize,
    /// Rows and columns of the filter.
    pub taps: [usize; 2],
    /// Rows and columns from one output to the next.
    pub stride: [usize; 2],
    /// Rows and columns from one tap to the next.
    pub dilation: [usize; 2],
    /// What happens at the edges.
    pub padding: Padding,
    /// The fused activation.
    pub activation: Activation,
    /// The zero points of the input and the output, for int8.
    pub zero_points: [i32; 2],
    /// The least and the greatest weight.
    pub weights: [i8; 2],
    /// How many times larger than the smallest the largest channel's scale can be, as a power of two. With `None`, they share one.
    pub spread: Option<f32>,
    /// Multiplies every channel's scale. Far from 1, results saturate or shrink to the zero point.
    pub gain: f32,
}

impl ConvLayer {
    /// A pointwise int8 layer with a ReLU, as converters write them.
    pub fn typical(seed: u64, [rows, columns, depth]: [usize; 3], channels: usize) -> Self {
        Self {
            seed,
            dtype: DType::I8,
            size: [1, rows, columns],
            groups: 1,
            depth,
            channels,
            taps: [1, 1],
            stride: [1, 1],
            dilation: [1, 1],
            padding: Padding::Same,
            activation: Activation::Relu,
            zero_points: [-128, -128],
            weights: [-127, 127],
            spread: Some(2.0),
            gain: 1.0,
        }
    }

    /// A small int8 layer with anything in it, extremes included.
    pub fn random(rng: &mut Rng) -> Self {
        let pair = |rng: &mut Rng, options: &[usize]| {
            let first = pick(rng, options);
            [first, if rng.bool() { first } else { pick(rng, options) }]
        };
        let (taps, dilation) = (pair(rng, &[1, 1, 1, 2, 3, 3, 3, 4, 5]), pair(rng, &[1, 1, 1, 1, 2, 3]));
        let explicit = Padding::Explicit([(); 2].map(|()| [rng.usize(..4), rng.usize(..4)]));
        let padding = pick(rng, &[Padding::Same, Padding::Same, Padding::Valid, explicit]);
        let [rows, columns] = [0, 1].map(|axis| {
            let least = if padding == Padding::Same { 1 } else { (taps[axis] - 1) * dilation[axis] + 1 };
            least + if rng.u8(..4) == 0 { 0 } else { rng.usize(..11) }
        });
        let zero_point = |rng: &mut Rng| {
            let any = rng.i32(-128..128);
            pick(rng, &[-128, -128, 0, 127, any, any])
        };
        let is_typical = rng.bool();
        Self {
            size: [pick(rng, &[1, 1, 1, 2]), rows, columns],
            groups: pick(rng, &[1, 1, 1, 1, 2, 3]),
            depth: if rng.u8(..8) == 0 { rng.usize(30..140) } else { rng.usize(1..20) },
            taps,
            stride: pair(rng, &[1, 1, 1, 2, 2, 3]),
            dilation,
            padding,
            activation: if is_typical {
                Activation::Relu
            } else {
                pick(rng, &[Activation::None, Activation::None, Activation::Relu, Activation::Relu6])
            },
            zero_points: [zero_point(rng), if is_typical { -128 } else { zero_point(rng) }],
            weights: pick(
                rng,
                &[[-127, 127], [-127, 127], [-127, 127], [-128, 127], [-128, -120], [120, 127], [-1, 1]],
            ),
            spread: pick(rng, &[None, Some(0.5), Some(2.0), Some(2.0), Some(12.0)]),
            gain: pick(rng, &[1.0, 1.0, 1.0, 1.0, 1.0, 0.1, 10.0, 1e3, 1e-7]),
            ..Self::typical(rng.u64(..), [0; 3], rng.usize(1..19))
        }
    }

    /// The type of the input.
    pub fn input(&self) -> TensorType {
        let [batch, rows, columns] = self.size;
        self.element(0).shaped([batch, rows, columns, self.groups * self.depth])
    }

    /// The layer as a plain convolution, whatever its groups.
    pub fn operator(&self) -> Conv2d {
        let Self { stride, dilation, padding, activation, .. } = *self;
        Conv2d { stride, dilation, padding, activation, output: Some(self.element(1)) }
    }

    /// The layer as a graph.
    pub fn graph(&self) -> Graph {
        let Conv2d { stride, dilation, padding, activation, output, .. } = self.operator();
        match self.depth == 1 && self.groups > 1 {
            true => {
                single(&DepthwiseConv2d { stride, dilation, padding, activation, output }, self.input(), |builder| {
                    self.constants(builder, true)
                })
            }
            false => single(&self.operator(), self.input(), |builder| self.constants(builder, false)),
        }
    }

    /// Adds the filter and the bias, with the filter's channels last if `is_depthwise`.
    pub fn constants(&self, builder: &mut FunctionBuilder, is_depthwise: bool) -> Result<Vec<Value>> {
        let (mut rng, outputs, [rows, columns]) = (Rng::with_seed(self.seed), self.groups * self.channels, self.taps);
        let (length, [low, high]) = (rows * columns * self.depth, self.weights.map(i32::from));
        // The mean of two draws is bell-shaped, as trained weights are. The ends are made to occur too.
        let mut weight = || {
            if rng.u8(..32) == 0 {
                pick(&mut rng, &[low, high])
            } else {
                (rng.i32(low..=high) + rng.i32(low..=high)) / 2
            }
        };
        let weights: Vec<i8> = (0..outputs * length).map(|_| weight() as i8).collect();
        let (input_range, magnitude) = (self.element(0).range().1 as f32, low.abs().max(high.abs()).max(1) as f32);
        let deviation = (length as f32).sqrt() * magnitude * input_range / 4.0;
        let scale = self.gain * input_range / 2.0 / deviation;
        let (shape, axis) =
            if is_depthwise { ([1, rows, columns, outputs], 3) } else { ([outputs, rows, columns, self.depth], 0) };
        let element = match self.spread {
            None => Element::quantized(DType::I8, scale, 0),
            Some(bits) => Element::per_channel(
                DType::I8,
                axis,
                &(0..outputs).map(|_| scale * (bits * (rng.f32() - 0.5)).exp2()).collect::<Vec<_>>(),
            ),
        };
        let zero_point = i64::from(self.element(0).quantization()?.zero_point);
        let biases = (0..outputs).map(|channel| {
            let own = (0..length).map(|at| if is_depthwise { at * outputs + channel } else { channel * length + at });
            zero_point * own.map(|at| i64::from(weights[at])).sum::<i64>()
                + ((rng.f32() - 0.4) * 2.0 * deviation) as i64
        });
        let biases: Vec<i64> = biases.collect();
        let bias = match self.dtype == DType::I16 && self.seed.is_multiple_of(2) {
            true => builder.list(&biases)?,
            false => builder.list(&biases.iter().map(|bias| *bias as i32).collect::<Vec<_>>())?,
        };
        Ok(vec![builder.constant(element.shaped(shape), &weights)?, bias])
    }

    /// The type of the input (0) or the output (1). At this scale a ReLU6 cuts the range short.
    fn element(&self, which: usize) -> Element {
        match self.dtype {
            DType::I8 => Element::quantized(DType::I8, 0.04, self.zero_points[which]),
            dtype => Element::quantized(dtype, 0.0003, 0),
        }
    }
}
