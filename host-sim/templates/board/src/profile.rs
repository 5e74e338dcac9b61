//! One inference with its steps told apart, by marker instructions or by a clock.

use core::{arch::asm, hint::black_box, ptr};

use tinwork::{
    Program,
    linked::{Arena, execute_traced},
    schedule::Tracer,
};

use crate::{benchmark, console};

/// Resets `program`, copies each input to its offset in `ram`, and measures the first function.
///
/// The reset is traced too, so that the two runs share their code as they do in a model's own methods.
#[inline(always)]
pub fn profile<const N: usize>(
    program: impl Program,
    ram: &mut Arena<N>,
    inputs: &[(usize, &[u8])],
    mut meter: impl Meter,
) {
    _ = execute_traced(&program, ram, program.about().reset, &mut meter);
    for &(offset, bytes) in inputs {
        ram.bytes_mut()[offset..].iter_mut().zip(bytes).for_each(|(to, from)| *to = *black_box(from));
    }
    let schedule = program.function(0).map(|function| function.schedule).unwrap_or_default();
    meter.measure(ram, |ram, meter| execute_traced(&program, ram, schedule, meter).is_ok());
}

/// Measures a run whose steps are traced.
pub trait Meter: Tracer {
    /// Calls `run`, and ends the firmware unless it succeeds.
    fn measure<M>(&mut self, model: &mut M, run: impl FnOnce(&mut M, &mut Self) -> bool);
}

/// Puts `mov r11, r11` or `slti zero, zero, 3` before each step, for the cycle model.
pub struct Markers;

impl Tracer for Markers {
    #[inline(always)]
    fn begin(&mut self, _: u32) {
        // SAFETY: neither instruction changes anything.
        unsafe {
            #[cfg(target_arch = "arm")]
            asm!("mov r11, r11", options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "riscv32")]
            asm!("slti zero, zero, 3", options(nomem, nostack, preserves_flags));
        }
    }
}

impl Meter for Markers {
    #[inline(always)]
    fn measure<M>(&mut self, model: &mut M, run: impl FnOnce(&mut M, &mut Self) -> bool) {
        benchmark::measure(model, |model| run(model, self));
    }
}

/// Prints the ticks of a counter, which under `-icount` advances with the instructions.
///
/// A line `scale` has the ticks of 2^20 instructions. Each `part` after it has those of a step, or of what comes
/// before the first.
pub struct Clock {
    counter: *const u32,
    since: u32,
}

impl Clock {
    /// # Safety
    ///
    /// `counter` is the address of a register that counts up, and that may be read.
    pub const unsafe fn new(counter: usize) -> Self {
        Self { counter: ptr::with_exposed_provenance(counter), since: 0 }
    }

    #[inline(always)]
    fn now(&self) -> u32 {
        // SAFETY: the promise made to `new`.
        unsafe { self.counter.read_volatile() }
    }

    #[inline(always)]
    fn lap(&mut self, label: &core::ffi::CStr) {
        console::print_hex(label, &self.now().wrapping_sub(self.since).to_be_bytes());
        self.since = self.now();
    }
}

impl Tracer for Clock {
    #[inline(always)]
    fn begin(&mut self, _: u32) {
        self.lap(c"part ");
    }
}

impl Meter for Clock {
    #[inline(always)]
    fn measure<M>(&mut self, model: &mut M, run: impl FnOnce(&mut M, &mut Self) -> bool) {
        self.since = self.now();
        // SAFETY: the loop changes only its own register and the flags.
        unsafe {
            #[cfg(target_arch = "arm")]
            asm!("2: subs {0}, #1", "bne 2b", inout(reg) 1 << 19 => _);
            #[cfg(target_arch = "riscv32")]
            asm!("2: addi {0}, {0}, -1", "bnez {0}, 2b", inout(reg) 1 << 19 => _);
        }
        self.lap(c"scale ");
        benchmark::measure(model, |model| run(model, self));
        self.lap(c"part ");
    }
}
