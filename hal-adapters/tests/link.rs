//! Both ends of the link, joined by a wire that can lose, garble and delay bytes.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use embedded_io::{ErrorKind, ErrorType, Read, Write};
use tinwork::{
    Core, Fault, Program,
    image::format::checksum,
    program::{About, Port, Signature, StepInfo},
    schedule::{Aligned, Cursor, Limits, Memory, RunError, Schedule},
};
use tinwork_hal::link::{Capacity, Client, Error, Job, OVERHEAD, Refusal, Server, VERSION};

const FRAME: usize = 128;
const RAM: usize = 4096;
const JOB: Job = Job { program: 7, function: Some(0), offset: 0 };

/// Counts its runs. Its second function fails.
#[derive(Default)]
struct Counter(RefCell<u32>);

impl Program for Counter {
    fn about(&self) -> About<'_> {
        let (limits, reset) = (Limits { arena: 64, ..Limits::default() }, Schedule::default());
        About { core: Core::Host, compiler: "", description: "", fingerprint: JOB.program, limits, reset }
    }

    fn constants(&self) -> &[u8] {
        &[]
    }

    fn function(&self, index: u32) -> Option<Signature<'_>> {
        let schedule = Schedule { start: index, end: index + 1, loop_limit: 0 };
        (index < 2).then_some(Signature { name: "", inputs: 0..0, outputs: 0..0, schedule })
    }

    fn port(&self, _: u32) -> Option<Port<'_>> {
        None
    }

    fn step(&self, _: u32) -> Option<StepInfo<'_>> {
        None
    }

    fn metadata(&self, _: u32) -> Option<(&str, &[u8])> {
        None
    }

    fn execute(&self, step: u32, _: &mut Cursor, _: &Memory<'_>) -> Result<(), Fault> {
        *self.0.borrow_mut() += 1;
        if step == 0 { Ok(()) } else { Err(Fault::Domain) }
    }
}

type Queue = Rc<RefCell<VecDeque<u8>>>;

/// One end of a wire on which one byte in `odds` is lost, garbled or doubled.
#[derive(Clone)]
struct End {
    incoming: Queue,
    outgoing: Queue,
    odds: u32,
    random: fastrand::Rng,
}

impl ErrorType for End {
    type Error = ErrorKind;
}

impl Read for End {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        Ok(std::io::Read::read(&mut *self.incoming.borrow_mut(), bytes).unwrap())
    }
}

impl Write for End {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let count = self.random.usize(1..=bytes.len());
        for &byte in &bytes[..count] {
            let mut wire = self.outgoing.borrow_mut();
            match self.random.u32(..self.odds) {
                0 => wire.extend((0..self.random.u8(..3)).map(|_| self.random.u8(..))),
                _ => wire.push_back(byte),
            }
        }
        Ok(count)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

/// The desk's end. A read gives the device its turn, unless the device is late.
struct Desk<'a> {
    end: End,
    server: Server<'a, End, FRAME>,
    program: &'a Counter,
}

impl ErrorType for Desk<'_> {
    type Error = ErrorKind;
}

impl Read for Desk<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        if self.end.random.u32(..self.end.odds / 40) != 0 {
            assert_eq!(self.server.serve(&[self.program]), Err(Error::Closed));
        }
        self.end.read(bytes).and_then(|count| if count == 0 { Err(ErrorKind::TimedOut) } else { Ok(count) })
    }
}

impl Write for Desk<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        self.end.write(bytes)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

fn connect(program: &Counter, odds: u32, seed: u64) -> Client<Desk<'_>, 1024> {
    let mut random = fastrand::Rng::with_seed(seed);
    let device = End { incoming: Queue::default(), outgoing: Queue::default(), odds, random: random.fork() };
    let end = End { incoming: device.outgoing.clone(), outgoing: device.incoming.clone(), odds, random };
    let ram = Box::leak(Box::new(Aligned([0; RAM])));
    Client::new(Desk { end, server: Server::new(device, &mut ram.0), program }, 50)
}

#[test]
fn a_bad_wire_loses_no_data_and_repeats_no_run() {
    for seed in 0..20 {
        let program = Counter::default();
        let mut client = connect(&program, 200, seed);
        assert_eq!(client.hello(), Ok(Capacity { frame: (FRAME - OVERHEAD) as u32, image: 0, ram: RAM as u32 }));
        let (sent, mut received) = ((0..=255).cycle().take(1000).collect::<Vec<u8>>(), vec![0; 1000]);
        client.write(3, &sent).unwrap();
        client.read(3, &mut received).unwrap();
        assert_eq!(received, sent);
        for runs in 1..=50 {
            client.run(JOB).unwrap();
            let failed = Refusal::Run(RunError { step: 1, fault: Fault::Domain });
            assert_eq!(client.run(Job { function: Some(1), ..JOB }), Err(Error::Refused(failed)));
            assert_eq!(*program.0.borrow(), 2 * runs);
        }
    }
}

#[test]
fn bad_requests_are_refused_and_the_session_goes_on() {
    let program = Counter::default();
    let mut client = connect(&program, u32::MAX, 0);
    assert_eq!(client.run(JOB), Err(Error::Refused(Refusal::Restarted)));
    client.hello().unwrap();
    let too_large = |need| Err(Error::Refused(Refusal::TooLarge { need, have: RAM as u32 }));
    assert_eq!(client.write(4090, &[0; 7]), too_large(4097));
    assert_eq!(client.read(u32::MAX, &mut [0; 2]), too_large(u32::MAX));
    assert_eq!(client.run(Job { offset: 4048, ..JOB }), too_large(4112));
    assert_eq!(client.run(Job { program: 8, ..JOB }), Err(Error::Refused(Refusal::NoProgram)));
    assert_eq!(client.run(Job { function: Some(2), ..JOB }), Err(Error::Refused(Refusal::NoProgram)));
    let misaligned = Refusal::Run(RunError { step: 0, fault: Fault::Misaligned });
    assert_eq!(client.run(Job { offset: 4, ..JOB }), Err(Error::Refused(misaligned)));
    assert_eq!(client.load(&[1, 2, 3]), Err(Error::Refused(Refusal::Unknown)));
    assert_eq!((client.run(JOB), *program.0.borrow()), (Ok(()), 1));
}

#[test]
fn a_dead_wire_and_another_version_are_named() {
    let program = Counter::default();
    assert_eq!(connect(&program, 40, 0).hello(), Err(Error::NoAnswer));

    let mut client = connect(&program, u32::MAX, 0);
    let reply = [&[VERSION + 1, 0x81, 1, 0][..], &[0; 16]].concat();
    client.stream().end.incoming.borrow_mut().extend([&reply[..], &checksum(&reply).to_le_bytes(), &[0xc0]].concat());
    assert_eq!(client.hello(), Err(Error::Version(VERSION + 1)));
}
