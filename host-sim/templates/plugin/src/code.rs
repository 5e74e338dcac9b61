//! A firmware's machine code, as the plugin and the cycle model both read it.

/// An instruction that changes nothing, and tells the cycle model where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// A region begins.
    Begin,
    /// The region ends.
    End,
    /// The next step of the region begins.
    Step,
}

/// Thumb or RISC-V code.
pub struct Code {
    /// Whether it is RISC-V.
    pub is_riscv: bool,
    /// The address of the first byte.
    pub start: u32,
    /// The instructions, and any data among them.
    pub bytes: Vec<u8>,
}

impl Code {
    /// The bits of the instruction at `address` as its manual writes them, and its size.
    pub fn at(&self, address: u32) -> Option<(u32, u32)> {
        let half = |offset: u32| {
            let bytes = self.bytes.get(address.checked_sub(self.start)? as usize + offset as usize..)?;
            Some(u32::from(u16::from_le_bytes(*bytes.first_chunk()?)))
        };
        Some(match (self.is_riscv, half(0)?) {
            (true, low) if low & 3 == 3 => (half(2)? << 16 | low, 4),
            (false, high @ 0xe800..) => (high << 16 | half(2)?, 4),
            (_, bits) => (bits, 2),
        })
    }

    /// `mov r9, r9`, `mov r10, r10` and `mov r11, r11`, or `slti zero, zero` with 1, 2 and 3.
    pub fn marker(&self, bits: u32) -> Option<Marker> {
        match (self.is_riscv, bits) {
            (false, 0x46c9) | (true, 0x0010_2013) => Some(Marker::Begin),
            (false, 0x46d2) | (true, 0x0020_2013) => Some(Marker::End),
            (false, 0x46db) | (true, 0x0030_2013) => Some(Marker::Step),
            _ => None,
        }
    }
}
