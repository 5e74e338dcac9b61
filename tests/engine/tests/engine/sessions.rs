use tinwork::{engine::Configuration, program::CPU, schedule::Progress};

use super::*;

#[test]
fn linked_and_loaded_models_describe_themselves_alike() {
    let loaded = load(graphs::motion::graph().unwrap(), Core::M4);
    assert_eq!(loaded.about(), MOTION.about());
    assert_eq!((loaded.about().compiler, loaded.format_version()), (tinwork_compiler::VERSION, 1));
    assert!(loaded.metadata().eq(MOTION.metadata()));
    assert_eq!((loaded.metadata_value("rate"), loaded.metadata_value("r")), (Some(&b"50 Hz"[..]), None));
    assert!(loaded.functions().map(|function| function.name()).eq(["classify", "observe"]));
    for (loaded, linked) in loaded.functions().zip(MOTION.functions()) {
        assert!(loaded.inputs().eq(linked.inputs()) && loaded.outputs().eq(linked.outputs()));
        assert!(loaded.steps().eq(linked.steps()));
        assert!(loaded.steps().all(|(_, step)| step.unit() == CPU && step.supported_units().eq([CPU])));
        assert!(loaded.steps().any(|(_, step)| step.cost > 0));
    }
}

#[test]
fn a_configuration_names_the_units_allowed() {
    assert!(Engine::configured(&motion::Program, Configuration::units(&["npu", CPU])).is_ok());
    assert_eq!(
        message(Engine::configured(&motion::Program, Configuration::units(&["npu"]))),
        "step 0 runs on \"cpu\", which the configuration forbids"
    );
}

#[test]
fn wrong_names_and_memory_are_refused() -> Result<(), Error> {
    let (observe, mut arena, mut context) = (MOTION.function("observe")?, arenas(MOTION, 2), context(MOTION));
    assert_eq!(message(MOTION.function("watch")), "there is no function called \"watch\"");
    assert_eq!(message(observe.input("x")), "there is no input called \"x\"");
    assert_eq!(message(observe.output(1)), "there is no output at position 1: the count is 1");
    assert_eq!(message(observe.session(&mut arena)), "the model has state, so it needs a context");
    assert_eq!(
        message(observe.session_with(&mut arena[..1], &mut context)),
        format!("the arena needs {} bytes, but has 1", MOTION.arena_bytes())
    );
    assert_eq!(message(observe.session_with(&mut arena[1..], &mut context)), "the arena is not aligned to 16 bytes");
    assert!(message(MOTION.context(&mut arena[..0])).starts_with("the state needs"));
    Ok(())
}

#[test]
fn every_run_needs_its_inputs() -> Result<(), Error> {
    let (mut arena, mut context) = (arenas(MOTION, 1), context(MOTION));
    let mut session = MOTION.function("observe")?.session_with(&mut arena, &mut context)?;
    let missing = "input \"sample\" is missing; every run needs its inputs anew";
    assert_eq!(message(session.run()), missing);
    session.input("sample")?.import_slice(STEP)?;
    assert_eq!(first(session.run()?)?, STEP);
    assert_eq!(message(session.run()), missing);
    session.set("sample", vector(STEP))?;
    assert!(session.set("sample", vector(&[0_u8; 3])).is_err());
    assert_eq!(message(session.run()), missing);
    Ok(())
}

#[test]
fn an_optional_input_returns_to_its_default() -> Result<(), Error> {
    let (mut arena, mut context) = (arenas(MOTION, 1), context(MOTION));
    let mut session = MOTION.function("classify")?.session_with(&mut arena, &mut context)?;
    let [best, next] = session.predict(&[("drift", vector(&[0.0_f32, 4.0, 2.0]))])?.top()?;
    assert_eq!((best.label, best.index, next.label), ("y", 1, "z"));
    let outputs = session.run()?;
    assert_eq!(outputs.top::<1>()?[0].label, "still");
    assert!(outputs.classes()?.iter().map(|class| class.label).eq(["x", "y", "z", "still"]));
    assert!((outputs.classes()?.iter().map(|class| class.probability).sum::<f32>() - 1.0).abs() < 0.01);
    assert_eq!(message(outputs.top::<5>()), "5 classes were asked for, but the model has 4");
    Ok(())
}

#[test]
fn a_wrong_buffer_is_refused_before_the_state_changes() -> Result<(), Error> {
    let (mut arena, mut context, mut total) = (arenas(MOTION, 1), context(MOTION), [0.0_f32; 3]);
    let mut session = MOTION.function("observe")?.session_with(&mut arena, &mut context)?;
    assert_eq!(
        message(session.predict_into(&vector(STEP), &mut [TensorMut::from_slice(&[3, 1], &mut total)?])),
        "output \"total\": expected shape [1, 3], but got [3, 1]"
    );
    session.predict_into(&vector(STEP), &mut [TensorMut::from_slice(&[3], &mut total)?])?;
    assert_eq!(total, STEP);
    Ok(())
}

#[test]
fn a_batch_carries_state_past_a_bad_case() -> Result<(), Error> {
    let (mut arena, mut context) = (arenas(MOTION, 1), context(MOTION));
    let mut session = MOTION.function("observe")?.session_with(&mut arena, &mut context)?;
    let totals = session.batch([STEP, &[1.0], STEP].map(vector), first).map(Result::ok);
    assert!(totals.eq([Some(STEP.into()), None, Some(vec![2.0, 0.0, 1.0])]));
    Ok(())
}

#[test]
fn stepped_traced_and_awaited_runs_agree() -> Result<(), Error> {
    let (mut arena, mut context, classify) = (arenas(MOTION, 1), context(MOTION), MOTION.function("classify")?);
    let mut session = classify.session_with(&mut arena, &mut context)?;
    let (expected, mut trace) = (first(session.run()?)?, Trace::default());
    assert_eq!(first(pollster::block_on(session.start()?.finish_async())?)?, expected);
    let mut run = session.start()?;
    assert_eq!((run.next_step(), run.advance_traced(&mut trace)?), (Some(0), Progress::Running));
    assert_eq!(first(run.finish_traced(&mut trace)?)?, expected);
    assert!(classify.steps().map(|(step, _)| step).eq(trace.1));
    Ok(())
}
