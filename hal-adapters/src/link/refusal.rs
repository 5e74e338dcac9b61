//! Why a device did not do what was asked. It sends numbers, and the desk adds the words.

use core::fmt;

use tinwork::{
    Core, Fault,
    image::{LoadError, Name},
    kernels,
    schedule::{Entry, RunError},
};

use super::frame::Header;

/// Why a device did not do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// It does not know the request, or the desk does not know its reason.
    Unknown,
    /// It has restarted since the session began, so its RAM is not what the desk thinks.
    Restarted,
    /// It has no such program or function.
    NoProgram,
    /// The request reaches past the end of its RAM or of its room for an image.
    TooLarge {
        /// The bytes that the request takes.
        need: u32,
        /// The bytes that the device has.
        have: u32,
    },
    /// It refused the image. Texts that live in the device's flash, such as the reason for an invalid step, are lost.
    Load(LoadError),
    /// A step failed.
    Run(RunError),
}

impl Refusal {
    /// The header and the data of the reply.
    pub(super) fn encode(&self, sequence: u16) -> (Header, &[u8]) {
        let (status, words) = match *self {
            Self::Unknown => (1, [0; 4]),
            Self::Restarted => (2, [0; 4]),
            Self::NoProgram => (3, [0; 4]),
            Self::TooLarge { need, have } => (4, [need, have, 0, 0]),
            Self::Load(error) => (5, encode_load_error(error)),
            Self::Run(RunError { step, fault }) => {
                let [kind, first, second] = encode_fault(fault);
                (6, [kind, first, second, step])
            }
        };
        let name = match self {
            Self::Load(LoadError::MissingKernel(name)) => name.as_str(),
            Self::Load(LoadError::KernelVersion { kernel, .. }) => kernel,
            _ => "",
        };
        (Header::new(Header::REPLY | status, sequence, words), name.as_bytes())
    }

    pub(super) fn decode(header: &Header, data: &[u8]) -> Self {
        let [kind, first, second, step] = header.words;
        let known = match header.code & !Header::REPLY {
            2 => Some(Self::Restarted),
            3 => Some(Self::NoProgram),
            4 => Some(Self::TooLarge { need: kind, have: first }),
            5 => decode_load_error([kind, first, second], data).map(Self::Load),
            6 => decode_fault([kind, first, second]).map(|fault| Self::Run(RunError { step, fault })),
            _ => None,
        };
        known.unwrap_or(Self::Unknown)
    }
}

const fn encode_load_error(error: LoadError) -> [u32; 4] {
    match error {
        LoadError::NotAnImage => [1, 0, 0, 0],
        LoadError::Misaligned => [2, 0, 0, 0],
        LoadError::Truncated { need, have } => [3, need, have, 0],
        LoadError::Checksum { stored, computed } => [4, stored, computed, 0],
        LoadError::Format { image, runtime } => [5, image, runtime, 0],
        LoadError::Abi { image, runtime } => [6, image, runtime, 0],
        LoadError::Core { image, device } => [7, image as u32, device as u32, 0],
        LoadError::MissingKernel(_) => [8, 0, 0, 0],
        LoadError::KernelVersion { image, runtime, .. } => [9, image, runtime, 0],
        LoadError::InvalidStep { step, .. } => [10, step, 0, 0],
        LoadError::Malformed(_) => [11, 0, 0, 0],
        _ => [0; 4],
    }
}

fn decode_load_error(words: [u32; 3], data: &[u8]) -> Option<LoadError> {
    Some(match words {
        [1, ..] => LoadError::NotAnImage,
        [2, ..] => LoadError::Misaligned,
        [3, need, have] => LoadError::Truncated { need, have },
        [4, stored, computed] => LoadError::Checksum { stored, computed },
        [5, image, runtime] => LoadError::Format { image, runtime },
        [6, image, runtime] => LoadError::Abi { image, runtime },
        [7, image, device] => LoadError::Core { image: Core::from_number(image)?, device: Core::from_number(device)? },
        [8, ..] => LoadError::MissingKernel(Name::new(str::from_utf8(data).ok()?)),
        [9, image, runtime] => {
            LoadError::KernelVersion { kernel: kernels::ALL.find(data).map_or("(custom)", Entry::name), image, runtime }
        }
        [10, step, _] => LoadError::InvalidStep { step, reason: "something that the device does not admit" },
        [11, ..] => LoadError::Malformed("a part that the device checks"),
        _ => return None,
    })
}

const fn encode_fault(fault: Fault) -> [u32; 3] {
    match fault {
        Fault::IndexOutOfRange { index, size } => [1, index as u32, size],
        Fault::Domain => [2, 0, 0],
        Fault::LoopLimit => [3, 0, 0],
        Fault::OutOfBounds => [4, 0, 0],
        Fault::Misaligned => [5, 0, 0],
        Fault::Custom(code) => [6, code, 0],
        Fault::WrongSize { found, expected } => [7, found as u32, expected as u32],
        _ => [0; 3],
    }
}

const fn decode_fault(words: [u32; 3]) -> Option<Fault> {
    Some(match words {
        [1, index, size] => Fault::IndexOutOfRange { index: index as i32, size },
        [2, ..] => Fault::Domain,
        [3, ..] => Fault::LoopLimit,
        [4, ..] => Fault::OutOfBounds,
        [5, ..] => Fault::Misaligned,
        [6, code, _] => Fault::Custom(code),
        [7, found, expected] => Fault::WrongSize { found: found as i32, expected: expected as i32 },
        _ => return None,
    })
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("the device refused the request"),
            Self::Restarted => f.write_str("the device has restarted"),
            Self::NoProgram => f.write_str("the device does not hold this program"),
            Self::TooLarge { need, have } => write!(f, "this takes {need} bytes, and the device has room for {have}"),
            Self::Load(error) => write!(f, "the device refused the image: {error}"),
            Self::Run(error) => error.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_survive_the_link() {
        let loads = [
            LoadError::NotAnImage,
            LoadError::Misaligned,
            LoadError::Truncated { need: 9, have: 8 },
            LoadError::Checksum { stored: 1, computed: 2 },
            LoadError::Format { image: 3, runtime: 4 },
            LoadError::Abi { image: 5, runtime: 6 },
            LoadError::Core { image: Core::M55, device: Core::M3 },
            LoadError::MissingKernel(Name::new("negate")),
            LoadError::KernelVersion { kernel: "conv", image: 7, runtime: 8 },
        ];
        let index = Fault::IndexOutOfRange { index: -3, size: 7 };
        let size = Fault::WrongSize { found: -1, expected: 5 };
        let faults =
            [index, size, Fault::Domain, Fault::LoopLimit, Fault::OutOfBounds, Fault::Misaligned, Fault::Custom(9)];
        let others = [Refusal::Unknown, Refusal::Restarted, Refusal::NoProgram, Refusal::TooLarge { need: 2, have: 1 }];
        let runs = faults.map(|fault| Refusal::Run(RunError { step: 11, fault }));
        for refusal in others.into_iter().chain(loads.map(Refusal::Load)).chain(runs) {
            let (header, data) = refusal.encode(0);
            assert_eq!(Refusal::decode(&header, data), refusal);
        }
    }
}
