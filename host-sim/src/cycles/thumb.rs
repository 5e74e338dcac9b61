//! Decodes Thumb-2 and its floating-point instructions.

use super::{
    helium,
    instruction::{Bits, Instruction, Registers},
};

const SP: Registers = 1 << 13;
const PC: Registers = 1 << 15;

/// A wide instruction has its first halfword in the upper bits.
pub(super) fn decode(bits: Bits) -> Instruction {
    if bits.field(31, 16) == 0 { narrow(bits) } else { wide(bits) }
}

fn transfer(loads: bool, target: Registers, address: Registers, is_indexed: bool, updates_base: bool) -> Instruction {
    if loads { Instruction::Load { target, address, updates_base } } else { Instruction::Store { address, is_indexed } }
}

fn narrow(bits: Bits) -> Instruction {
    let (loads, low, base, high) = (bits.has(11), bits.register(2, 0), bits.register(5, 3), bits.register(10, 8));
    match bits.field(15, 12) {
        0b0100 if loads => transfer(true, high, PC, false, false),
        0b0101 => transfer(bits.field(11, 9) >= 3, low, base | bits.register(8, 6), true, false),
        0b0110..=0b1000 => transfer(loads, low, base, false, false),
        0b1001 => transfer(loads, high, SP, false, false),
        0b1011 if bits.field(10, 9) == 0b10 => {
            Instruction::List { words: bits.field(8, 0).count_ones(), loads_pc: loads && bits.has(8) }
        }
        0b1100 => Instruction::List { words: bits.field(7, 0).count_ones(), loads_pc: false },
        _ => Instruction::Plain,
    }
}

fn wide(bits: Bits) -> Instruction {
    let (loads, base, target, index) =
        (bits.has(20), bits.register(19, 16), bits.register(15, 12), bits.register(3, 0));
    match bits.field(31, 24) {
        0xe8 | 0xe9 if !bits.has(22) => {
            Instruction::List { words: bits.field(15, 0).count_ones(), loads_pc: loads && bits.has(15) }
        }
        0xe8 | 0xe9 if bits.has(24) || bits.has(21) => Instruction::Pair { address: base },
        0xe8 if bits.field(23, 20) == 0b1101 && bits.field(7, 5) == 0 => {
            Instruction::TableBranch { address: base | index }
        }
        // Exclusive, acquiring and releasing accesses.
        0xe8 => transfer(loads, target, base, false, false),
        0xec..=0xef | 0xfc..=0xff => helium::decode(bits).map_or_else(|| float(bits), Instruction::Vector),
        0xf0..=0xf7 if bits.field(15, 14) == 0b11 && bits.has(12) => Instruction::Call,
        0xf0 if bits.field(23, 22) == 0 && base == PC && bits.field(15, 12) == 0b1100 => Instruction::LoopEnd,
        // A narrow load to the PC is a hint.
        0xf8 | 0xf9 if target == PC && !bits.has(22) => Instruction::Plain,
        0xf8 | 0xf9 if bits.has(23) || base == PC => transfer(loads, target, base, false, false),
        0xf8 | 0xf9 if bits.has(11) => transfer(loads, target, base, false, bits.has(8)),
        0xf8 | 0xf9 => transfer(loads, target, base | index, true, false),
        0xfb => match (bits.field(23, 20), bits.field(7, 4)) {
            (0b0000, _) if target != PC => Instruction::MultiplyAdd,
            (0b1000 | 0b1010, _) => Instruction::LongMultiply,
            (0b1001 | 0b1011, _) => Instruction::Divide,
            (0b1100, _) | (0b1110, 0) => Instruction::LongMultiplyAdd,
            _ => Instruction::Plain,
        },
        _ => Instruction::Plain,
    }
}

fn float(bits: Bits) -> Instruction {
    let (loads, address, unit) = (bits.has(20), bits.register(19, 16), bits.field(11, 8));
    match (bits.field(31, 24), bits.has(23), bits.has(21)) {
        // A system register, such as Helium's predicate.
        (0xec | 0xed, _, updates_base) if unit == 0b1111 => transfer(loads, 0, address, false, updates_base),
        (0xec, false, false) => Instruction::FloatMovePair,
        (0xed, _, false) if unit != 0b1011 => transfer(loads, 0, address, false, false),
        (0xed, _, false) if loads => Instruction::LoadDouble { address },
        (0xed, _, false) => Instruction::Pair { address },
        (0xec | 0xed, ..) => Instruction::List { words: bits.field(7, 0), loads_pc: false },
        (0xee, upper, _) if !bits.has(4) => match (upper, bits.field(21, 20)) {
            (false, 0b00 | 0b01) | (true, 0b01 | 0b10) => Instruction::FloatMultiplyAdd,
            (true, 0b00) => Instruction::FloatDivide,
            (true, _) if bits.field(19, 16) == 1 && bits.field(7, 6) == 0b11 => Instruction::FloatDivide,
            _ => Instruction::Plain,
        },
        _ => Instruction::Plain,
    }
}
