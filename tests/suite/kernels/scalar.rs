use std::collections::BTreeSet;

use fastrand::Rng;
use tinwork::kernels::{Bundling, ScalarDepthwise, ScalarGemm};
use tinwork_compiler::{
    Core, DType, Optimize, Options,
    graph::Element,
    operators::{Activation, FullyConnected, Padding},
};
use tinwork_tests::{
    differential::{Trial, everywhere, for_speed, on_host, on_linked_firmware, share_with},
    layers::{ConvLayer, pick, single},
};

/// One core for each set of tiles. The Cortex-M3 takes some from each.
const CORES: [Core; 2] = [Core::M0Plus, Core::Rv32];

fn trial(rng: &mut Rng, layer: &ConvLayer, core: Core) -> Trial {
    let mut options = Options::from(core);
    options.settings.optimize = if rng.u8(..4) == 0 { Optimize::Ram } else { Optimize::Speed };
    Trial::new(layer, &layer.graph(), &options)
}

#[test]
fn random_convolutions_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(11);
    for core in CORES {
        let random = |_| {
            let mut layer = ConvLayer::random(&mut rng);
            layer.depth = layer.depth.max(layer.groups.min(2));
            if rng.u8(..5) == 0 {
                layer = ConvLayer { size: [1; 3], taps: [1, 1], depth: rng.usize(2..600), ..layer };
            }
            trial(&mut rng, &layer, core)
        };
        let trials: Vec<_> = (0..120).map(random).collect();
        let steps = trials.iter().flat_map(Trial::steps::<ScalarGemm>);
        let kinds: BTreeSet<_> =
            steps.map(|gemm| (gemm.bundling, gemm.chunks() > 1, gemm.patches.is_inside())).collect();
        assert_eq!(kinds.len(), 8, "the layers reach only {kinds:?}");
        // With one or two output channels, or a window that is mostly padding, the plain kernel is cheaper.
        assert!(share_with::<ScalarGemm>(for_speed(&trials)) > 0.7);
        everywhere(&trials, 12);
    }
}

/// `rows` rows through eight channels, each of whose absolute weights add up to `total`.
fn filled(core: Core, rows: usize, total: usize, output: DType) -> Trial {
    let row = [vec![32_i8; total / 32], vec![(total % 32) as i8]].concat();
    let signs = [1, 1, -1, -1, 1, -1, -1, 1];
    let weights: Vec<i8> = signs.iter().flat_map(|sign| row.iter().map(move |weight| sign * weight)).collect();
    let operator = FullyConnected { output: Some(Element::quantized(output, 1.0, 0)), ..Default::default() };
    let graph = single(&operator, Element::quantized(DType::I8, 1.0, -128).shaped([rows, row.len()]), |builder| {
        let ty = Element::quantized(DType::I8, 0.4 / total as f32, 0).shaped([8, row.len()]);
        Ok(vec![builder.constant(ty, &weights)?, builder.list(&[0; 8])?])
    });
    Trial::new((rows, total), &graph, &core.into())
}

#[test]
fn lanes_hold_their_capacity_and_are_split_past_it() {
    for core in CORES {
        let cases = [
            (filled(core, 64, 4112, DType::I8), (Bundling::Spread, 1)),
            (filled(core, 64, 4113, DType::I8), (Bundling::Spread, 2)),
            (filled(core, 1, 32_768, DType::I8), (Bundling::Bytes, 1)),
            (filled(core, 1, 32_769, DType::I8), (Bundling::Bytes, 2)),
            (filled(core, 64, 4112, DType::I16), (Bundling::Spread, 1)),
        ];
        let (trials, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        for (trial, expected) in trials.iter().zip(expected) {
            let found = trial.steps::<ScalarGemm>().map(|gemm| (gemm.bundling, gemm.chunks())).next();
            assert_eq!(found, Some(expected), "{}", trial.description);
        }
        everywhere(&trials, 3);
    }
}

/// With weights of 1 and 127 on two inputs, 65,536 rows reach every sum in the layer's range.
#[test]
fn quick_scales_are_exact_for_every_sum() {
    let mut rng = Rng::with_seed(12);
    let all_pairs: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    let trial = |(activation, zero_point)| {
        let scales: Vec<f32> = (0..8).map(|channel| (2.0 * (channel as f32 + rng.f32()) - 15.0).exp2()).collect();
        let biases: Vec<i32> = (0..8).map(|_| rng.i32(-5000..5000)).collect();
        let output = Some(Element::quantized(DType::I8, 1.0, zero_point));
        let operator = FullyConnected { output, activation, ..Default::default() };
        let graph = single(&operator, Element::quantized(DType::I8, 1.0, 5).shaped([1 << 16, 2]), |builder| {
            let ty = Element::per_channel(DType::I8, 0, &scales).shaped([8, 2]);
            Ok(vec![builder.constant(ty, &[1_i8, 127].repeat(8))?, builder.list(&biases)?])
        });
        Trial::new(&scales, &graph, &Core::Rv32.into()).with_inputs(&graph, vec![all_pairs.clone()])
    };
    let trials = [(Activation::Relu, -128), (Activation::None, 9), (Activation::Relu6, -3)].map(trial);
    assert!(trials.iter().all(|trial| trial.steps::<ScalarGemm>().next().is_some()));
    on_host(&trials);
}

#[test]
fn random_depthwise_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(13);
    for core in CORES {
        let random = |_| {
            let (groups, channels) = (rng.usize(2..14), pick(&mut rng, &[1, 1, 1, 2, 3]));
            let mut layer = ConvLayer { depth: 1, groups, channels, ..ConvLayer::random(&mut rng) };
            if rng.bool() {
                let padding = pick(&mut rng, &[Padding::Same, Padding::Valid, layer.padding]);
                let least = if padding == Padding::Same { 1 } else { 3 };
                let size = [1, rng.usize(least..12), rng.usize(least..12)];
                layer = ConvLayer { size, taps: [3, 3], dilation: [1, 1], padding, ..layer };
            }
            trial(&mut rng, &layer, core)
        };
        let trials: Vec<_> = (0..120).map(random).collect();
        let steps = trials.iter().flat_map(Trial::steps::<ScalarDepthwise>);
        let kinds: BTreeSet<_> = steps.map(|kernel| (kernel.sweep, kernel.copies > 1)).collect();
        assert_eq!(kinds.len(), 8, "the layers reach only {kinds:?}");
        everywhere(&trials, 12);
    }
}

#[test]
fn the_m3_matches_the_plain_kernel() {
    let mut rng = Rng::with_seed(14);
    let layers: Vec<_> = (0..12).map(|_| ConvLayer::random(&mut rng)).collect();
    let trials: Vec<_> = layers.iter().map(|layer| trial(&mut rng, layer, Core::M3)).collect();
    assert!(trials.iter().filter(|trial| trial.steps::<ScalarGemm>().next().is_some()).count() > 6);
    on_linked_firmware(&trials);
}
