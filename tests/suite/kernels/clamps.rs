use tinwork_compiler::{
    Core, DType, FunctionBuilder, Result, Value,
    graph::Element,
    operators::{Activation, Add, Clip, Maximum, Relu, Relu6},
};
use tinwork_tests::differential::{Trial, on_host};

/// The steps of a sum with `activation` and whatever `after` adds, once they have been held against the plain ones.
fn steps(
    element: &Element,
    activation: Activation,
    after: impl Fn(&mut FunctionBuilder, Value) -> Result<Value>,
) -> usize {
    let mut builder = FunctionBuilder::new("main");
    let [x, y] = ["x", "y"].map(|name| builder.placeholder(name, element.shaped([500])).unwrap());
    let sum = builder.add(x, y, Add { activation, output: None }).unwrap();
    let result = after(&mut builder, sum).unwrap();
    builder.retain(result).unwrap();
    let trial = Trial::new((element, activation), &builder.finish().unwrap().into(), &Core::M4.into());
    let steps = trial.compiled.steps.len();
    on_host(&[trial]);
    steps
}

fn int8() -> Element {
    Element::quantized(DType::I8, 0.07, -20)
}

#[test]
fn a_clamp_becomes_the_activation_of_the_layer_before_it() {
    for element in [int8(), Element::quantized(DType::I16, 0.001, 0), DType::F32.into()] {
        assert_eq!(steps(&element, Activation::None, |b, sum| b.relu(sum, Relu::default())), 1);
        assert_eq!(steps(&element, Activation::Relu, |b, sum| b.relu6(sum, Relu6::default())), 1);
        assert_eq!(
            steps(&element, Activation::None, |b, sum| b.clip(sum, Clip { min: -1.0, max: 1.0, output: None })),
            1
        );
    }
    let maximum = |builder: &mut FunctionBuilder, sum| {
        let zero = builder.constant(int8().shaped([1]), &[-20_i8])?;
        builder.maximum(sum, zero, Maximum::default())
    };
    assert_eq!(steps(&int8(), Activation::None, maximum), 1);
}

#[test]
fn a_clamp_stays_where_folding_would_change_a_result() {
    let rescaling = Relu { output: Some(Element::quantized(DType::I8, 0.03, -128)) };
    assert_eq!(steps(&int8(), Activation::None, |b, sum| b.relu(sum, rescaling.clone())), 2);
    assert_eq!(steps(&int8(), Activation::ReluN1To1, |b, sum| b.relu(sum, Relu::default())), 2);
    assert_eq!(steps(&int8(), Activation::None, |b, sum| b.retain(sum).and_then(|()| b.relu(sum, Relu::default()))), 2);
}
