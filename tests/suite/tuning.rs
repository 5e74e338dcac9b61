//! Variants, options and the tuning parameter of labelled steps.

use std::process::Command;

use tinwork::{
    Engine, kernels,
    schedule::{Spans, Tracer},
    tensor::Tensor,
};
use tinwork_compiler::{
    AlignedBytes, Compiled, CompiledStep, Core, Decision, Graph, KernelOption, Optimize, Result, Setting, Tune, build,
    operators::{Exp, Tanh},
};
use tinwork_sim::{Cases, Place};
use tinwork_tests::{project, shapes};

use crate::{assert_refused, compile_with, for_m4, of_floats};

fn decision(step: &CompiledStep) -> &Decision {
    step.decision.as_ref().unwrap()
}

fn labelled<'a>(compiled: &'a Compiled, label: &str) -> &'a CompiledStep {
    compiled.steps.iter().find(|step| step.label == label).unwrap()
}

/// The example model, and the label of a convolution that gathers tiles.
pub fn convolution() -> (Graph, String) {
    let graph = shapes().graph().unwrap();
    let label = for_m4(&graph).steps.iter().find(|step| step.kernel_name().starts_with("gemm")).unwrap().label.clone();
    (graph, label)
}

fn tuned(graph: &Graph, label: &str, tune: impl Into<Tune>) -> Result<Compiled> {
    compile_with(graph, Core::M4, [Setting::Tune(label.into(), tune.into())])
}

fn outputs(compiled: &Compiled) -> Vec<tinwork_sim::Array> {
    let cases = Cases::read(&compiled.functions[0], &shapes().numbered("input")).unwrap();
    cases.run_on(Place::Sim(Core::M4), compiled).unwrap()
}

#[test]
fn the_cost_model_picks_the_cheapest_variant_and_the_user_any() {
    let (graph, label) = convolution();
    let usual = for_m4(&graph);
    let Decision { variants, tuning, .. } = decision(labelled(&usual, &label));
    assert!(*tuning > 0 && variants.iter().all(|variant| variant.cycles >= variants[*tuning].cycles));
    for number in 0..variants.len() {
        let compiled = tuned(&graph, &label, number).unwrap();
        let step = labelled(&compiled, &label);
        assert_eq!((decision(step).tuning, step.kernel_name() == "conv"), (number, number == 0));
        assert_eq!(outputs(&compiled), outputs(&usual));
    }
    let range = format!("on m4 the range is 0 to {}", variants.len() - 1);
    assert_refused(tuned(&graph, &label, variants.len()), &[&range, "0: plain conv", &variants[1].name, "node "]);
}

#[test]
fn an_unknown_label_lists_the_known_ones() {
    let (graph, label) = convolution();
    assert_refused(tuned(&graph, &format!("{label}?"), 0), &[&format!("did you mean {label:?}"), "it has ["]);
}

#[test]
fn no_tiling_takes_one_step_without_scratch() {
    let (graph, label) = convolution();
    let has_scratch = |compiled: &Compiled| {
        let position = compiled.steps.iter().position(|step| step.label == label).unwrap();
        let mut scratch = compiled.placements.iter().filter(|buffer| buffer.name == "scratch" && buffer.bytes > 0);
        scratch.any(|buffer| buffer.steps.contains(&position))
    };
    let (usual, untiled) = (for_m4(&graph), tuned(&graph, &label, KernelOption::NoTiling).unwrap());
    assert!(has_scratch(&usual) && !has_scratch(&untiled));
    assert!(labelled(&untiled, &label).notes.iter().any(|note| note.starts_with("no-tiling rules out")));
    assert_eq!(outputs(&untiled), outputs(&usual));
}

#[test]
fn a_kernel_refuses_an_option_that_it_does_not_allow() {
    let (graph, label) = convolution();
    let refusal = "does not allow reduced-precision; it allows no-tiling, trace-spans, verbose";
    assert_refused(tuned(&graph, &label, KernelOption::ReducedPrecision), &[refusal]);
    assert_refused(tuned(&two_steps(), "exp", KernelOption::NoTiling), &["does not allow no-tiling", "tuning.rs:"]);

    let everywhere = compile_with(&graph, Core::M4, [Setting::Enable(KernelOption::ReducedPrecision)]).unwrap();
    assert!(everywhere.image == for_m4(&graph).image);
}

fn two_steps() -> Graph {
    of_floats(2, |builder, x| builder.exp(x, Exp::default()).and_then(|y| builder.tanh(y, Tanh::default())))
}

#[test]
fn verbose_says_why_and_what_would_be_faster() {
    assert_eq!(for_m4(&two_steps()).explanation().count(), 0);
    let compiled = tuned(&two_steps(), "tanh", KernelOption::Verbose).unwrap();
    let lines: Vec<_> = compiled.explanation().collect();
    assert!(lines.iter().all(|line| line.starts_with("`tanh` (unary): ")), "{lines:?}");
    assert!(lines[0].contains("the only one that applies") && lines[1].contains("reduced-precision would admit"));
}

#[test]
fn trace_spans_reach_the_tracer_for_the_steps_that_have_them() {
    struct Log(Vec<(&'static str, u32)>);
    impl Tracer for Log {
        fn begin(&mut self, step: u32) {
            self.0.push(("begin", step));
        }

        fn end(&mut self, step: u32) {
            self.0.push(("end", step));
        }
    }
    let spans = |compiled: Compiled| {
        let (image, mut log) = (compiled.load(&kernels::ALL).unwrap(), Log(Vec::new()));
        let mut arena = AlignedBytes::zeroed(compiled.ram());
        let mut session = Engine::new(&image).function(0).unwrap().session(&mut arena).unwrap();
        session.set(0, Tensor::from_slice(&[2], &[0.0_f32; 2]).unwrap()).unwrap();
        session.start().unwrap().finish_traced(&mut Spans::new(&image, &mut log)).unwrap();
        log.0
    };
    assert_eq!(spans(for_m4(&two_steps())), []);
    assert_eq!(spans(tuned(&two_steps(), "tanh", KernelOption::TraceSpans).unwrap()), [("begin", 1), ("end", 1)]);
}

/// A build script talks to cargo through variables and standard output, so this runs itself again as one.
#[test]
fn a_build_script_overrides_an_archive_and_explains_in_warnings() {
    if std::env::var_os("TINWORK_AS_BUILD_SCRIPT").is_some() {
        let build = build(project("tests/fixtures/archives/format-1.tin")).ram(1 << 16);
        let compiled = build.tune("dense", Tune::Auto).tune("dense", KernelOption::Verbose).run().unwrap();
        assert_eq!((compiled.settings.optimize, compiled.settings.ram), (Optimize::Ram, Some(1 << 16)));
        return;
    }
    let (out, mut script) = (tempfile::tempdir().unwrap(), Command::new(std::env::current_exe().unwrap()));
    script.args(["a_build_script_overrides", "--nocapture"]).env("TINWORK_AS_BUILD_SCRIPT", "1");
    let run = script.env("OUT_DIR", out.path()).env("TARGET", "thumbv7em-none-eabihf").output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let printed = String::from_utf8(run.stdout).unwrap();
    let warning = printed.lines().find(|line| line.starts_with("cargo::warning=`dense`"));
    assert!(warning.is_some_and(|line| line.contains("the cheapest")), "{printed}");
}
