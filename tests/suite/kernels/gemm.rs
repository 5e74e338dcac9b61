use std::collections::BTreeSet;

use fastrand::Rng;
use tinwork::kernels::{Epilogue, Gemm, GemmAdd, Packing};
use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph, Optimize, Options,
    graph::Element,
    operators::{Activation, Add, FullyConnected},
};
use tinwork_tests::{
    differential::{Trial, everywhere, for_speed, share_with},
    layers::{ConvLayer, single},
};

fn random_trial(rng: &mut Rng) -> Trial {
    let mut layer = ConvLayer::random(rng);
    layer.depth = layer.depth.max(layer.groups.min(2));
    match rng.u8(..8) {
        0 => layer.dtype = DType::I16,
        1 | 2 => layer = ConvLayer { size: [1; 3], taps: [1, 1], depth: rng.usize(2..300), ..layer },
        _ => {}
    }
    let mut options = Options::from(Core::M4);
    options.settings.optimize = if rng.u8(..4) == 0 { Optimize::Ram } else { Optimize::Speed };
    Trial::new(&layer, &layer.graph(), &options)
}

#[test]
fn random_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(1);
    let trials: Vec<_> = (0..600).map(|_| random_trial(&mut rng)).collect();
    for sample in [&trials[..], &trials[..150]] {
        let steps = sample.iter().flat_map(Trial::steps::<Gemm>);
        let kinds: BTreeSet<_> = steps.map(|gemm| (gemm.lanes, gemm.packing, gemm.epilogue)).collect();
        assert!(kinds.len() >= 8, "the layers reach only {kinds:?}");
    }
    assert!(share_with::<Gemm>(for_speed(&trials)) > 0.93);
    everywhere(&trials, 150);
}

/// Every length up to past the second pass of the loop, since the tiles are written out for each.
#[test]
fn every_patch_length_matches() {
    let lengths = (1..=70)
        .chain([95, 96, 97, 131])
        .map(|depth| ([1, 2, depth], 4))
        .chain((1..=150).step_by(7).map(|depth| ([1, 1, depth], 5)));
    let layers = lengths.map(|(input, channels)| ConvLayer::typical(input[2] as u64, input, channels));
    // Long vectors take their groups in twos, with any that are left over after them.
    let vectors = (31..950).step_by(61).map(|depth| ConvLayer {
        spread: [None, Some(2.0)][depth % 2],
        activation: [Activation::None, Activation::Relu][depth / 2 % 2],
        ..ConvLayer::typical(depth as u64, [1, 1, depth], 32 + depth % 7)
    });
    let trials: Vec<_> =
        layers.chain(vectors).map(|layer| Trial::new(&layer, &layer.graph(), &Core::M4.into())).collect();
    everywhere(&trials, trials.len());
}

#[test]
fn weights_that_are_computed_or_have_a_zero_point_match() {
    let mut rng = Rng::with_seed(6);
    let trial = |case: usize| {
        let (rows, depth, channels) = (rng.usize(1..12), rng.usize(4..40), rng.usize(3..14));
        let mut element =
            |scale| Element::quantized(DType::I8, scale, if rng.u8(..4) == 0 { 0 } else { rng.i32(-128..128) });
        let (input, filter, output) = (element(0.02), element(0.03).shaped([channels, depth]), Some(element(0.4)));
        let weights: Vec<_> = (0..filter.elements()).map(|_| rng.i8(..)).collect();
        let biases: Vec<_> = (0..channels).map(|_| rng.i32(-9000..9000)).collect();
        let graph =
            single(&FullyConnected { output, ..Default::default() }, input.shaped([rows + 4, depth]), |builder| {
                let filter = if case.is_multiple_of(2) {
                    builder.placeholder("w", filter)?
                } else {
                    builder.constant(filter, &weights)?
                };
                Ok(vec![filter, builder.list(&biases)?])
            });
        Trial::new((case, rows, depth, channels), &graph, &Core::M4.into())
    };
    let trials: Vec<_> = (0..60).map(trial).collect();
    assert!(trials.iter().filter(|trial| trial.steps::<Gemm>().next().is_some()).count() > 50);
    everywhere(&trials, 10);
}

#[test]
fn residual_sums_are_fused_and_match() {
    let mut rng = Rng::with_seed(10);
    let trial = |case: usize| {
        let (channels, keeps_result) = (4 * rng.usize(1..6), case % 8 == 7);
        let layer = ConvLayer {
            taps: [[1, 1], [3, 2]][case % 2],
            activation: Activation::None,
            zero_points: [rng.i32(-128..128), rng.i32(-50..50)],
            ..ConvLayer::typical(rng.u64(..), [rng.usize(2..7), rng.usize(8..11), channels], channels)
        };
        let mut builder = FunctionBuilder::new("main");
        let input = builder.placeholder("x", layer.input()).unwrap();
        let other = if case.is_multiple_of(3) { builder.placeholder("y", layer.input()).unwrap() } else { input };
        let constants = layer.constants(&mut builder, false).unwrap();
        let result = builder.conv_2d(input, constants[0], Some(constants[1]), layer.operator()).unwrap();
        let add = Add { output: Some(Element::quantized(DType::I8, 0.05 + 0.02 * rng.f32(), -9)), ..Add::default() };
        let sum = if rng.bool() { builder.add(result, other, add) } else { builder.add(other, result, add) }.unwrap();
        [sum, result][..1 + usize::from(keeps_result)].iter().for_each(|output| builder.retain(*output).unwrap());
        let trial = Trial::new(&layer, &builder.finish().unwrap().into(), &Core::M4.into());
        assert!(!keeps_result || trial.steps::<GemmAdd>().next().is_none());
        trial
    };
    let trials: Vec<_> = (0..32).map(trial).collect();
    assert!(trials.iter().filter(|trial| trial.steps::<GemmAdd>().next().is_some()).count() >= 24);
    everywhere(&trials, 6);
}

/// Two rows through a fully connected layer with the given rows of weights.
fn matrix(rows: &[Vec<i8>], bias: i32, factor: f32, output: Element, activation: Activation) -> Trial {
    let (input, operator) = (
        Element::quantized(DType::I8, 1.0, 0),
        FullyConnected { output: Some(output), activation, ..Default::default() },
    );
    let graph: Graph = single(&operator, input.shaped([2, rows[0].len()]), |builder| {
        let ty = Element::quantized(DType::I8, factor, 0).shaped([rows.len(), rows[0].len()]);
        Ok(vec![builder.constant(ty, &rows.concat())?, builder.list(&vec![bias; rows.len()])?])
    });
    Trial::new((rows[0].len(), bias, factor), &graph, &Core::M4.into())
}

fn scheme(trial: &Trial) -> (Packing, Epilogue) {
    trial.steps::<Gemm>().map(|gemm| (gemm.packing, gemm.epilogue)).next().expect("the layer takes the tuned kernel")
}

#[test]
fn each_proof_holds_at_its_bound_and_falls_back_past_it() {
    let signed = |rows: &[Vec<i8>], bias, factor| {
        matrix(rows, bias, factor, Element::quantized(DType::I8, 1.0, 0), Activation::None)
    };
    let relu = |rows: &[Vec<i8>]| matrix(rows, 0, 3.1e-5, Element::quantized(DType::I8, 1.0, -128), Activation::Relu);
    // Weights whose sum is `total`, in four equal channels.
    let summing_to = |total: usize| vec![[vec![127; total / 127], vec![(total % 127) as i8]].concat(); 4];
    let pair = |even: i8, odd: i8| [vec![even; 8], vec![odd; 8], vec![3; 8], vec![-5; 8]];
    let wide = |factor| matrix(&pair(2, -1), 77, factor, Element::quantized(DType::I16, 1.0, 0), Activation::None);
    let (summed, apart) = ((Packing::Summed, Epilogue::Rounded), (Packing::Apart, Epilogue::Rounded));
    let cases = [
        // An even channel's sum, 256 times over, must fit 32 bits: -128 * 65,536 just does.
        (signed(&summing_to(65_536), 0, 1.3e-5), summed),
        (signed(&summing_to(65_537), 0, 1.3e-5), apart),
        (signed(&summing_to(65_536), -1, 1.3e-5), apart),
        // A fitted sum may start anywhere, so only its span counts: 255 * 256 * 65,793 is the last below 2^32.
        (relu(&summing_to(65_700)), (Packing::Summed, Epilogue::Fitted)),
        (relu(&summing_to(65_794)), apart),
        // 256 * -128 leaves no room for a negative neighbour.
        (signed(&pair(-128, 0), 0, 1e-3), summed),
        (signed(&pair(-128, -1), 0, 1e-3), apart),
        // The second rounding needs a shift to the right.
        (signed(&pair(1, -1), 0, 0.499), summed),
        (signed(&pair(1, -1), 0, 0.5), (Packing::Apart, Epilogue::Plain)),
        // With int16 results, a multiplier of one half and more has a tile of its own, up to a shift of 7.
        (wide(0.499), (Packing::Summed, Epilogue::Mixed)),
        (wide(0.5), (Packing::Summed, Epilogue::Enlarged)),
        (wide(127.9), (Packing::Summed, Epilogue::Enlarged)),
        (wide(128.0), (Packing::Apart, Epilogue::Plain)),
        // Doubling a sum must not overflow.
        (signed(&summing_to(100), 12_800 - (1 << 30), 100.5 / (1 << 30) as f32 * 1.000_012), apart),
        (
            signed(&summing_to(100), 12_799 - (1 << 30), 100.5 / (1 << 30) as f32 * 1.000_012),
            (Packing::Apart, Epilogue::Plain),
        ),
    ];
    let (trials, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for (trial, expected) in trials.iter().zip(expected) {
        assert_eq!(scheme(trial), expected, "{}", trial.description);
    }
    everywhere(&trials, trials.len());
}

/// With weights of 1 and 127 on two inputs, 65,536 rows reach every sum in the layer's range.
#[test]
fn fitted_constants_are_exact_for_every_sum() {
    let mut rng = Rng::with_seed(2);
    let all_pairs: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    let trial = |spread: f32| {
        let scales: Vec<f32> = (0..8).map(|_| 0.004 * (spread * rng.f32()).exp2()).collect();
        let biases: Vec<i32> = (0..8).map(|_| rng.i32(0..20_000)).collect();
        let output = Some(Element::quantized(DType::I8, 1.0, -128));
        let operator = FullyConnected { output, activation: Activation::Relu, ..Default::default() };
        let graph = single(&operator, Element::quantized(DType::I8, 1.0, 5).shaped([1 << 16, 2]), |builder| {
            let filter =
                builder.constant(Element::per_channel(DType::I8, 0, &scales).shaped([8, 2]), &[1_i8, 127].repeat(8))?;
            Ok(vec![filter, builder.list(&biases)?])
        });
        Trial::new(&scales, &graph, &Core::M4.into()).with_inputs(&graph, vec![all_pairs.clone()])
    };
    let trials = [0.5, 2.0, 6.0].map(trial);
    assert!(trials.iter().all(|trial| scheme(trial).1 == Epilogue::Fitted));
    everywhere(&trials, trials.len());
}
