use tinwork::schedule::Progress;
use tinwork_compiler::{FunctionBuilder, Graph, Options, compile, emit, graph::Element, operators::Softmax};

use super::*;

fn stored(reals: [f32; 3]) -> [i8; 3] {
    reals.map(|real| motion::observe::INPUT_QUANTIZATION.quantize(real) as i8)
}

fn best(model: &mut motion::Model<'_>) -> &'static str {
    let [best] = model.run().top();
    best.label
}

#[test]
fn functions_share_state_and_optional_inputs_take_their_defaults() {
    let mut arena = motion::Arena::new();
    let mut model = motion::Model::new(&mut arena);
    assert_eq!((motion::INPUT_SHAPE, best(&mut model)), ([1, 3], "still"));
    let mut observe = model.observe();
    *observe.input() = stored([0.0, 0.0, 2.0]);
    assert_eq!(observe.run().output(), &stored([0.0, 0.0, 2.0]));
    model.input()[0] = 100;
    assert_eq!([best(&mut model), best(&mut model)], ["x", "z"]);
    model.reset();
    assert_eq!(best(&mut model), "still");
}

#[test]
fn classes_are_those_of_the_engine() -> Result<(), Error> {
    let (mut arena, mut context) = (arenas(MOTION, 1), context(MOTION));
    let expected = MOTION.function(0)?.session_with(&mut arena, &mut context)?.run()?.top::<4>()?;
    assert_eq!(motion::Model::new(&mut motion::Arena::new()).run().top(), expected);
    assert_eq!(expected.map(|class| class.index), [3, 0, 1, 2]);
    Ok(())
}

#[test]
fn a_run_can_be_stepped_traced_awaited_and_cancelled() {
    let (mut arena, mut trace) = (motion::Arena::new(), Trace::default());
    let mut model = motion::Model::new(&mut arena);
    let mut observe = model.observe();
    *observe.input() = stored([0.0, 3.0, 0.0]);
    pollster::block_on(observe.start().finish_async()).unwrap();
    model.start().cancel();
    assert_eq!(model.start().finish_traced(&mut trace).unwrap().top::<1>()[0].label, "y");
    assert!(MOTION.function(0).unwrap().steps().map(|(step, _)| step).eq(trace.1));
    assert_eq!(model.start().advance(), Ok(Progress::Running));
    assert_eq!(best(&mut model), "still");
}

#[test]
fn models_take_turns_in_one_arena() {
    use tinwork::linked::{Arena, largest};

    let mut shared = Arena::<{ largest(&[lookup::Arena::SIZE, motion::Arena::SIZE]) }>::new();
    for _ in 0..2 {
        assert_eq!(best(&mut motion::Model::new(shared.lend())), "still");
        let mut model = lookup::Model::new(shared.lend());
        *model.input() = [2];
        assert_eq!(model.run().unwrap().output(), &[30]);
    }
}

#[test]
fn a_failed_run_resets_the_state() {
    let mut arena = lookup::Arena::new();
    let mut model = lookup::Model::new(&mut arena);
    *model.input() = [2];
    assert_eq!(model.run().unwrap().output(), &[30]);
    assert_eq!(model.stored().run().output(), &[2]);
    *model.input() = [3];
    assert!(model.run().is_err());
    assert_eq!(model.stored().run().output(), &[0]);
}

#[test]
fn text_from_a_model_stays_text() {
    let (linked, graph) = (Engine::new(&awkward::Program), graphs::awkward().unwrap());
    assert_eq!(linked.about().description, graph.description);
    assert_eq!(linked.metadata_value(&graph.description), Some(graph.description.as_bytes()));
    assert!(
        linked.functions().map(|function| function.name()).eq(graph.functions.iter().map(|function| function.name()))
    );
    let mut arena = awkward::Arena::new();
    let mut model = awkward::Model::new(&mut arena);
    *model.input() = [2, 1];
    assert_eq!(model.run().top::<2>().map(|class| class.label), [graphs::AWKWARD, "plain"]);
    let mut clashing = model.function4();
    *clashing.input() = [1, 3, 2];
    assert_eq!(clashing.run().top::<1>()[0].index, 1);
}

#[test]
fn a_small_module_reads_well() -> tinwork_compiler::Result<()> {
    let mut builder = FunctionBuilder::new("main");
    let logits = builder.placeholder("logits", Element::quantized(DType::I8, 0.25, 0).shaped([1, 2]))?;
    let probabilities = builder.softmax(logits, Softmax::default())?;
    builder.retain(probabilities)?;
    let mut graph = Graph::from(builder.finish()?);
    graph.set_labels(&["no", "yes"])?;
    let compiled = compile(&graph, &Options::plain())?;
    let fingerprint = format!("{:08x}", compiled.load(&tinwork::kernels::ALL)?.about().fingerprint);
    let source = emit::rust(&compiled, "small.bin").source;
    insta::assert_snapshot!(source.replace(&fingerprint, "00000000").replace(tinwork_compiler::VERSION, "0.0.0"));
    Ok(())
}
