use std::collections::BTreeSet;

use fastrand::Rng;
use tinwork::kernels::{Depthwise3x3, DepthwisePixels, DepthwiseRows, Finish};
use tinwork_compiler::{
    Core, DType, Graph, Optimize, Options,
    graph::Element,
    operators::{Activation, DepthwiseConv2d, Padding},
};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{ConvLayer, pick, single},
};

fn typical(seed: u64, [rows, columns, groups]: [usize; 3], taps: [usize; 2], stride: usize) -> ConvLayer {
    ConvLayer { groups, taps, stride: [stride; 2], ..ConvLayer::typical(seed, [rows, columns, 1], 1) }
}

fn trial(layer: &ConvLayer, optimize: Optimize) -> Trial {
    let mut options = Options::from(Core::M4);
    options.settings.optimize = optimize;
    Trial::new(layer, &layer.graph(), &options)
}

fn random_trial(rng: &mut Rng) -> Trial {
    let (groups, channels) = (rng.usize(2..21), pick(rng, &[1, 1, 1, 1, 2, 3]));
    let mut layer = ConvLayer { groups, channels, depth: 1, ..ConvLayer::random(rng) };
    let shape = match rng.u8(..4) {
        0 => Some(([3, 3], [rng.usize(..20), rng.usize(..30)])),
        1 => Some(([rng.usize(1..8), rng.usize(2..11)], [rng.usize(..8), rng.usize(..14)])),
        2 => Some(([rng.usize(2..32), 1], [rng.usize(..50), 0])),
        _ => None,
    };
    if let Some((taps, extra)) = shape {
        let (padding, stride) = (pick(rng, &[Padding::Same, Padding::Valid]), [rng.usize(1..3), rng.usize(1..3)]);
        let size = [layer.size[0], taps[0] + extra[0], taps[1] + extra[1]];
        layer = ConvLayer { taps, size, padding, stride, dilation: [1, 1], ..layer };
    }
    trial(&layer, pick(rng, &[Optimize::Speed, Optimize::Ram]))
}

#[test]
fn random_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(4);
    let trials: Vec<_> = (0..500).map(|_| random_trial(&mut rng)).collect();
    let linked = &trials[..120];
    let squares = linked.iter().flat_map(Trial::steps::<Depthwise3x3>);
    let squares: BTreeSet<_> = squares.map(|step| (step.window.columns.stride, step.fitted)).collect();
    assert_eq!(squares.len(), 4, "{squares:?}");
    let rows = linked.iter().flat_map(Trial::steps::<DepthwiseRows>);
    let rows: BTreeSet<_> = rows.map(|step| (step.window.columns.stride, step.pieces().1)).collect();
    assert_eq!(rows.len(), 8, "{rows:?}");
    let pixels: BTreeSet<_> =
        linked.iter().flat_map(Trial::steps::<DepthwisePixels>).map(|step| step.amplifies).collect();
    assert_eq!(pixels.len(), 2, "{pixels:?}");
    everywhere(&trials, linked.len());
}

/// Pitches past what a load's offset and a form can hold, several bands, and a signal that is cut into strips.
#[test]
fn large_layers_match() {
    let squares = [([5, 50, 90], 1), ([30, 40, 60], 2), ([40, 5, 400], 1), ([3, 1100, 4], 1), ([3, 4, 4500], 1)];
    let layers = squares.map(|(size, stride)| typical(1, size, [3, 3], stride));
    let mut trials: Vec<_> =
        layers.iter().flat_map(|layer| [Optimize::Speed, Optimize::Ram].map(|goal| trial(layer, goal))).collect();
    assert!(trials.iter().all(|trial| trial.steps::<Depthwise3x3>().next().is_some()));
    for (size, taps, stride) in [([900, 1, 8], [9, 1], 1), ([30, 30, 16], [7, 7], 2), ([12, 12, 600], [5, 5], 1)] {
        let trial = trial(&typical(2, size, taps, stride), Optimize::Speed);
        assert!(trial.steps::<DepthwiseRows>().next().is_some());
        trials.push(trial);
    }
    everywhere(&trials, trials.len());
}

/// A 3x3 layer of four channels whose only weights are 1 and 127, one above the other.
fn two_taps(scales: [f32; 4], bias: i32, zero_point: i32, activation: Activation) -> Graph {
    let output = Some(Element::quantized(DType::I8, 1.0, zero_point));
    let operator = DepthwiseConv2d { output, activation, padding: Padding::Valid, stride: [3, 1], dilation: [1, 1] };
    single(&operator, Element::quantized(DType::I8, 1.0, 5).shaped([1, 3 * 64, 258, 4]), |builder| {
        let weights = [1_i8, 0, 0, 127, 0, 0, 0, 0, 0].map(|weight| [weight; 4]).concat();
        let filter = builder.constant(Element::per_channel(DType::I8, 3, &scales).shaped([1, 3, 3, 4]), &weights)?;
        Ok(vec![filter, builder.list(&[bias; 4])?])
    })
}

/// A trial of [`two_taps`] in which each channel sees every pair of values, and so every sum.
fn every_sum(graph: &Graph) -> Trial {
    let run = |quarter: usize| {
        let row = move |row: usize| {
            (0..258).flat_map(move |x| [if row.is_multiple_of(3) { x } else { 64 * quarter + row / 3 } as u8; 4])
        };
        vec![(0..3 * 64).flat_map(row).collect()]
    };
    (0..4)
        .fold(Trial::new("two taps", graph, &Core::M4.into()), |trial, quarter| trial.with_inputs(graph, run(quarter)))
}

#[test]
fn each_formula_is_exact_for_every_sum_up_to_its_bound() {
    let (fitted, exact) = (|finish| Some((1, finish)), |finish| Some((0, finish)));
    let cases = [
        (two_taps([0.0004, 0.0031, 0.0123, 0.21], 9000, -128, Activation::Relu), fitted(Finish::Rectified)),
        // One threshold at a tiny scale, and none at a bias of 2^30.
        (two_taps([1.2e-7; 4], 4_166_667, -128, Activation::Relu), fitted(Finish::Rectified)),
        (two_taps([3e-8; 4], 1 << 30, -128, Activation::Relu), fitted(Finish::Rectified)),
        // At a power of two, negative halves occur and round down, which no straight line does.
        (two_taps([0.0078125, 0.25, 0.003, 0.1], 0, 3, Activation::None), exact(Finish::Saturated)),
        (two_taps([0.0078125, 0.25, 0.003, 0.1], 0, 3, Activation::Relu6), exact(Finish::Clamped)),
        // An attenuation needs a shift to the right. Past that, a layer that cannot be fitted takes another kernel.
        (two_taps([0.4999; 4], 0, 3, Activation::None), exact(Finish::Saturated)),
        (two_taps([0.5; 4], 0, 3, Activation::None), fitted(Finish::Saturated)),
        (two_taps([0.5, 0.25, 3.0, 0.1], 0, 3, Activation::None), None),
    ];
    let (trials, expected): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(graph, scheme)| (every_sum(&graph), scheme)).unzip();
    let scheme = |trial: &Trial| trial.steps::<Depthwise3x3>().map(|step| (step.fitted, step.levels.finish())).next();
    assert_eq!(trials.iter().map(scheme).collect::<Vec<_>>(), expected);
    assert!(trials[trials.len() - 1].steps::<DepthwisePixels>().any(|step| step.amplifies == 1));
    everywhere(&trials, trials.len());
}
