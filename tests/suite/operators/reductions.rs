//! Reductions and rankings at edges that the fixtures do not reach.

use tinwork_compiler::{
    DType, Result,
    graph::{Constant, Element},
    operators::{ArgMax, ArgMin, Cumsum, Mean, Operator, ReduceMax, Sum, TopK},
    plan::evaluate,
    tinwork::tensor::Scalar,
};

fn apply<T: Scalar>(operator: &dyn Operator, element: impl Into<Element>, values: &[T]) -> Result<Vec<Constant>> {
    evaluate(operator, &[Some(Constant { ty: element.into().shaped([values.len()]), ..Constant::list(values) })])
}

fn int8(scale: f32, zero_point: i32) -> Element {
    Element::quantized(DType::I8, scale, zero_point)
}

#[test]
fn a_running_sum_subtracts_the_zero_point_once_for_each_value() {
    let sums = apply(&Cumsum { output: Some(int8(1.0, -3)), ..Cumsum::default() }, int8(1.0, 10), &[11_i8, 12, 6, 10]);
    assert_eq!(sums.unwrap()[0].values::<i8>(), [-2, 0, -4, -4]);
}

#[test]
fn a_long_running_sum_does_not_wrap() {
    let sums = apply(&Cumsum { output: Some(int8(100.0, 0)), ..Cumsum::default() }, int8(1.0, 0), &[100_i8; 200]);
    assert_eq!(sums.unwrap()[0].values::<i8>(), (1..=200).map(|sum| sum.min(127) as i8).collect::<Vec<_>>());
}

#[test]
fn a_sum_saturates_in_a_much_finer_scale() {
    let sum = Sum { axes: vec![0], output: Some(int8(1e-7, 5)), ..Sum::default() };
    for extreme in [i8::MIN, i8::MAX] {
        assert_eq!(apply(&sum, int8(1.0, 0), &[extreme; 64]).unwrap()[0].values::<i8>(), [extreme]);
    }
}

#[test]
fn a_sum_that_could_overflow_is_refused() {
    let (mean, int16) = (Mean { axes: vec![0], ..Mean::default() }, Element::quantized(DType::I16, 1.0, 0));
    for extreme in [i16::MIN, i16::MAX] {
        assert_eq!(apply(&mean, int16.clone(), &vec![extreme; 65536]).unwrap()[0].values::<i16>(), [extreme]);
    }
    assert!(apply(&mean, int16, &vec![0_i16; 65537]).unwrap_err().to_string().contains("limit for i16 is 65536"));
}

#[test]
fn an_extreme_cannot_change_the_quantisation() {
    let max = ReduceMax { axes: vec![0], output: Some(int8(2.0, 0)), ..ReduceMax::default() };
    assert!(apply(&max, int8(1.0, 0), &[1_i8]).unwrap_err().to_string().contains("`output`"));
}

#[test]
fn ties_go_to_the_lowest_index_and_nan_comes_last() {
    let values = [f32::NAN, -0.0, 0.0, f32::NEG_INFINITY, 2.0, 2.0, f32::NEG_INFINITY];
    let indices =
        |operator: &dyn Operator| apply(operator, DType::F32, &values).unwrap().pop().unwrap().values::<i32>();
    assert_eq!(indices(&TopK { k: 7 }), [4, 5, 1, 2, 3, 6, 0]);
    assert_eq!([indices(&ArgMax::default()), indices(&ArgMin::default())], [[4], [3]]);
}
