//! The link, over which the desk runs programs on a device.
//!
//! A [`Client`] on the desk sends one request at a time, and a [`Server`] on the device answers it. Both work over any
//! `embedded-io` stream, and neither allocates or panics.
//!
//! # Frames
//!
//! | Bytes | Field |
//! |---|---|
//! | 1 | [`VERSION`] |
//! | 1 | The kind of request or, with the top bit set, the status of a reply |
//! | 2 | The sequence number, which a reply repeats |
//! | 16 | Four words of arguments or results |
//! | any | Data |
//! | 4 | The CRC-32 (as in zlib) of all the above |
//!
//! Numbers are little-endian. Frames are delimited and escaped as in SLIP (RFC 1055), and have this layout in every
//! version, so that each end can name the other's.
//!
//! # Lost and garbled bytes
//!
//! The server ignores a damaged frame. The client sends its request again, with the same sequence number, when a read
//! times out or a reply is damaged. The server answers a repeated run from memory, so a model's state advances once
//! however often the request arrives. Every other request is harmless to repeat.

mod client;
mod frame;
mod message;
mod refusal;
mod server;

use core::fmt;

pub use client::Client;
pub use frame::OVERHEAD;
pub use message::{Capacity, Job};
pub use refusal::Refusal;
pub use server::Server;

/// The version of the protocol.
pub const VERSION: u8 = 1;

/// Why one end of the link gave up. `E` is the stream's error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error<E> {
    /// The stream failed.
    Io(E),
    /// The stream ended.
    Closed,
    /// No attempt at a request got a sound reply.
    NoAnswer,
    /// The device speaks this other version of the protocol.
    Version(u8),
    /// The device would not or could not do what was asked.
    Refused(Refusal),
}

impl<E: fmt::Display> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "the link failed: {error}"),
            Self::Closed => f.write_str("the other end closed the link"),
            Self::NoAnswer => f.write_str("the device does not answer"),
            Self::Version(device) => write!(
                f,
                "the device speaks version {device} of the link and this tinwork speaks version {VERSION}; \
                 rebuild the firmware with this tinwork"
            ),
            Self::Refused(refusal) => refusal.fmt(f),
        }
    }
}

impl<E: core::error::Error> core::error::Error for Error<E> {}
