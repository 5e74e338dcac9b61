//! Why an image was refused.

use core::fmt;

use crate::{Core, schedule::ALIGNMENT};

/// Why an image was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes do not start as an image does.
    NotAnImage,
    /// The bytes do not start at a multiple of [`ALIGNMENT`].
    Misaligned,
    /// The image is cut short.
    Truncated {
        /// Its length.
        need: u32,
        /// The bytes given.
        have: u32,
    },
    /// The image is damaged.
    Checksum {
        /// The checksum in its header.
        stored: u32,
        /// The checksum of its bytes.
        computed: u32,
    },
    /// The image has another version of the format.
    Format {
        /// Its version.
        image: u32,
        /// The version that this runtime reads.
        runtime: u32,
    },
    /// The image was made for another kernel ABI.
    Abi {
        /// Its ABI.
        image: u32,
        /// This runtime's.
        runtime: u32,
    },
    /// The image was made for another core.
    Core {
        /// Its core.
        image: Core,
        /// The core that this runtime was built for.
        device: Core,
    },
    /// The image calls a kernel that is not in the set given.
    MissingKernel(Name),
    /// The image was made for another version of a kernel.
    KernelVersion {
        /// The kernel.
        kernel: &'static str,
        /// The version that the image calls.
        image: u32,
        /// The version in the set given.
        runtime: u32,
    },
    /// A step breaks its kernel's rules.
    InvalidStep {
        /// Its position.
        step: u32,
        /// What it has that it must not.
        reason: &'static str,
    },
    /// The named part of the image makes no sense.
    Malformed(&'static str),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const REMEDY: &str = "compile the model with the tinwork version that the firmware uses";
        match self {
            Self::NotAnImage => f.write_str("not a tinwork image"),
            Self::Misaligned => write!(f, "the image is not aligned to {ALIGNMENT} bytes"),
            Self::Truncated { need, have } => write!(f, "the image is cut short: {have} of {need} bytes"),
            Self::Checksum { stored, computed } => {
                write!(f, "the image is damaged: its checksum is {computed:#010x}, not {stored:#010x}")
            }
            Self::Format { image, runtime } => {
                write!(f, "the image has format {image} and this runtime reads format {runtime}; {REMEDY}")
            }
            Self::Abi { image, runtime } => {
                write!(f, "the image needs kernel ABI {image} and this runtime has {runtime}; {REMEDY}")
            }
            Self::Core { image, device } => write!(f, "the image is for {image} and this device is {device}"),
            Self::MissingKernel(name) => write!(f, "the image needs the kernel `{name}`, which this runtime lacks"),
            Self::KernelVersion { kernel, image, runtime } => {
                write!(f, "the image needs version {image} of `{kernel}` and this runtime has {runtime}; {REMEDY}")
            }
            Self::InvalidStep { step, reason } => write!(f, "step {step} of the image has {reason}"),
            Self::Malformed(part) => write!(f, "the image is malformed in {part}"),
        }
    }
}

impl core::error::Error for LoadError {}

/// Up to 38 bytes of a name, copied so that an error can outlive the image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name {
    bytes: [u8; 38],
    len: u8,
}

impl Name {
    /// The start of `name`.
    pub fn new(name: &str) -> Self {
        let mut bytes = [0; 38];
        let len = bytes.iter_mut().zip(name.bytes()).map(|(to, from)| *to = from).count() as u8;
        Self { bytes, len }
    }

    /// The whole characters that were kept.
    pub fn as_str(&self) -> &str {
        let kept = self.bytes.get(..self.len.into()).unwrap_or_default();
        kept.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Name {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str}", self.as_str());
    }
}
