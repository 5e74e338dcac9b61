//! The layout of an image, shared by its reader and by the compiler that writes it.
//!
//! An image is a [`Header`] followed by the tables that it points to. Every field is a little-endian 32-bit word, and
//! every offset counts from the start of the image, so the image can lie at any aligned address.

use crc::{CRC_32_ISO_HDLC, Crc};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::schedule::{Limits, Operand, Schedule};

/// The first bytes of an image.
pub const MAGIC: [u8; 4] = *b"TINi";
/// The version of this layout.
pub const FORMAT_VERSION: u32 = 1;
/// The version of the conventions that all kernels share. Each kernel also has a version of its own.
pub const KERNEL_ABI: u32 = 1;

/// The CRC-32 (as in zlib) of `bytes`.
pub fn checksum(bytes: &[u8]) -> u32 {
    static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// A run of records, bytes or UTF-8 text.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Table {
    /// Where the first record starts.
    pub offset: u32,
    /// The number of records.
    pub count: u32,
}

/// The start of an image, which is the same in every version of the format.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Envelope {
    /// [`MAGIC`].
    pub magic: [u8; 4],
    /// [`FORMAT_VERSION`].
    pub format: u32,
    /// The length of the whole image.
    pub length: u32,
    /// The [`checksum`] of all that follows the envelope.
    pub checksum: u32,
}

/// The start of an image.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Header {
    /// Identifies and protects the rest.
    pub envelope: Envelope,
    /// [`KERNEL_ABI`].
    pub abi: u32,
    /// The number of a [`Core`](crate::Core).
    pub core: u32,
    /// The size of each region.
    pub limits: Limits,
    /// Where the region of constants starts: a multiple of [`ALIGNMENT`](crate::schedule::ALIGNMENT).
    pub constants_offset: u32,
    /// The steps that initialise the state.
    pub reset: Schedule,
    /// Text: the compiler's version.
    pub compiler: Table,
    /// Text: the model's description.
    pub description: Table,
    /// [`MetadataRecord`]s.
    pub metadata: Table,
    /// [`FunctionRecord`]s.
    pub functions: Table,
    /// [`PortRecord`]s.
    pub ports: Table,
    /// [`StepRecord`]s.
    pub steps: Table,
}

impl Header {
    pub(super) const fn constants(&self) -> Table {
        Table { offset: self.constants_offset, count: self.limits.constants }
    }
}

/// A key and its value.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct MetadataRecord {
    /// Text.
    pub key: Table,
    /// Bytes.
    pub value: Table,
}

/// A stored [`Signature`](crate::program::Signature).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct FunctionRecord {
    /// Text.
    pub name: Table,
    /// The first input, the first output, and one past the last output.
    pub ports: [u32; 3],
    /// Its steps.
    pub schedule: Schedule,
}

/// A stored [`Port`](crate::program::Port).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct PortRecord {
    /// Text.
    pub name: Table,
    /// The number of a [`DType`](crate::tensor::DType).
    pub dtype: u32,
    /// Words: the size of each axis.
    pub shape: Table,
    /// [`QUANTIZED`](Self::QUANTIZED) and [`OPTIONAL`](Self::OPTIONAL).
    pub flags: u32,
    /// The scale of a quantised port.
    pub scale: f32,
    /// The zero point of a quantised port.
    pub zero_point: i32,
    /// Its place in the arena.
    pub operand: Operand,
    /// Bytes: the default of an optional input.
    pub default: Table,
    /// Text: one class name a line.
    pub labels: Table,
}

impl PortRecord {
    /// The port has a scale and a zero point.
    pub const QUANTIZED: u32 = 1;
    /// The port has a default.
    pub const OPTIONAL: u32 = 2;
}

/// A kernel call or a [`Flow`](crate::schedule::Flow).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct StepRecord {
    /// Text: the kernel's name, or [`Flow::NAME`](crate::schedule::Flow::NAME).
    pub kernel: Table,
    /// The kernel's version.
    pub version: u32,
    /// Bytes: the kernel's parameters.
    pub parameters: Table,
    /// [`Operand`]s.
    pub operands: Table,
    /// Text: the node that the step computes.
    pub label: Table,
    /// Estimated cycles.
    pub cost: u32,
    /// Text: the compute units that support it, one a line, starting with the one that it runs on.
    pub units: Table,
}
