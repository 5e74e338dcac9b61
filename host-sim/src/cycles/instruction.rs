//! What the prices need to know about an instruction.

/// A set of registers, a bit for each.
pub(super) type Registers = u16;

/// An instruction, told apart from others only where some core prices it differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    /// Anything else, branches included.
    Plain,
    /// Loads one register. `target` is empty for a floating-point one.
    Load { target: Registers, address: Registers, updates_base: bool },
    /// Loads a double-precision register.
    LoadDouble { address: Registers },
    /// Stores one register.
    Store { address: Registers, is_indexed: bool },
    /// Loads or stores two words: LDRD, STRD, or VSTR of a double.
    Pair { address: Registers },
    /// Loads or stores a list of registers.
    List { words: u32, loads_pc: bool },
    /// TBB or TBH.
    TableBranch { address: Registers },
    /// BL.
    Call,
    /// LE or LETP, which end a low-overhead loop.
    LoopEnd,
    /// MLA or MLS.
    MultiplyAdd,
    /// A product of 64 bits, or on RISC-V its upper half.
    LongMultiply,
    /// Adds a product to 64 bits.
    LongMultiplyAdd,
    /// An integer quotient or remainder.
    Divide,
    /// A floating-point multiplication and addition, fused or not.
    FloatMultiplyAdd,
    /// A floating-point quotient or square root.
    FloatDivide,
    /// Moves two words between the core's registers and the floating-point unit's.
    FloatMovePair,
    /// Helium.
    Vector(Vector),
}

/// The part of Helium's hardware that an instruction occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pipe {
    Memory,
    /// Products, sums across lanes, comparisons and floats.
    Multiply,
    Integer,
}

/// A Helium instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Vector {
    pub(super) pipe: Pipe,
    /// The vector that it computes. A load's does not count.
    pub(super) result: Registers,
    /// The vectors that it reads, an accumulator aside.
    pub(super) sources: Registers,
    /// Whether it narrows with saturation, whose result comes late.
    pub(super) saturates_narrow: bool,
    /// The lanes of a gather or a scatter.
    pub(super) scattered_lanes: Option<u32>,
}

/// The bits of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Bits(pub(super) u32);

impl Bits {
    /// The bits from `high` down to `low`.
    pub(super) const fn field(self, high: u32, low: u32) -> u32 {
        (self.0 >> low) & ((2 << (high - low)) - 1)
    }

    pub(super) const fn has(self, bit: u32) -> bool {
        self.0 >> bit & 1 == 1
    }

    /// The register that a field names.
    pub(super) const fn register(self, high: u32, low: u32) -> Registers {
        1 << self.field(high, low)
    }
}
