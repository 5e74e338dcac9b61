//! What the desk can ask, and how it is stored in a frame.

use super::frame::Header;

/// How much a device has room for, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// The data of one frame.
    pub frame: u32,
    /// An image; 0 if the device runs only the programs that are linked into it.
    pub image: u32,
    /// Arenas and state.
    pub ram: u32,
}

/// Something for a device to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The program, by its [fingerprint](tinwork::program::About::fingerprint).
    pub program: u32,
    /// The position of one of its functions, or `None` for the steps that reset its state.
    pub function: Option<u32>,
    /// Where its arena starts in the device's RAM. Its state follows the arena.
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Request {
    /// Starts a session. The reply's words are the [`Capacity`].
    Hello,
    /// Writes the data to RAM.
    Write { offset: u32 },
    /// Asks for bytes of RAM.
    Read { offset: u32, length: u32 },
    /// Writes the data to the image's store, which unloads the image.
    Upload { offset: u32 },
    /// Validates the image at the start of the store.
    Load { length: u32 },
    /// Runs a function or a reset to its end.
    Run(Job),
}

impl Request {
    pub(super) const fn encode(self, sequence: u16) -> Header {
        let (code, words) = match self {
            Self::Hello => (0, [0; 4]),
            Self::Write { offset } => (1, [offset, 0, 0, 0]),
            Self::Read { offset, length } => (2, [offset, length, 0, 0]),
            Self::Upload { offset } => (3, [offset, 0, 0, 0]),
            Self::Load { length } => (4, [length, 0, 0, 0]),
            Self::Run(Job { program, function: None, offset }) => (5, [program, offset, 0, 0]),
            Self::Run(Job { program, function: Some(function), offset }) => (6, [program, offset, function, 0]),
        };
        Header::new(code, sequence, words)
    }

    pub(super) const fn decode(header: &Header) -> Option<Self> {
        Some(match (header.code, header.words) {
            (0, _) => Self::Hello,
            (1, [offset, ..]) => Self::Write { offset },
            (2, [offset, length, ..]) => Self::Read { offset, length },
            (3, [offset, ..]) => Self::Upload { offset },
            (4, [length, ..]) => Self::Load { length },
            (5, [program, offset, ..]) => Self::Run(Job { program, function: None, offset }),
            (6, [program, offset, function, _]) => Self::Run(Job { program, function: Some(function), offset }),
            _ => return None,
        })
    }
}
