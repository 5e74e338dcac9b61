use fastrand::Rng;
use tinwork::kernels::Winograd;
use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph, Result, Value,
    graph::{Element, TensorType},
    operators::{Conv2d, Padding},
};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{ConvLayer, pick},
};

/// The convolution, and after it a large result. Scratch is spent only where the arena has room for it anyway.
fn with_room(
    operator: Conv2d,
    input: TensorType,
    constants: impl Fn(&mut FunctionBuilder) -> Result<Vec<Value>>,
) -> Graph {
    let build = || {
        let mut builder = FunctionBuilder::new("main");
        let (input, constants) = (builder.placeholder("x", input)?, constants(&mut builder)?);
        let result = builder.conv_2d(input, constants[0], Some(constants[1]), operator)?;
        let large = builder.list(&[1_i8; 40_000])?;
        [result, large].into_iter().try_for_each(|output| builder.retain(output))?;
        builder.finish()
    };
    build().unwrap().into()
}

fn is_winograd(trial: &Trial) -> bool {
    trial.steps::<Winograd>().next().is_some()
}

#[test]
fn random_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(4);
    let trial = |_| {
        let layer = ConvLayer {
            size: [pick(&mut rng, &[1, 1, 2]), rng.usize(7..13), rng.usize(7..17)],
            groups: 1,
            depth: pick(&mut rng, &[12, 16, 16, 20, 32]),
            channels: rng.usize(12..20),
            taps: [3, 3],
            stride: [1, 1],
            dilation: [1, 1],
            ..ConvLayer::random(&mut rng)
        };
        let graph = with_room(layer.operator(), layer.input(), |builder| layer.constants(builder, false));
        Trial::new(&layer, &graph, &Core::M4.into())
    };
    let trials: Vec<_> = (0..80).map(trial).filter(is_winograd).collect();
    assert!(trials.len() >= 25, "only {} layers take the kernel", trials.len());
    everywhere(&trials, 16);
}

#[test]
fn sums_of_26_bits_are_exact_and_larger_ones_fall_back() {
    let trial = |weight: i8, bias: i32| {
        let element = Element::quantized(DType::I8, 1.0, 0);
        let operator = Conv2d { padding: Padding::Same, ..Conv2d::default() };
        let graph = with_room(operator, element.shaped([1, 8, 8, 32]), |builder| {
            let filter = Element::quantized(DType::I8, 3.9e-6, 0).shaped([16, 3, 3, 32]);
            Ok(vec![builder.constant(filter, &[weight; 16 * 288])?, builder.list(&[bias; 16])?])
        });
        Trial::new((weight, bias), &graph, &Core::M4.into())
    };
    let (greatest, least) = ((1 << 25) - 1 - 288 * 128 * 128, -(1 << 25) + 288 * 127 * 128);
    let trials = [trial(-128, greatest), trial(-128, greatest + 1), trial(127, least), trial(127, least - 1)];
    assert_eq!(trials.each_ref().map(is_winograd), [true, false, true, false]);
    everywhere(&trials, trials.len());
}
