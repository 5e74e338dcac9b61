//! Views under each aliasing policy.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tinwork::tensor::{Aliasing, DType, Error, Quantization, Shape, Tensor, TensorMut, Value};

fn values(tensor: &Tensor<'_>) -> Vec<usize> {
    tensor.values().map(|value| value.to_f32() as usize).collect()
}

/// Sizes, an order of axes, and how much to cut from the start of each.
fn view() -> impl Strategy<Value = (Vec<usize>, Vec<usize>, Vec<usize>)> {
    (0..5usize).prop_flat_map(|rank| {
        let cuts = vec![prop_oneof![4 => Just(0usize), 1 => Just(1usize)]; rank];
        (vec![1..5usize; rank], Just((0..rank).collect::<Vec<_>>()).prop_shuffle(), cuts)
    })
}

/// Whether some strides give each element of `shape` its offset.
fn is_strided(shape: &[usize], offsets: &[usize]) -> bool {
    let shape = Shape::new(shape).unwrap();
    let step = |axis: usize| offsets[shape[axis + 1..].iter().product::<usize>() % offsets.len()] - offsets[0];
    offsets.iter().enumerate().all(|(index, &offset)| {
        offset == offsets[0] + shape.position(index).iter().enumerate().map(|(axis, at)| at * step(axis)).sum::<usize>()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn views_agree_with_index_arithmetic(
        (sizes, order, cuts) in view(),
        factors in prop::collection::vec(1..7usize, 0..4),
    ) {
        // Each element holds its own offset.
        let offsets: Vec<i16> = (0..sizes.iter().product::<usize>() as i16).collect();
        let mut tensor = Tensor::from_slice(&sizes, &offsets).unwrap().permute(&order, Aliasing::Share).unwrap();
        for (axis, &cut) in cuts.iter().enumerate() {
            tensor = tensor.slice(axis, cut.., Aliasing::Share).unwrap();
        }
        let stride = |axis: usize| sizes[order[axis] + 1..].iter().product::<usize>();
        let offset = |at: &[usize]| (0..at.len()).map(|axis| (at[axis] + cuts[axis]) * stride(axis)).sum();
        let positions = (0..tensor.shape().elements()).map(|index| tensor.shape().position(index));
        let expected: Vec<usize> = positions.map(|position| offset(&position)).collect();
        prop_assert_eq!(&values(&tensor), &expected);

        let mut shape = vec![expected.len()];
        for factor in factors {
            if shape[0] % factor == 0 {
                shape[0] /= factor;
                shape.push(factor);
            }
        }
        let mut storage = vec![0i16; expected.len()];
        let shared = tensor.reshape(&shape, Aliasing::Share);
        prop_assert_eq!(shared.is_ok(), expected.is_empty() || is_strided(&shape, &expected));
        prop_assert_eq!(&values(&tensor.reshape(&shape, Aliasing::share_or_copy(&mut storage)).unwrap()), &expected);
        prop_assert_eq!(storage.iter().all(|&stored| stored == 0), shared.is_ok());
        let copied = tensor.reshape(&shape, Aliasing::copy(&mut storage)).unwrap();
        prop_assert!(copied.is_contiguous());
        prop_assert_eq!(&values(&copied), &expected);

        let matrix = tensor.matrix(Aliasing::share_or_copy(&mut storage)).unwrap();
        let rows = (0..matrix.rows()).flat_map(|row| matrix.row::<i16>(row).unwrap());
        prop_assert_eq!(rows.map(|&value| value as usize).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn writes_reach_the_original_only_when_shared() {
    let (mut rows, mut storage) = ([[1i8, 2], [3, 4]], [0i8; 3]);
    let mut tensor = TensorMut::from_matrix(&mut rows).unwrap().with_quantization(Quantization::new(2.0, 0));
    let mut copy = tensor.view_mut().slice(1, 1..=1, Aliasing::copy(&mut storage)).unwrap();
    assert_eq!(copy.get(&[1, 0]), Ok(Value::Float(8.0)));
    copy.set(&[0, 0], 9i8).unwrap();
    tensor.matrix(Aliasing::Share).unwrap().row_mut::<i8>(1).unwrap()[0] = 7;
    assert_eq!((rows, storage), ([[1, 2], [7, 4]], [9, 4, 0]));
}

#[test]
fn says_why_a_view_is_impossible() {
    let tensor = Tensor::from_matrix(&[[1i16, 2, 3], [4, 5, 6]]).unwrap();
    let slice = |axis, start, end| tensor.slice(axis, start..end, Aliasing::Share).unwrap_err();
    assert_eq!(slice(2, 0, 1), Error::Axis { axis: 2, rank: 2 });
    assert_eq!(slice(1, 1, 4), Error::Range { axis: 1, start: 1, end: 4, size: 3 });
    assert_eq!(slice(1, 2, 1), Error::Range { axis: 1, start: 2, end: 1, size: 3 });
    let permute = |order| tensor.permute(order, Aliasing::Share);
    assert_eq!(permute(&[0]).unwrap_err(), Error::Rank { expected: 2, found: 1 });
    assert_eq!(permute(&[1, 1]).unwrap_err(), Error::RepeatedAxis { axis: 1 });
    assert_eq!(permute(&[0, 2]).unwrap_err(), Error::Axis { axis: 2, rank: 2 });
    assert_eq!(tensor.reshape(&[5], Aliasing::Share).unwrap_err(), Error::Elements { expected: 6, found: 5 });

    let transposed = tensor.permute(&[1, 0], Aliasing::Share).unwrap();
    assert_eq!(transposed.matrix(Aliasing::Share).unwrap_err(), Error::NeedsCopy { bytes: 12 });
    assert_eq!(
        transposed.matrix(Aliasing::ShareOrCopy(&mut [0; 11])).unwrap_err(),
        Error::Bytes { need: 12, have: 11 }
    );
    let matrix = tensor.matrix(Aliasing::Share).unwrap();
    assert_eq!(matrix.row::<i16>(2), Err(Error::Range { axis: 0, start: 2, end: 3, size: 2 }));
    assert_eq!(matrix.row::<u8>(0), Err(Error::Type { expected: DType::I16, found: DType::U8 }));
}
