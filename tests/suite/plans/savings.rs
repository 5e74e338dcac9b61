//! The forms that converters write, and the steps that are left of each.

use fastrand::Rng;
use tinwork_compiler::{Core, DType, FunctionBuilder, Options, Result, Value, operators::*};

use super::{check, random};

/// The operator of each step that is left of what `build` makes of an input of this shape. Without rewrites, there must
/// be more.
fn steps(shape: &[usize], build: impl FnOnce(&mut FunctionBuilder, Value) -> Result<Value>) -> Vec<String> {
    let mut builder = FunctionBuilder::new("main");
    let input = builder.placeholder("x", random::activation(DType::I8).shaped(shape)).unwrap();
    build(&mut builder, input).and_then(|output| builder.retain(output)).unwrap();
    let function = builder.finish().unwrap();
    let [plain, rewritten] = [Options::plain(), Core::Host.into()].map(|options| check(&function, &options, 1));
    assert!(rewritten.steps.len() < plain.steps.len());
    let calls = rewritten.steps.into_iter().filter(|step| !step.operands.is_empty());
    calls.map(|step| step.operator).collect()
}

fn conv(b: &mut FunctionBuilder, x: Value, [outputs, rows, columns]: [usize; 3]) -> Result<Value> {
    let depth = b.type_of(x)?.shape[3];
    let mut rng = Rng::with_seed(b.function().nodes().len() as u64);
    let filter = random::weights(b, &mut rng, [outputs, rows, columns, depth], rows * columns * depth)?;
    b.conv_2d(x, filter, None, Conv2d::default())
}

fn pad(b: &mut FunctionBuilder, x: Value, amounts: &[[usize; 2]]) -> Result<Value> {
    b.pad(x, None, Pad { amounts: amounts.into(), ..Default::default() })
}

fn transpose(b: &mut FunctionBuilder, x: Value, order: &[usize]) -> Result<Value> {
    b.transpose(x, Transpose { order: order.into() })
}

#[test]
fn a_convolution_does_its_own_padding() {
    let left = steps(&[1, 6, 5, 3], |b, x| {
        let padded = pad(b, x, &[[0, 0], [1, 2], [4, 0], [0, 0]])?;
        conv(b, padded, [4, 3, 3])
    });
    assert_eq!(left, ["conv_2d"]);
}

#[test]
fn a_causal_dilated_sequence_filter_is_one_convolution() {
    for added_axis in [1, 2] {
        let left = steps(&[1, 13, 4], |b, x| {
            let padded = pad(b, x, &[[0, 0], [6, 0], [0, 0]])?;
            let batched = b.space_to_batch(padded, SpaceToBatch { block: vec![3], padding: vec![[0, 2]] })?;
            let (shape, filter) = if added_axis == 1 { ([3, 1, 7, 4], [5, 1, 3]) } else { ([3, 7, 1, 4], [5, 3, 1]) };
            let image = b.reshape(batched, Reshape::to(&shape))?;
            let filtered = conv(b, image, filter)?;
            let sequence = b.reshape(filtered, Reshape::to(&[3, 5, 5]))?;
            b.batch_to_space(sequence, BatchToSpace { block: vec![3], crops: vec![[0, 2]] })
        });
        assert_eq!(left, ["conv_2d"]);
    }
}

#[test]
fn a_dilated_image_filter_is_one_convolution() {
    let left = steps(&[2, 7, 8, 2], |b, x| {
        let batched = b.space_to_batch(x, SpaceToBatch { block: vec![2, 3], padding: vec![[2, 3], [3, 4]] })?;
        let filtered = conv(b, batched, [4, 3, 3])?;
        b.batch_to_space(filtered, BatchToSpace { block: vec![2, 3], crops: vec![[0, 1], [0, 1]] })
    });
    assert_eq!(left, ["conv_2d"]);
}

#[test]
fn transposes_cancel_across_a_reshape() {
    let left = steps(&[1, 1, 5, 7], |b, x| {
        let swapped = transpose(b, x, &[0, 1, 3, 2])?;
        let matrix = b.reshape(swapped, Reshape::to(&[7, 5]))?;
        transpose(b, matrix, &[1, 0])
    });
    assert_eq!(left, [""; 0]);
}

#[test]
fn transposes_cancel_across_elementwise_operators() {
    let left = steps(&[1, 4, 5, 6], |b, x| {
        let planes = transpose(b, x, &[0, 3, 1, 2])?;
        let offsets = b.constant(random::activation(DType::I8).shaped([6, 1, 1]), &[9_i8, -7, 30, 0, -50, 4])?;
        let shifted = b.add(planes, offsets, Add::default())?;
        let rectified = b.relu(shifted, Relu::default())?;
        transpose(b, rectified, &[0, 2, 3, 1])
    });
    assert_eq!(left, ["add"]);
}

#[test]
fn a_mean_reads_what_a_transpose_would() {
    let left = steps(&[1, 4, 5, 6], |b, x| {
        let planes = transpose(b, x, &[0, 3, 1, 2])?;
        b.mean(planes, Mean { axes: vec![2, -1], keep_dims: true, output: None })
    });
    assert_eq!(left, ["mean"]);
}

#[test]
fn the_heads_of_attention_are_multiplied_where_they_lie() {
    let left = steps(&[1, 10, 2, 8], |b, x| {
        let (queries, keys) = (transpose(b, x, &[0, 2, 1, 3])?, transpose(b, x, &[0, 2, 3, 1])?);
        let output = Some(tinwork_compiler::graph::Element::quantized(DType::I8, 64.0, 0));
        b.mat_mul(queries, keys, MatMul { output, ..Default::default() })
    });
    assert_eq!(left, ["mat_mul"]);
}

#[test]
fn branches_are_split_and_joined_along_channels_with_no_copy() {
    let left = steps(&[1, 6, 6, 32], |b, x| {
        let halves = [0..16, 16..32].map(|range| b.slice(x, Slice::along(&[1, 6, 6, 32], 3, range)).unwrap());
        let filtered = conv(b, halves[0], [8, 1, 1])?;
        let pooled =
            b.max_pool_2d(halves[1], MaxPool2d { stride: [1, 1], padding: Padding::Same, ..Default::default() })?;
        let sum = b.add(halves[0], halves[1], Add::default())?;
        b.concatenate(&[pooled, filtered, sum], Concatenate { axis: 3 })
    });
    assert_eq!(left, ["conv_2d", "max_pool_2d", "add"]);
}
