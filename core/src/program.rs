//! What linked and loaded models have in common.

use core::ops::{Deref, Range};

use crate::{
    Core, Fault,
    schedule::{Cursor, Limits, Memory, Operand, Schedule},
    tensor::{self, DType, Quantization, Shape, Tensor, TensorMut, TensorOver},
};

/// A compiled model: named functions that share weights, state and one arena.
///
/// Functions, ports, steps and metadata are each numbered from 0 across the whole program.
pub trait Program {
    /// Facts about the whole program.
    fn about(&self) -> About<'_>;

    /// The region of constants.
    fn constants(&self) -> &[u8];

    /// One function. The first is the default.
    fn function(&self, index: u32) -> Option<Signature<'_>>;

    /// One input or output.
    fn port(&self, index: u32) -> Option<Port<'_>>;

    /// What one step does.
    fn step(&self, index: u32) -> Option<StepInfo<'_>>;

    /// One key of the model's metadata, and its value.
    fn metadata(&self, index: u32) -> Option<(&str, &[u8])>;

    /// Runs one step. Call it through [`Cursor::advance`].
    fn execute(&self, step: u32, cursor: &mut Cursor, memory: &Memory<'_>) -> Result<(), Fault>;
}

/// Facts about a whole program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct About<'a> {
    /// The core that it was compiled for.
    pub core: Core,
    /// The version of the compiler that made it.
    pub compiler: &'a str,
    /// What the model says of itself.
    pub description: &'a str,
    /// The checksum of its image, which tells it from other programs.
    pub fingerprint: u32,
    /// The memory that it needs.
    pub limits: Limits,
    /// The steps that give the state its initial value. They may use the arena.
    pub reset: Schedule,
}

/// One function of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    /// Its name.
    pub name: &'a str,
    /// The ports that are its inputs. A run overwrites them.
    pub inputs: Range<u32>,
    /// The ports that are its outputs.
    pub outputs: Range<u32>,
    /// Its steps.
    pub schedule: Schedule,
}

/// An input or output of a function: a dense tensor in the arena.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Port<'a> {
    /// Its name, unique among the function's inputs or outputs.
    pub name: &'a str,
    /// The type of its elements.
    pub dtype: DType,
    /// Its shape.
    pub shape: Shape,
    /// What its integers stand for, if it is quantised.
    pub quantization: Option<Quantization>,
    /// Where it lies in the arena.
    pub operand: Operand,
    /// The bytes that an optional input takes when it is left out.
    pub default: Option<&'a [u8]>,
    /// The names of an output's classes, one a line; empty if it has none.
    pub labels: &'a str,
}

impl Port<'_> {
    /// The bytes of the arena that hold it.
    pub const fn range(&self) -> Range<usize> {
        let start = self.operand.offset() as usize;
        start..start.saturating_add(self.operand.bytes() as usize)
    }

    /// The port as a tensor over `arena`, to read.
    pub fn tensor<'m>(&self, arena: &'m [u8]) -> Result<Tensor<'m>, tensor::Error> {
        self.over(arena.get(self.range()).unwrap_or_default())
    }

    /// The port as a tensor over `arena`, to write.
    pub fn tensor_mut<'m>(&self, arena: &'m mut [u8]) -> Result<TensorMut<'m>, tensor::Error> {
        self.over(arena.get_mut(self.range()).unwrap_or_default())
    }

    /// Copies its default, if it has one, to its place in `arena`.
    #[inline]
    pub(crate) fn fill_default(&self, arena: &mut [u8]) {
        let input = arena.get_mut(self.range()).unwrap_or_default();
        input.iter_mut().zip(self.default.unwrap_or_default()).for_each(|(to, from)| *to = *from);
    }

    fn over<B: Deref<Target = [u8]>>(&self, bytes: B) -> Result<TensorOver<B>, tensor::Error> {
        Ok(TensorOver::from_bytes(self.dtype, &self.shape, bytes)?.with_quantization(self.quantization))
    }
}

/// What one step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepInfo<'a> {
    /// The name of its kernel.
    pub kernel: &'a str,
    /// The name of the node that it computes.
    pub label: &'a str,
    /// The compiler's estimate of its cycles, for all its passes.
    pub cost: u32,
    /// The names of the compute units that support it, one a line. It runs on the first.
    pub units: &'a str,
}

impl<'a> StepInfo<'a> {
    /// The compute unit that it runs on.
    pub fn unit(&self) -> &'a str {
        self.supported_units().next().unwrap_or_default()
    }

    /// The compute units that support it.
    pub fn supported_units(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        lines(self.units)
    }
}

/// The name of the compute unit that calls the engine.
pub const CPU: &str = "cpu";

/// Splits at each line feed. `str::split` would bring code that can panic into firmware.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.as_bytes().split(|byte| *byte == b'\n').map(|line| str::from_utf8(line).unwrap_or_default())
}
