//! Comparing tensors with references.

use half::f16;
use tinwork::tensor::{Aliasing, Comparison, Element, Error, Quantization, Tensor, Tolerance, Value};

fn vector<T: Element>(values: &[T]) -> Tensor<'_> {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

fn check<A: Element, B: Element>(found: &[A], expected: &[B], tolerance: Tolerance) -> Comparison {
    vector(found).check(&vector(expected), tolerance).unwrap()
}

#[test]
fn counts_ulps_in_the_checked_type() {
    let ulps = |comparison: Comparison| (comparison.max_ulps, comparison.passed);
    let one = Tolerance::ulps(1);
    assert_eq!(ulps(check(&[1f32.next_up()], &[1f32], one)), (1, true));
    assert_eq!(ulps(check(&[0f32.next_down()], &[0f32.next_up()], one)), (2, false));
    assert_eq!(ulps(check(&[f16::from_f32(2052.0)], &[2048.1f32], one)), (2, false));
    assert_eq!(ulps(check(&[i64::MAX], &[i64::MAX - 2], one)), (2, false));
    assert_eq!(ulps(check(&[true], &[false], Tolerance::EXACT)), (1, false));
    assert_eq!(check(&[0f32], &[-0f32], Tolerance::EXACT).to_string(), "equal");
}

#[test]
fn counts_steps_of_a_quantised_tensor() {
    let tensor = vector(&[10i8, 127]).with_quantization(Quantization::new(0.5, 2));
    let against = |reference| tensor.check(&reference, Tolerance::ulps(0)).unwrap();
    assert!(against(vector(&[4.2f32, 62.5])).passed);
    assert_eq!(against(vector(&[4.0f32, 100.0])).max_ulps, 75, "saturation is an error too");
    let stored = against(vector(&[13i8, 127]));
    assert_eq!((stored.max_ulps, stored.max_absolute), (3, 1.5));

    let wide = vector(&[i32::MAX]).with_quantization(Quantization::new(0.5, 0));
    assert!(!wide.check(&vector(&[i32::MAX - 1]), Tolerance::EXACT).unwrap().passed);
}

#[test]
fn the_worst_element_is_one_that_fails() {
    let (found, expected) = ([1e6f32.next_up(), 0.01, 1e-9], [1e6f32, 0.02, 0.0]);
    let worst = |tolerance| {
        let comparison = check(&found, &expected, tolerance);
        (comparison.failures, comparison.worst.unwrap().position[0])
    };
    assert_eq!(worst(Tolerance::EXACT), (3, 0));
    assert_eq!(worst(Tolerance::ulps(1)), (2, 2));
    assert_eq!(worst(Tolerance::absolute(0.05)), (1, 0));
    assert_eq!(worst(Tolerance { absolute: Some(1e-6), ..Tolerance::ulps(1) }), (1, 1));
}

#[test]
fn finds_the_position_through_strides() {
    let tensor = Tensor::from_matrix(&[[1u8, 2, 3], [4, 9, 6]]).unwrap().permute(&[1, 0], Aliasing::Share).unwrap();
    let reference = Tensor::from_matrix(&[[1i32, 4], [2, 5], [3, 6]]).unwrap();
    let comparison = tensor.check(&reference, Tolerance::EXACT).unwrap();
    assert_eq!(comparison.worst.map(|worst| (worst.found, worst.expected)), Some((Value::Int(9), Value::Int(5))));
    assert_eq!(
        comparison.to_string(),
        "1 outside the tolerance: the worst is 9 for 5 at [1, 1], off by 4.000e0 (4 ULPs); PSNR 11.3 dB"
    );
}

#[test]
fn measures_psnr_against_the_peak_of_the_reference() {
    let at_least = |decibels| check(&[-99i8, 1, 11, 4], &[-100i8, 0, 10, 5], Tolerance::psnr(decibels));
    assert!((at_least(0.0).psnr - 40.0).abs() < 1e-9);
    assert_eq!((at_least(39.9).passed, at_least(40.1).passed), (true, false));
    assert!(!check(&[1u8], &[0u8], Tolerance::psnr(0.0)).passed);
}

#[test]
fn nan_and_infinity_match_only_themselves() {
    let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX];
    for tolerance in [Tolerance::ulps(u64::MAX), Tolerance::absolute(f64::INFINITY), Tolerance::psnr(-1000.0)] {
        for (i, &found) in special.iter().enumerate() {
            for (j, &expected) in special.iter().enumerate() {
                let comparison = check(&[5.0, found, 1.0], &[1.0, expected, 1.0], tolerance);
                assert_eq!(comparison.passed, i == j, "{found} for {expected}");
                assert_eq!(*comparison.worst.unwrap().position, [usize::from(i != j)]);
                assert!(!comparison.psnr.is_nan());
            }
        }
    }
}

#[test]
fn refuses_another_shape() {
    let result = vector(&[0u8; 2]).check(&vector(&[0u8; 3]), Tolerance::EXACT);
    assert_eq!(result, Err(Error::Size { axis: 0, expected: 3, found: 2 }));
}
