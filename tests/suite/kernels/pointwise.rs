use fastrand::Rng;
use tinwork::kernels::Pointwise;
use tinwork_compiler::{
    Core, DType,
    graph::Element,
    operators::{Activation, FullyConnected},
};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{ConvLayer, pick, single},
};

fn is_chosen(trial: &Trial) -> bool {
    trial.steps::<Pointwise>().next().is_some()
}

#[test]
fn random_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(8);
    let trial = |_| {
        let input = [rng.usize(1..4), rng.usize(20..60), 4 * rng.usize(8..26)];
        let layer = ConvLayer {
            stride: [1, pick(&mut rng, &[1, 1, 1, 2])],
            zero_points: [rng.i32(-128..128), -128],
            weights: pick(&mut rng, &[[-127, 127], [-90, 90], [-128, 100], [-60, 10]]),
            spread: pick(&mut rng, &[None, Some(0.5), Some(1.0)]),
            ..ConvLayer::typical(rng.u64(..), input, 4 * rng.usize(6..12))
        };
        Trial::new(&layer, &layer.graph(), &Core::M4.into())
    };
    let trials: Vec<_> = (0..70).map(trial).filter(is_chosen).collect();
    assert!(trials.len() >= 15, "only {} layers take the kernel", trials.len());
    everywhere(&trials, 12);
}

/// Two channels' sums span 255 times their weights, and share a field of 21 bits with what their starts add.
#[test]
fn sums_that_fill_a_field_are_exact_and_larger_ones_fall_back() {
    let trial = |last: i8| {
        let output = Some(Element::quantized(DType::I8, 1.0, -128));
        let operator = FullyConnected { output, activation: Activation::Relu, ..Default::default() };
        let graph = single(&operator, Element::quantized(DType::I8, 1.0, -128).shaped([120, 64]), |builder| {
            let row = [&[64; 63][..], &[last]].concat();
            // A power of two needs next to no start beyond the least sum.
            Ok(vec![
                builder.constant(Element::quantized(DType::I8, 1.0 / 4096.0, 0).shaped([64, 64]), &row.repeat(64))?,
            ])
        });
        Trial::new(last, &graph, &Core::M4.into())
    };
    // 255 * 2 * (63 * 64 + 80) is 2^21 - 32.
    let trials = [trial(80), trial(81)];
    assert_eq!(trials.each_ref().map(is_chosen), [true, false]);
    everywhere(&trials, trials.len());
}
