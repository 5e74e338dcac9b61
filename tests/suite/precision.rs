//! Reduced precision keeps to the errors that docs/kernels.md states, and happens only when asked for.

use tinwork::{kernels, schedule::Marks};
use tinwork_compiler::{Compiled, Core, Graph, KernelOption, Setting};
use tinwork_sim::{Cases, Place};
use tinwork_tests::fixture;

use crate::{compile_with, floats, for_m4, of_floats, run_floats};

const POINTS: usize = 1 << 18;

fn applying(operator: &str, count: usize) -> Graph {
    of_floats(count, |builder, x| Ok(builder.apply_named(operator, &[("input", x)], &[])?[0]))
}

fn reduced(graph: &Graph) -> Compiled {
    compile_with(graph, Core::M4, [Setting::Enable(KernelOption::ReducedPrecision)]).unwrap()
}

fn evenly(least: f32, greatest: f32) -> Vec<f32> {
    (0..POINTS).map(|point| least + (greatest - least) * (point as f32 / POINTS as f32)).collect()
}

/// Floats of every exponent, subnormal ones too.
fn positive() -> Vec<f32> {
    (1..f32::INFINITY.to_bits()).step_by(8161).map(f32::from_bits).collect()
}

/// Whether an error counts as it is, or as a share of the true value.
#[derive(Clone, Copy)]
enum Bound {
    Absolute(f64),
    Relative(f64),
}

use Bound::{Absolute, Relative};

#[track_caller]
fn keeps_to(bound: Bound, name: &str, found: &[f32], truth: impl IntoIterator<Item = f64>) {
    let (Absolute(limit) | Relative(limit)) = bound;
    let error = |(found, truth): (&f32, f64)| {
        (f64::from(*found) - truth).abs() / if let Relative(_) = bound { truth.abs() } else { 1.0 }
    };
    let worst = found.iter().zip(truth).map(error).max_by(f64::total_cmp).unwrap();
    println!("{name}: {worst:.2e}");
    assert!(worst <= limit, "{name} is off by {worst:e}");
}

#[test]
fn each_function_keeps_to_its_bound() {
    let sweep = |name, inputs: Vec<f32>, truth: fn(f64) -> f64, bound| {
        let compiled = reduced(&applying(name, inputs.len()));
        assert_eq!(compiled.steps[0].kernel_name(), "unary_approximate");
        keeps_to(bound, name, &run_floats(&compiled, &inputs), inputs.iter().map(|x| truth((*x).into())));
    };
    sweep("exp", evenly(-87.0, 88.0), f64::exp, Relative(8e-4));
    sweep("logistic", evenly(-20.0, 20.0), |x| 1.0 / (1.0 + (-x).exp()), Absolute(2e-4));
    sweep("tanh", evenly(-10.0, 10.0), f64::tanh, Absolute(4e-4));
    sweep("sqrt", positive(), f64::sqrt, Relative(5e-6));
    sweep("rsqrt", positive(), |x| 1.0 / x.sqrt(), Relative(5e-6));
    sweep("sin", evenly(-1000.0, 1000.0), f64::sin, Absolute(1.3e-3));
    sweep("cos", evenly(-1000.0, 1000.0), f64::cos, Absolute(1.3e-3));
}

#[test]
fn softmax_keeps_to_its_bound() {
    for (name, bound) in [("softmax", Relative(8e-4)), ("log_softmax", Absolute(8e-4))] {
        let (graph, mut rng) = (applying(name, 8), fastrand::Rng::with_seed(1));
        let (full, reduced) = (for_m4(&graph), reduced(&graph));
        let rows: Vec<[f32; 8]> = (0..4000).map(|_| [(); 8].map(|()| 20.0 * rng.f32())).collect();
        let [full, reduced] =
            [full, reduced].map(|program| Vec::from_iter(rows.iter().flat_map(|row| run_floats(&program, row))));
        assert_ne!(full, reduced);
        keeps_to(bound, name, &reduced, full.into_iter().map(f64::from));
    }
}

#[test]
fn an_lstm_stays_close_over_a_long_sequence() {
    let folder = fixture("unidirectional_sequence_lstm-f32-long");
    let graph = folder.graph().unwrap();
    let [full, reduced] = [for_m4(&graph), reduced(&graph)].map(|compiled| {
        let cases = Cases::read(&compiled.functions[0], &folder.numbered("input")).unwrap();
        floats(&Place::Sim(Core::M4).start(&compiled).unwrap().run(0, &cases.inputs(0)).unwrap()[0])
    });
    assert_ne!(full, reduced);
    keeps_to(Absolute(1e-3), "lstm", &reduced, full.into_iter().map(f64::from));
}

#[test]
fn edges_are_as_at_full_precision() {
    let edges = [0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, f32::MIN];
    for (name, count) in [("exp", 6), ("logistic", 6), ("tanh", 6), ("sqrt", 4), ("rsqrt", 4)] {
        let graph = applying(name, count);
        let [full, reduced] = [for_m4(&graph), reduced(&graph)].map(|compiled| run_floats(&compiled, &edges[..count]));
        assert_eq!(format!("{full:?}"), format!("{reduced:?}"), "{name}");
    }
}

#[test]
fn the_image_records_it() {
    let graph = applying("exp", 4);
    let is_marked =
        |compiled: Compiled| Marks::of(&compiled.load(&kernels::ALL).unwrap(), Marks::REDUCED_PRECISION).contains(0);
    assert!(is_marked(reduced(&graph)) && !is_marked(for_m4(&graph)));
    assert!(!is_marked(reduced(&applying("log", 4))));
}
