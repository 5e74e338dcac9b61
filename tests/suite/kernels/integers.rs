use std::collections::BTreeSet;

use fastrand::Rng;
use tinwork::{
    kernels::{self, Attenuated, WideDepthwise},
    tensor::Quantization,
};
use tinwork_compiler::{
    Core, DType, compile,
    graph::Element,
    operators::{Activation, Add, Mul, Operator, Padding, Prelu, Quantize, SquaredDifference, Sub},
};
use tinwork_sim::{Runner, Simulator};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{ConvLayer, pick, single},
};

fn pair(operator: &dyn Operator, [left, right]: [&Element; 2], shapes: [&[usize]; 2]) -> Trial {
    let graph = single(operator, left.shaped(shapes[0]), |builder| {
        Ok(vec![builder.placeholder("y", right.shaped(shapes[1]))?])
    });
    let description = (operator.declaration().name, operator.attributes(), left, right, shapes);
    Trial::new(description, &graph, &Core::M4.into())
}

fn random_pair(rng: &mut Rng) -> Trial {
    let (dtype, kind, ties) = (pick(rng, &[DType::I8, DType::I16]), rng.u8(..5), rng.bool());
    let [left, right, mut output] = [(); 3].map(|()| {
        let scale = if ties { pick(rng, &[0.125, 0.25, 0.5]) } else { 0.02 + 0.2 * rng.f32() };
        (scale, if dtype == DType::I8 { rng.i32(-128..128) } else { 0 })
    });
    if kind == 2 || kind == 3 {
        output.0 *= if dtype == DType::I8 { 8.0 } else { 2048.0 };
    }
    let [left, right, output] = [left, right, output].map(|(scale, zero)| Element::quantized(dtype, scale, zero));
    let right = if kind == 4 { Element::quantized(DType::I8, 0.004, rng.i32(-128..128)) } else { right };
    let (activation, output) = (pick(rng, &[Activation::None, Activation::None, Activation::Relu]), Some(output));
    let operator: Box<dyn Operator> = match kind {
        0 => Box::new(Add { activation, output }),
        1 => Box::new(Sub { activation, output }),
        2 => Box::new(Mul { activation, output }),
        3 => Box::new(SquaredDifference { activation, output }),
        _ => Box::new(Prelu { activation, output }),
    };
    let full = [rng.usize(1..4), rng.usize(1..20), rng.usize(1..40)];
    let part = full.map(|size| pick(rng, &[size, size, 1]));
    pair(&*operator, [&left, &right], if rng.bool() { [&full, &part] } else { [&part, &full] })
}

#[test]
fn random_sums_and_products_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(11);
    let trials: Vec<_> = (0..300).map(|_| random_pair(&mut rng)).collect();
    let linked = &trials[..40];
    let kinds: BTreeSet<_> = linked.iter().flat_map(Trial::steps::<Attenuated>).map(|it| it.formula).collect();
    assert_eq!(kinds.len(), 5, "{kinds:?}");
    assert!(trials.iter().flat_map(Trial::steps::<kernels::Add>).any(|it| it.strides[0][3] != it.strides[1][3]));
    everywhere(&trials, linked.len());
}

#[test]
fn a_product_is_attenuated_up_to_one_half() {
    let one = Element::quantized(DType::I8, 1.0, 3);
    let trials = [2.0_f32.next_up(), 2.0].map(|scale| {
        let product = Mul { output: Some(Element::quantized(DType::I8, scale, 0)), ..Mul::default() };
        pair(&product, [&one; 2], [&[4000]; 2])
    });
    assert_eq!(trials.each_ref().map(|trial| trial.steps::<Attenuated>().count()), [1, 0]);
    everywhere(&trials, 1);
}

#[test]
fn a_sum_of_equal_scales_is_attenuated_while_its_input_fits_32_bits() {
    let trials = [0, 1].map(|zero_point| {
        let [left, right] = [0, zero_point].map(|zero_point| Element::quantized(DType::I16, 0.5, zero_point));
        pair(
            &Add { output: Some(Element::quantized(DType::I16, 1.0, 0)), ..Add::default() },
            [&left, &right],
            [&[99]; 2],
        )
    });
    assert_eq!(trials.each_ref().map(|trial| trial.steps::<Attenuated>().count()), [1, 0]);
    everywhere(&trials, 1);
}

fn wide_depthwise(layer: ConvLayer) -> Trial {
    let layer = ConvLayer { dtype: DType::I16, depth: 1, channels: 1, ..layer };
    Trial::new(&layer, &layer.graph(), &Core::M4.into())
}

#[test]
fn random_int16_depthwise_layers_match_the_plain_kernel() {
    let mut rng = Rng::with_seed(12);
    let random = |_| wide_depthwise(ConvLayer { groups: rng.usize(3..19), ..ConvLayer::random(&mut rng) });
    let trials: Vec<_> = (0..150).map(random).collect();
    let linked = &trials[..12];
    let kinds: BTreeSet<_> = linked.iter().flat_map(Trial::steps::<WideDepthwise>).map(|it| it.rounds_twice).collect();
    assert_eq!(kinds.len(), 2);
    everywhere(&trials, linked.len());
}

/// 512 weights of -128 times -32768 make 2^31.
#[test]
fn int16_depthwise_sums_take_up_to_32_bits() {
    let trials = [511, 512].map(|taps| {
        let typical = ConvLayer::typical(2, [1, taps + 1, 1], 1);
        wide_depthwise(ConvLayer { groups: 4, taps: [1, taps], weights: [-128; 2], padding: Padding::Valid, ..typical })
    });
    assert_eq!(trials.each_ref().map(|trial| trial.steps::<WideDepthwise>().count()), [1, 0]);
    everywhere(&trials, 1);
}

/// The kernel multiplies where the reference divides, which could only show next to a tie.
#[test]
fn floats_on_both_sides_of_every_tie_quantise_as_a_division_does() {
    let mut rng = Rng::with_seed(13);
    let mut trials = Vec::new();
    for (dtype, reach, scales) in [(DType::I8, 260, 200), (DType::I16, 66_000, 3)] {
        let extremes = [-64, -65, 63, 64].map(|power| 1.7 * 2_f32.powi(power));
        for scale in (0..scales).map(|_| rng.f32() + 1e-3).chain(extremes).collect::<Vec<_>>() {
            let (least, greatest) = Element::from(dtype).range();
            let quantization = Quantization::new(scale, pick(&mut rng, &[least, greatest, 0, 37]));
            let around = |tie: f32| (-12..=12).map(move |ulps| f32::from_bits(tie.to_bits().wrapping_add_signed(ulps)));
            let ties = (-reach..reach).step_by(reach as usize / 260).map(|step| (step as f32 + 0.5) * scale);
            let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 0.0];
            let reals: Vec<f32> = ties.flat_map(around).chain(special).collect();
            let output = Some(Element::quantized(dtype, scale, quantization.zero_point));
            let graph = single(&Quantize { output }, Element::from(DType::F32).shaped([reals.len()]), |_| Ok(vec![]));

            let input: Vec<u8> = reals.iter().flat_map(|real| real.to_le_bytes()).collect();
            let compiled = compile(&graph, &Core::M4.into()).unwrap();
            let got = Simulator::new(&compiled).unwrap().run(0, &[&input]).unwrap().remove(0);
            let stored = |real: &f32| quantization.quantize(*real).clamp(least, greatest).to_le_bytes();
            let expected: Vec<u8> = reals.iter().flat_map(|real| stored(real).into_iter().take(dtype.size())).collect();
            assert!(got == expected, "{dtype} with {quantization:?}");
            if trials.last().is_none_or(|(last, _)| *last != dtype) {
                trials
                    .push((dtype, Trial::new(quantization, &graph, &Core::M4.into()).with_inputs(&graph, vec![input])));
            }
        }
    }
    everywhere(&trials.into_iter().map(|(_, trial)| trial).collect::<Vec<_>>(), 2);
}
