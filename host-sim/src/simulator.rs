//! Running an image on this machine.

use tinwork::{
    Image, Program, kernels,
    schedule::{Cursor, KernelSet, Memory, Schedule},
};
use tinwork_compiler::{AlignedBytes, Compiled, CompiledPort, ensure, invalid};

use crate::{Result, Runner};

/// Runs the image of any core on this machine.
pub struct Simulator<'a> {
    compiled: &'a Compiled,
    image: Image<'a>,
    state: AlignedBytes,
    arena: AlignedBytes,
}

impl<'a> Simulator<'a> {
    /// Loads a program that uses the stock kernels.
    pub fn new(compiled: &'a Compiled) -> Result<Self> {
        Self::with_kernels(compiled, &kernels::ALL)
    }

    /// Loads a program that may use custom kernels.
    pub fn with_kernels(compiled: &'a Compiled, kernels: &'a KernelSet) -> Result<Self> {
        let (state, arena) = (junk(compiled.limits.state), junk(compiled.limits.arena));
        let mut simulator = Self { compiled, image: compiled.load(kernels)?, state, arena };
        simulator.reset()?;
        Ok(simulator)
    }

    fn execute(&mut self, schedule: Schedule) -> Result<()> {
        let memory = Memory::new(self.image.constants(), &mut self.state, &mut self.arena);
        Cursor::new(schedule).finish(&self.image, &memory.map_err(|fault| invalid!("{fault}"))?).map_err(|error| {
            let step = &self.compiled.steps[error.step as usize];
            invalid!("`{}` ({}, {}): {}", step.label, step.operator, step.location, error.fault)
        })
    }

    fn port(&mut self, port: &CompiledPort) -> &mut [u8] {
        &mut self.arena[port.operand.offset() as usize..][..port.operand.bytes() as usize]
    }
}

/// A device's RAM does not start as zeros, so a step that counts on that should go wrong here too.
fn junk(bytes: u32) -> AlignedBytes {
    let mut memory = AlignedBytes::zeroed(bytes as usize);
    memory.fill(0xa5);
    memory
}

impl Runner for Simulator<'_> {
    fn reset(&mut self) -> Result<()> {
        self.execute(self.compiled.reset)
    }

    fn run(&mut self, function: usize, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let function =
            self.compiled.functions.get(function).ok_or_else(|| invalid!("there is no function {function}"))?;
        let fits = inputs.iter().map(|input| input.len()).eq(function.inputs.iter().map(|port| port.ty.bytes()));
        ensure!(fits, "the inputs given are not the size of those of `{}`", function.name);
        for (port, input) in function.inputs.iter().zip(inputs) {
            self.port(port).copy_from_slice(input);
        }
        self.execute(function.schedule)?;
        Ok(function.outputs.iter().map(|port| self.port(port).to_vec()).collect())
    }
}
