//! Runs programs on boards that QEMU emulates.
//!
//! Starting an [`Emulator`] is the slow part, so keep one for many programs:
//!
//! ```no_run
//! # use tinwork_compiler::{Compiled, Core};
//! use tinwork_sim::{Runner, qemu::Emulator};
//!
//! # fn example(programs: &[&Compiled], input: &[u8]) -> tinwork_sim::Result<()> {
//! for mut emulator in [Emulator::general(Core::M4)?, Emulator::linked(Core::M4, programs)?] {
//!     for program in programs {
//!         let outputs = emulator.load(program)?.run(0, &[input])?;
//!     }
//! }
//! # Ok(()) }
//! ```

mod loaded;
mod process;

use std::{io, time::Duration};

pub use loaded::Loaded;
use process::Process;
use tinwork::Core;
use tinwork_compiler::{Compiled, invalid};
use tinwork_hal::link::{self, Capacity};

use crate::{Error, Result, firmware};

type Client = link::Client<Process, { 32 << 10 }>;
type LinkError = link::Error<io::Error>;

/// How long firmware may be silent before it counts as hung, beyond the time that a run is expected to take.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long firmware that runs by itself may take.
const LONGEST_RUN: Duration = Duration::from_secs(1200);

/// A QEMU process whose firmware serves the link. It ends when this is dropped, or at a fault or a hang.
pub struct Emulator {
    core: Core,
    client: Box<Client>,
    capacity: Capacity,
    patience: Duration,
}

impl Emulator {
    /// Starts the general runner, which loads any image for `core`.
    pub fn general(core: Core) -> Result<Self> {
        Self::start(core, &firmware::runner(core)?, PATIENCE)
    }

    /// Builds and starts one firmware that has all these programs linked in.
    pub fn linked(core: Core, programs: &[&Compiled]) -> Result<Self> {
        Self::start(core, &firmware::linked(core, programs)?, PATIENCE)
    }

    fn start(core: Core, firmware: &[u8], patience: Duration) -> Result<Self> {
        // Pipes lose nothing, so a second attempt would only wait again.
        let client = Box::new(Client::new(Process::start(core, firmware, &[], patience)?, 1));
        let mut emulator = Self { core, client, capacity: Capacity::default(), patience };
        emulator.capacity = emulator.ask(Client::hello)?;
        Ok(emulator)
    }

    /// Makes a program ready to run, in its initial state. A linked emulator takes only the programs that it was built with.
    pub fn load<'a>(&'a mut self, compiled: &'a Compiled) -> Result<Loaded<'a, &'a mut Self>> {
        Loaded::new(self, compiled)
    }

    fn ask<T>(&mut self, request: impl FnOnce(&mut Client) -> Result<T, LinkError>) -> Result<T> {
        request(&mut self.client).map_err(|error| self.explain(error))
    }

    /// Ends the process, unless the firmware merely refused a request.
    fn explain(&mut self, error: LinkError) -> Error {
        let (core, process) = (self.core, self.client.stream());
        match error {
            LinkError::Refused(refusal) => invalid!("qemu:{core}: {refusal}"),
            LinkError::NoAnswer => {
                process.kill();
                invalid!("qemu:{core} hangs: it gave no answer in {} s", process.timeout.as_secs())
            }
            error => match process.stop() {
                log if log.is_empty() => invalid!("qemu:{core} stopped: {error}"),
                log => invalid!("qemu:{core} stopped: {log}"),
            },
        }
    }
}

/// What a firmware printed.
pub(crate) struct Printed {
    pub(crate) output: String,
    /// Its debug console, and QEMU's own messages.
    pub(crate) log: String,
}

/// Runs a firmware that takes no input to its end, with further `options` for QEMU.
pub(crate) fn run(core: Core, firmware: &[u8], options: &[&str]) -> Result<Printed> {
    let mut process = Process::start(core, firmware, options, LONGEST_RUN)?;
    match (process.finish(), process.stop()) {
        (Ok(Some(output)), log) => Ok(Printed { output: String::from_utf8_lossy(&output).into(), log }),
        (Ok(None), log) => Err(invalid!("qemu:{core} stopped: {log}")),
        (Err(error), _) => Err(invalid!("qemu:{core} did not end in {} s: {error}", LONGEST_RUN.as_secs())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(core: Core, body: &str, patience: Duration) -> String {
        let firmware = firmware::with_main(core, body).unwrap();
        Emulator::start(core, &firmware, patience).err().expect("the firmware serves nothing").to_string()
    }

    #[test]
    fn a_fault_names_its_function_on_every_core() {
        for &core in Core::ALL.iter().filter(|&&core| core != Core::Host) {
            let illegal = if core == Core::Rv32 { "unimp" } else { "udf 0" };
            let body =
                format!("#[inline(never)] fn culprit() {{ unsafe {{ core::arch::asm!({illegal:?}) }} }} culprit()");
            let message = failure(core, &body, PATIENCE);
            assert!(message.contains("faulted at 0x") && message.ends_with("culprit`"), "{core}: {message}");
        }
    }

    #[test]
    fn a_misaligned_load_faults_only_on_armv6m() {
        let body = r#"unsafe { core::arch::asm!("ldr {0}, [{0}]", inout(reg) 0x2100_0001 => _) }"#;
        assert!(failure(Core::M0Plus, body, PATIENCE).contains("faulted"));
        assert!(!failure(Core::M3, body, PATIENCE).contains("faulted"));
    }

    #[test]
    fn a_panic_and_a_hang_are_errors() {
        assert_eq!(failure(Core::M4, "panic!()", PATIENCE), "qemu:m4 stopped: the firmware panicked");
        assert_eq!(failure(Core::M4, "loop {}", Duration::from_secs(1)), "qemu:m4 hangs: it gave no answer in 1 s");
    }
}
