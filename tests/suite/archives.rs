//! Archives keep a model whole, and say what is wrong with one that is not.

use tinwork_compiler::{
    Archive, Core, DType, FunctionBuilder, Graph, compile, emit, ensure, graph::TensorType, import,
};
use tinwork_sim::Place;
use tinwork_tests::{fixtures, shapes, try_all};

use crate::{archived, for_m4};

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
