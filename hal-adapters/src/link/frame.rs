//! Checksummed frames over a stream of bytes.

use embedded_io::{Read, Write};
use tinwork::image::format::checksum;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Error, VERSION};

const END: u8 = 0xc0;
const ESCAPE: u8 = 0xdb;
const ESCAPED_END: u8 = 0xdc;
const ESCAPED_ESCAPE: u8 = 0xdd;
/// The most bytes in one read or write of the stream.
const BURST: usize = 256;

/// The bytes of a frame that are not data.
pub const OVERHEAD: usize = size_of::<Header>() + size_of::<u32>();

/// The start of a frame.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Header {
    pub(super) version: u8,
    pub(super) code: u8,
    pub(super) sequence: u16,
    pub(super) words: [u32; 4],
}

impl Header {
    /// The bit of the code that marks a reply. Alone, it is the status of success.
    pub(super) const REPLY: u8 = 0x80;

    pub(super) const fn new(code: u8, sequence: u16, words: [u32; 4]) -> Self {
        Self { version: VERSION, code, sequence, words }
    }

    pub(super) const fn is_reply(&self) -> bool {
        self.code & Self::REPLY != 0
    }
}

/// A stream, with room for one frame of up to `N` bytes.
pub(super) struct Channel<S, const N: usize> {
    pub(super) stream: S,
    frame: [u8; N],
    /// The bytes of data in `frame`.
    length: usize,
    /// What was read from the stream, of which `unread` has yet to be decoded.
    burst: [u8; BURST],
    unread: core::ops::Range<usize>,
}

impl<S: Read + Write, const N: usize> Channel<S, N> {
    /// The most data in one frame.
    pub(super) const DATA: usize = N - OVERHEAD;

    pub(super) const fn new(stream: S) -> Self {
        const { assert!(N >= 128, "a frame needs at least 128 bytes") };
        Self { stream, frame: [0; N], length: 0, burst: [0; BURST], unread: 0..0 }
    }

    /// The data of the frame that was just received.
    pub(super) fn data(&self) -> &[u8] {
        self.frame.get(size_of::<Header>()..).and_then(|rest| rest.get(..self.length)).unwrap_or_default()
    }

    /// Sends a frame with as much of `data` as fits.
    pub(super) fn send(&mut self, header: Header, data: &[u8]) -> Result<(), Error<S::Error>> {
        let length = size_of::<Header>() + data.len().min(Self::DATA);
        self.frame.iter_mut().zip(header.as_bytes().iter().chain(data)).for_each(|(to, from)| *to = *from);
        let body = self.frame.get(..length).unwrap_or_default();

        // The first `END` cuts off whatever noise came before.
        let mut out = Burst { stream: &mut self.stream, bytes: [END; BURST], length: 1 };
        for &byte in body.iter().chain(&checksum(body).to_le_bytes()) {
            match byte {
                END => out.push(ESCAPE).and_then(|()| out.push(ESCAPED_END))?,
                ESCAPE => out.push(ESCAPE).and_then(|()| out.push(ESCAPED_ESCAPE))?,
                _ => out.push(byte)?,
            }
        }
        out.push(END)?;
        out.drain()?;
        self.stream.flush().map_err(Error::Io)
    }

    /// Receives a frame, which is `None` if it was damaged or too long.
    pub(super) fn receive(&mut self) -> Result<Option<Header>, Error<S::Error>> {
        let (mut length, mut escaped) = (0, false);
        loop {
            let byte = match (self.next_byte()?, core::mem::take(&mut escaped)) {
                (END, _) if length == 0 => continue,
                (END, _) => return Ok(self.parse(length)),
                (ESCAPE, false) => {
                    escaped = true;
                    continue;
                }
                (ESCAPED_END, true) => END,
                (ESCAPED_ESCAPE, true) => ESCAPE,
                (byte, _) => byte,
            };
            let Some(slot) = self.frame.get_mut(length) else { return Ok(None) };
            (*slot, length) = (byte, length + 1);
        }
    }

    fn parse(&mut self, length: usize) -> Option<Header> {
        let (body, stored) = self.frame.get(..length)?.split_last_chunk()?;
        let (header, data) = Header::read_from_prefix(body).ok()?;
        self.length = data.len();
        (checksum(body) == u32::from_le_bytes(*stored)).then_some(header)
    }

    #[inline]
    fn next_byte(&mut self) -> Result<u8, Error<S::Error>> {
        if self.unread.is_empty() {
            self.unread = 0..self.stream.read(&mut self.burst).map_err(Error::Io)?;
        }
        self.unread.next().and_then(|index| self.burst.get(index).copied()).ok_or(Error::Closed)
    }
}

/// Gathers bytes into larger writes.
struct Burst<'a, S> {
    stream: &'a mut S,
    bytes: [u8; BURST],
    length: usize,
}

impl<S: Write> Burst<'_, S> {
    #[inline]
    fn push(&mut self, byte: u8) -> Result<(), Error<S::Error>> {
        if let Some(slot) = self.bytes.get_mut(self.length) {
            (*slot, self.length) = (byte, self.length + 1);
        }
        if self.length == BURST { self.drain() } else { Ok(()) }
    }

    /// Not `write_all`, which can panic.
    fn drain(&mut self) -> Result<(), Error<S::Error>> {
        let mut rest = self.bytes.get(..core::mem::take(&mut self.length)).unwrap_or_default();
        while !rest.is_empty() {
            match self.stream.write(rest).map_err(Error::Io)? {
                0 => return Err(Error::Closed),
                written => rest = rest.get(written..).unwrap_or_default(),
            }
        }
        Ok(())
    }
}
