//! Writes an image, in the layout that `tinwork::image::format` defines.

use std::collections::HashMap;

use tinwork::{
    image::format::{
        Envelope, FORMAT_VERSION, FunctionRecord, Header, KERNEL_ABI, MAGIC, MetadataRecord, PortRecord, StepRecord,
        Table, checksum,
    },
    program::CPU,
    schedule::ALIGNMENT,
};
use zerocopy::{Immutable, IntoBytes};

use crate::{Action, AlignedBytes, Compiled, CompiledPort, CompiledStep, Core, VERSION, aligned::CACHE_LINE};

pub(crate) fn image(compiled: &Compiled) -> AlignedBytes {
    let mut writer = Writer { bytes: vec![0; size_of::<Header>()], written: HashMap::new() };
    let (mut functions, mut ports) = (Vec::new(), Vec::new());
    for function in &compiled.functions {
        let first = ports.len();
        ports.extend(function.inputs.iter().chain(&function.outputs).map(|port| writer.port(port)));
        let ports = [first, first + function.inputs.len(), ports.len()].map(|index| index as u32);
        functions.push(FunctionRecord { name: writer.text(&function.name), ports, schedule: function.schedule });
    }
    let steps: Vec<_> = compiled.steps.iter().map(|step| writer.step(step)).collect();
    let metadata = compiled
        .metadata
        .iter()
        .map(|(key, value)| MetadataRecord { key: writer.text(key), value: writer.table(value) });
    let metadata: Vec<_> = metadata.collect();

    let mut header = Header {
        envelope: Envelope { magic: MAGIC, format: FORMAT_VERSION, length: 0, checksum: 0 },
        abi: KERNEL_ABI,
        core: compiled.settings.core as u32,
        limits: compiled.limits,
        reset: compiled.reset,
        compiler: writer.text(VERSION),
        description: writer.text(&compiled.description),
        metadata: writer.table(&metadata),
        functions: writer.table(&functions),
        ports: writer.table(&ports),
        steps: writer.table(&steps),
        constants_offset: writer
            .append(&compiled.constants, if compiled.settings.core == Core::Host { CACHE_LINE } else { ALIGNMENT }),
    };
    let mut image = AlignedBytes::from(writer.bytes.as_slice());
    image[..size_of::<Header>()].copy_from_slice(header.as_bytes());
    header.envelope.length = image.len() as u32;
    header.envelope.checksum = checksum(&image[size_of::<Envelope>()..]);
    image[..size_of::<Envelope>()].copy_from_slice(header.envelope.as_bytes());
    image
}

struct Writer {
    bytes: Vec<u8>,
    /// The offset of each table so far, so that equal ones are stored once.
    written: HashMap<Vec<u8>, u32>,
}

impl Writer {
    fn append(&mut self, bytes: &[u8], alignment: usize) -> u32 {
        let offset = self.bytes.len().next_multiple_of(alignment);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        offset as u32
    }

    fn table<T: IntoBytes + Immutable>(&mut self, records: &[T]) -> Table {
        let bytes = records.as_bytes();
        let offset = self.written.get(bytes).copied().unwrap_or_else(|| self.append(bytes, size_of::<u32>()));
        self.written.insert(bytes.into(), offset);
        Table { offset, count: records.len() as u32 }
    }

    fn text(&mut self, text: &str) -> Table {
        self.table(text.as_bytes())
    }

    fn port(&mut self, port: &CompiledPort) -> PortRecord {
        let quantization = port.ty.per_tensor();
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        PortRecord {
            name: self.text(&port.name),
            dtype: port.ty.dtype as u32,
            shape: self.table(&port.ty.shape.iter().map(|size| *size as u32).collect::<Vec<_>>()),
            flags: flag(quantization.is_some(), PortRecord::QUANTIZED)
                | flag(port.default.is_some(), PortRecord::OPTIONAL),
            scale: quantization.map_or(0.0, |quantization| quantization.scale),
            zero_point: quantization.map_or(0, |quantization| quantization.zero_point),
            operand: port.operand,
            default: self.table(port.default.as_deref().unwrap_or_default()),
            labels: self.text(&port.labels.join("\n")),
        }
    }

    fn step(&mut self, step: &CompiledStep) -> StepRecord {
        let (version, parameters) = match &step.action {
            Action::Call { kernel, .. } => (kernel.version(), kernel.bytes()),
            Action::Flow(flow) => (0, flow.as_bytes()),
        };
        StepRecord {
            kernel: self.text(step.kernel_name()),
            version,
            parameters: self.table(parameters),
            operands: self.table(&step.operands),
            label: self.text(&step.label),
            cost: step.cost.try_into().unwrap_or(u32::MAX),
            units: self.text(CPU),
        }
    }
}
