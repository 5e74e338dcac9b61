//! Archives keep a model whole, and say what is wrong with one that is not.

use tinwork::kernels;
use tinwork_compiler::{
    Archive, Core, DType, FunctionBuilder, Graph, KernelOption, Optimize, Options, Setting, Settings, Tune, compile,
    emit, ensure, graph::TensorType, import,
};
use tinwork_sim::{Cases, Place};
use tinwork_tests::{fixtures, project, shapes, try_all};

use crate::{archived, compile_with, for_m4, reseal, tuning::convolution};

fn reopened(archive: &[u8]) -> tinwork_compiler::Result<Graph> {
    import::from_bytes(archive, &Default::default())
}

#[test]
fn every_fixture_gives_the_same_image_from_its_archive() {
    try_all(&fixtures(), |fixture| {
        let graph = fixture.graph()?;
        let image = compile(&graph, &Core::M4.into())?.image;
        ensure!(for_m4(&reopened(&archived(&graph))?).image == image, "the images differ");
        Ok(())
    });
}

#[test]
fn an_archive_round_trips_and_runs_on_other_cores() {
    let mut graph = shapes().graph().unwrap();
    graph.set_labels(&["a", "b", "c", "d"]).unwrap();
    let bytes = archived(&graph);
    let archive = Archive::from_bytes(&bytes).unwrap();
    assert_eq!(archive.to_bytes().unwrap(), bytes);
    assert_eq!(archive.images[0].bytes, *for_m4(&graph).image);

    let graph = reopened(&bytes).unwrap();
    assert_eq!(graph.functions[0].outputs()[0].labels, ["a", "b", "c", "d"]);
    shapes().check_graph(&graph, Place::Sim(Core::Rv32)).unwrap();
}

#[test]
fn the_same_model_gives_the_same_archive_and_module() {
    let [first, second] = [(); 2].map(|()| shapes().graph().unwrap());
    assert_eq!(archived(&first), archived(&second));
    assert_eq!(emit::rust(&for_m4(&first), "weights.bin"), emit::rust(&for_m4(&second), "weights.bin"));
}

#[test]
fn a_damaged_archive_is_refused_with_its_cause() {
    let whole = archived(&shapes().graph().unwrap());
    let refusal = |change: fn(&mut Vec<u8>)| {
        let mut bytes = whole.clone();
        change(&mut bytes);
        reopened(&bytes).unwrap_err().to_string()
    };
    assert!(refusal(|bytes| bytes.truncate(10)).contains("cut short"));
    assert!(refusal(|bytes| bytes.truncate(1000)).contains("cut short: 1000 of"));
    assert!(refusal(|bytes| bytes[1000] ^= 1).contains("checksum"));
    assert!(refusal(|bytes| bytes[4] = 200).contains("format 200"));
    assert!(refusal(|bytes| bytes[0] = b'X').starts_with("not a"));
}

#[test]
fn an_archive_takes_its_constants_along_and_may_not_name_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let weights = folder.path().join("weights");
    std::fs::write(&weights, [1, 2, 3]).unwrap();
    let mut builder = FunctionBuilder::new("main");
    let constant = builder.constant_file(TensorType::new(DType::U8, [3]), &weights, 0).unwrap();
    builder.retain(constant).unwrap();
    let graph = Graph::from(builder.finish().unwrap());

    let naming = Archive { compiler: String::new(), graph: graph.clone(), images: Vec::new() };
    assert!(reopened(&naming.to_bytes().unwrap()).unwrap_err().to_string().contains("another file"));

    let archive = archived(&graph);
    drop(folder);
    let compiled = for_m4(&reopened(&archive).unwrap());
    assert_eq!(Place::Sim(Core::M4).start(&compiled).unwrap().run(0, &[]).unwrap(), [[1, 2, 3]]);
}

fn restored(archive: &Archive, core: Core) -> Settings {
    let mut settings = Options::from(core).settings;
    archive.restore(&mut settings);
    settings
}

/// An archive of the example model, read back, with an image for a Cortex-M4 that has these settings.
fn stored_with(changes: &[Setting]) -> Archive {
    let graph = shapes().graph().unwrap();
    let mut archive = Archive::new(&graph, &Default::default()).unwrap();
    archive.add(&for_m4(&graph));
    archive.add(&compile_with(&graph, Core::M4, changes.iter().cloned()).unwrap());
    Archive::from_bytes(&archive.to_bytes().unwrap()).unwrap()
}

#[test]
fn settings_come_back_and_those_that_suit_any_core_carry_over() {
    let changes = [
        Setting::Optimize(Optimize::Ram),
        Setting::Ram(1 << 20),
        Setting::Enable(KernelOption::ReducedPrecision),
        Setting::Tune(convolution().1, Tune::Variant(0)),
    ];
    let archive = stored_with(&changes);
    assert_eq!(restored(&archive, Core::M4).changes(), changes);
    assert_eq!(restored(&archive, Core::M0Plus).changes(), [changes[0].clone(), changes[2].clone()]);
}

#[test]
fn a_stale_or_missing_image_is_rebuilt() {
    let mut archive = stored_with(&[Setting::Tune(convolution().1, Tune::Variant(0))]);
    let image = |archive: &Archive, core| archive.image(core, &Default::default(), &kernels::ALL).unwrap().to_vec();
    let fresh = archive.images[0].bytes.clone();
    archive.images[0].bytes[std::mem::offset_of!(tinwork::image::format::Header, abi)] += 1;
    reseal(&mut archive.images[0].bytes);
    // As if a later compiler had fused this step away.
    archive.images[0].settings.push(Setting::Tune("gone".into(), Tune::Variant(9)));
    assert!(image(&archive, Core::M4) == fresh && fresh != *for_m4(&archive.graph).image);
    assert!(image(&archive, Core::Rv32) == *compile(&archive.graph, &Core::Rv32.into()).unwrap().image);
}

#[test]
fn an_archive_for_m4_gives_the_same_outputs_on_an_emulated_m0plus() {
    let archive = stored_with(&[]);
    let outputs = |place: Place| {
        let options = Options { settings: restored(&archive, place.core()), ..place.core().into() };
        let compiled = compile(&archive.graph, &options).unwrap();
        Cases::read(&compiled.functions[0], &shapes().numbered("input")).unwrap().run_on(place, &compiled).unwrap()
    };
    assert_eq!(outputs(Place::Qemu { core: Core::M0Plus, linked: false }), outputs(Place::Sim(Core::M4)));
}

#[test]
fn an_archive_of_format_1_still_opens() {
    let mut options = Options::from(Core::M4);
    let graph = import::open_with_settings(&project("tests/fixtures/archives/format-1.tin"), &mut options).unwrap();
    let settings = [
        Setting::Optimize(Optimize::Ram),
        Setting::Ram(4096),
        Setting::Enable(KernelOption::ReducedPrecision),
        Setting::Tune("dense".into(), Tune::Option(KernelOption::TraceSpans)),
        Setting::Tune("dense".into(), Tune::Variant(0)),
    ];
    assert_eq!(options.settings.changes(), settings);
    assert_eq!((&*graph.description, &*graph.metadata["author"]), ("Keeps a running total", &b"tinwork"[..]));
    assert_eq!(graph.functions[0].outputs()[1].labels, ["left", "right"]);

    let compiled = compile(&graph, &options).unwrap();
    let mut runner = Place::Sim(Core::M4).start(&compiled).unwrap();
    // The weights are [[1, 2], [3, -4]] and the bias [1, 0], with a ReLU; the second row's scale is a half.
    for (input, dense, total) in [([6, 2], [11, 5], [11.0, 5.0]), ([0, 4], [9, 0], [20.0, 5.0])] {
        let outputs = runner.run(0, &[&input]).unwrap();
        assert_eq!((&*outputs[0], &*crate::floats(&outputs[1])), (&dense[..], &total[..]));
    }
}
