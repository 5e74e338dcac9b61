//! Where a step's data lies.

use core::fmt;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// One of the areas of memory that a program uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Region {
    /// Weights and tables, never written.
    Constants,
    /// What a context keeps from one run to the next.
    State,
    /// Inputs, outputs, intermediate values and scratch.
    Arena,
}

/// The size of each region, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Limits {
    /// Bytes of constants.
    pub constants: u32,
    /// Bytes of state.
    pub state: u32,
    /// Bytes of arena.
    pub arena: u32,
}

impl Limits {
    /// Whether `operand` stays inside its region on each of `passes` passes.
    pub const fn contain(&self, operand: &Operand, passes: u32) -> bool {
        let size = match operand.region() {
            Region::Constants => self.constants,
            Region::State => self.state,
            Region::Arena => self.arena,
        };
        let room = size as i64 - operand.bytes as i64;
        let last = operand.start(passes.saturating_sub(1));
        operand.start(0) <= room && 0 <= last && last <= room
    }
}

/// A run of bytes in a region. Inside a repeat it moves by a fixed distance on each pass.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Operand {
    /// The region in the top two bits, the offset in the rest.
    place: u32,
    bytes: u32,
    advance: i32,
}

impl Operand {
    /// The largest offset that an operand can have, and so the largest size of a region.
    pub const MAX_OFFSET: u32 = (1 << 30) - 1;

    /// `bytes` bytes at `offset` in `region`.
    pub const fn new(region: Region, offset: u32, bytes: u32) -> Self {
        // An offset that cannot be stored must not come back as a smaller one that passes validation.
        let bytes = if offset > Self::MAX_OFFSET { u32::MAX } else { bytes };
        Self { place: (region as u32) << 30 | offset & Self::MAX_OFFSET, bytes, advance: 0 }
    }

    /// The same operand, moving by `advance` bytes on each pass of a repeat.
    pub const fn advancing(self, advance: i32) -> Self {
        Self { advance, ..self }
    }

    /// The region that holds it.
    pub const fn region(&self) -> Region {
        match self.region_bits() {
            0 => Region::Constants,
            1 => Region::State,
            _ => Region::Arena,
        }
    }

    /// Its offset in the region on the first pass.
    pub const fn offset(&self) -> u32 {
        self.place & Self::MAX_OFFSET
    }

    /// Its length.
    pub const fn bytes(&self) -> u32 {
        self.bytes
    }

    /// How far it moves on each pass.
    pub const fn advance(&self) -> i32 {
        self.advance
    }

    pub(super) const fn region_bits(&self) -> usize {
        (self.place >> 30) as usize
    }

    pub(super) const fn start(&self, pass: u32) -> i64 {
        self.offset() as i64 + pass as i64 * self.advance as i64
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Operand::new(Region::{:?}, {}, {})", self.region(), self.offset(), self.bytes)?;
        if self.advance != 0 {
            write!(f, ".advancing({})", self.advance)?;
        }
        Ok(())
    }
}
