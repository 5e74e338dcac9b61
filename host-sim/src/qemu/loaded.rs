//! One program on an emulated board.

use std::{borrow::BorrowMut, time::Duration};

use tinwork::image::format::{Envelope, checksum};
use tinwork_compiler::{Compiled, ensure};
use tinwork_hal::link::{Job, Refusal};

use super::{Emulator, LinkError};
use crate::{
    Result, Runner,
    place::{function_for, step_failed},
};

/// The bytes on each side of a program's RAM that no run may change.
const GUARD: u32 = 256;
/// A floor for the cycles of estimated cost that QEMU gets through in a second, on a busy machine.
const CYCLES_A_SECOND: u64 = 2_000_000;

/// A program on an [`Emulator`], which `E` owns or borrows.
///
/// Its arena and state start as junk, as a device's RAM does. Guard bytes lie on both sides of them, and a run that
/// changes one fails.
pub struct Loaded<'a, E> {
    emulator: E,
    compiled: &'a Compiled,
    fingerprint: u32,
}

impl<'a, E: BorrowMut<Emulator>> Loaded<'a, E> {
    /// Sends the image, unless the firmware is linked, and resets the state.
    pub fn new(mut emulator: E, compiled: &'a Compiled) -> Result<Self> {
        let device = emulator.borrow_mut();
        let (core, room, ram) = (device.core, device.capacity.ram.saturating_sub(2 * GUARD), compiled.ram());
        ensure!(compiled.settings.core == core, "a program for {} cannot run on qemu:{core}", compiled.settings.core);
        ensure!(ram <= room as usize, "the model needs {ram} bytes of RAM, and qemu:{core} has room for {room}");
        if let (room @ 1.., bytes) = (device.capacity.image as usize, compiled.image.len()) {
            ensure!(bytes <= room, "the model's image has {bytes} bytes, and qemu:{core} has room for {room}");
            device.ask(|client| client.load(&compiled.image))?;
        }
        device.ask(|client| client.write(0, &junk(0, ram as u32 + 2 * GUARD)))?;
        let mut loaded = Self { emulator, compiled, fingerprint: checksum(&compiled.image[size_of::<Envelope>()..]) };
        loaded.reset()?;
        Ok(loaded)
    }

    /// Writes raw bytes at an offset from the start of the arena, which the state follows.
    pub fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<()> {
        self.emulator.borrow_mut().ask(|client| client.write(GUARD.saturating_add(offset), bytes))
    }

    /// Reads raw bytes from an offset, as for [`write`](Self::write).
    pub fn read(&mut self, offset: u32, length: u32) -> Result<Vec<u8>> {
        self.read_device(GUARD.saturating_add(offset), length)
    }

    fn read_device(&mut self, offset: u32, length: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.emulator.borrow_mut().ask(|client| client.read(offset, &mut bytes)).map(|()| bytes)
    }

    fn execute(&mut self, function: Option<u32>) -> Result<()> {
        let (device, steps) = (self.emulator.borrow_mut(), &self.compiled.steps);
        let cost: u64 = steps.iter().map(|step| step.cost).sum();
        device.client.stream().timeout = device.patience + Duration::from_secs(cost / CYCLES_A_SECOND);
        device.client.run(Job { program: self.fingerprint, function, offset: GUARD }).map_err(|error| match error {
            LinkError::Refused(Refusal::Run(error)) => step_failed(self.compiled, error),
            error => device.explain(error),
        })?;
        for (side, offset) in [("before", 0), ("after", GUARD + self.compiled.ram() as u32)] {
            ensure!(self.read_device(offset, GUARD)? == junk(offset, GUARD), "a step wrote {side} the model's RAM");
        }
        Ok(())
    }
}

/// Bytes that look random and depend only on their offset.
fn junk(offset: u32, length: u32) -> Vec<u8> {
    (offset..offset + length).map(|at| ((at + 1).wrapping_mul(0x9e37_79b9) >> 24) as u8).collect()
}

impl<E: BorrowMut<Emulator>> Runner for Loaded<'_, E> {
    fn reset(&mut self) -> Result<()> {
        self.execute(None)
    }

    fn run(&mut self, position: usize, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let function = function_for(self.compiled, position, inputs)?;
        for (port, input) in function.inputs.iter().zip(inputs) {
            self.write(port.operand.offset(), input)?;
        }
        self.execute(Some(position as u32))?;
        function.outputs.iter().map(|port| self.read(port.operand.offset(), port.operand.bytes())).collect()
    }
}
