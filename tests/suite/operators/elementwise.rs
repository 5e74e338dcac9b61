//! Elementwise operators at edges that the fixtures do not reach, and the rules that simplify them.

use tinwork_compiler::{
    Compiled, Core, DType, FunctionBuilder, Result, Value, compile,
    graph::{Constant, Element, TensorType},
    operators::*,
    plan::evaluate,
    tinwork::tensor::Scalar,
};

fn list<T: Scalar>(element: impl Into<Element>, values: &[T]) -> Option<Constant> {
    Some(Constant { ty: element.into().shaped([values.len()]), ..Constant::list(values) })
}

fn plain<T: Scalar>(values: &[T]) -> Option<Constant> {
    Some(Constant::list(values))
}

fn int8(scale: f32, zero_point: i32) -> Element {
    Element::quantized(DType::I8, scale, zero_point)
}

#[track_caller]
fn results<T: Scalar>(operator: &dyn Operator, inputs: &[Option<Constant>]) -> Vec<T> {
    evaluate(operator, inputs).unwrap()[0].values()
}

#[track_caller]
fn assert_fails(operator: &dyn Operator, inputs: &[Option<Constant>], reason: &str) {
    let message = evaluate(operator, inputs).unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

/// Compiles a function of one input.
fn compiled(input: TensorType, body: impl FnOnce(&mut FunctionBuilder, Value) -> Result<Value>) -> Compiled {
    let mut builder = FunctionBuilder::new("main");
    let input = builder.placeholder("x", input).unwrap();
    let output = body(&mut builder, input).unwrap();
    builder.retain(output).unwrap();
    compile(&builder.finish().unwrap().into(), &Core::Host.into()).unwrap()
}

fn kernels(compiled: &Compiled) -> Vec<&'static str> {
    compiled.steps.iter().map(|step| step.kernel_name()).collect()
}

#[test]
fn a_sum_of_many_subtracts_each_zero_point_once_and_does_not_wrap() {
    let term = list(int8(1.0, -100), &[-100_i8, -99, 127]);
    let three = [term.clone(), term.clone(), term.clone()];
    assert_eq!(results::<i8>(&AddN { output: Some(int8(1.0, 5)) }, &three), [5, 8, 127]);
    assert_eq!(results::<i8>(&AddN { output: Some(int8(100.0, 0)) }, &vec![term; 40]), [0, 0, 91]);
}

#[test]
fn every_quantised_quotient_is_the_nearest() {
    let pairs = (-128..=127_i8).flat_map(|a| (-128..=127_i8).filter(|b| *b != 0).map(move |b| (a, b)));
    let (dividends, divisors): (Vec<_>, Vec<_>) = pairs.unzip();
    for scale in [1e-9, 0.07, 3.0] {
        let inputs = [list(int8(1.0, 0), &dividends), list(int8(1.0, 0), &divisors)];
        let quotients = results::<i8>(&Div { output: Some(int8(scale, 0)), ..Div::default() }, &inputs);
        for ((a, b), quotient) in dividends.iter().zip(&divisors).zip(quotients) {
            let real = (f32::from(*a) / f32::from(*b) / scale).clamp(-128.0, 127.0);
            assert!((f32::from(quotient) - real).abs() < 0.501, "{a} / {b} gave {quotient} steps of {scale}");
        }
    }
}

#[test]
fn integers_outside_a_domain_fail_the_run() {
    for operator in [&Div::default() as &dyn Operator, &FloorDiv::default(), &FloorMod::default()] {
        assert_fails(operator, &[plain(&[1, 2]), plain(&[3, 0])], "domain");
    }
    assert_fails(&Div::default(), &[list(int8(1.0, 0), &[1_i8]), list(int8(1.0, 7), &[7_i8])], "domain");
    assert_fails(&Pow::default(), &[plain(&[2]), plain(&[-1])], "domain");
    assert_fails(&Rsqrt::default(), &[list(int8(1.0, 0), &[4_i8, -1])], "domain");
}

#[test]
fn integer_division_rounds_each_way_and_wraps() {
    let inputs = [plain(&[7, -7, 7, -7, i32::MIN]), plain(&[2, 2, -2, -2, -1])];
    assert_eq!(results::<i32>(&Div::default(), &inputs), [3, -3, -3, 3, i32::MIN]);
    assert_eq!(results::<i32>(&FloorDiv::default(), &inputs), [3, -4, -4, 3, i32::MIN]);
    assert_eq!(results::<i32>(&FloorMod::default(), &inputs), [1, 1, -1, -1, 0]);
    assert_eq!(results::<i64>(&Mul::default(), &[plain(&[1_i64 << 40]), plain(&[-3_i64])]), [-3 << 40]);
}

#[test]
fn a_much_finer_scale_saturates() {
    let (input, fine) = (list(int8(1.0, 0), &[-128_i8, -1, 0, 64, 127]), Some(int8(1e-9, 3)));
    let one = list(int8(1.0, 0), &[1_i8]);
    let expected = [-128, -128, 3, 127, 127];
    assert_eq!(results::<i8>(&Mul { output: fine.clone(), ..Mul::default() }, &[input.clone(), one]), expected);
    assert_eq!(results::<i8>(&Quantize { output: fine }, &[input]), expected);
}

#[test]
fn functions_honour_an_unusual_output() {
    let input = [list(int8(1.0, 0), &[-50_i8, 0, 2, 50])];
    assert_eq!(results::<i8>(&Relu6 { output: Some(int8(0.1, -100)) }, &input), [-100, -100, -80, -40]);
    assert_eq!(results::<i8>(&Tanh { output: Some(int8(0.01, 0)) }, &input), [-100, 0, 96, 100]);
    assert_eq!(results::<i8>(&Logistic::default(), &[list(int8(100.0, 0), &[-1_i8, 0, 1])]), [-128, 0, 127]);
}

#[test]
fn comparisons_take_coarse_and_unequal_scales() {
    let int16 = |scale| Element::quantized(DType::I16, scale, 0);
    let narrow = [list(int8(4.0, 1), &[2_i8, 2, 2]), list(int8(2.0, 0), &[1_i8, 2, 3])];
    let wide = [list(int16(2e-6), &[100_i16, 100, 100]), list(int16(1e-6), &[199_i16, 200, 201])];
    for inputs in [narrow, wide] {
        assert_eq!(results::<u8>(&Greater {}, &inputs), [1, 0, 0]);
        assert_eq!(results::<u8>(&Equal {}, &inputs), [0, 1, 0]);
    }
}

#[test]
fn casts_of_floats_saturate_and_channels_dequantise() {
    let to_bytes = Cast { output: Some(DType::U8.into()) };
    assert_eq!(results::<u8>(&to_bytes, &[plain(&[-3.0_f32, 2.9, 1e9, f32::NAN])]), [0, 2, 255, 0]);
    let ty = Element::per_channel(DType::I8, 0, &[0.5, 2.0]).shaped([2, 2]);
    let weights = Constant { ty, ..Constant::list(&[1_i8, -2, 3, 4]) };
    assert_eq!(results::<f32>(&Dequantize {}, &[Some(weights)]), [0.5, -1.0, 6.0, 8.0]);
}

#[test]
fn a_layer_rounds_once_when_asked() {
    // 5/11 is under a half, but rounds up to one by way of 1/2.
    let inputs = [
        list(int8(1.0, 0), &[5_i8, -5, 6]),
        Some(Constant { ty: int8(1.0, 0).shaped([1, 1]), ..Constant::list(&[1_i8]) }),
    ];
    let layer = |round_once| FullyConnected { round_once, output: Some(int8(11.0, 0)), ..FullyConnected::default() };
    assert_eq!(results::<i8>(&layer(false), &inputs), [1, -1, 1]);
    assert_eq!(results::<i8>(&layer(true), &inputs), [0, 0, 1]);
}

#[test]
fn refusals_name_what_is_at_fault() {
    let float = [plain(&[1.0_f32])];
    assert_fails(&Clip { min: 1.0, max: 0.0, output: None }, &float, "`min`");
    assert_fails(&LeakyRelu { alpha: f32::NAN, output: None }, &float, "`alpha`");
    assert_fails(&Quantize::default(), &float, "`output`");
    assert_fails(&Lookup::default(), &[plain(&[1_i8])], "`table`");
    assert_fails(&Exp::default(), &[plain(&[1_i16])], "not i16");
    assert_fails(&Add::default(), &[plain(&[1, 2]), plain(&[1, 2, 3])], "do not broadcast");
}

#[test]
fn a_chain_of_byte_functions_is_one_table_of_the_same_results() {
    let (from, bytes) = (int8(0.05, 9), (0..=u8::MAX).map(|byte| byte as i8).collect::<Vec<_>>());
    let chain = |builder: &mut FunctionBuilder, x: Value| {
        let gate = builder.logistic(x, Logistic::default())?;
        let swish = builder.mul(x, gate, Mul { output: Some(int8(0.025, -110)), ..Mul::default() })?;
        let offset = builder.constant(int8(0.01, 0).shaped([1]), &[77_i8])?;
        builder.sub(offset, swish, Sub { output: Some(int8(0.03, 90)), ..Sub::default() })
    };
    let mut builder = FunctionBuilder::new("unfused");
    let every_value = builder.constant(from.shaped([256]), &bytes).unwrap();
    let unfused = chain(&mut builder, every_value).unwrap();

    let fused = compiled(from.shaped([4, 5]), chain);
    assert_eq!(kernels(&fused), ["lookup"]);
    assert_eq!(fused.constants[..256], *builder.evaluate(unfused).unwrap().unwrap().bytes);
}

#[test]
fn a_function_that_can_fail_is_not_a_table() {
    let inverse = compiled(int8(0.1, 0).shaped([8]), |builder, x| {
        let one = builder.constant(int8(1.0, 0).shaped([1]), &[1_i8])?;
        builder.div(one, x, Div::default())
    });
    assert_eq!(kernels(&inverse), ["binary"]);
}

#[test]
fn changes_of_sign_that_meet_cancel() {
    let mut builder = FunctionBuilder::new("main");
    let signed = builder.placeholder("x", int8(0.5, 3).shaped([8])).unwrap();
    let unsigned = builder.to_unsigned(signed).unwrap();
    assert_eq!(builder.type_of(unsigned).unwrap().element, Element::quantized(DType::U8, 0.5, 131));
    assert_eq!(builder.to_signed(unsigned).unwrap(), signed);
}

#[test]
fn half_precision_weights_stay_so_in_flash() {
    const WEIGHTS: usize = 64 * 64;
    let layer = compiled(TensorType::new(DType::F32, [1, 64]), |builder, x| {
        let weights = builder.constant_bytes(TensorType::new(DType::F16, [64, 64]), vec![0x3C; 2 * WEIGHTS])?;
        let weights = builder.dequantize(weights)?;
        builder.fully_connected(x, weights, None, FullyConnected::default())
    });
    assert!((2 * WEIGHTS..3 * WEIGHTS).contains(&layer.constants.len()));
}
