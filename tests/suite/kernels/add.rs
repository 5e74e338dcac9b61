use fastrand::Rng;
use tinwork::kernels::Add as TwoMultiplies;
use tinwork_compiler::{
    Core, DType,
    graph::Element,
    operators::{Activation, Add, Operator, Sub},
};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{pick, single},
};

/// A trial that includes every pair of values.
fn trial(subtracts: bool, [left, right, output]: [Element; 3], activation: Activation) -> Trial {
    let (add, sub) =
        (Add { activation, output: Some(output.clone()) }, Sub { activation, output: Some(output.clone()) });
    let operator: &dyn Operator = if subtracts { &sub } else { &add };
    let graph =
        single(operator, left.shaped([256, 256]), |builder| Ok(vec![builder.placeholder("y", right.shaped([256]))?]));
    let inputs = vec![(0..=u16::MAX).map(|pair| (pair >> 8) as u8).collect(), (0..=u8::MAX).collect()];
    Trial::new((subtracts, &left, &right, &output, activation), &graph, &Core::M4.into()).with_inputs(&graph, inputs)
}

fn is_tuned(trial: &Trial) -> bool {
    trial.steps::<TwoMultiplies>().next().is_some()
}

#[test]
fn random_scales_are_exact_for_every_pair() {
    let mut rng = Rng::with_seed(5);
    let random = |_| {
        let elements = [(); 3].map(|()| Element::quantized(DType::I8, 0.02 + 0.2 * rng.f32(), rng.i32(-128..128)));
        trial(rng.u8(..3) == 0, elements, pick(&mut rng, &[Activation::None, Activation::Relu, Activation::Relu6]))
    };
    let trials: Vec<_> = (0..24).map(random).collect();
    assert!(trials.iter().filter(|trial| is_tuned(trial)).count() >= 22);
    everywhere(&trials, 8);
}

#[test]
fn exact_ties_are_followed_and_sums_past_32_bits_fall_back() {
    let sum =
        |scales: [f32; 3]| trial(false, scales.map(|scale| Element::quantized(DType::I8, scale, 0)), Activation::None);
    // With no fractional bit left for the rounding, there are no constants to find.
    let trials = [sum([0.25, 0.25, 0.5]), sum([1.0, 1.0, 1.0 / 2e6]), sum([1.0, 1.0, 1.0 / 4.2e6])];
    assert_eq!([is_tuned(&trials[0]), is_tuned(&trials[2])], [true, false]);
    everywhere(&trials, trials.len());
}
