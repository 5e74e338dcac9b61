//! The desk's end of the link.

use embedded_io::{Error as _, ErrorKind, Read, Write};

use super::{
    Capacity, Error, Job, Refusal, VERSION,
    frame::{Channel, Header},
    message::Request,
};

/// Asks a device to run programs, with frames of up to `N` bytes.
///
/// The stream keeps the time: a read that has waited long enough fails with [`ErrorKind::TimedOut`].
pub struct Client<S, const N: usize> {
    channel: Channel<S, N>,
    attempts: u32,
    sequence: u16,
    /// The most data in a frame that both ends have room for.
    chunk: usize,
}

impl<S: Read + Write, const N: usize> Client<S, N> {
    /// A client that sends each request up to `attempts` times. Its first request must be [`hello`](Self::hello).
    pub const fn new(stream: S, attempts: u32) -> Self {
        Self { channel: Channel::new(stream), attempts, sequence: 0, chunk: 1 }
    }

    /// The stream.
    pub const fn stream(&mut self) -> &mut S {
        &mut self.channel.stream
    }

    /// Starts a session.
    pub fn hello(&mut self) -> Result<Capacity, Error<S::Error>> {
        let [frame, image, ram, _] = self.ask(Request::Hello, &[])?;
        self.chunk = (frame as usize).clamp(1, Channel::<S, N>::DATA);
        Ok(Capacity { frame, image, ram })
    }

    /// Sends an image, which replaces the one before, and has the device validate it.
    pub fn load(&mut self, image: &[u8]) -> Result<(), Error<S::Error>> {
        self.send_all(0, image, |offset| Request::Upload { offset })?;
        self.ask(Request::Load { length: image.len() as u32 }, &[]).map(drop)
    }

    /// Writes to the device's RAM.
    pub fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Error<S::Error>> {
        self.send_all(offset, bytes, |offset| Request::Write { offset })
    }

    /// Reads from the device's RAM.
    pub fn read(&mut self, mut offset: u32, bytes: &mut [u8]) -> Result<(), Error<S::Error>> {
        for chunk in bytes.chunks_mut(self.chunk) {
            self.ask(Request::Read { offset, length: chunk.len() as u32 }, &[])?;
            match self.channel.data() {
                data if data.len() == chunk.len() => chunk.copy_from_slice(data),
                _ => return Err(Error::NoAnswer),
            }
            offset = offset.saturating_add(chunk.len() as u32);
        }
        Ok(())
    }

    /// Runs a job to its end. The device runs it once, or after [`Error::NoAnswer`] perhaps not at all.
    pub fn run(&mut self, job: Job) -> Result<(), Error<S::Error>> {
        self.ask(Request::Run(job), &[]).map(drop)
    }

    fn send_all(&mut self, mut offset: u32, bytes: &[u8], request: fn(u32) -> Request) -> Result<(), Error<S::Error>> {
        for chunk in bytes.chunks(self.chunk) {
            self.ask(request(offset), chunk)?;
            offset = offset.saturating_add(chunk.len() as u32);
        }
        Ok(())
    }

    fn ask(&mut self, request: Request, data: &[u8]) -> Result<[u32; 4], Error<S::Error>> {
        self.sequence = self.sequence.wrapping_add(1);
        for _ in 0..self.attempts {
            self.channel.send(request.encode(self.sequence), data)?;
            match self.reply()? {
                None => {}
                Some(reply) if reply.version != VERSION => return Err(Error::Version(reply.version)),
                Some(reply) if reply.code == Header::REPLY => return Ok(reply.words),
                Some(reply) => return Err(Error::Refused(Refusal::decode(&reply, self.channel.data()))),
            }
        }
        Err(Error::NoAnswer)
    }

    /// The reply to the last request, unless it is late or damaged. Replies to earlier requests are passed over.
    fn reply(&mut self) -> Result<Option<Header>, Error<S::Error>> {
        loop {
            match self.channel.receive() {
                Ok(Some(header)) if !header.is_reply() || header.sequence != self.sequence => {}
                Err(Error::Io(error)) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::InvalidData) => {
                    return Ok(None);
                }
                received => return received,
            }
        }
    }
}
