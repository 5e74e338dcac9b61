//! A validated kernel call.

use super::{Call, Footprint, GENERAL, Kernel, Limits, Memory, Operand};
use crate::Fault;

/// A kernel's parameters and operands that its footprint has admitted. Each kernel's `const fn step` makes one.
#[derive(Clone, Copy)]
pub struct Step<'a, K, const FORM: u64> {
    parameters: &'a K,
    operands: &'a [Operand],
}

impl<'a, K: Kernel, const FORM: u64> Step<'a, K, FORM> {
    /// # Safety
    ///
    /// `footprint` is what [`Kernel::footprint`] returns for `parameters`; a `const fn` cannot call it.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub const unsafe fn new(
        parameters: &'a K,
        footprint: &Footprint,
        operands: &'a [Operand],
        limits: &Limits,
        passes: u32,
    ) -> Result<Self, &'static str> {
        match footprint.admit(operands, limits, passes) {
            Err(reason) => Err(reason),
            Ok(()) if FORM != GENERAL && FORM != footprint.form() => Err("a form made for other parameters"),
            Ok(()) => Ok(Self { parameters, operands }),
        }
    }

    /// Runs the step, with its operands where they are on `pass` of a repeat.
    #[inline(always)]
    pub fn run(self, memory: &Memory<'_>, pass: u32) -> Result<(), Fault> {
        K::run::<FORM>(Call { parameters: self.parameters, operands: self.operands, memory, pass })
    }
}
