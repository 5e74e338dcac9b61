//! The device's end of the link.

use core::convert::Infallible;

use embedded_io::{Error as _, ErrorKind, Read, Write};
use tinwork::{
    Image, Program,
    schedule::{Cursor, KernelSet, Memory, RunError},
};

use super::{
    Error, Job, Refusal, VERSION,
    frame::{Channel, Header},
    message::Request,
};

/// Runs programs for the desk, with frames of up to `N` bytes.
pub struct Server<'a, S, const N: usize> {
    channel: Channel<S, N>,
    ram: &'a mut [u8],
    /// Whether the desk has said hello since the device started.
    in_session: bool,
    /// The sequence number and outcome of the last request, if that was a run.
    last_run: Option<(u16, Result<(), Refusal>)>,
}

/// A request that cannot be carried out while an image is borrowed from the store.
enum StoreRequest {
    Upload { offset: u32 },
    Load { length: u32 },
}

impl<'a, S: Read + Write, const N: usize> Server<'a, S, N> {
    /// The desk may read, write and run programs in `ram`, which is aligned to
    /// [`ALIGNMENT`](tinwork::schedule::ALIGNMENT).
    pub const fn new(stream: S, ram: &'a mut [u8]) -> Self {
        Self { channel: Channel::new(stream), ram, in_session: false, last_run: None }
    }

    /// Serves these programs until the stream fails or ends. `P` may be `dyn Program`.
    pub fn serve<P: Program + ?Sized>(&mut self, programs: &[&P]) -> Result<Infallible, Error<S::Error>> {
        loop {
            let (sequence, _) = self.answer(programs, 0)?;
            self.reply(sequence, Err(Refusal::Unknown))?;
        }
    }

    /// Serves each image that the desk sends, until the stream fails or ends. `store` is aligned as the RAM is.
    pub fn serve_images(&mut self, store: &mut [u8], kernels: &KernelSet) -> Result<Infallible, Error<S::Error>> {
        let room = store.len();
        let mut pending = self.answer::<Image<'_>>(&[], room)?;
        loop {
            let (sequence, request) = pending;
            let image = match request {
                StoreRequest::Upload { offset } => write(store, offset, self.channel.data()).map(|()| None),
                StoreRequest::Load { length } => span(store, 0, length)
                    .and_then(|bytes| Image::load(bytes, kernels).map(Some).map_err(Refusal::Load)),
            };
            self.reply(sequence, image.map(drop))?;
            pending = self.answer(image.ok().flatten().as_ref().as_slice(), room)?;
        }
    }

    /// Answers requests until one is for the store, which has `room` bytes.
    fn answer<P: Program + ?Sized>(
        &mut self,
        programs: &[&P],
        room: usize,
    ) -> Result<(u16, StoreRequest), Error<S::Error>> {
        loop {
            let header = self.next_request()?;
            let sequence = header.sequence;
            let repeated = self.last_run.take().filter(|(last, _)| *last == sequence);
            let outcome = match Request::decode(&header).filter(|_| header.version == VERSION) {
                None => Err(Refusal::Unknown),
                Some(Request::Hello) => {
                    self.in_session = true;
                    let capacity = [Channel::<S, N>::DATA, room, self.ram.len(), 0].map(|bytes| bytes as u32);
                    self.channel.send(Header::new(Header::REPLY, sequence, capacity), &[])?;
                    continue;
                }
                Some(_) if !self.in_session => Err(Refusal::Restarted),
                Some(Request::Upload { offset }) => return Ok((sequence, StoreRequest::Upload { offset })),
                Some(Request::Load { length }) => return Ok((sequence, StoreRequest::Load { length })),
                Some(Request::Write { offset }) => write(self.ram, offset, self.channel.data()),
                Some(Request::Read { offset, length }) => match span(self.ram, offset, length) {
                    Ok(bytes) => {
                        self.channel.send(Header::new(Header::REPLY, sequence, [0; 4]), bytes)?;
                        continue;
                    }
                    Err(refusal) => Err(refusal),
                },
                Some(Request::Run(job)) => {
                    let outcome = repeated.map_or_else(|| run(programs, job, self.ram), |(_, outcome)| outcome);
                    self.last_run = Some((sequence, outcome));
                    outcome
                }
            };
            self.reply(sequence, outcome)?;
        }
    }

    /// Waits through silence, damaged frames, and echoes of the server's own.
    fn next_request(&mut self) -> Result<Header, Error<S::Error>> {
        loop {
            match self.channel.receive() {
                Ok(Some(header)) if !header.is_reply() => return Ok(header),
                Ok(_) => {}
                Err(Error::Io(error)) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::InvalidData) => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn reply(&mut self, sequence: u16, outcome: Result<(), Refusal>) -> Result<(), Error<S::Error>> {
        let (header, data) = match &outcome {
            Ok(()) => (Header::new(Header::REPLY, sequence, [0; 4]), &[][..]),
            Err(refusal) => refusal.encode(sequence),
        };
        self.channel.send(header, data)
    }
}

fn span(memory: &mut [u8], offset: u32, length: u32) -> Result<&mut [u8], Refusal> {
    let too_large = Refusal::TooLarge { need: offset.saturating_add(length), have: memory.len() as u32 };
    memory.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..length as usize)).ok_or(too_large)
}

fn write(memory: &mut [u8], offset: u32, data: &[u8]) -> Result<(), Refusal> {
    span(memory, offset, data.len() as u32)?.iter_mut().zip(data).for_each(|(to, from)| *to = *from);
    Ok(())
}

fn run<P: Program + ?Sized>(programs: &[&P], job: Job, ram: &mut [u8]) -> Result<(), Refusal> {
    let program =
        *programs.iter().find(|program| program.about().fingerprint == job.program).ok_or(Refusal::NoProgram)?;
    let about = program.about();
    let schedule = match job.function {
        Some(index) => program.function(index).ok_or(Refusal::NoProgram)?.schedule,
        None => about.reset,
    };
    let ram = span(ram, job.offset, about.limits.arena.saturating_add(about.limits.state))?;
    let (arena, state) = ram.split_at_mut_checked(about.limits.arena as usize).unwrap_or_default();
    let memory =
        Memory::new(program.constants(), state, arena).map_err(|fault| RunError { step: schedule.start, fault });
    memory.and_then(|memory| Cursor::new(schedule).finish(program, &memory)).map_err(Refusal::Run)
}
