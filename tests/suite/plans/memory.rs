//! Schedules that trade speed for RAM give the same results, in the RAM that they promise.

use fastrand::Rng;
use tinwork::schedule::{Flow, FlowKind};
use tinwork_compiler::{
    Action, Compiled, Core, DType, Error, FunctionBuilder, Graph, KernelOption, Optimize, Options, Result, Setting,
    Value, emit,
    graph::Element,
    operators::{Activation, Add, AveragePool2d, Concatenate, Conv2d, MaxPool2d, Mul, Padding},
};
use tinwork_tests::{
    differential::{Trial, everywhere, on_host},
    layers::{ConvLayer, pick},
};

use crate::{assert_refused, compile_with, for_m4};

const SMALL: Setting = Setting::Optimize(Optimize::Ram);

/// Adds `layer`, with its input's size and type taken from `x`.
fn convolve(builder: &mut FunctionBuilder, x: Value, layer: ConvLayer) -> Result<Value> {
    let ty = builder.type_of(x)?;
    let zero_points = [ty.quantization()?.zero_point, layer.zero_points[1]];
    let layer = ConvLayer { dtype: ty.dtype, depth: ty.shape[3] / layer.groups, zero_points, ..layer };
    let inputs: Vec<_> = [x].into_iter().chain(layer.constants(builder, false)?).map(Some).collect();
    let operator: Conv2d = layer.operator();
    Ok(builder.apply(&operator, &inputs)?[0])
}

/// A network for tall, narrow pictures, with wide middles, shortcuts, strides and every kind of padding.
fn network(seed: u64) -> Result<Graph> {
    let (mut rng, mut builder) = (Rng::with_seed(seed), FunctionBuilder::new("main"));
    let element = Element::quantized(if seed % 5 == 4 { DType::I16 } else { DType::I8 }, 0.04, 0);
    let mut x = builder.placeholder("x", element.shaped([1, rng.usize(17..60), rng.usize(1..10), rng.usize(1..5)]))?;
    for _ in 0..rng.usize(2..5) {
        let (ty, keeps_size) = (builder.type_of(x)?, rng.bool());
        let mut y = x;
        for _ in 0..rng.usize(1..4) {
            y = layer(&mut rng, &mut builder, y, keeps_size)?;
        }
        if keeps_size {
            y = convolve(&mut builder, y, ConvLayer::typical(rng.u64(..), [0; 3], ty.shape[3]))?;
        }
        x = match rng.u8(..8) {
            0..5 if keeps_size => builder.add(x, y, Add::default())?,
            5 if keeps_size => builder.concatenate(&[y, y], Concatenate { axis: 3 })?,
            6 => builder.retain(y).and_then(|()| layer(&mut rng, &mut builder, y, false))?,
            _ => y,
        };
    }
    builder.retain(x)?;
    Ok(builder.finish()?.into())
}

fn layer(rng: &mut Rng, builder: &mut FunctionBuilder, x: Value, keeps_size: bool) -> Result<Value> {
    let (ty, any) = (builder.type_of(x)?, ConvLayer::random(rng));
    let fits = (0..2).all(|axis| (any.taps[axis] - 1) * any.dilation[axis] < ty.shape[1 + axis]);
    let stride = if keeps_size || ty.shape[1] < 12 { [1, 1] } else { any.stride };
    let padding = if keeps_size || !fits { Padding::Same } else { any.padding };
    let pooling = if padding == Padding::Valid { padding } else { Padding::Same };
    let channels = pick(rng, &[3, 4, 8, 13, 16, 24]);
    let full = ConvLayer {
        stride,
        padding,
        taps: any.taps,
        dilation: any.dilation,
        ..ConvLayer::typical(any.seed, [0; 3], channels)
    };
    let full = if rng.bool() { ConvLayer { activation: Activation::None, zero_points: [0, 3], ..full } } else { full };
    match rng.u8(..10) {
        0 => builder.max_pool_2d(x, MaxPool2d { size: any.taps, stride, padding: pooling, ..Default::default() }),
        1 => {
            builder.average_pool_2d(x, AveragePool2d { size: any.taps, stride, padding: pooling, ..Default::default() })
        }
        2 if ty.dtype == DType::I8 => {
            let factors: Vec<_> = (0..ty.shape[3]).map(|_| rng.i8(60..)).collect();
            let factors = builder.constant(Element::quantized(DType::I8, 0.01, 0).shaped([factors.len()]), &factors)?;
            builder.mul(x, factors, Mul::default())
        }
        3..6 => convolve(builder, x, ConvLayer { groups: ty.shape[3], channels: 1, ..full }),
        _ => convolve(builder, x, full),
    }
}

/// The RAM that a failure to fit names.
fn least_ram(graph: &Graph, core: Core) -> usize {
    match compile_with(graph, core, [Setting::Ram(0)]) {
        Err(Error::DoesNotFit { need, .. }) => need,
        other => panic!("{:?}", other.map(|compiled| compiled.ram())),
    }
}

fn has_bands(compiled: &Compiled) -> bool {
    let repeats =
        compiled.steps.iter().any(|step| matches!(step.action, Action::Flow(Flow { kind: FlowKind::Repeat, .. })));
    repeats && compiled.placements.iter().any(|placement| placement.name.starts_with("rows of"))
}

fn trials(seeds: std::ops::Range<u64>, core: Core) -> Vec<Trial> {
    let mut trials = Vec::new();
    for seed in seeds {
        let graph = network(seed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let (least, usual) = (least_ram(&graph, core), compile_with(&graph, core, []).unwrap().ram());
        for (setting, most) in
            [(Setting::Ram(least), least), (Setting::Ram(least.midpoint(usual)), least.midpoint(usual)), (SMALL, usual)]
        {
            let mut options = Options::from(core);
            options.settings.extend([setting.clone()]);
            let trial = Trial::new((seed, setting), &graph, &options);
            assert!(trial.compiled.ram() <= most, "{}", trial.description);
            trials.push(trial);
        }
    }
    let banded = trials.iter().filter(|trial| has_bands(&trial.compiled)).count();
    assert!(3 * banded > trials.len(), "only {banded} of {} plans have bands", trials.len());
    trials
}

/// Arenas start as junk and keep what the last run left, so a row that is overwritten while it is needed, or read before
/// it is written, changes an output.
#[test]
fn no_plan_in_bands_loses_a_live_byte() {
    let graphs = std::env::var("TINWORK_RANDOM_GRAPHS").map_or(12, |count| count.parse().unwrap());
    on_host(&trials(0..graphs, Core::M4));
    on_host(&trials(graphs..graphs + 6, Core::M0Plus));
}

#[test]
fn bands_run_on_an_emulated_core() {
    everywhere(&trials(1000..1008, Core::M4), 3);
}

/// A pointwise layer to `wide` channels, a depthwise one and a pointwise one, with a shortcut around them.
fn bottleneck(wide: usize) -> Graph {
    let mut builder = FunctionBuilder::new("main");
    let expand = ConvLayer::typical(1, [48, 24, 8], wide);
    let x = builder.placeholder("x", expand.input()).unwrap();
    let filter = ConvLayer { groups: wide, taps: [3, 3], ..ConvLayer::typical(2, [0; 3], 1) };
    let layers = [("expand", expand), ("filter", filter), ("project", ConvLayer::typical(3, [0; 3], 8))];
    let y = layers.into_iter().fold(x, |y, (name, layer)| convolve(builder.named(name), y, layer).unwrap());
    builder.add(x, y, Add::default()).and_then(|sum| builder.retain(sum)).unwrap();
    builder.finish().unwrap().into()
}

#[test]
fn a_residual_block_in_bands_writes_over_its_input_and_shares_its_weights() {
    let graph = bottleneck(32);
    let (usual, small) = (for_m4(&graph), compile_with(&graph, Core::M4, [SMALL]).unwrap());
    assert!(usual.ram() > 48 * 24 * (8 + 32));
    assert!(small.ram() < 2 * 48 * 24 * 8, "{}", small.ram());
    assert!(small.constants.len() < usual.constants.len() * 5 / 4);
    assert!(has_bands(&small) && small.steps.len() < 24);
}

#[test]
fn more_ram_buys_speed_and_too_little_is_explained() {
    let graph = bottleneck(32);
    let least = least_ram(&graph, Core::M4);
    let cycles = |compiled: Compiled| compiled.steps.iter().map(|step| step.cost).sum::<u64>();
    let [tight, roomy, ample] =
        [least, 2 * least, 1 << 20].map(|ram| cycles(compile_with(&graph, Core::M4, [Setting::Ram(ram)]).unwrap()));
    assert!(tight > roomy && roomy >= ample && ample <= cycles(for_m4(&graph)), "{tight}, {roomy}, {ample}");
    let too_small = compile_with(&graph, Core::M4, [Setting::Ram(least - 100)]);
    assert_refused(too_small, &[&format!("{least} bytes"), "100 more", "peak is at `"]);
}

#[test]
fn no_tiling_keeps_layers_whole() {
    let whole = compile_with(&bottleneck(32), Core::M4, [SMALL, Setting::Enable(KernelOption::NoTiling)]).unwrap();
    assert!(!has_bands(&whole));
}

#[test]
fn one_branch_ends_before_the_next_begins() -> Result<()> {
    let mut builder = FunctionBuilder::new("main");
    let x = builder.placeholder("x", ConvLayer::typical(0, [1, 16, 4], 0).input())?;
    let wide = [1, 2, 3].map(|seed| convolve(&mut builder, x, ConvLayer::typical(seed, [0; 3], 256)));
    for (seed, y) in (4..).zip(wide) {
        let narrow = convolve(&mut builder, y?, ConvLayer::typical(seed, [0; 3], 4))?;
        builder.retain(narrow)?;
    }
    let graph = builder.finish()?.into();
    assert!(for_m4(&graph).ram() > 3 * 16 * 256);
    assert!(compile_with(&graph, Core::M4, [SMALL])?.ram() < 2 * 16 * 256);
    Ok(())
}

#[test]
fn weights_go_to_the_section_that_is_named() {
    let compiled = for_m4(&bottleneck(8));
    let source = emit::rust_in_section(&compiled, "weights.bin", Some(".external \"flash")).source;
    let mut lines = source.lines().map(str::trim).skip_while(|line| !line.contains("link_section"));
    assert_eq!(lines.next(), Some(r#"#[unsafe(link_section = ".external \"flash")]"#));
    assert!(lines.next().is_some_and(|line| line.starts_with("static CONSTANTS")));
    assert!(!emit::rust(&compiled, "weights.bin").source.contains("unsafe"));
}

#[test]
fn a_long_vector_is_widened_over_itself() {
    let trial = |depth: usize| {
        let trial = Trial::new(depth, &ConvLayer::typical(5, [1, 1, depth], 6).graph(), &Core::M4.into());
        assert!(trial.compiled.ram() < 2 * depth + 64, "{} bytes for {depth}", trial.compiled.ram());
        trial
    };
    everywhere(&[4000, 641, 258, 99].map(trial), 4);
}
