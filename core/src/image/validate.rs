//! The checks that an image passes once, when it is loaded.

use zerocopy::{FromBytes, TryFromBytes};

use super::{
    Image, LoadError, Name,
    format::{Envelope, FORMAT_VERSION, Header, KERNEL_ABI, MAGIC, StepRecord, checksum},
};
use crate::{
    Core, Program,
    program::Port,
    schedule::{ALIGNMENT, Flow, FlowKind, Region, Schedule},
};

/// Checks identity, versions and checksum, and cuts `bytes` to the image's length.
pub(super) fn envelope(bytes: &[u8]) -> Result<(&Header, Core, &[u8]), LoadError> {
    if !bytes.starts_with(&MAGIC) {
        return Err(LoadError::NotAnImage);
    }
    if !bytes.as_ptr().addr().is_multiple_of(ALIGNMENT) {
        return Err(LoadError::Misaligned);
    }
    let truncated = |need: usize| LoadError::Truncated { need: need as u32, have: bytes.len() as u32 };
    let (envelope, _) = Envelope::ref_from_prefix(bytes).map_err(|_| truncated(size_of::<Header>()))?;
    if envelope.format != FORMAT_VERSION {
        return Err(LoadError::Format { image: envelope.format, runtime: FORMAT_VERSION });
    }
    let bytes = bytes.get(..envelope.length as usize).ok_or(truncated(envelope.length as usize))?;
    let computed = checksum(bytes.get(size_of::<Envelope>()..).unwrap_or_default());
    if computed != envelope.checksum {
        return Err(LoadError::Checksum { stored: envelope.checksum, computed });
    }
    let (header, _) = Header::ref_from_prefix(bytes).map_err(|_| LoadError::Malformed("the header"))?;
    if header.abi != KERNEL_ABI {
        return Err(LoadError::Abi { image: header.abi, runtime: KERNEL_ABI });
    }
    let core = Core::from_number(header.core).ok_or(LoadError::Malformed("the core"))?;
    match Core::supported() {
        [device, ..] if !core.runs_here() => Err(LoadError::Core { image: core, device: *device }),
        _ => Ok((header, core, bytes)),
    }
}

/// Checks everything that the [`Program`] methods other than `execute` read.
pub(super) fn description(image: &Image<'_>) -> Result<(), LoadError> {
    let header = image.header;
    let require = |holds: bool, part| if holds { Ok(()) } else { Err(LoadError::Malformed(part)) };
    let has_steps = |schedule: Schedule| schedule.start <= schedule.end && schedule.end <= header.steps.count;
    let fits = |port: Port<'_>| {
        let (operand, size) = (port.operand, port.dtype.size());
        operand.region() == Region::Arena
            && header.limits.contain(&operand, 1)
            && operand.offset() as usize & (size - 1) == 0
            && port.shape.elements().checked_mul(size) == Some(operand.bytes() as usize)
            && port.default.is_none_or(|default| default.len() == operand.bytes() as usize)
    };
    let aligned = (header.constants_offset as usize).is_multiple_of(ALIGNMENT);
    require(aligned && image.table::<u8>(header.constants()).is_some(), "the constants")?;
    require(image.text(header.compiler).and(image.text(header.description)).is_some(), "the description")?;
    require((0..header.metadata.count).all(|index| image.metadata(index).is_some()), "the metadata")?;
    require((0..header.ports.count).all(|index| image.port(index).is_some_and(fits)), "an input or output")?;
    require(has_steps(header.reset), "the reset schedule")?;
    let valid_function = |index| {
        image.function(index).is_some_and(|function| {
            [function.inputs.start, function.outputs.start, function.outputs.end, header.ports.count].is_sorted()
                && has_steps(function.schedule)
        })
    };
    require(header.functions.count > 0 && (0..header.functions.count).all(valid_function), "a function")
}

/// Checks each step. Going backwards meets a repeat before its body, whose operands are then checked for every pass.
pub(super) fn steps(image: &Image<'_>) -> Result<(), LoadError> {
    let mut repeat: Option<Flow> = None;
    for (step, record) in (0..image.steps.len() as u32).zip(image.steps).rev() {
        repeat = repeat.filter(|repeat| repeat.target <= step);
        let invalid = |reason| LoadError::InvalidStep { step, reason };
        let kernel = image.step(step).ok_or(invalid("an unreadable name"))?.kernel;
        let (_, parameters, operands) = image.parts(record).ok_or(invalid("parts outside the image"))?;
        if kernel != Flow::NAME {
            call(image, step, record, kernel, repeat.map_or(1, |repeat| repeat.count))?;
            continue;
        }
        let flow = Flow::try_ref_from_bytes(parameters).map_err(|_| invalid("malformed parameters"))?;
        // Only a repeat or a loop goes back, and nothing inside a repeat restarts its count, so every run ends.
        let goes_back = matches!(flow.kind, FlowKind::Repeat | FlowKind::Loop);
        if repeat.is_some() || goes_back != (flow.target <= step) || flow.target as usize > image.steps.len() {
            return Err(invalid("a jump that is not allowed"));
        }
        let has_flag = matches!(operands, [flag] if flag.bytes() == 1 && image.header.limits.contain(flag, 1));
        match flow.kind {
            FlowKind::Branch if !has_flag => return Err(invalid("a branch without a flag")),
            FlowKind::Repeat => repeat = Some(*flow),
            _ => {}
        }
    }
    Ok(())
}

fn call(image: &Image<'_>, step: u32, record: &StepRecord, kernel: &str, passes: u32) -> Result<(), LoadError> {
    let entry = image.kernels.find(kernel).ok_or_else(|| LoadError::MissingKernel(Name::new(kernel)))?;
    if entry.version() != record.version {
        return Err(LoadError::KernelVersion { kernel: entry.name(), image: record.version, runtime: entry.version() });
    }
    let admitted = image.parts(record).and_then(|(_, parameters, operands)| {
        Some(entry.footprint(parameters)?.admit(operands, &image.header.limits, passes))
    });
    admitted.unwrap_or(Err("malformed parameters")).map_err(|reason| LoadError::InvalidStep { step, reason })
}
