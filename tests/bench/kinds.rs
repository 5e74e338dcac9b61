//! The kinds of int8 layer in the sweep, each drawn with the sizes that small networks have.

use std::ops::RangeInclusive;

use fastrand::Rng;
use tinwork_compiler::{
    DType, FunctionBuilder, Graph, Result, Value,
    graph::{Element, TensorType},
    operators::*,
};
use tinwork_tests::layers::{ConvLayer, pick, single};

/// A kind of layer.
pub struct Kind {
    pub name: &'static str,
    /// What its work is counted in.
    pub unit: &'static str,
    /// Draws one. It may be of any size.
    draw: fn(&mut Rng) -> Layer,
}

/// A graph of one layer.
pub struct Layer {
    pub graph: Graph,
    pub description: String,
    /// MACs, those on padding included, or elements.
    pub work: usize,
}

const MAC: &str = "MAC";
/// Less would measure the start of a layer, and more would only take longer.
const WORK: RangeInclusive<usize> = 2_000..=2_000_000;
const CHANNELS: [usize; 9] = [8, 16, 16, 24, 32, 32, 48, 64, 96];

pub const KINDS: &[Kind] = &[
    Kind { name: "pointwise", unit: MAC, draw: |rng| convolution(&dense(rng, &[[1, 1]])) },
    Kind { name: "conv-3x3", unit: MAC, draw: |rng| convolution(&dense(rng, &[[3, 3]])) },
    Kind {
        name: "conv-other",
        unit: MAC,
        draw: |rng| convolution(&dense(rng, &[[2, 2], [5, 5], [1, 3], [7, 1], [4, 4]])),
    },
    Kind { name: "first-layer", unit: MAC, draw: first_layer },
    Kind { name: "odd-channels", unit: MAC, draw: odd_channels },
    Kind { name: "zero-points", unit: MAC, draw: zero_points },
    Kind { name: "no-relu", unit: MAC, draw: no_relu },
    Kind { name: "conv-1d", unit: MAC, draw: one_dimensional },
    Kind { name: "dilated", unit: MAC, draw: dilated },
    Kind { name: "transposed", unit: MAC, draw: transposed },
    Kind { name: "depthwise-3x3", unit: MAC, draw: |rng| convolution(&depthwise(rng, 3)) },
    Kind { name: "depthwise-5x5", unit: MAC, draw: |rng| convolution(&depthwise(rng, 5)) },
    Kind { name: "depthwise-7x7", unit: MAC, draw: |rng| convolution(&depthwise(rng, 7)) },
    Kind { name: "depthwise-1d", unit: MAC, draw: depthwise_in_time },
    Kind { name: "depth-multiplier", unit: MAC, draw: depth_multiplier },
    Kind { name: "fully-connected", unit: MAC, draw: fully_connected },
    Kind { name: "matmul", unit: MAC, draw: matmul },
    Kind { name: "lstm", unit: MAC, draw: lstm },
    Kind { name: "svdf", unit: MAC, draw: svdf },
    Kind { name: "pooling", unit: "tap", draw: pooling },
    Kind { name: "mean", unit: "input", draw: mean },
    Kind { name: "add", unit: "output", draw: add },
    Kind { name: "mul", unit: "output", draw: mul },
    Kind { name: "softmax", unit: "output", draw: softmax },
];

impl Kind {
    /// The layer with this seed.
    pub fn layer(&self, seed: u64) -> Layer {
        let mut rng = Rng::with_seed(seed);
        loop {
            let layer = (self.draw)(&mut rng);
            // A softmax of a few classes is the usual kind.
            if WORK.contains(&layer.work) || self.name == "softmax" {
                return layer;
            }
        }
    }
}

/// Rows, columns and channels of a picture's or a spectrogram's features.
fn features(rng: &mut Rng) -> [usize; 3] {
    let [rows, columns] =
        pick(rng, &[[6, 6], [7, 7], [8, 8], [10, 10], [12, 12], [14, 14], [16, 16], [24, 24], [25, 5]]);
    [rows, columns, pick(rng, &CHANNELS)]
}

fn dense(rng: &mut Rng, taps: &[[usize; 2]]) -> ConvLayer {
    let taps = pick(rng, taps);
    let stride = [if taps == [1, 1] { 1 } else { pick(rng, &[1, 1, 2]) }; 2];
    let padding = if taps[0].max(taps[1]) <= 3 && rng.u8(..4) == 0 { Padding::Valid } else { Padding::Same };
    ConvLayer { taps, stride, padding, ..ConvLayer::typical(rng.u64(..), features(rng), pick(rng, &CHANNELS)) }
}

fn usual(rng: &mut Rng) -> ConvLayer {
    dense(rng, &[[1, 1], [3, 3]])
}

fn depthwise(rng: &mut Rng, side: usize) -> ConvLayer {
    let layer = dense(rng, &[[side; 2]]);
    ConvLayer { groups: layer.depth, depth: 1, channels: 1, stride: [rng.usize(1..=2); 2], ..layer }
}

fn any_zero_point(rng: &mut Rng) -> i32 {
    rng.i32(-100..100)
}

fn first_layer(rng: &mut Rng) -> Layer {
    let (size, taps) = match rng.u8(..3) {
        0 => ([49, pick(rng, &[10, 13, 40]), 1], pick(rng, &[[10, 4], [3, 3], [8, 4]])),
        _ => {
            let side = pick(rng, &[28, 32, 48, 64, 96]);
            ([side, side, pick(rng, &[1, 3, 3])], [pick(rng, &[3, 3, 5, 7]); 2])
        }
    };
    let (stride, zero_points) = ([pick(rng, &[1, 2, 2]); 2], [pick(rng, &[-128, -1, 0, 83]), -128]);
    let layer = ConvLayer::typical(rng.u64(..), size, pick(rng, &[8, 16, 32]));
    convolution(&ConvLayer { taps, stride, zero_points, ..layer })
}

fn odd_channels(rng: &mut Rng) -> Layer {
    convolution(&ConvLayer { depth: rng.usize(4..48) | 1, channels: rng.usize(4..48) | 1, ..usual(rng) })
}

fn zero_points(rng: &mut Rng) -> Layer {
    convolution(&ConvLayer { zero_points: [any_zero_point(rng), any_zero_point(rng)], ..usual(rng) })
}

fn no_relu(rng: &mut Rng) -> Layer {
    convolution(&ConvLayer { activation: Activation::None, zero_points: [-128, any_zero_point(rng)], ..usual(rng) })
}

fn one_dimensional(rng: &mut Rng) -> Layer {
    let layer = dense(rng, &[[1, 3], [1, 5], [1, 7], [1, 9]]);
    let (size, depth) = ([1, 1, pick(rng, &[32, 49, 64, 100, 128, 256])], pick(rng, &[3, 6, 8, 16, 32, 40, 64]));
    convolution(&ConvLayer { size, depth, stride: [1, layer.stride[1]], ..layer })
}

fn dilated(rng: &mut Rng) -> Layer {
    let dilation = [pick(rng, &[2, 2, 3, 4]); 2];
    convolution(&ConvLayer { dilation, stride: [1, 1], padding: Padding::Same, ..dense(rng, &[[3, 3]]) })
}

fn depthwise_in_time(rng: &mut Rng) -> Layer {
    let (size, taps) = ([1, pick(rng, &[24, 30, 49, 100]), 1], [pick(rng, &[3, 5, 9, 15]), 1]);
    let padding = pick(rng, &[Padding::Same, Padding::Valid]);
    convolution(&ConvLayer { size, taps, padding, stride: [1, 1], ..depthwise(rng, 1) })
}

fn depth_multiplier(rng: &mut Rng) -> Layer {
    let side = pick(rng, &[3, 3, 5]);
    convolution(&ConvLayer {
        groups: pick(rng, &[3, 4, 8, 16, 32]),
        channels: pick(rng, &[2, 2, 4, 8]),
        ..depthwise(rng, side)
    })
}

fn convolution(layer: &ConvLayer) -> Layer {
    let graph = layer.graph();
    let function = &graph.functions[0];
    let outputs = function.value(function.outputs()[0].value).ty.elements();
    let ConvLayer { taps, stride, dilation, padding, zero_points: [from, to], .. } = layer;
    let details = [
        (stride[1] > 1, format!(", stride {}", stride[1])),
        (dilation[1] > 1, format!(", dilation {}", dilation[1])),
        (*padding == Padding::Valid && *taps != [1, 1], ", valid".into()),
        ([*from, *to] != [-128; 2], format!(", zero points {from} and {to}")),
    ];
    let details: String = details.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect();
    let (input, channels) = (sizes(&layer.input().shape[1..]), layer.groups * layer.channels);
    let description = format!("{input} to {channels} by {}{details}", sizes(taps));
    Layer { graph, description, work: outputs * taps[0] * taps[1] * layer.depth }
}

fn transposed(rng: &mut Rng) -> Layer {
    let layer = dense(rng, &[[2, 2], [3, 3], [4, 4]]);
    let ([_, rows, columns], Conv2d { activation, output, .. }) = (layer.size, layer.operator());
    let size = [2 * rows, 2 * columns];
    let operator = TransposeConv2d { size, stride: [2, 2], padding: Padding::Same, activation, output };
    Layer {
        graph: single(&operator, layer.input(), |builder| layer.constants(builder, false)),
        description: format!(
            "{} to {} by {}, stride 2",
            sizes(&layer.input().shape[1..]),
            layer.channels,
            sizes(&layer.taps)
        ),
        work: layer.input().elements() * layer.channels * layer.taps[0] * layer.taps[1],
    }
}

fn fully_connected(rng: &mut Rng) -> Layer {
    let (depth, outputs) = (pick(rng, &[32, 64, 100, 128, 250, 256, 640]), pick(rng, &[10, 12, 32, 64, 100, 128]));
    let (rows, input) = (pick(rng, &[1, 1, 1, 8]), bytes(0.04, -128));
    let operator = FullyConnected { activation: Activation::Relu, output: Some(input.clone()), ..Default::default() };
    let graph = single(&operator, input.shaped([rows, depth]), |builder| {
        Ok(vec![weights(rng, builder, [outputs, depth], 0.5)?, biases(rng, builder, outputs)?])
    });
    Layer { graph, description: format!("{rows}×{depth} to {outputs}"), work: rows * depth * outputs }
}

fn matmul(rng: &mut Rng) -> Layer {
    let (batch, [rows, depth, columns]) = (pick(rng, &[1, 2, 4]), [(); 3].map(|()| pick(rng, &[16, 25, 32, 49, 64])));
    let (transpose_right, output) = (rng.bool(), Some(bytes(0.1 * (depth as f32).sqrt(), any_zero_point(rng))));
    let right = activations(rng, &if transpose_right { [batch, columns, depth] } else { [batch, depth, columns] });
    let description = format!(
        "{batch}×{rows}×{depth} by {}{}",
        sizes(&right.shape),
        if transpose_right { ", transposed" } else { "" }
    );
    let operator = MatMul { transpose_right, output, ..Default::default() };
    let graph = single(&operator, activations(rng, &[batch, rows, depth]), |builder| {
        Ok(vec![builder.placeholder("y", right)?])
    });
    Layer { graph, description, work: batch * rows * depth * columns }
}

fn lstm(rng: &mut Rng) -> Layer {
    let [steps, depth, units] =
        [&[1, 10, 28, 49][..], &[6, 13, 28, 40, 64], &[16, 20, 32, 64, 80]].map(|sizes| pick(rng, sizes));
    let graph = single(&Lstm::default(), activations(rng, &[1, steps, depth]), |builder| {
        let cell = Element::quantized(DType::I16, 1.0 / 2048.0, 0);
        let mut inputs = vec![
            builder.variable("hidden", bytes(1.0 / 128.0, 0).shaped([1, units]))?,
            builder.variable("cell", cell.shaped([1, units]))?,
        ];
        for width in [[depth; 4], [units; 4]].concat() {
            inputs.push(weights(rng, builder, [units, width], 0.5)?);
        }
        for _ in 0..4 {
            inputs.push(biases(rng, builder, units)?);
        }
        Ok(inputs)
    });
    Layer { graph, description: format!("{steps}×{depth} to {units}"), work: steps * 4 * units * (depth + units) }
}

fn svdf(rng: &mut Rng) -> Layer {
    let [depth, units, rank, memory] =
        [&[16, 40, 64, 96][..], &[32, 64, 96], &[1, 1, 2], &[8, 10, 16, 32]].map(|sizes| pick(rng, sizes));
    let (filters, operator) = (units * rank, Svdf { rank, output: Some(bytes(0.1, 0)), ..Default::default() });
    let graph = single(&operator, activations(rng, &[1, depth]), |builder| {
        let time: Vec<_> = (0..filters * memory).map(|_| rng.i16(-512..=512)).collect();
        let words = |scale| Element::quantized(DType::I16, scale, 0);
        Ok(vec![
            weights(rng, builder, [filters, depth], 1.0)?,
            builder.constant(words(0.001).shaped([filters, memory]), &time)?,
            biases(rng, builder, units)?,
            builder.variable("state", words(0.001).shaped([1, filters, memory]))?,
            builder.variable("position", TensorType::new(DType::U32, []))?,
        ])
    });
    Layer {
        graph,
        description: format!("{depth} to {units}, rank {rank}, memory {memory}"),
        work: filters * (depth + memory),
    }
}

fn pooling(rng: &mut Rng) -> Layer {
    let [rows, columns, channels] = features(rng);
    let (size, step) = pick(rng, &[([2, 2], 2), ([2, 2], 2), ([3, 3], 2), ([3, 3], 1), ([rows, columns], 1)]);
    let (stride, padding) = ([step; 2], Padding::Valid);
    let (name, operator): (_, &dyn Operator) = match rng.bool() {
        true => ("maximum", &MaxPool2d { size, stride, padding, ..Default::default() }),
        false => ("average", &AveragePool2d { size, stride, padding, ..Default::default() }),
    };
    let outputs = ((rows - size[0]) / step + 1) * ((columns - size[1]) / step + 1) * channels;
    Layer {
        graph: single(operator, activations(rng, &[1, rows, columns, channels]), |_| Ok(Vec::new())),
        description: format!("{name} of {rows}×{columns}×{channels} by {}, stride {step}", sizes(&size)),
        work: outputs * size[0] * size[1],
    }
}

fn mean(rng: &mut Rng) -> Layer {
    let [rows, columns, channels] = features(rng);
    let (axes, name) = pick(rng, &[(&[1, 2][..], "pixels"), (&[1, 2], "pixels"), (&[1], "rows"), (&[3], "channels")]);
    let operator = Mean { axes: axes.into(), keep_dims: true, output: Some(bytes(0.02, any_zero_point(rng))) };
    let graph = single(&operator, activations(rng, &[1, rows, columns, channels]), |_| Ok(Vec::new()));
    Layer {
        graph,
        description: format!("{rows}×{columns}×{channels} over its {name}"),
        work: rows * columns * channels,
    }
}

fn add(rng: &mut Rng) -> Layer {
    let (activation, zero_point) =
        if rng.bool() { (Activation::Relu, -128) } else { (Activation::None, any_zero_point(rng)) };
    binary(rng, &Add { activation, output: Some(bytes(0.07, zero_point)) })
}

fn mul(rng: &mut Rng) -> Layer {
    let output = Some(bytes(0.15, any_zero_point(rng)));
    binary(rng, &Mul { output, ..Default::default() })
}

/// Of two tensors, or of a tensor and a value for each of its channels.
fn binary(rng: &mut Rng, operator: &dyn Operator) -> Layer {
    let left = features(rng);
    let right = if rng.u8(..3) == 0 { [1, 1, left[2]] } else { left };
    let graph = single(operator, activations(rng, &left), |builder| {
        Ok(vec![builder.placeholder("y", activations(rng, &right))?])
    });
    Layer { graph, description: format!("{} and {}", sizes(&left), sizes(&right)), work: left.iter().product() }
}

fn softmax(rng: &mut Rng) -> Layer {
    let shape = pick(rng, &[[1, 10], [1, 12], [1, 35], [1, 100], [1, 1000], [144, 2], [144, 4], [49, 49], [64, 64]]);
    let input = bytes(0.05 + 0.1 * rng.f32(), any_zero_point(rng)).shaped(shape);
    Layer {
        graph: single(&Softmax::default(), input, |_| Ok(Vec::new())),
        description: sizes(&shape),
        work: shape[0] * shape[1],
    }
}

fn bytes(scale: f32, zero_point: i32) -> Element {
    Element::quantized(DType::I8, scale, zero_point)
}

fn activations(rng: &mut Rng, shape: &[usize]) -> TensorType {
    bytes(0.02 + 0.04 * rng.f32(), any_zero_point(rng)).shaped(shape)
}

/// Bell-shaped weights, whose sums spread about `gain` times as widely as their inputs.
fn weights(rng: &mut Rng, builder: &mut FunctionBuilder, shape: [usize; 2], gain: f32) -> Result<Value> {
    let values: Vec<_> = (0..shape[0] * shape[1]).map(|_| rng.i8(-63..=63) + rng.i8(-64..=64)).collect();
    builder.constant(bytes(gain / 52.0 / (shape[1] as f32).sqrt(), 0).shaped(shape), &values)
}

fn biases(rng: &mut Rng, builder: &mut FunctionBuilder, count: usize) -> Result<Value> {
    builder.list(&(0..count).map(|_| rng.i32(-5000..5000)).collect::<Vec<_>>())
}

fn sizes(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("×")
}
