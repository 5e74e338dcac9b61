use tinwork::tensor::{Aliasing, Quantization};
use tinwork_compiler::graph::Element;

use super::*;

fn through(ty: TensorType, input: Tensor<'_>) -> Result<Vec<f32>, Error> {
    let engine = load(graphs::identity("main", ty).unwrap(), Core::Host);
    first(engine.function(0)?.session(&mut arenas(engine, 1))?.predict(&input)?)
}

fn quantized() -> TensorType {
    Element::quantized(DType::I8, 0.5, -1).shaped([1, 2])
}

#[test]
fn real_values_are_quantised_and_own_integers_are_stored() {
    assert_eq!(through(quantized(), vector(&[1.2_f32, 1000.0])), Ok(vec![1.0, 64.0]));
    assert_eq!(through(quantized(), vector(&[1_i8, -1])), Ok(vec![1.0, 0.0]));
    let other = vector(&[10_u8, 14]).with_quantization(Quantization::new(0.25, 10));
    assert_eq!(through(quantized(), other), Ok(vec![0.0, 1.0]));
}

#[test]
fn integers_that_would_be_misread_are_refused() {
    let refusal = message(through(quantized(), vector(&[1_u8, 2])));
    assert!(refusal.starts_with("input \"x\": plain u8 values would be misread beside quantised i8"), "{refusal}");
    let scaled = vector(&[1_i8, 2]).with_quantization(Quantization::new(0.5, 0));
    assert!(message(through(TensorType::new(DType::I8, [2]), scaled)).contains("misread"));
}

#[test]
fn integers_convert_only_if_no_value_changes() {
    let plain = |dtype| TensorType::new(dtype, [2]);
    assert_eq!(through(plain(DType::I8), vector(&[-128_i64, 127])), Ok(vec![-128.0, 127.0]));
    assert_eq!(through(plain(DType::F32), vector(&[3_u8, 255])), Ok(vec![3.0, 255.0]));
    assert_eq!(through(plain(DType::I32), vector(&[true, false])), Ok(vec![1.0, 0.0]));
    assert_eq!(
        message(through(plain(DType::I8), vector(&[0_i64, 128]))),
        "input \"x\": element 1 is 128.0, which i8 does not hold exactly"
    );
    assert!(through(plain(DType::F32), vector(&[0, (1 << 24) + 1])).is_err());
    assert!(through(plain(DType::I32), vector(&[0.5_f32, 1.0])).is_err());
    assert!(through(plain(DType::Bool), vector(&[0_u8, 2])).is_err());
}

#[test]
fn nan_is_not_quantised() {
    assert!(message(through(quantized(), vector(&[0.0, f32::NAN]))).contains("element 1 is NaN"));
    assert!(through(TensorType::new(DType::F16, [1]), vector(&[f32::NAN])).unwrap()[0].is_nan());
}

#[test]
fn only_the_batch_axis_may_be_missing() {
    let ty = || TensorType::new(DType::I32, [1, 2, 3]);
    let columns = Tensor::from_matrix(&[[1, 4], [2, 5], [3, 6]]).unwrap();
    let rows = columns.permute(&[1, 0], Aliasing::Share).unwrap();
    assert_eq!(through(ty(), rows), Ok(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    assert_eq!(message(through(ty(), columns)), "input \"x\": expected shape [1, 2, 3], but got [3, 2]");
    assert!(through(ty(), vector(&[0; 6])).is_err());
}

fn ranking(ty: TensorType, input: Tensor<'_>) -> Result<Vec<usize>, Error> {
    let engine = load(graphs::identity("main", ty).unwrap(), Core::Host);
    let mut arena = arenas(engine, 1);
    let mut session = engine.function(0)?.session(&mut arena)?;
    Ok(session.predict(&input)?.classes()?.ranked().map(|class| class.index).collect())
}

#[test]
fn ties_go_to_the_lowest_index_and_nan_comes_last() {
    let scores = [f32::NAN, 0.0, 2.0, -0.0, 2.0, f32::NEG_INFINITY];
    assert_eq!(ranking(TensorType::new(DType::F32, [1, 6]), vector(&scores)), Ok(vec![2, 4, 1, 3, 5, 0]));
    assert_eq!(ranking(TensorType::new(DType::I32, [2]), vector(&[i32::MAX - 1, i32::MAX])), Ok(vec![1, 0]));
}

#[test]
fn only_a_vector_of_classes_is_ranked() {
    assert_eq!(
        message(ranking(TensorType::new(DType::I32, [2, 2]), Tensor::from_matrix(&[[1, 2], [3, 4]]).unwrap())),
        "the final output has shape [2, 2], and is not a vector of two or more classes"
    );
    assert!(ranking(TensorType::new(DType::I32, [1, 1]), vector(&[1])).is_err());
}
