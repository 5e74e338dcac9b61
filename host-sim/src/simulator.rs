//! Running an image on this machine.

use tinwork::{
    Engine, Image,
    engine::{self, Context, Run},
    kernels,
    schedule::KernelSet,
};
use tinwork_compiler::{AlignedBytes, Compiled, ensure, invalid};

use crate::{Error, Result, Runner, place::step_failed};

/// Runs the image of any core on this machine, with the engine that a device has.
pub struct Simulator<'a> {
    compiled: &'a Compiled,
    image: Image<'a>,
    context: Context<AlignedBytes>,
    arena: AlignedBytes,
}

impl<'a> Simulator<'a> {
    /// Loads a program that uses the stock kernels.
    pub fn new(compiled: &'a Compiled) -> Result<Self> {
        Self::with_kernels(compiled, &kernels::ALL)
    }

    /// Loads a program that may use custom kernels.
    pub fn with_kernels(compiled: &'a Compiled, kernels: &'a KernelSet) -> Result<Self> {
        let image = compiled.load(kernels)?;
        let context =
            Engine::new(&image).context(junk(compiled.limits.state)).map_err(|error| explain(compiled, error))?;
        Ok(Self { compiled, image, context, arena: junk(compiled.limits.arena) })
    }

    /// Starts the function at this position on the bytes of its inputs, and hands the run to `drive`.
    pub(crate) fn start<T>(
        &mut self,
        function: usize,
        inputs: &[&[u8]],
        drive: impl FnOnce(Run<'_, '_, Image<'a>>) -> Result<T, engine::Error>,
    ) -> Result<T> {
        let explain = |error| explain(self.compiled, error);
        let function = Engine::new(&self.image).function(function).map_err(explain)?;
        let fits = inputs.iter().map(|input| input.len()).eq(function.inputs().map(|port| port.range().len()));
        ensure!(fits, "the inputs given are not the size of those of `{}`", function.name());
        let run = || {
            let mut session = function.session_with(&mut self.arena, &mut self.context)?;
            for (position, input) in inputs.iter().enumerate() {
                session.input(position)?.as_bytes_mut()?.copy_from_slice(input);
            }
            drive(session.start()?)
        };
        run().map_err(explain)
    }
}

impl Runner for Simulator<'_> {
    fn reset(&mut self) -> Result<()> {
        self.context.reset();
        Ok(())
    }

    fn run(&mut self, function: usize, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        self.start(function, inputs, |run| {
            run.finish()?.iter().map(|(_, output)| Ok(output.as_bytes()?.to_vec())).collect()
        })
    }
}

/// A device's RAM does not start as zeros, so a step that counts on that should go wrong here too.
fn junk(bytes: u32) -> AlignedBytes {
    let mut memory = AlignedBytes::zeroed(bytes as usize);
    memory.fill(0xa5);
    memory
}

fn explain(compiled: &Compiled, error: engine::Error) -> Error {
    let engine::Error::Run(failed) = error else { return invalid!("{error}") };
    step_failed(compiled, failed)
}
