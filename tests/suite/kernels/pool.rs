use fastrand::Rng;
use tinwork::kernels::PoolBytes;
use tinwork_compiler::{
    Core, DType, Graph,
    graph::Element,
    operators::{Activation, AveragePool2d, MaxPool2d, Operator, Padding},
};
use tinwork_tests::{
    differential::{Trial, everywhere, share_with},
    layers::{pick, single},
};

fn graph(operator: &dyn Operator, [rows, columns, channels]: [usize; 3]) -> Graph {
    single(operator, Element::quantized(DType::I8, 0.04, -20).shaped([1, rows, columns, channels]), |_| Ok(Vec::new()))
}

fn is_tuned(trial: &Trial) -> bool {
    trial.steps::<PoolBytes>().next().is_some()
}

#[test]
fn random_pools_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(5);
    let trial = |_| {
        let (largest, output) = (pick(&mut rng, &[4, 4, 8, 30]), None);
        let (size, stride) = ([(); 2].map(|()| rng.usize(1..largest)), [(); 2].map(|()| rng.usize(1..4)));
        let padding = pick(&mut rng, &[Padding::Same, Padding::Valid]);
        let activation = pick(&mut rng, &[Activation::None, Activation::Relu, Activation::Relu6]);
        let input = [size[0] + rng.usize(..5), size[1] + rng.usize(..5), rng.usize(4..40)];
        let graph = match rng.bool() {
            true => graph(&MaxPool2d { size, stride, padding, activation, output }, input),
            false => graph(&AveragePool2d { size, stride, padding, activation, output }, input),
        };
        Trial::new((input, size, stride, padding, activation), &graph, &Core::M4.into())
    };
    let trials: Vec<_> = (0..200).map(trial).collect();
    assert!(share_with::<PoolBytes>(&trials) > 0.95);
    everywhere(&trials, 40);
}

/// Sums in halves hold 256 taps, and the reciprocal is exact for 2,047.
#[test]
fn averages_are_exact_up_to_their_bounds() {
    let cases =
        [([1, 256], true), ([1, 257], false), ([257, 1], true), ([22, 93], true), ([23, 89], true), ([32, 64], false)];
    let trial = |([rows, columns], is_expected): ([usize; 2], bool)| {
        let (taps, size) = (rows * columns, [rows, columns]);
        let graph = graph(&AveragePool2d { size, padding: Padding::Valid, ..Default::default() }, [rows, columns, 8]);
        // The largest sums of either sign that lie at and around a half, where the reciprocal's error is greatest.
        let value =
            |tap: usize, channel: usize| [-128_i8, 126][channel / 4] + i8::from(tap + 1 < taps / 2 + channel % 4);
        let halves = (0..taps * 8).map(|at| value(at / 8, at % 8) as u8).collect();
        let trial = Trial::new(size, &graph, &Core::M4.into()).with_inputs(&graph, vec![halves]);
        assert_eq!(is_tuned(&trial), is_expected, "{size:?}");
        trial
    };
    everywhere(&cases.map(trial), cases.len());
}
