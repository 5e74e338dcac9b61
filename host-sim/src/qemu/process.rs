//! A QEMU process, as a stream of bytes to and from its firmware.

use std::{
    fs,
    io::{self, Cursor, ErrorKind, Read, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use object::Object;
use tempfile::TempDir;
use tinwork::Core;
use tinwork_compiler::invalid;

use crate::{Error, Result, firmware::Board};

const FIRMWARE: &str = "firmware.elf";
const LOG: &str = "log";
/// What the firmware prints before the address of a fault.
const FAULT: &str = "faulted at 0x";

/// QEMU with firmware that talks through semihosting. Dropping it ends the process.
pub(super) struct Process {
    child: Child,
    input: ChildStdin,
    output: Receiver<Vec<u8>>,
    unread: Cursor<Vec<u8>>,
    folder: TempDir,
    /// How long a read waits.
    pub(super) timeout: Duration,
}

impl Process {
    pub(super) fn start(core: Core, firmware: &[u8], options: &[&str], timeout: Duration) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(Error::file(std::env::temp_dir()))?;
        fs::write(folder.path().join(FIRMWARE), firmware).map_err(Error::file(folder.path()))?;
        let log = fs::File::create(folder.path().join(LOG)).map_err(Error::file(folder.path()))?;
        let mut qemu = command(core)?;
        qemu.arg(folder.path().join(FIRMWARE)).args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut child = spawn(&mut qemu)?;
        let (input, mut pipe) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");

        // A pipe has no timeout, and a channel does.
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = pipe.read(&mut bytes)
                && sender.send(bytes[..count].to_vec()).is_ok()
            {}
        });
        Ok(Self { child, input, output, unread: Cursor::default(), folder, timeout })
    }

    /// Ends the process, and returns what it and its firmware printed, with the function at fault named.
    pub(super) fn stop(&mut self) -> String {
        self.kill();
        let log = fs::read(self.folder.path().join(LOG)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines = log.lines().filter(|line| !line.contains("warning: nic")).map(|line| match self.culprit(line) {
            Some(function) => format!("{line}, in `{function}`"),
            None => line.into(),
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Waits for the firmware to end by itself, and returns its standard output if it succeeded.
    pub(super) fn finish(&mut self) -> io::Result<Option<Vec<u8>>> {
        let (mut output, mut bytes) = (Vec::new(), [0; 1 << 10]);
        while let count @ 1.. = embedded_io::Read::read(self, &mut bytes)? {
            output.extend(&bytes[..count]);
        }
        Ok(self.child.wait()?.success().then_some(output))
    }

    fn culprit(&self, line: &str) -> Option<String> {
        let address = u64::from_str_radix(line.split_once(FAULT)?.1, 16).ok()?;
        let firmware = fs::read(self.folder.path().join(FIRMWARE)).ok()?;
        let symbols = object::File::parse(&*firmware).ok()?.symbol_map();
        // The symbol of a Thumb function has its lowest bit set.
        let function = symbols.symbols().iter().rfind(|symbol| symbol.address() <= address | 1)?;
        Some(format!("{:#}", rustc_demangle::demangle(function.name())))
    }

    pub(super) fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The command that runs a firmware on `core`'s board, less its last argument: the ELF file.
///
/// Semihosting's console is the command's standard input and output.
fn command(core: Core) -> Result<Command> {
    let mut command = Command::new(if core == Core::Rv32 { "qemu-system-riscv32" } else { "qemu-system-arm" });
    if core == Core::Rv32 {
        command.args(["-bios", "none"]);
    }
    command.args(["-machine", Board::of(core)?.machine]);
    command.args(["-display", "-monitor", "-serial", "-nic"].into_iter().flat_map(|device| [device, "none"]));
    command.args(["-semihosting-config", "enable=on,target=native", "-kernel"]);
    Ok(command)
}

/// Starts a [`command`], or says how to install QEMU.
fn spawn(command: &mut Command) -> Result<Child> {
    let program = command.get_program().to_string_lossy().into_owned();
    let package = if program.ends_with("arm") { "qemu-system-arm" } else { "qemu-system-misc" };
    command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => invalid!(
            "`{program}` is not on the PATH; install it with `sudo apt install {package}` (Debian, Ubuntu) or \
             `brew install qemu` (macOS)"
        ),
        _ => Error::file(program)(error),
    })
}

impl embedded_io::ErrorType for Process {
    type Error = io::Error;
}

impl embedded_io::Read for Process {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = match self.output.recv_timeout(self.timeout) {
                Ok(bytes) => Cursor::new(bytes),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            };
        }
        self.unread.read(bytes)
    }
}

impl embedded_io::Write for Process {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input.flush()
    }
}
