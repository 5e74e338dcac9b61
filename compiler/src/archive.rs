//! The `.tin` file: a graph in a stable form, and any images compiled from it.
//!
//! An archive is an [`Envelope`] like an image's, with another magic number, followed by an [`Archive`] in postcard's wire
//! format. Images go stale as kernels change; the graph is what lasts, so the names, inputs and attributes of its operators
//! are part of the format.

use serde::{Deserialize, Serialize};
use tinwork::{
    Core, Image,
    image::format::{Envelope, checksum},
    schedule::KernelSet,
};
use zerocopy::{FromBytes, IntoBytes};

use crate::{
    AlignedBytes, Compiled, Graph, KernelOption, Options, Result, Setting, Settings, Tune, VERSION, compile, ensure,
    graph::Function, invalid, operators::OperatorSet, passes,
};

/// A graph, and any images compiled from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The version of the compiler that wrote it.
    pub compiler: String,
    /// The program, from which an image for any core can be compiled.
    pub graph: Graph,
    /// Images, at most one for each core.
    pub images: Vec<StoredImage>,
}

/// An image in an archive, with what it takes to compile it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredImage {
    /// The [name](Core::name) of its core.
    pub core: String,
    /// How its settings differ from the defaults.
    pub settings: Vec<Setting>,
    /// The image.
    pub bytes: Vec<u8>,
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

    /// Stores an image that was compiled from this archive's graph, in place of any other for its core.
    pub fn add(&mut self, compiled: &Compiled) {
        let mut settings = compiled.settings.clone();
        settings.extend([Setting::Disable(KernelOption::Verbose)]);
        let core = settings.core.name();
        self.images.retain(|image| image.core != core);
        self.images.push(StoredImage {
            core: core.into(),
            settings: settings.changes(),
            bytes: compiled.image.to_vec(),
        });
    }

    /// Gives `settings` those of the image for their core.
    ///
    /// Failing that they get the first image's, but for its RAM limit and its choice of variants, which suit only its own
    /// core. Kernels change, so whatever is stored for a labelled step lapses where it can no longer be met.
    pub fn restore(&self, settings: &mut Settings) {
        let own = self.stored(settings.core);
        let Some(image) = own.or(self.images.first()) else { return };
        let carries_over = |setting: &&Setting| {
            own.is_some() || !matches!(setting, Setting::Ram(_) | Setting::Tune(_, Tune::Variant(_)))
        };
        settings.extend(image.settings.iter().filter(carries_over).cloned());
        settings.relax();
    }

    /// An image for `core` that `kernels` can run: the stored one, or if that is missing or stale, a new one.
    pub fn image(&self, core: Core, operators: &OperatorSet, kernels: &KernelSet) -> Result<AlignedBytes> {
        let stored = self.stored(core).map(|image| AlignedBytes::from(&*image.bytes));
        if let Some(image) = stored.filter(|image| Image::load(image, kernels).is_ok()) {
            return Ok(image);
        }
        let mut options = Options { operators: operators.clone(), ..core.into() };
        self.restore(&mut options.settings);
        let compiled = compile(&self.graph, &options)?;
        compiled.load(kernels)?;
        Ok(compiled.image)
    }

    fn stored(&self, core: Core) -> Option<&StoredImage> {
        self.images.iter().find(|image| image.core == core.name())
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
        // An archive holds all its constants. One that named a file would copy it from the reader's disk into an image.
        ensure!(
            archive.graph.functions.iter().all(|function| function.files().is_empty()),
            "the archive is malformed: it refers to another file"
        );
        Ok(archive)
    }
}
