use std::collections::BTreeSet;

use fastrand::Rng;
use half::f16;
use tinwork::kernels::{Conv, FloatDepthwise, FloatGemm, FloatPool, FloatWeights};
use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph, Optimize, Options, Result, Value, compile,
    graph::{Element, TensorType},
    operators::{
        Activation, AveragePool2d, Conv2d, DepthwiseConv2d, MatMul, MaxPool2d, Operator, OperatorSet, Padding,
    },
};
use tinwork_tests::{
    differential::{Trial, everywhere, on_host, share_with},
    layers::{ConvLayer, pick, single},
};

use super::windows::Patchwork;

/// The scalar tiles, and Helium's.
const CORES: [Core; 2] = [Core::M4, Core::M55];

fn floats(shape: impl Into<Vec<usize>>) -> TensorType {
    Element::from(DType::F32).shaped(shape)
}

/// The geometry of a [`ConvLayer`], with f32 values and weights of any type.
#[derive(Debug)]
struct Layer {
    shape: ConvLayer,
    weights: DType,
}

impl Layer {
    fn random(rng: &mut Rng) -> Self {
        let mut shape = ConvLayer::random(rng);
        match rng.u8(..8) {
            0..3 => {
                shape = ConvLayer { groups: rng.usize(2..40), depth: 1, channels: pick(rng, &[1, 1, 1, 2]), ..shape }
            }
            3 => shape = ConvLayer { taps: [1, 1], padding: Padding::Valid, ..shape },
            _ => {}
        }
        Self { shape, weights: pick(rng, &[DType::F32, DType::F32, DType::F16, DType::I8]) }
    }

    fn input(&self) -> TensorType {
        floats(self.shape.input().shape)
    }

    fn constants(&self, builder: &mut FunctionBuilder, is_depthwise: bool) -> Result<Vec<Value>> {
        let ConvLayer { seed, taps: [rows, columns], groups, depth, channels, .. } = self.shape;
        let (mut rng, outputs) = (Rng::with_seed(seed), groups * channels);
        let mut noise = |count| (0..count).map(|_| 2.0 * rng.f32() - 1.0).collect::<Vec<f32>>();
        let (weights, scales, bias) = (noise(outputs * rows * columns * depth), noise(outputs), noise(outputs));
        let (shape, axis) =
            if is_depthwise { ([1, rows, columns, outputs], 3) } else { ([outputs, rows, columns, depth], 0) };
        let filter = match self.weights {
            DType::F32 => builder.constant(floats(shape), &weights)?,
            DType::F16 => {
                let halves: Vec<_> = weights.into_iter().map(f16::from_f32).collect();
                builder.constant(Element::from(DType::F16).shaped(shape), &halves)?
            }
            _ => {
                let scales: Vec<_> = scales.iter().map(|scale| (2.0 + scale) / 256.0).collect();
                let element = match self.shape.spread {
                    Some(_) => Element::per_channel(DType::I8, axis, &scales),
                    None => Element::quantized(DType::I8, scales[0], 0),
                };
                builder.constant(
                    element.shaped(shape),
                    &weights.iter().map(|weight| (weight * 129.0) as i8).collect::<Vec<_>>(),
                )?
            }
        };
        Ok(vec![filter, builder.list(&bias)?])
    }

    fn graph(&self) -> Graph {
        let ConvLayer { stride, dilation, padding, activation, groups, depth, .. } = self.shape;
        let is_depthwise = depth == 1 && groups > 1;
        let operator: &dyn Operator = match is_depthwise {
            true => &DepthwiseConv2d { stride, dilation, padding, activation, ..Default::default() },
            false => &Conv2d { stride, dilation, padding, activation, ..Default::default() },
        };
        single(operator, self.input(), |builder| self.constants(builder, is_depthwise))
    }
}

/// A trial of a graph with one input, which also has a run with a few NaNs and infinities.
fn trial(description: impl std::fmt::Debug, graph: &Graph, options: &Options, rng: &mut Rng) -> Trial {
    let trial = Trial::new(description, graph, options);
    let mut values: Vec<f32> =
        (0..trial.compiled.functions[0].inputs[0].ty.elements()).map(|_| rng.f32() - 0.5).collect();
    for special in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let at = rng.usize(..values.len());
        values[at] = special;
    }
    trial.with_inputs(graph, vec![values.into_iter().flat_map(f32::to_le_bytes).collect()])
}

fn random_layers(core: Core) -> Vec<Trial> {
    let mut rng = Rng::with_seed(core as u64);
    let trial = |_| {
        let (layer, mut options) = (Layer::random(&mut rng), Options::from(core));
        options.settings.optimize = pick(&mut rng, &[Optimize::Speed, Optimize::Speed, Optimize::Ram]);
        trial(&layer, &layer.graph(), &options, &mut rng)
    };
    let trials: Vec<_> = (0..300).map(trial).collect();
    let products = trials.iter().flat_map(Trial::steps::<FloatGemm>).map(|gemm| (gemm.weights, gemm.block == 0));
    assert_eq!(products.collect::<BTreeSet<_>>().len(), 2 * FloatWeights::ALL.len());
    let depthwise =
        trials.iter().flat_map(Trial::steps::<FloatDepthwise>).map(|step| (step.weights, step.spacing == 1));
    assert_eq!(depthwise.collect::<BTreeSet<_>>().len(), 6);
    assert!(share_with::<Conv>(&trials) < 0.1);
    trials
}

#[test]
fn random_layers_match_the_plain_kernel() {
    on_host(&random_layers(Core::Host));
    CORES.into_iter().for_each(|core| everywhere(&random_layers(core), 12));
}

/// Every length up to past the second pass of each loop, with each number of pixels and channels left over.
#[test]
fn matrices_known_only_at_run_time_match() {
    for core in CORES {
        let trial = |depth: usize| {
            let (rows, channels) = (4 + depth % 5, 3 + depth % 7);
            let operator = MatMul { transpose_right: !depth.is_multiple_of(3), ..Default::default() };
            let right = if operator.transpose_right { [2, channels, depth] } else { [2, depth, channels] };
            let graph = single(&operator, floats([2, rows, depth]), |builder| {
                Ok(vec![builder.placeholder("y", floats(right))?])
            });
            Trial::new(depth, &graph, &core.into())
        };
        let trials: Vec<_> = (1..=35).map(trial).collect();
        assert_eq!(share_with::<FloatGemm>(&trials), 1.0);
        everywhere(&trials, 1);
    }
}

#[test]
fn random_pools_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(4);
    let trial = |_| {
        let layer = ConvLayer { depth: rng.usize(1..30), ..ConvLayer::random(&mut rng) };
        let ConvLayer { taps: size, stride, activation, .. } = layer;
        let padding = if layer.padding == Padding::Valid { Padding::Valid } else { Padding::Same };
        let operator: &dyn Operator = match rng.bool() {
            true => &MaxPool2d { size, stride, padding, activation, ..Default::default() },
            false => &AveragePool2d { size, stride, padding, activation, ..Default::default() },
        };
        let graph = single(operator, floats(layer.input().shape), |_| Ok(Vec::new()));
        // The plain kernel is the cheaper one for many small windows.
        let mut options = Options::from(Core::M4);
        options.settings.tune(&compile(&graph, &options).unwrap().steps[0].label, 1);
        trial(&layer, &graph, &options, &mut rng)
    };
    let trials: Vec<_> = (0..100).map(trial).collect();
    assert_eq!(share_with::<FloatPool>(&trials), 1.0);
    everywhere(&trials, 4);
}

#[test]
fn random_windows_equal_the_whole_layer() {
    let mut rng = Rng::with_seed(5);
    for core in CORES {
        let options = Options { operators: OperatorSet::default().with::<Patchwork>(), ..core.into() };
        let trial = |_| {
            let mut layer = Layer::random(&mut rng);
            layer.shape.size[0] = 1;
            let ConvLayer { stride, dilation, padding, activation, .. } = layer.shape;
            let patchwork = Patchwork { stride, dilation, padding, activation, output: None, seed: rng.u32(..) };
            let graph = single(&patchwork, layer.input(), |builder| layer.constants(builder, false));
            let whole = Conv2d { stride, dilation, padding, activation, ..Default::default() };
            Trial::against(
                &layer,
                &graph,
                &single(&whole, layer.input(), |builder| layer.constants(builder, false)),
                &options,
            )
        };
        let trials: Vec<_> = (0..100).map(trial).collect();
        assert!(trials.iter().flat_map(Trial::steps::<FloatGemm>).count() > 200);
        assert!(trials.iter().flat_map(Trial::steps::<FloatDepthwise>).count() > 100);
        everywhere(&trials, 1);
    }
}

/// Zero times infinity is NaN, so padding must not meet such a weight.
#[test]
fn an_infinite_weight_keeps_a_padded_layer_plain() {
    let trials = [1.0, f32::INFINITY].map(|corner| {
        let operator = Conv2d { padding: Padding::Same, activation: Activation::Relu, ..Default::default() };
        let weights: Vec<f32> = (0..8 * 9 * 4).map(|at| if at == 0 { corner } else { 0.5 }).collect();
        let graph = single(&operator, floats([1, 6, 6, 4]), |builder| {
            Ok(vec![builder.constant(floats([8, 3, 3, 4]), &weights)?])
        });
        Trial::new(corner, &graph, &Core::M4.into())
    });
    assert_eq!(trials.each_ref().map(|trial| trial.steps::<FloatGemm>().count()), [1, 0]);
    on_host(&trials);
}
