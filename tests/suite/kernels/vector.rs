//! The host's kernels under each limit, so that a processor tests every instruction set that it has.

use std::fmt::Debug;

use fastrand::Rng;
use tinwork::kernels::{InstructionSet, Mixing, VectorAdd, VectorConv};
use tinwork_compiler::{
    Core, DType, Graph, Options, Tune, compile,
    graph::Element,
    operators::{Activation, Add, AveragePool2d, FullyConnected, Padding},
};
use tinwork_tests::{
    differential::{Trial, on_host},
    layers::{ConvLayer, pick, single},
};

fn limits(trial: &Trial) -> impl Iterator<Item = InstructionSet> {
    trial.steps::<VectorConv>().map(|conv| conv.limit).chain(trial.steps::<VectorAdd>().map(|add| add.limit))
}

/// Checks a graph of one layer as compiled by default and under each lower limit. Says whether it took the vector kernels.
fn check_every_limit(mut trial: Trial, graph: &Graph) -> bool {
    let mut seen = Vec::from_iter(limits(&trial).next());
    on_host(std::slice::from_ref(&trial));
    if seen.is_empty() {
        return false;
    }
    let step = trial.compiled.steps.iter().find(|step| step.decision.as_ref().is_some_and(|it| it.variants.len() > 4));
    let (label, best) = step.map(|step| (step.label.clone(), step.decision.as_ref().unwrap().tuning)).unwrap();
    for lower in 1..InstructionSet::ALL.len() {
        let mut options = Options::from(Core::Host);
        options.settings.tune(&label, Tune::Variant(best + lower));
        trial.compiled = compile(graph, &options).unwrap();
        seen.extend(limits(&trial).next());
        trial.description += &format!(", then {:?}", seen.last());
        on_host(std::slice::from_ref(&trial));
    }
    assert!(seen.iter().eq(InstructionSet::ALL.iter().rev()), "{}", trial.description);
    true
}

fn trial(description: impl Debug, graph: &Graph) -> Trial {
    Trial::new(description, graph, &Core::Host.into())
}

fn check(layer: &ConvLayer) -> bool {
    let graph = layer.graph();
    check_every_limit(trial(layer, &graph), &graph)
}

#[test]
fn random_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(11);
    let layers = (0..300).map(|_| {
        let layer = ConvLayer::random(&mut rng);
        match rng.u8(..8) {
            0 | 1 => ConvLayer { depth: 1, groups: rng.usize(2..90), channels: pick(&mut rng, &[1, 1, 2, 3]), ..layer },
            2 => ConvLayer { depth: rng.usize(1..6), groups: 1, channels: rng.usize(17..140), ..layer },
            _ => layer,
        }
    });
    let tuned = layers.filter(check).count();
    assert!(tuned > 280, "only {tuned} layers take the vector kernel");
}

/// Each width of panel, whole and not, by pixels that fall short of a tile, fill it and spill over.
#[test]
fn every_tile_matches() {
    for channels in [2, 16, 17, 32, 47, 64, 65, 112] {
        for pixels in [1, 2, 3, 5, 8, 9] {
            let dense = ConvLayer::typical(pixels as u64, [1, pixels, 61 + pixels], channels);
            let depthwise = ConvLayer { groups: channels, depth: 1, channels: 1, taps: [3, 3], ..dense.clone() };
            for (layer, mixing) in [(dense, Mixing::Dense), (depthwise, Mixing::Depthwise)] {
                let graph = layer.graph();
                let trial = trial(&layer, &graph);
                assert!(trial.steps::<VectorConv>().any(|conv| conv.mixing == mixing), "{layer:?}");
                assert!(check_every_limit(trial, &graph));
            }
        }
    }
}

#[test]
fn a_window_that_is_nearly_all_padding_takes_the_plain_kernel() {
    let dilated = |dilation| ConvLayer {
        taps: [3, 3],
        dilation: [dilation; 2],
        padding: Padding::Same,
        ..ConvLayer::typical(1, [4, 4, 8], 8)
    };
    assert_eq!([check(&dilated(20)), check(&dilated(2000))], [true, false]);
}

/// A fully connected layer whose channels have these scales, over every value of an input with a weight of 1.
fn ramps(scales: &[f32], bias: i32) -> bool {
    let unit = Element::quantized(DType::I8, 1.0, 0);
    let operator = FullyConnected { output: Some(unit.clone()), ..Default::default() };
    let graph = single(&operator, unit.shaped([256, 1]), |builder| {
        let ty = Element::per_channel(DType::I8, 0, scales).shaped([scales.len(), 1]);
        Ok(vec![builder.constant(ty, &vec![1_i8; scales.len()])?, builder.list(&vec![bias; scales.len()])?])
    });
    check_every_limit(trial((scales, bias), &graph).with_inputs(&graph, vec![(0..=u8::MAX).collect()]), &graph)
}

#[test]
fn ties_round_as_the_reference_does_on_both_sides_of_zero() {
    let scales: Vec<f32> =
        (-9..3).flat_map(|power| [1.0, 1.25, 1.5].map(|factor| factor * 2_f32.powi(power))).collect();
    assert!([0, 1000, -1000].into_iter().all(|bias| ramps(&scales, bias)));
}

#[test]
fn sums_that_cannot_be_doubled_take_the_plain_kernel() {
    let scales = [100.5 / (1 << 30) as f32; 2];
    let biases = [(1 << 30) - 128, (1 << 30) - 127, 128 - (1 << 30), 127 - (1 << 30)];
    assert_eq!(biases.map(|bias| ramps(&scales, bias)), [true, false, true, false]);
}

#[test]
fn averages_match() {
    for (taps, channels) in [([1, 2], 16), ([2, 2], 8), ([3, 3], 70), ([2, 3], 32), ([7, 7], 20), ([25, 5], 64)] {
        let pool = AveragePool2d { size: taps, stride: [1, 1], padding: Padding::Valid, ..Default::default() };
        let input = Element::quantized(DType::I8, 0.1, -7).shaped([1, taps[0] + 3, taps[1] + 7, channels]);
        let graph = single(&pool, input, |_| Ok(Vec::new()));
        assert!(check_every_limit(trial((taps, channels), &graph), &graph));
    }
}

#[test]
fn pixels_with_few_channels_are_taken_together() {
    for (groups, depth, channels, stride) in [(1, 3, 8, 2), (1, 1, 2, 1), (1, 5, 4, 3), (8, 1, 1, 1), (3, 1, 2, 1)] {
        let typical = ConvLayer::typical(3, [5, 24, depth], channels);
        let layer = ConvLayer { groups, taps: [3, 3], stride: [stride; 2], ..typical };
        let graph = layer.graph();
        let trial = trial(&layer, &graph);
        assert!(trial.steps::<VectorConv>().any(|conv| conv.channels >= 16), "{layer:?}");
        assert!(check_every_limit(trial, &graph));
    }
}

#[test]
fn sums_of_tensors_match_in_whole_blocks_and_after_them() {
    let mut rng = Rng::with_seed(12);
    for (length, other_rows) in [(64, 9), (101, 9), (101, 1)] {
        let [left, right, output] =
            [(); 3].map(|()| Element::quantized(DType::I8, 0.02 + 0.2 * rng.f32(), rng.i32(-128..128)));
        let add = Add { activation: pick(&mut rng, &[Activation::None, Activation::Relu6]), output: Some(output) };
        let graph = single(&add, left.shaped([9, length]), |builder| {
            Ok(vec![builder.placeholder("y", right.shaped([other_rows, length]))?])
        });
        assert!(check_every_limit(trial((length, other_rows), &graph), &graph));
    }
}
