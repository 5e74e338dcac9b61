//! The removal of dead and constant channels, and the layout of the rest.

use fastrand::Rng;
use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph, Result, Value,
    graph::Element,
    operators::{Activation, Add, AveragePool2d, Conv2d, DepthwiseConv2d, FullyConnected, MaxPool2d, Padding, Reshape},
};
use tinwork_tests::{
    differential::{Trial, on_host},
    layers::pick,
};

const CHANNELS: usize = 12;

fn element(rng: &mut Rng) -> Element {
    Element::quantized(DType::I8, 0.05 + 0.01 * rng.f32(), pick(rng, &[-128, -128, -7, 30]))
}

/// A filter and a bias in which some outputs are constant, in each of several ways, and some inputs are ignored.
fn sparse(
    builder: &mut FunctionBuilder,
    rng: &mut Rng,
    shape: &[usize],
    axis: usize,
) -> Result<(Value, Option<Value>)> {
    let (count, outputs) = (shape.iter().product::<usize>(), shape[axis]);
    let kinds: Vec<u8> = (0..outputs).map(|_| rng.u8(..7)).collect();
    let ignored: Vec<bool> = (0..CHANNELS).map(|_| axis == 0 && rng.u8(..3) == 0).collect();
    let weight = |at: usize| {
        let output = if axis == 0 { at / (count / outputs) } else { at % outputs };
        if kinds[output] == 0 || ignored[at % CHANNELS] { 0 } else { rng.i8(-127..=127) }
    };
    let weights: Vec<i8> = (0..count).map(weight).collect();
    let scales: Vec<f32> =
        kinds.iter().map(|kind| if *kind == 1 { 1e-9 } else { 0.01 / ((count / outputs) as f32).sqrt() }).collect();
    let biases: Vec<i32> =
        kinds.iter().map(|kind| if *kind == 2 { -5_000_000 } else { rng.i32(-3000..20_000) }).collect();
    Ok((
        builder.constant(Element::per_channel(DType::I8, axis, &scales).shaped(shape), &weights)?,
        Some(builder.list(&biases)?),
    ))
}

fn network(rng: &mut Rng) -> Result<Graph> {
    let mut builder = FunctionBuilder::new("main");
    let mut values = vec![builder.placeholder("x", element(rng).shaped([1, 5, 4, CHANNELS]))?];
    for _ in 0..rng.usize(2..8) {
        let (last, output, padding) = (values[values.len() - 1], Some(element(rng)), Padding::Same);
        let (activation, taps) = (pick(rng, &[Activation::None, Activation::Relu]), pick(rng, &[1, 1, 3]));
        values.push(match rng.u8(..8) {
            0 => builder.add(last, pick(rng, &values), Add { activation, output })?,
            1 => builder.max_pool_2d(last, MaxPool2d { stride: [1, 1], padding, activation, ..Default::default() })?,
            2 | 3 => {
                let (filter, bias) = sparse(&mut builder, rng, &[1, taps, taps, CHANNELS], 3)?;
                builder.depthwise_conv_2d(
                    last,
                    filter,
                    bias,
                    DepthwiseConv2d { padding, activation, output, ..Default::default() },
                )?
            }
            _ => {
                let (filter, bias) = sparse(&mut builder, rng, &[CHANNELS, taps, taps, CHANNELS], 0)?;
                builder.conv_2d(last, filter, bias, Conv2d { padding, activation, output, ..Default::default() })?
            }
        });
    }
    let pooled =
        builder.average_pool_2d(values[values.len() - 1], AveragePool2d { stride: [1, 1], ..Default::default() })?;
    let rows = builder.reshape(pooled, Reshape::to(&[12, CHANNELS]))?;
    let (filter, bias) = sparse(&mut builder, rng, &[6, CHANNELS], 0)?;
    let result = builder.fully_connected(rows, filter, bias, FullyConnected::default())?;
    builder.retain(result)?;
    if rng.u8(..4) == 0 {
        builder.retain(pick(rng, &values))?;
    }
    Ok(builder.finish()?.into())
}

#[test]
fn random_networks_shrink_and_keep_their_results() {
    let trial = |seed| Trial::new(seed, &network(&mut Rng::with_seed(seed)).unwrap(), &Core::M4.into());
    let trials: Vec<_> = (0..150).map(trial).collect();
    let has_narrow_tensor = |trial: &&Trial| {
        let mut tensors = trial.compiled.placements.iter().filter(|placement| placement.name.contains("conv_2d"));
        tensors.any(|placement| placement.bytes < 5 * 4 * CHANNELS)
    };
    assert!(trials.iter().filter(has_narrow_tensor).count() > 75);
    on_host(&trials);
}

/// Two pointwise layers, the first with these filters.
fn two_layers(filters: &[Vec<i8>]) -> Trial {
    let (count, depth, mut rng) = (filters.len(), filters[0].len(), Rng::with_seed(9));
    let mut build = || {
        let mut builder = FunctionBuilder::new("main");
        let (activation, weights) =
            (Element::quantized(DType::I8, 1.0, -128), Element::quantized(DType::I8, 3.1e-4, 0));
        let input = builder.placeholder("x", activation.shaped([90, depth]))?;
        let first = builder.constant(weights.shaped([count, depth]), &filters.concat())?;
        let hidden = builder.named("hidden").fully_connected(input, first, None, FullyConnected::default())?;
        let second =
            builder.constant(weights.shaped([3, count]), &(0..3 * count).map(|_| rng.i8(1..)).collect::<Vec<_>>())?;
        let result = builder.fully_connected(hidden, second, None, FullyConnected::default())?;
        builder.retain(result)?;
        builder.finish()
    };
    Trial::new((count, depth), &build().unwrap().into(), &Core::M4.into())
}

#[test]
fn odd_channels_are_filled_up_and_heavy_ones_paired_with_light() {
    let odd = two_layers(&(1..=14).map(|weight| vec![weight * 9; 8]).collect::<Vec<_>>());
    let hidden = odd.compiled.placements.iter().find(|placement| placement.name == "hidden").unwrap();
    assert_eq!(hidden.bytes, 90 * 16);

    // As they stand, two heavy neighbours come to 12,800, and a field takes 8,224.
    let uneven = two_layers(&(0..64).map(|channel| vec![if channel < 32 { 100 } else { 10 }; 64]).collect::<Vec<_>>());
    assert_eq!(uneven.steps::<tinwork::kernels::Pointwise>().count(), 1);
    on_host(&[odd, uneven]);
}
