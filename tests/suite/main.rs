//! Tests across crates. They are one program, because linking takes longer than most of them.

mod archives;
mod builder;
mod control;
mod corruption;
mod custom;
mod cycles;
mod images;
mod kernels;
mod models;
mod operator_page;
mod operators;
mod plans;
mod precision;
mod simulator;
mod stack;
mod tflite_files;
mod tuning;

use tinwork::image::format::{Envelope, checksum};
use tinwork_compiler::{
    Archive, Compiled, Core, DType, FunctionBuilder, Graph, Options, Result, Setting, Value, compile, graph::TensorType,
};
use tinwork_sim::{Runner, Simulator};
use zerocopy::{FromBytes, IntoBytes};

fn for_m4(graph: &Graph) -> Compiled {
    compile(graph, &Core::M4.into()).unwrap()
}

fn compile_with(graph: &Graph, core: Core, changes: impl IntoIterator<Item = Setting>) -> Result<Compiled> {
    let mut options = Options::from(core);
    options.settings.extend(changes);
    compile(graph, &options)
}

/// A graph of one function, from `count` floats called `x` to what `body` returns.
fn of_floats(count: usize, body: impl FnOnce(&mut FunctionBuilder, Value) -> Result<Value>) -> Graph {
    let mut builder = FunctionBuilder::new("main");
    let x = builder.placeholder("x", TensorType::new(DType::F32, [count])).unwrap();
    body(&mut builder, x).and_then(|y| builder.retain(y)).unwrap();
    builder.finish().unwrap().into()
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect()
}

/// The first output of the first function.
fn run_floats(compiled: &Compiled, input: &[f32]) -> Vec<f32> {
    floats(&Simulator::new(compiled).unwrap().run(0, &[input.as_bytes()]).unwrap()[0])
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("it is refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// An archive of `graph` with its image for a Cortex-M4.
fn archived(graph: &Graph) -> Vec<u8> {
    let mut archive = Archive::new(graph, &Default::default()).unwrap();
    archive.add(&for_m4(graph));
    archive.to_bytes().unwrap()
}

/// Corrects the checksum of an image or an archive, so that a change reaches the checks behind it.
fn reseal(bytes: &mut [u8]) {
    let (mut envelope, content) = Envelope::read_from_prefix(bytes).unwrap();
    envelope.checksum = checksum(content);
    envelope.write_to_prefix(bytes).unwrap();
}
