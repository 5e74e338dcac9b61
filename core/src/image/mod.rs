//! Programs as data, for firmware that loads its model at run time.

mod error;
pub mod format;
mod validate;

pub use error::{LoadError, Name};
use format::{FunctionRecord, Header, MetadataRecord, PortRecord, StepRecord, Table};
use zerocopy::{FromBytes, Immutable, TryFromBytes};

use crate::{
    Core, Fault, Program,
    program::{About, Port, Signature, StepInfo},
    schedule::{Cursor, Flow, KernelSet, Memory, Operand},
    tensor::{DType, MAX_RANK, Quantization, Shape},
};

/// A program that runs in place from the bytes of its image.
///
/// Holding one proves that the image is whole and was made for this core and these kernels, that every run ends, and
/// that each step's footprint has admitted its operands. It does not prove that the model computes anything sensible.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    core: Core,
    steps: &'a [StepRecord],
    kernels: &'a KernelSet,
}

impl<'a> Image<'a> {
    /// Validates the image at the start of `bytes`, which are aligned to [`ALIGNMENT`](crate::schedule::ALIGNMENT).
    ///
    /// `kernels` is [`kernels::ALL`](crate::kernels::ALL), a set that extends it, or a smaller one to save flash.
    pub fn load(bytes: &'a [u8], kernels: &'a KernelSet) -> Result<Self, LoadError> {
        let (header, core, bytes) = validate::envelope(bytes)?;
        let mut image = Self { bytes, header, core, steps: &[], kernels };
        image.steps = image.table(header.steps).ok_or(LoadError::Malformed("the table of steps"))?;
        validate::description(&image)?;
        validate::steps(&image)?;
        Ok(image)
    }

    /// The bytes of the image, without whatever followed it.
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The version of the image's format.
    pub const fn format_version(&self) -> u32 {
        self.header.envelope.format
    }

    fn table<T: FromBytes + Immutable>(&self, table: Table) -> Option<&'a [T]> {
        let bytes = self.bytes.get(table.offset as usize..)?;
        <[T]>::ref_from_prefix_with_elems(bytes, table.count as usize).ok().map(|(records, _)| records)
    }

    fn record<T: FromBytes + Immutable>(&self, table: Table, index: u32) -> Option<&'a T> {
        self.table(table)?.get(index as usize)
    }

    fn text(&self, table: Table) -> Option<&'a str> {
        str::from_utf8(self.table(table)?).ok()
    }

    /// A step's kernel name, parameters and operands.
    fn parts(&self, step: &StepRecord) -> Option<(&'a [u8], &'a [u8], &'a [Operand])> {
        Some((self.table(step.kernel)?, self.table(step.parameters)?, self.table(step.operands)?))
    }
}

impl Program for Image<'_> {
    fn about(&self) -> About<'_> {
        About {
            core: self.core,
            compiler: self.text(self.header.compiler).unwrap_or_default(),
            description: self.text(self.header.description).unwrap_or_default(),
            fingerprint: self.header.envelope.checksum,
            limits: self.header.limits,
            reset: self.header.reset,
        }
    }

    fn constants(&self) -> &[u8] {
        self.table(self.header.constants()).unwrap_or_default()
    }

    fn function(&self, index: u32) -> Option<Signature<'_>> {
        let record: &FunctionRecord = self.record(self.header.functions, index)?;
        let [first_input, first_output, end] = record.ports;
        let (inputs, outputs) = (first_input..first_output, first_output..end);
        Some(Signature { name: self.text(record.name)?, inputs, outputs, schedule: record.schedule })
    }

    fn port(&self, index: u32) -> Option<Port<'_>> {
        let record: &PortRecord = self.record(self.header.ports, index)?;
        let (stored, mut sizes) = (self.table::<u32>(record.shape)?, [0; MAX_RANK]);
        sizes.iter_mut().zip(stored).for_each(|(size, stored)| *size = *stored as usize);
        let has = |flag| record.flags & flag != 0;
        Some(Port {
            name: self.text(record.name)?,
            dtype: DType::from_number(record.dtype)?,
            shape: Shape::new(sizes.get(..stored.len())?)?,
            quantization: has(PortRecord::QUANTIZED).then_some(Quantization::new(record.scale, record.zero_point)),
            operand: record.operand,
            default: has(PortRecord::OPTIONAL).then_some(self.table(record.default)?),
            labels: self.text(record.labels)?,
        })
    }

    fn step(&self, index: u32) -> Option<StepInfo<'_>> {
        let record = self.steps.get(index as usize)?;
        Some(StepInfo {
            kernel: self.text(record.kernel)?,
            label: self.text(record.label)?,
            cost: record.cost,
            units: self.text(record.units)?,
        })
    }

    fn metadata(&self, index: u32) -> Option<(&str, &[u8])> {
        let record: &MetadataRecord = self.record(self.header.metadata, index)?;
        Some((self.text(record.key)?, self.table(record.value)?))
    }

    #[allow(unsafe_code)]
    fn execute(&self, step: u32, cursor: &mut Cursor, memory: &Memory<'_>) -> Result<(), Fault> {
        let parts = self.steps.get(step as usize).and_then(|record| self.parts(record));
        let (name, parameters, operands) = parts.ok_or(Fault::OutOfBounds)?;
        if name == Flow::NAME.as_bytes() {
            let flow = Flow::try_ref_from_bytes(parameters).map_err(|_| Fault::OutOfBounds)?;
            return cursor.follow(flow, operands, memory);
        }
        let entry = self.kernels.find(name).ok_or(Fault::OutOfBounds)?;
        // SAFETY: `validate::steps` had this entry's footprint admit these parameters and operands.
        unsafe { (entry.run)(parameters, operands, memory, cursor.pass()) }
    }
}
