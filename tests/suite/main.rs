//! Tests across crates. They are one program, because linking takes longer than most of them.

mod archives;
mod control;
mod corruption;
mod images;
mod kernels;
mod models;
mod operator_page;
mod operators;
mod plans;
mod simulator;
mod tflite_files;

use tinwork::image::format::{Envelope, checksum};
use tinwork_compiler::{Archive, Compiled, Core, Graph, compile};
use zerocopy::FromBytes;

fn for_m4(graph: &Graph) -> Compiled {
    compile(graph, &Core::M4.into()).unwrap()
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
    zerocopy::IntoBytes::write_to_prefix(&envelope, bytes).unwrap();
}
