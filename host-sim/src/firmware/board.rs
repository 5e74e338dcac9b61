//! The board that QEMU emulates for each core.

use tinwork::Core;
use tinwork_compiler::bail;

use crate::Result;

/// An emulated board.
#[derive(Clone, Copy, Debug)]
pub struct Board {
    /// The Rust target that firmware for it is built for.
    pub target: &'static str,
    /// QEMU's name for it.
    pub machine: &'static str,
    /// Where the processor starts.
    boot: u32,
    /// Where code and constants go, and their room.
    flash: (u32, u32),
    /// Where RAM starts.
    ram: u32,
}

const MIB: u32 = 1 << 20;
/// The room for the vector table or the first instructions.
const BOOT: u32 = 64;

impl Board {
    /// The bytes of RAM that firmware may use on each board.
    pub const RAM: u32 = 16 * MIB;

    /// The board for `core`.
    pub fn of(core: Core) -> Result<Self> {
        let mps2 =
            |target, machine, boot, ram| Self { target, machine, boot, flash: (boot + BOOT, 4 * MIB - BOOT), ram };
        Ok(match core {
            // QEMU's only Cortex-M0 board has 16 KiB of RAM, so Armv6-M code runs on a Cortex-M3.
            Core::M0Plus => mps2("thumbv6m-none-eabi", "mps2-an385", 0, 0x2100_0000),
            Core::M3 => mps2("thumbv7m-none-eabi", "mps2-an385", 0, 0x2100_0000),
            Core::M4 => mps2("thumbv7em-none-eabihf", "mps2-an386", 0, 0x2100_0000),
            Core::M7 => mps2("thumbv7em-none-eabihf", "mps2-an500", 0, 0x6000_0000),
            Core::M33 => mps2("thumbv8m.main-none-eabihf", "mps2-an505", 0x1000_0000, 0x8000_0000),
            // The memories close to this core have only 512 KiB each.
            Core::M55 => Self {
                target: "thumbv8m.main-none-eabihf",
                machine: "mps3-an547",
                boot: 0,
                flash: (0x6000_0000, 16 * MIB),
                ram: 0x6100_0000,
            },
            Core::Rv32 => Self {
                target: "riscv32imc-unknown-none-elf",
                machine: "virt",
                boot: 0x8000_0000,
                flash: (0x8000_0000 + BOOT, 16 * MIB - BOOT),
                ram: 0x8100_0000,
            },
            Core::Host => bail!("`host` has no firmware; name a microcontroller's core, such as m4"),
        })
    }

    /// The address of a register that counts up with emulated time: the FPGA's counter, or RISC-V's `mtime`.
    pub(super) fn counter(&self) -> u32 {
        match self.machine {
            "virt" => 0x0200_bff8,
            "mps2-an505" => 0x4030_2018,
            "mps3-an547" => 0x4930_2018,
            _ => 0x4002_8018,
        }
    }

    /// The bytes of flash for code and constants.
    pub const fn flash(&self) -> u32 {
        self.flash.1
    }

    pub(super) fn linker_script(&self) -> String {
        let regions = [("BOOT", (self.boot, BOOT)), ("FLASH", self.flash), ("RAM", (self.ram, Self::RAM))];
        let regions =
            regions.map(|(name, (start, bytes))| format!("  {name} : ORIGIN = {start:#x}, LENGTH = {bytes}\n"));
        format!("MEMORY\n{{\n{}}}\n{}", regions.concat(), include_str!("../../templates/board/sections.x"))
    }
}
