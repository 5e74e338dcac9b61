//! The builder, as its users meet it.

use std::fs;

use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph, Value, compile,
    graph::{Function, TensorType},
    operators::{Add, Exp, Gather, Mul},
};
use tinwork_sim::{Cases, Runner, Simulator, inspect::Inspection, profile::Profile};
use zerocopy::IntoBytes;

use crate::{assert_refused, floats, for_m4, of_floats, run_floats};

fn vector(count: usize) -> TensorType {
    TensorType::new(DType::F32, [count])
}

fn started() -> (FunctionBuilder, Value) {
    let mut builder = FunctionBuilder::new("main");
    let x = builder.placeholder("x", vector(2)).unwrap();
    (builder, x)
}

fn name(builder: &FunctionBuilder, value: Value) -> &str {
    &builder.info(value).unwrap().name
}

/// Expects a refusal that names the line of the call.
macro_rules! refused_here {
    ($call:expr, $part:expr) => {
        assert_refused($call, &[&format!("{}:{})", file!(), line!()), $part])
    };
}

#[test]
fn numbers_and_lists_are_operands() {
    let graph = of_floats(2, |builder, x| {
        let scaled = builder.named("scaled").mul(x, 2.0, Mul::default())?;
        assert_eq!(name(builder, scaled), "scaled");
        let shifted = builder.add([10.0, 20.0], scaled, Add::default())?;
        builder.gather(shifted, [1, 1, 0], Gather::default())
    });
    assert_eq!(run_floats(&for_m4(&graph), &[1.0, 2.0]), [24.0, 24.0, 12.0]);
}

#[test]
fn operators_apply_by_name_and_take_whole_numbers_for_floats() {
    let graph = of_floats(2, |builder, x| {
        let attributes = [("min", (-1).into()), ("max", 2.5.into())];
        Ok(builder.apply_named("clip", &[("input", x)], &attributes)?[0])
    });
    assert_eq!(run_floats(&for_m4(&graph), &[-7.0, 7.0]), [-1.0, 2.5]);
}

#[test]
fn slips_in_names_get_a_suggestion() {
    let (mut b, x) = started();
    refused_here!(b.apply_named("sofmax", &[("input", x)], &[]), "did you mean \"softmax\"");
    refused_here!(b.apply_named("softmax", &[("inptu", x)], &[]), "did you mean \"input\"");
    refused_here!(b.apply_named("softmax", &[("input", x)], &[("Beta", 1.into())]), "did you mean \"beta\"");
    refused_here!(b.apply_named("add", &[], &[("activation", "rleu".into())]), "\"relu6\"");
    refused_here!(b.apply_named("add", &[("left", x)], &[]), "`right` is missing");
    b.named("energy").exp(x, Exp::default()).unwrap();
    refused_here!(b.retain_named("enrgy"), "did you mean \"energy\"");
}

#[test]
fn every_refusal_names_the_calling_line() {
    let ((mut b, x), (_, foreign)) = (started(), started());
    let state = b.variable("state", vector(2)).unwrap();
    refused_here!(b.add(x, [1.0, 2.0, 3.0], Add::default()), "[3]");
    refused_here!(b.add(x, 1, Add::default()), "i32");
    refused_here!(b.exp(foreign, Exp::default()), "another function");
    refused_here!(b.exp(state, Exp::default()), "read it first");
    refused_here!(b.retain(foreign), "another function");
    refused_here!(b.retain_as(foreign, "y"), "another function");
    refused_here!(b.type_of(foreign), "another function");
    refused_here!(b.evaluate(foreign), "another function");
    refused_here!(b.retain(state), "read it first");
    refused_here!(b.constant(vector(2), &[1.0_f32]), "given 1 values");
    refused_here!(b.constant_bytes(vector(2), [0; 7]), "8 bytes, not 7");
    refused_here!(b.optional_placeholder("y", vector(2), &[1_i8, 2]), "`y`");
    refused_here!(b.placeholder("y", vector(1 << 30)), "limit");
    refused_here!(b.variable("y", vector(1 << 30)), "limit");
    refused_here!(b.finish(), "retain a value");
}

#[test]
fn reports_name_the_line_of_each_step() {
    let (graph, line) = (of_floats(2, |builder, x| builder.exp(x, Exp::default())), line!());
    let compiled = compile(&graph, &Core::Host.into()).unwrap();
    let profile = Profile::measure(&compiled, &Cases::made_up(&compiled.functions[0]).unwrap()).unwrap();
    for step in [&profile.steps[0].name, &Inspection::new(&compiled).functions[0].steps[0].name] {
        assert_eq!(step.location, format!("{}:{line}", file!()));
    }
}

#[test]
fn names_are_unique_and_reach_only_the_next_call() {
    let (mut builder, x) = started();
    let exp = |builder: &mut FunctionBuilder| builder.exp(x, Exp::default()).unwrap();
    let mut values = vec![exp(&mut builder), exp(&mut builder), exp(builder.named("x")), exp(builder.named("exp_2"))];
    builder.named("result").retain(x).unwrap();
    values.push(exp(&mut builder));
    builder.named("sum").add(x, 1, Add::default()).unwrap_err();
    values.extend([exp(&mut builder), exp(builder.named("sum"))]);
    let names: Vec<_> = values.iter().map(|value| name(&builder, *value)).collect();
    assert_eq!(names, ["exp", "exp_1", "x_1", "exp_2", "exp_3", "exp_4", "sum"]);
    assert_eq!(builder.finish().unwrap().outputs()[0].name, "result");
}

#[test]
fn outputs_are_retained_by_value_and_by_name_and_the_rest_is_dropped() {
    let (mut builder, x) = started();
    builder.named("twice").mul(x, 2.0, Mul::default()).unwrap();
    builder.named("unused").exp(x, Exp::default()).unwrap();
    builder.retain_named("twice").unwrap();
    builder.retain_as(x, "twice").unwrap();
    let compiled = for_m4(&builder.finish().unwrap().into());
    assert!(compiled.functions[0].outputs.iter().map(|port| &port.name).eq(["twice", "twice_1"]));
    assert!(compiled.steps.iter().all(|step| step.label != "unused"));
    let outputs = Simulator::new(&compiled).unwrap().run(0, &[[1.0_f32, 2.0].as_bytes()]).unwrap();
    assert_eq!([floats(&outputs[0]), floats(&outputs[1])], [[2.0, 4.0], [1.0, 2.0]]);
}

#[test]
fn a_file_is_read_at_its_offset_and_only_when_compiled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.bin");
    let graph = of_floats(2, |builder, x| {
        let weights = builder.constant_file(vector(2), &path, 3)?;
        builder.add(x, weights, Add::default())
    });
    assert_eq!(graph.functions[0].files(), [&path]);
    assert_refused(compile(&graph, &Core::M4.into()), &["builder.rs:", "weights.bin"]);
    fs::write(&path, [0; 10]).unwrap();
    assert_refused(compile(&graph, &Core::M4.into()), &["builder.rs:", "7 bytes from offset 3", "takes 8"]);
    fs::write(&path, [b"abc", [10.0_f32, 20.0, 30.0].as_bytes()].concat()).unwrap();
    assert_eq!(run_floats(&for_m4(&graph), &[1.0, 2.0]), [11.0, 22.0]);
}

#[test]
fn what_depends_only_on_constants_takes_no_step() {
    let graph = of_floats(2, |builder, x| {
        let gain = builder.mul([1.0, 2.0], 3.0, Mul::default())?;
        assert_eq!(builder.clone().evaluate(gain)?.unwrap().values::<f32>(), [3.0, 6.0]);
        assert_eq!(builder.evaluate(x)?, None);
        builder.named("product").mul(x, gain, Mul::default())
    });
    let compiled = for_m4(&graph);
    assert!(compiled.steps.iter().map(|step| &step.label).eq(["product"]));
    assert_eq!(run_floats(&compiled, &[1.0, 2.0]), [3.0, 12.0]);

    let outside = of_floats(2, |builder, _| builder.gather([1.0, 2.0], [5], Gather::default()));
    assert_refused(compile(&outside, &Core::M4.into()), &["`gather`", "builder.rs:"]);
}

#[test]
fn functions_share_equal_weights_and_one_arena() {
    let function = |name: &str, first: f32| -> Function {
        let mut builder = FunctionBuilder::new(name);
        let x = builder.placeholder("x", vector(256)).unwrap();
        let weights: Vec<_> = (0..256).map(|index| first + index as f32).collect();
        builder.mul(x, &*weights, Mul::default()).and_then(|y| builder.retain(y)).unwrap();
        builder.finish().unwrap()
    };
    let one = for_m4(&function("a", 0.0).into()).limits;
    let three = for_m4(&Graph::new([function("a", 0.0), function("b", 0.0), function("c", 0.5)]));
    assert_eq!((three.limits.constants, three.limits.arena), (2 * one.constants, one.arena));
    let mut simulator = Simulator::new(&three).unwrap();
    let last =
        [0, 1, 2].map(|position| floats(&simulator.run(position, &[[2.0_f32; 256].as_bytes()]).unwrap()[0])[255]);
    assert_eq!(last, [510.0, 510.0, 511.0]);

    let twins = Graph::new([function("a", 0.0), function("a", 1.0)]);
    assert_refused(compile(&twins, &Core::M4.into()), &["two functions are called \"a\""]);
}
