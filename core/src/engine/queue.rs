//! Submitted requests, which share a pool of streams.

use core::{
    cell::{Cell, RefCell, RefMut},
    mem,
    pin::Pin,
    task::{self, Poll},
};

use heapless::Vec;

use super::{
    Engine, Error, Inputs, Outputs, Refused, Request, Role, Run, Session, Ticket, region, request::AnyContext,
};
use crate::{
    Program,
    schedule::{Cursor, Progress, Tracer},
};

/// Is called once for each request that it was submitted with, when that has finished, failed or been cancelled.
pub type Handler<'a, P> = &'a dyn Fn(Ticket, Result<Outputs<'a, '_, P>, Error>);

/// Takes what a [`Reply`] needs from the outputs, so that their stream can go on to the next request.
pub type Reader<'a, P, R> = fn(Outputs<'a, '_, P>) -> Result<R, Error>;

/// Up to `DEPTH` requests in flight, with inputs `I`, on a pool of streams. Its futures give an `R`.
///
/// A stream is an arena. The streams take a step each in turn, so a short request need not wait for a long one.
/// Requests start in the order of their submission, and those on one context also finish in it.
///
/// Steps run only within [`advance`](Self::advance), [`drain`](Self::drain) and the polling of a [`Reply`]. Any number
/// of tasks on one executor can share a queue.
pub struct Queue<'a, P, I, const DEPTH: usize, R = ()> {
    /// In the order of their submission.
    entries: RefCell<Vec<Entry<'a, P, I, R>, DEPTH>>,
    arenas: RefCell<&'a mut [u8]>,
    stride: usize,
    streams: usize,
    /// The stream whose turn it is.
    turn: Cell<usize>,
    next_ticket: Cell<u32>,
}

struct Entry<'a, P, I, R> {
    ticket: Ticket,
    request: Request<'a, P, I>,
    recipient: Recipient<'a, P, R>,
    stage: Stage<'a, R>,
}

enum Recipient<'a, P, R> {
    Handler(Handler<'a, P>),
    Reply(Reader<'a, P, R>),
    /// The reply was dropped.
    Nobody,
}

enum Stage<'a, R> {
    Waiting,
    Running { stream: usize, cursor: Cursor, context: Option<RefMut<'a, AnyContext<'a>>> },
    Finished(Result<R, Error>),
}

impl<'a, P: Program, I: Inputs, const DEPTH: usize, R> Queue<'a, P, I, DEPTH, R> {
    /// Cuts aligned `memory` into as many streams as it holds, up to `concurrency` and to `DEPTH`, and at least one.
    pub fn new(engine: Engine<'a, P>, memory: &'a mut [u8], concurrency: usize) -> Result<Self, Error> {
        const { assert!(DEPTH > 0, "a queue needs room for a request") };
        let stride = engine.arena_bytes();
        region(Role::Arena, memory, stride)?;
        let streams = memory.len().checked_div(stride).unwrap_or(DEPTH).min(concurrency.max(1)).min(DEPTH);
        let (entries, arenas) = (RefCell::new(Vec::new()), RefCell::new(memory));
        Ok(Self { entries, arenas, stride, streams, turn: Cell::new(0), next_ticket: Cell::new(0) })
    }

    /// The number of requests that can run at once.
    pub fn streams(&self) -> usize {
        self.streams
    }

    /// The requests that have been accepted, and whose results have not been handed over.
    pub fn in_flight(&self) -> usize {
        self.entries.try_borrow().map_or(DEPTH, |entries| entries.len())
    }

    /// Accepts a request whose result goes to `handler`, or gives it back if the queue is full.
    pub fn submit(
        &self,
        request: Request<'a, P, I>,
        handler: Handler<'a, P>,
    ) -> Result<Ticket, Refused<Request<'a, P, I>>> {
        self.accept(request, Recipient::Handler(handler))
    }

    /// Accepts a request and returns a future of what `read` makes of its outputs, or gives it back if the queue is full.
    pub fn request(
        &self,
        request: Request<'a, P, I>,
        read: Reader<'a, P, R>,
    ) -> Result<Reply<'_, 'a, P, I, DEPTH, R>, Refused<Request<'a, P, I>>> {
        self.accept(request, Recipient::Reply(read)).map(|ticket| Reply { queue: self, ticket })
    }

    /// Ends an unfinished request with [`Error::Cancelled`], and says whether there was one.
    ///
    /// If it had started, its context is [interrupted](super::Context::is_interrupted).
    pub fn cancel(&self, ticket: Ticket) -> bool {
        let Ok(entries) = self.entries.try_borrow_mut() else { return false };
        let index = entries.iter().position(|entry| entry.ticket == ticket && !entry.is_finished());
        index.map(|index| Self::deliver(entries, index, Err(Error::Cancelled))).is_some()
    }

    /// Runs one step of one request. It is done if there was none that could run.
    pub fn advance(&self) -> Progress {
        self.advance_traced(&mut ())
    }

    /// As [`advance`](Self::advance), with the step between calls to `tracer`.
    pub fn advance_traced(&self, tracer: &mut impl Tracer) -> Progress {
        // A handler that calls back finds the arenas in use.
        let (Ok(mut arenas), Ok(mut entries)) = (self.arenas.try_borrow_mut(), self.entries.try_borrow_mut()) else {
            return Progress::Done;
        };
        let mut streams = (self.turn.get()..self.streams).chain(0..self.turn.get());
        let Some((stream, index)) = streams.find_map(|stream| Some((stream, Self::work_for(&entries, stream)?))) else {
            return Progress::Done;
        };
        self.turn.set(stream + 1);
        let arena = arenas.get_mut(stream * self.stride..(stream + 1) * self.stride).unwrap_or_default();
        let Some(entry) = entries.get_mut(index) else { return Progress::Done };
        let (function, progress) = (entry.request.function, entry.advance(stream, arena, tracer));
        if progress != Ok(Progress::Running) {
            Self::deliver(entries, index, progress.map(|_| Outputs::new(function, arena)));
        }
        Progress::Running
    }

    /// Runs every request, except those that wait for a context which the caller has borrowed.
    pub fn drain(&self) {
        while self.advance() != Progress::Done {}
    }

    fn accept(
        &self,
        request: Request<'a, P, I>,
        recipient: Recipient<'a, P, R>,
    ) -> Result<Ticket, Refused<Request<'a, P, I>>> {
        let refuse = |request| Refused { request, limit: DEPTH };
        let Ok(mut entries) = self.entries.try_borrow_mut() else { return Err(refuse(request)) };
        let ticket = Ticket(self.next_ticket.get());
        entries
            .push(Entry { ticket, request, recipient, stage: Stage::Waiting })
            .map_err(|full| refuse(full.request))?;
        self.next_ticket.set(ticket.0.wrapping_add(1));
        Ok(ticket)
    }

    /// The entry that is running on `stream`, or else the first that can start.
    ///
    /// A running request holds its context, so of those that wait for it the earliest is the first to find it free.
    fn work_for(entries: &[Entry<'a, P, I, R>], stream: usize) -> Option<usize> {
        let is_running =
            |entry: &Entry<_, _, _>| matches!(entry.stage, Stage::Running { stream: on, .. } if on == stream);
        let can_start = |entry: &Entry<_, _, _>| {
            matches!(entry.stage, Stage::Waiting)
                && entry.request.context.is_none_or(|cell| cell.try_borrow_mut().is_ok())
        };
        entries.iter().position(is_running).or_else(|| entries.iter().position(can_start))
    }

    fn deliver(
        mut entries: RefMut<'_, Vec<Entry<'a, P, I, R>, DEPTH>>,
        index: usize,
        result: Result<Outputs<'a, '_, P>, Error>,
    ) {
        let Some(entry) = entries.get_mut(index) else { return };
        match entry.recipient {
            Recipient::Reply(read) => entry.stage = Stage::Finished(result.and_then(read)),
            Recipient::Nobody => drop(entries.remove(index)),
            Recipient::Handler(handler) => {
                // The handler finds the context free, and room for another request.
                let ticket = entries.remove(index).ticket;
                drop(entries);
                handler(ticket, result);
            }
        }
    }
}

impl<P: Program, I: Inputs, R> Entry<'_, P, I, R> {
    fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished(_))
    }

    fn advance(&mut self, stream: usize, arena: &mut [u8], tracer: &mut impl Tracer) -> Result<Progress, Error> {
        let Request { function, context: cell, ref inputs } = self.request;
        let (cursor, mut context) = match mem::replace(&mut self.stage, Stage::Waiting) {
            Stage::Running { cursor, context, .. } => (Some(cursor), context),
            _ => (None, cell.and_then(|cell| cell.try_borrow_mut().ok())),
        };
        let state = context.as_mut().map(|context| context.lend(function.program.about().fingerprint)).transpose()?;
        let mut session;
        let mut run = match cursor {
            Some(cursor) => Run { function, arena, state, cursor },
            None => {
                session = Session::new(function, arena, state)?;
                session.set_all(inputs)?;
                session.start()?
            }
        };
        let (progress, cursor) = (run.advance_traced(tracer), run.cursor);
        self.stage = Stage::Running { stream, cursor, context };
        progress
    }
}

/// The future result of a request. Each poll advances the whole queue by a step, then lets other tasks run.
///
/// Dropping it discards the result, but the request still runs; to stop that, [cancel](Queue::cancel) it.
#[must_use = "dropping a reply discards its result"]
pub struct Reply<'q, 'a, P, I, const DEPTH: usize, R> {
    queue: &'q Queue<'a, P, I, DEPTH, R>,
    ticket: Ticket,
}

impl<P, I, const DEPTH: usize, R> Reply<'_, '_, P, I, DEPTH, R> {
    /// Names its request.
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// Takes the result if there is one. Otherwise it leaves the request to nobody, if `is_abandoned`.
    fn take(&self, is_abandoned: bool) -> Option<Result<R, Error>> {
        let mut entries = self.queue.entries.try_borrow_mut().ok()?;
        let index = entries.iter().position(|entry| entry.ticket == self.ticket)?;
        let entry = entries.get_mut(index)?;
        if let Stage::Finished(result) = &mut entry.stage {
            let result = mem::replace(result, Err(Error::Cancelled));
            entries.remove(index);
            return Some(result);
        }
        if is_abandoned {
            entry.recipient = Recipient::Nobody;
        }
        None
    }
}

impl<P: Program, I: Inputs, const DEPTH: usize, R> Future for Reply<'_, '_, P, I, DEPTH, R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        if let Some(result) = self.take(false) {
            return Poll::Ready(result);
        }
        _ = self.queue.advance();
        task.waker().wake_by_ref();
        Poll::Pending
    }
}

impl<P, I, const DEPTH: usize, R> Drop for Reply<'_, '_, P, I, DEPTH, R> {
    fn drop(&mut self) {
        self.take(true);
    }
}
