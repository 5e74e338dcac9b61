//! What the importer keeps of a file, and how it refuses one.

use std::{fs, sync::Arc};

use tinwork_compiler::{Core, Error, Graph, Result, compile, graph::Source, import, operators::OperatorSet};
use tinwork_sim::{Runner, Simulator};
use tinwork_tests::project;
use zerocopy::IntoBytes;

use crate::for_m4;

fn fixture(path: &str) -> Vec<u8> {
    fs::read(project("tests/fixtures").join(path)).unwrap()
}

fn read(bytes: &[u8]) -> Result<Graph> {
    import::from_bytes(bytes, &OperatorSet::default())
}

#[test]
fn a_shared_buffer_is_held_once() {
    let graph = read(&fixture("operators/conv_2d-i8-untidy-shared-buffers/model.tflite")).unwrap();
    let matrices = graph.functions[0].values().iter().filter_map(|info| match &info.source {
        Source::Bytes(bytes) if info.ty.shape == [16, 16] => Some(bytes),
        _ => None,
    });
    assert!(matches!(matrices.collect::<Vec<_>>()[..], [first, second] if Arc::ptr_eq(first, second)));
}

#[test]
fn narrow_weights_stay_narrow() {
    let flash =
        |name: String| for_m4(&read(&fixture(&format!("operators/{name}/model.tflite"))).unwrap()).limits.constants;
    for layer in
        ["batch_matmul", "conv_2d", "fully_connected", "svdf", "transpose_conv", "unidirectional_sequence_lstm"]
    {
        let wide = flash(format!("{layer}-f32{}", if layer == "batch_matmul" { "-constant" } else { "" }));
        for types in ["f16", "hybrid"] {
            assert!(flash(format!("{layer}-{types}")) < wide, "{layer}-{types}");
        }
    }
}

#[test]
fn only_the_authors_small_metadata_is_kept() {
    let graph = read(&fixture("operators/conv_2d-i8-untidy-metadata/model.tflite")).unwrap();
    assert_eq!(Vec::from_iter(graph.metadata), [("wake_word".into(), b"hello".into())]);
}

#[test]
fn every_node_at_fault_is_listed_and_no_other() {
    let Err(Error::Nodes(nodes)) = read(&fixture("refused/unsupported.tflite")) else { panic!("no nodes are listed") };
    let listed: Vec<_> = nodes.iter().map(|node| format!("{} at {}", node.operator, node.location)).collect();
    assert_eq!(listed, ["FlexErf at node 0", "UNIQUE at node 1", "ADD at node 3"]);
    assert!(nodes[0].problem.contains("without SELECT_TF_OPS"));
    assert!(nodes[2].problem.contains("`fused_activation_function`"));
}

#[test]
fn a_refusal_gives_its_reason_once() {
    for (name, reason) in [
        ("recursion", "subgraph 1 uses itself"),
        ("deep-nesting", "more deeply than the limit of 16"),
        ("wide-nesting", "expands to more than the limit"),
        ("huge-state", "expands to more than the limit"),
        ("huge-fill", "it would make 268435456 bytes of constants"),
        ("computed-shape", "its `shape` is computed while the model runs"),
        ("growing-loop", "`body` gives f32[2] as value 0, but the loop carries f32[1]"),
        ("lstm-peepholes", "peephole connections"),
        ("lstm-projection", "a projection"),
        ("lstm-layer-norm", "layer normalisation"),
        ("lstm-coupled-gates", "coupled input and forget gates"),
    ] {
        let message = read(&fixture(&format!("refused/{name}.tflite"))).map(drop).unwrap_err().to_string();
        assert!(message.contains(reason) && message.lines().count() == 1, "{name}: {message}");
    }
}

/// Runs a fixture of two inputs on `sizes` and on zeros.
fn run_with_sizes(name: &str, sizes: &[i32]) -> Result<()> {
    let graph = read(&fixture(&format!("operators/{name}/model.tflite")))?;
    let function = &graph.functions[0];
    let zeros = vec![0; function.value(function.inputs()[1].value).ty.bytes()];
    Simulator::new(&for_m4(&graph))?.run(0, &[sizes.as_bytes(), &zeros]).map(drop)
}

#[test]
fn a_given_output_shape_must_be_the_stored_one() {
    let run = |sizes| run_with_sizes("transpose_conv-i8-shape-input", sizes);
    run(&[1, 6, 8, 3]).unwrap();
    assert!(run(&[1, 6, 7, 3]).unwrap_err().to_string().contains("a size of 7 where it needs 8"));
}

#[test]
fn shapes_that_do_not_broadcast_fail_the_run() {
    let run = |sizes| run_with_sizes("broadcast_args-i32", sizes);
    run(&[5, 1, 1]).unwrap();
    assert!(run(&[5, 1, 4]).unwrap_err().to_string().contains("a size of 0 where it needs 4"));
}

#[test]
fn a_damaged_model_with_state_is_compiled_or_refused() {
    for name in ["while-i8-nested", "circular_buffer-i8-stride", "svdf-i8-state8", "unidirectional_sequence_lstm-i8"] {
        let (clean, mut refused) = (fixture(&format!("operators/{name}/model.tflite")), 0);
        // Low bytes of words, so that sizes stay small enough for a quick test.
        for (position, byte) in (0..clean.len()).step_by(4).flat_map(|at| [(at, 0), (at, clean[at] ^ 1)]) {
            let mut damaged = clean.clone();
            damaged[position] = byte;
            refused += usize::from(read(&damaged).and_then(|graph| compile(&graph, &Core::Host.into())).is_err());
        }
        assert!(refused > 50, "{name} was refused only {refused} times");
    }
}
