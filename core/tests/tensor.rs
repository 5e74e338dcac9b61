//! Making tensors, converting between them, and printing them.

use half::{bf16, f16};
use tinwork::tensor::{DType, Element, Error, Quantization, Scalar, Tensor, TensorMut, Value};

fn converted<S: Element, D: Scalar>(source: &[S]) -> Vec<D> {
    let mut output = vec![D::new_zeroed(); source.len()];
    Tensor::from_slice(&[source.len()], source).unwrap().export_slice(&mut output).unwrap();
    output
}

#[test]
fn describes_itself() {
    let quantization = Quantization::new(0.5, 1);
    let tensor = Tensor::from_matrix(&[[1i16, 2, 3], [4, 5, 6]]).unwrap().with_quantization(quantization);
    assert_eq!((tensor.dtype(), &**tensor.shape(), tensor.strides()), (DType::I16, &[2, 3][..], &[6, 2][..]));
    assert_eq!((tensor.offset(), tensor.quantization(), tensor.is_contiguous()), (0, Some(quantization), true));
    assert_eq!(tensor.get(&[1, 1]), Ok(Value::Float(2.0)));
    assert_eq!(Tensor::from_scalar(&1.5f32).with_quantization(quantization).quantization(), None);
}

#[test]
fn refuses_descriptors_that_do_not_fit() {
    let packed = |shape: &[usize]| Tensor::from_bytes(DType::I16, shape, &[0; 8]).unwrap_err();
    assert_eq!(packed(&[5]), Error::Bytes { need: 10, have: 8 });
    assert_eq!(packed(&[3]), Error::Bytes { need: 6, have: 8 });
    assert_eq!(packed(&[1; 9]), Error::TooManyAxes { rank: 9 });
    assert_eq!(packed(&[1 << 20, 1 << 20]), Error::TooLarge);
    let strided = |strides: &[usize], offset| {
        Tensor::from_strided_bytes(DType::I16, &[2, 2], strides, offset, &[0; 8]).unwrap_err()
    };
    assert_eq!(strided(&[4, 2], 1), Error::Bytes { need: 9, have: 8 });
    assert_eq!(strided(&[2], 0), Error::Rank { expected: 2, found: 1 });
    assert_eq!(strided(&[usize::MAX, 2], 0), Error::TooLarge);
    assert_eq!(Tensor::from_slice(&[2, 2], &[true; 3]).unwrap_err(), Error::Elements { expected: 4, found: 3 });
}

#[test]
fn reads_and_writes_single_elements() {
    let mut rows = [[0i8; 2]; 2];
    let mut tensor = TensorMut::from_matrix(&mut rows).unwrap().with_quantization(Quantization::new(0.5, 0));
    tensor.set(&[0, 1], 3.0f32).unwrap();
    tensor.set(&[1, 0], 3i8).unwrap();
    assert_eq!(tensor.set(&[0, 2], 0i8), Err(Error::Range { axis: 1, start: 2, end: 3, size: 2 }));
    assert_eq!(tensor.get(&[0]), Err(Error::Rank { expected: 2, found: 1 }));
    tensor.as_slice_mut::<i8>().unwrap()[3] = -1;
    assert_eq!(rows, [[0, 6], [3, -1]]);
}

#[test]
fn lends_a_slice_only_if_type_strides_and_alignment_allow() {
    let words = Tensor::from_slice(&[3], &[1i32, 2, 3]).unwrap();
    assert_eq!(words.as_slice::<f32>(), Err(Error::Type { expected: DType::I32, found: DType::F32 }));
    let at = |stride, offset| {
        Tensor::from_strided_bytes(DType::I32, &[2], &[stride], offset, words.as_bytes().unwrap()).unwrap()
    };
    assert_eq!(at(4, 4).as_slice::<i32>(), Ok(&[2, 3][..]));
    assert_eq!(at(4, 1).as_slice::<i32>(), Err(Error::Misaligned { alignment: 4 }));
    assert_eq!(at(8, 0).as_slice::<i32>(), Err(Error::NeedsCopy { bytes: 8 }));
}

#[test]
fn converts_between_all_types_at_any_strides() {
    for (&from, &to) in DType::ALL.iter().flat_map(|from| DType::ALL.iter().map(move |to| (from, to))) {
        for gap in [0, 3] {
            let (mut first, mut second) = ([0xaa; 80], [0xaa; 80]);
            let strides = |dtype: DType| [3 * dtype.size() + 4 * gap, dtype.size() + gap];
            let mut source = TensorMut::from_strided_bytes(from, &[2, 3], &strides(from), 1, &mut first).unwrap();
            let mut target = TensorMut::from_strided_bytes(to, &[2, 3], &strides(to), 3, &mut second).unwrap();
            let values = [0u8, 1, 2, 127, 0, 64];
            source.import_slice(&values).unwrap();
            source.export(&mut target).unwrap();
            let most = if from == DType::Bool || to == DType::Bool { 1 } else { 255 };
            let found: Vec<_> = target.values().map(Value::to_f32).collect();
            assert_eq!(found, values.map(|value| f32::from(value.min(most))), "{from} to {to}");
            assert_eq!(second.iter().filter(|&&byte| byte != 0xaa).count(), 6 * to.size(), "{from} to {to}");
        }
    }
}

#[test]
fn rounds_and_saturates() {
    let reals = [0.5, -0.5, 0.499_999_97, 2.5, 1e30, f32::NEG_INFINITY, f32::NAN];
    assert_eq!(converted::<f32, i8>(&reals), [1, -1, 0, 3, 127, -128, 0]);
    assert_eq!(converted::<f32, u8>(&reals), [1, 0, 0, 3, 255, 0, 0]);
    assert_eq!(converted::<f32, i64>(&reals), [1, -1, 0, 3, i64::MAX, i64::MIN, 0]);
    assert_eq!(converted::<u64, i64>(&[u64::MAX, (1 << 60) + 1]), [i64::MAX, (1 << 60) + 1]);
    assert_eq!(converted::<i64, u32>(&[-1, 16_777_217]), [0, 16_777_217]);
    assert_eq!(converted::<f32, f16>(&[1e6, 2049.0]), [f16::INFINITY, f16::from_f32(2048.0)]);
    assert_eq!(converted::<bf16, f32>(&[bf16::from_bits(0x3fc0)]), [1.5]);
    assert_eq!(converted::<bool, f32>(&[true, false]), [1.0, 0.0]);
}

#[test]
fn quantises_as_round_does() {
    let quantization = Quantization::new(1.0, 0);
    let halves = (-300..300).chain(8_388_600..8_388_620).map(|whole| whole as f32 + 0.5);
    let spread = (0..u32::MAX).step_by(40_009).map(f32::from_bits);
    for real in halves.flat_map(|half| [half.next_down(), half, half.next_up()]).chain(spread) {
        assert_eq!(quantization.quantize(real), real.round() as i32, "{real}");
    }
}

#[test]
fn requantises_and_passes_stored_values_through() {
    let source = Tensor::from_slice(&[3], &[-128i8, 0, 127]).unwrap().with_quantization(Quantization::new(0.5, -128));
    let (mut reals, mut stored, mut unsigned) = ([0f32; 3], [0i8; 3], [0u8; 3]);
    source.export_slice(&mut reals).unwrap();
    assert_eq!(reals, [0.0, 64.0, 127.5]);
    source.export_slice(&mut stored).unwrap();
    assert_eq!(stored, [-128, 0, 127]);
    TensorMut::from_slice(&[3], &mut stored)
        .unwrap()
        .with_quantization(Quantization::new(1.0, -1))
        .import(&source)
        .unwrap();
    assert_eq!(stored, [-1, 63, 127]);
    TensorMut::from_slice(&[3], &mut unsigned)
        .unwrap()
        .with_quantization(Quantization::new(0.5, 0))
        .import(&source)
        .unwrap();
    assert_eq!(unsigned, [0, 128, 255]);
}

#[test]
fn a_refused_import_writes_nothing() {
    let mut stored = [7i8; 6];
    let mut tensor = TensorMut::from_slice(&[2, 3], &mut stored).unwrap();
    let shaped = |shape| Tensor::from_slice(shape, &[0f32; 6]).unwrap();
    assert_eq!(tensor.import(&shaped(&[6])), Err(Error::Rank { expected: 2, found: 1 }));
    let error = tensor.import(&shaped(&[3, 2])).unwrap_err();
    assert_eq!((&error as &dyn std::error::Error).to_string(), "expected size 2 along axis 0, found 3");
    let mut tensor = tensor.with_quantization(Quantization::new(0.0, 0));
    assert_eq!(tensor.import(&shaped(&[2, 3])), Err(Error::Scale { scale: 0.0 }));
    assert_eq!(stored, [7; 6]);
}

#[test]
fn an_empty_tensor_touches_nothing_whatever_its_strides() {
    let mut empty = TensorMut::from_strided_bytes(DType::F32, &[3, 0, 3], &[usize::MAX; 3], 0, &mut []).unwrap();
    assert_eq!(empty.import_slice::<i8>(&[]), Ok(()));
    assert_eq!(empty.as_slice::<f32>(), Ok(&[][..]));
    assert_eq!(empty.get(&[2, 0, 0]), Err(Error::Range { axis: 1, start: 0, end: 1, size: 0 }));
    assert_eq!(empty.to_string(), "[]");
}

#[test]
fn prints_the_ends_of_a_large_tensor() {
    let values: Vec<i32> = (0..600).collect();
    let tensor = Tensor::from_slice(&[2, 300], &values).unwrap();
    assert_eq!(tensor.to_string(), "[[0, 1, 2, ..., 297, 298, 299], [300, 301, 302, ..., 597, 598, 599]]");
    assert_eq!(format!("{tensor:#}"), format!("{:?}", values.chunks(300).collect::<Vec<_>>()));
    assert_eq!(format!("{:?}", Tensor::from_scalar(&true)), "bool[] true");
}
