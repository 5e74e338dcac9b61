//! `defmt-qemu QEMU ARGUMENT... ELF` runs that command, and decodes the defmt frames on its standard output.

use std::{
    env, fs,
    io::{self, IsTerminal, Read, Write},
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Context, Result, bail};
use defmt_decoder::{DecodeError, Table};

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [qemu, .., elf] = &arguments[..] else { bail!("usage: defmt-qemu QEMU ARGUMENT... ELF") };
    let firmware = fs::read(elf).with_context(|| format!("cannot read {}", elf.display()))?;
    let table = Table::parse(&firmware)?.context("the firmware does not log through defmt")?;

    let child = Command::new(qemu).args(&arguments[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child =
        child.with_context(|| format!("cannot start {}; `cargo xtask setup` installs it", qemu.display()))?;
    if let Err(error) = print(&table, child.stdout.take().expect("it is piped")) {
        child.kill()?;
        return Err(error);
    }
    Ok(if child.wait()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(table: &Table, mut frames: impl Read) -> Result<()> {
    let (mut decoder, mut bytes, mut out) = (table.new_stream_decoder(), [0; 1024], io::stdout());
    while let count @ 1.. = frames.read(&mut bytes)? {
        decoder.received(&bytes[..count]);
        loop {
            match decoder.decode() {
                Ok(frame) => writeln!(out, "{}", frame.display(io::stdout().is_terminal()))?,
                Err(DecodeError::UnexpectedEof) => break,
                Err(DecodeError::Malformed) => bail!("the firmware wrote something that is not a defmt frame"),
            }
        }
    }
    Ok(())
}
