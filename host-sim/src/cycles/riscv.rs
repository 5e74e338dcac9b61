//! Decodes RV32IMC.

use super::instruction::{Bits, Instruction};

/// No price on RISC-V depends on a register.
const LOAD: Instruction = Instruction::Load { target: 0, address: 0, updates_base: false };

pub(super) fn decode(bits: Bits) -> Instruction {
    match (bits.field(6, 0), bits.field(14, 12)) {
        (0b000_0011, _) => LOAD,
        (0b011_0011, 1..=3) if bits.field(31, 25) == 1 => Instruction::LongMultiply,
        (0b011_0011, 4..) if bits.field(31, 25) == 1 => Instruction::Divide,
        // C.LW and C.LWSP.
        _ if !bits.has(0) && bits.field(15, 13) == 0b010 => LOAD,
        _ => Instruction::Plain,
    }
}
