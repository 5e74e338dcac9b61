//! The cycles of each instruction, from Arm's published timings for memory without wait states.

use tinwork::Core;

use super::instruction::{
    Instruction::{self, *},
    Pipe, Registers, Vector,
};

/// The cycles that a miss of the code cache adds.
pub(super) const CODE_MISS: u64 = 2;
/// A division takes 2 to 12 cycles on Arm, by its operands.
const DIVIDE: u32 = 7;
const FLOAT_DIVIDE: u32 = 14;

/// One core's prices.
#[derive(Clone, Copy)]
pub(super) struct Prices {
    /// The cycles of an instruction, given the one before it unless a branch led here.
    pub(super) instruction: fn(Instruction, Option<Instruction>) -> u32,
    /// The cycles that a branch adds when it is taken.
    pub(super) taken_branch: u32,
    /// The cycles of each further access that a misaligned value takes.
    pub(super) extra_access: u64,
}

impl Prices {
    pub(super) fn of(core: Core) -> Self {
        let usual = Self { instruction: m4, taken_branch: 2, extra_access: 1 };
        match core {
            Core::M0Plus => Self { instruction: m0plus, taken_branch: 1, ..usual },
            Core::M3 => Self { instruction: m3, ..usual },
            Core::M55 => Self { instruction: m55, ..usual },
            Core::Rv32 => Self { instruction: rv32, extra_access: 8, ..usual },
            Core::M4 | Core::M7 | Core::M33 | Core::Host => usual,
        }
    }

    /// What a reader should know, where a core has no prices of its own.
    pub(super) fn caveat(core: Core) -> Option<&'static str> {
        match core {
            Core::M7 => Some("m7 is priced with the Cortex-M4's timings, which know nothing of dual issue or caches"),
            Core::M33 => Some("m33 is priced with the Cortex-M4's timings"),
            Core::Rv32 => Some("rv32 is priced as a generic core that issues one instruction at a time"),
            _ => None,
        }
    }
}

fn m0plus(instruction: Instruction, _: Option<Instruction>) -> u32 {
    match instruction {
        List { words, loads_pc } => 1 + words + u32::from(loads_pc),
        Load { .. } | Store { .. } | Call => 2,
        _ => 1,
    }
}

fn m3(instruction: Instruction, before: Option<Instruction>) -> u32 {
    match instruction {
        LongMultiplyAdd => 5,
        LongMultiply => 4,
        MultiplyAdd => 2,
        _ => m4(instruction, before),
    }
}

fn m4(instruction: Instruction, before: Option<Instruction>) -> u32 {
    match (instruction, before) {
        // Loads in a row overlap, unless the first writes a register that the second's address could need.
        (Load { address, .. }, Some(Load { target, updates_base: false, .. })) if address & target == 0 => 1,
        (Load { .. }, Some(LoadDouble { .. })) | (Store { .. }, Some(Load { .. } | LoadDouble { .. })) => 1,
        (Load { .. } | Store { is_indexed: true, .. } | FloatMovePair, _) => 2,
        (Pair { .. } | LoadDouble { .. } | TableBranch { .. } | FloatMultiplyAdd, _) => 3,
        (List { words, .. }, _) => 1 + words,
        (Divide, _) => DIVIDE,
        (FloatDivide, _) => FLOAT_DIVIDE,
        _ => 1,
    }
}

fn m55(instruction: Instruction, before: Option<Instruction>) -> u32 {
    let held = match before {
        Some(Instruction::Vector(vector)) => Some(vector),
        _ => None,
    };
    let memory_wait = u32::from(held.is_some_and(|held| held.pipe == Pipe::Memory));
    let address_wait =
        |address: Registers| u32::from(matches!(before, Some(Load { target, .. }) if target & address != 0));
    match instruction {
        Instruction::Vector(vector) => helium(vector, held),
        List { words, .. } => memory_wait + 1 + words / 2,
        Load { address, .. } | LoadDouble { address } | Store { address, .. } | Pair { address } => {
            memory_wait + address_wait(address) + 1
        }
        TableBranch { address } => address_wait(address) + 1,
        Divide => DIVIDE,
        FloatDivide => FLOAT_DIVIDE,
        _ => 1,
    }
}

/// A vector instruction holds its pipe for two cycles, and the next can start in the second if it takes another pipe.
fn helium(vector: Vector, held: Option<Vector>) -> u32 {
    let own = vector.scattered_lanes.map_or(1, |lanes| lanes / 2);
    let Some(held) = held else { return own };
    let needs_result = vector.scattered_lanes.is_none() && vector.sources & held.result != 0;
    match held.pipe {
        _ if needs_result && held.saturates_narrow => own + 2,
        pipe if pipe == vector.pipe || needs_result && pipe == Pipe::Multiply => own + 1,
        _ => own,
    }
}

fn rv32(instruction: Instruction, _: Option<Instruction>) -> u32 {
    match instruction {
        Load { .. } | LongMultiply => 2,
        Divide => 20,
        _ => 1,
    }
}
