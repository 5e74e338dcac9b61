//! The `.tin` file: a graph in a stable form, and any images compiled from it.
//!
//! An archive is an [`Envelope`] like an image's, with another magic number, followed by an [`Archive`] in postcard's wire
//! format. Images go stale as kernels change; the graph is what lasts.

use serde::{Deserialize, Serialize};
use tinwork::image::format::{Envelope, checksum};
use zerocopy::{FromBytes, IntoBytes};

use crate::{
    Compiled, Graph, Result, VERSION, ensure,
    graph::{Attribute, Function, Source},
    invalid,
    operators::OperatorSet,
    passes,
};

/// A graph, and any images compiled from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The version of the compiler that wrote it.
    pub compiler: String,
    /// The program, from which an image for any core can be compiled.
    pub graph: Graph,
    /// Images, at most one for each core.
    pub images: Vec<Vec<u8>>,
}

impl Archive {
    /// The first bytes of an archive.
    pub const MAGIC: [u8; 4] = *b"TINa";
    /// The version of the format that this compiler writes.
    pub const FORMAT_VERSION: u32 = 1;

    /// An archive of `graph`, which reads any constants that are still in files.
    pub fn new(graph: &Graph, operators: &OperatorSet) -> Result<Self> {
        let functions = graph.functions.iter().map(|function| passes::self_contained(function, operators));
        let graph = Graph { functions: functions.collect::<Result<Vec<Function>>>()?, ..graph.clone() };
        Ok(Self { compiler: VERSION.into(), graph, images: Vec::new() })
    }

    /// Adds an image that was compiled from this archive's graph.
    pub fn add(&mut self, compiled: &Compiled) {
        self.images.push(compiled.image.to_vec());
    }

    /// The archive as a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let content =
            postcard::to_allocvec(self).map_err(|error| invalid!("the archive cannot be written: {error}"))?;
        let length =
            u32::try_from(size_of::<Envelope>() + content.len()).map_err(|_| invalid!("the archive is too large"))?;
        let envelope =
            Envelope { magic: Self::MAGIC, format: Self::FORMAT_VERSION, length, checksum: checksum(&content) };
        Ok([envelope.as_bytes(), &content].concat())
    }

    /// Reads a file that [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.starts_with(&Self::MAGIC), "not a tinwork archive");
        let (envelope, content) =
            Envelope::read_from_prefix(bytes).map_err(|_| invalid!("the archive is cut short"))?;
        let (format, known) = (envelope.format, Self::FORMAT_VERSION);
        ensure!(
            format == known,
            "the archive has format {format} and tinwork {VERSION} reads format {known}; update tinwork"
        );
        ensure!(
            bytes.len() >= envelope.length as usize,
            "the archive is cut short: {} of {} bytes",
            bytes.len(),
            envelope.length
        );
        ensure!(checksum(content) == envelope.checksum, "the archive is damaged: its checksum is wrong");
        let archive: Self =
            postcard::from_bytes(content).map_err(|error| invalid!("the archive is malformed: {error}"))?;
        ensure!(
            !archive.graph.functions.iter().any(names_a_file),
            "the archive is malformed: it refers to another file"
        );
        Ok(archive)
    }
}

/// An archive holds all its constants. One that named a file would copy it from the reader's disk into an image.
fn names_a_file(function: &Function) -> bool {
    let mut attributes = function.nodes().iter().flat_map(|node| node.attributes.values());
    function.values().iter().any(|value| matches!(value.source, Source::File { .. }))
        || attributes.any(|attribute| matches!(attribute, Attribute::Function(inner) if names_a_file(inner)))
}
