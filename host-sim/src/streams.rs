//! A pool of execution streams, each a thread with an arena.
//!
//! It is to threads what [`tinwork::engine::Queue`] is to one core, and each request is a [`Session`] of the same engine.
//!
//! [`Session`]: tinwork::engine::Session

use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    pin::Pin,
    ptr,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    task::{self, Poll},
    thread::{self, Scope},
};

use futures_channel::oneshot;
use tinwork::{
    Engine, Program,
    engine::{self, Error, Function, Give, Inputs, Outputs, Refused},
};
use tinwork_compiler::AlignedBytes;

use crate::Array;

/// A context on the heap, as `engine.context(AlignedBytes::zeroed(engine.state_bytes()))` makes it.
pub type Context = engine::Context<AlignedBytes>;

impl Inputs for Array {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        self.tensor().each(give)
    }
}

/// How much a [`Pool`] does at once. A zero counts as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// The number of streams, if as many requests may be in flight.
    pub concurrency: usize,
    /// The most requests that may be waiting or running.
    pub in_flight: usize,
}

impl Capacity {
    /// This many streams, and enough work in flight to keep them busy.
    pub const fn streams(concurrency: usize) -> Self {
        Self { concurrency, in_flight: concurrency.saturating_mul(64) }
    }
}

/// A stream for each processor.
impl Default for Capacity {
    fn default() -> Self {
        Self::streams(thread::available_parallelism().map_or(1, usize::from))
    }
}

/// One run to be done.
pub struct Request<'a, P, I> {
    function: Function<'a, P>,
    context: Option<&'a Mutex<Context>>,
    /// Its inputs, which are read when it gets a stream.
    pub inputs: I,
}

impl<'a, P: Program, I: Inputs> Request<'a, P, I> {
    /// A request to run `function` on `inputs`.
    pub fn new(function: Function<'a, P>, inputs: I) -> Self {
        Self { function, context: None, inputs }
    }

    /// Runs it with this state, after every earlier request on it. The pool holds the lock while the request runs.
    #[must_use]
    pub fn on(self, context: &'a Mutex<Context>) -> Self {
        Self { context: Some(context), ..self }
    }

    fn run<'m>(&self, arena: &'m mut [u8]) -> Result<Outputs<'a, 'm, P>, Error> {
        let mut context = self.context.map(lock);
        let mut session = match context.as_deref_mut() {
            Some(context) => self.function.session_with(arena, context)?,
            None => self.function.session(arena)?,
        };
        session.predict(&self.inputs)?;
        Ok(Outputs::new(self.function, arena))
    }
}

/// Streams that run requests until the pool is dropped and every accepted one is done.
pub struct Pool<'a> {
    shared: Arc<Shared<'a>>,
    streams: usize,
    limit: usize,
}

#[derive(Default)]
struct Shared<'a> {
    board: Mutex<Board<'a>>,
    work: Condvar,
    room: Condvar,
}

#[derive(Default)]
struct Board<'a> {
    waiting: VecDeque<Job<'a>>,
    /// The addresses of the contexts that streams are serving.
    busy: Vec<usize>,
    in_flight: usize,
    /// The places still to come free before batches are told of them.
    until_refill: usize,
    is_closed: bool,
}

struct Job<'a> {
    context: Option<usize>,
    run: Task<'a>,
}

type Task<'a> = Box<dyn FnOnce(&mut [u8]) + Send + 'a>;

/// A request's place among those in flight.
struct Permit<'a>(Arc<Shared<'a>>);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut board = lock(&self.0.board);
        board.in_flight -= 1;
        if let Some(places) = board.until_refill.checked_sub(1) {
            board.until_refill = places;
            if places == 0 {
                drop(board);
                self.0.room.notify_all();
            }
        }
    }
}

impl<'a> Pool<'a> {
    /// Starts the streams in `scope`, which waits for them and passes on any panic of a handler.
    pub fn new(scope: &'a Scope<'a, '_>, engine: Engine<'_, impl Program>, capacity: Capacity) -> Self {
        let (shared, limit) = (Arc::<Shared<'a>>::default(), capacity.in_flight.max(1));
        let streams = capacity.concurrency.clamp(1, limit);
        for _ in 0..streams {
            let (shared, mut arena) = (Arc::clone(&shared), AlignedBytes::zeroed(engine.arena_bytes()));
            scope.spawn(move || shared.serve(&mut arena));
        }
        Self { shared, streams, limit }
    }

    /// The number of requests that can run at once.
    pub fn streams(&self) -> usize {
        self.streams
    }

    /// Accepts a request whose result goes to `handler`, on its stream's thread, or gives it back if the pool is full.
    pub fn submit<'p: 'a, P: Program + Sync, I: Inputs + Send + 'a>(
        &self,
        request: Request<'p, P, I>,
        handler: impl FnOnce(Result<Outputs<'p, '_, P>, Error>) + Send + 'a,
    ) -> Result<(), Refused<Request<'p, P, I>>> {
        let board = lock(&self.shared.board);
        if board.in_flight >= self.limit {
            return Err(Refused { request, limit: self.limit });
        }
        self.accept(board, request, handler);
        Ok(())
    }

    /// Accepts a request and returns a future of what `read` makes of its outputs, or gives it back if the pool is full.
    pub fn request<'p: 'a, P: Program + Sync, I: Inputs + Send + 'a, R: Send + 'a>(
        &self,
        request: Request<'p, P, I>,
        read: impl FnOnce(Outputs<'p, '_, P>) -> Result<R, Error> + Send + 'a,
    ) -> Result<Reply<R>, Refused<Request<'p, P, I>>> {
        let (sender, receiver) = oneshot::channel();
        self.submit(request, move |result| drop(sender.send(result.and_then(read))))?;
        Ok(Reply(receiver))
    }

    /// Runs all the requests, waiting for room as needed, and returns what `read` makes of each, in their order.
    pub fn batch<'p: 'a, P: Program + Sync + 'p, I: Inputs + Send + 'a, R: Send + 'a>(
        &self,
        requests: impl IntoIterator<Item = Request<'p, P, I>>,
        read: impl FnOnce(Outputs<'p, '_, P>) -> Result<R, Error> + Clone + Send + 'a,
    ) -> Vec<Result<R, Error>> {
        let submit = |request| {
            let ((sender, receiver), read) = (oneshot::channel(), read.clone());
            self.accept(self.wait_for_room(), request, move |result| drop(sender.send(result.and_then(read))));
            Reply(receiver)
        };
        let replies: Vec<_> = requests.into_iter().map(submit).collect();
        // Waiting for the last one first wakes this thread once or twice, not once for each.
        let mut results: Vec<_> = replies.into_iter().rev().map(Reply::wait).collect();
        results.reverse();
        results
    }

    /// Waking a thread costs about as much as a small model's run, so this sleeps until most places have come free.
    fn wait_for_room(&self) -> MutexGuard<'_, Board<'a>> {
        let mut board = lock(&self.shared.board);
        while board.in_flight >= self.limit {
            if board.until_refill == 0 {
                board.until_refill = self.limit - self.limit / 4;
            }
            board = self.shared.room.wait(board).unwrap_or_else(PoisonError::into_inner);
        }
        board
    }

    fn accept<'p: 'a, P: Program + Sync, I: Inputs + Send + 'a>(
        &self,
        mut board: MutexGuard<'_, Board<'a>>,
        request: Request<'p, P, I>,
        handler: impl FnOnce(Result<Outputs<'p, '_, P>, Error>) + Send + 'a,
    ) {
        let (context, permit) = (request.context.map(|mutex| ptr::from_ref(mutex).addr()), Permit(self.shared.clone()));
        let run = Box::new(move |arena: &mut [u8]| {
            let result = request.run(arena);
            // Whoever hears of the result finds room for another request.
            drop(permit);
            handler(result);
        });
        board.in_flight += 1;
        board.waiting.push_back(Job { context, run });
        self.shared.work.notify_one();
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        lock(&self.shared.board).is_closed = true;
        self.shared.work.notify_all();
    }
}

impl<'a> Shared<'a> {
    /// One stream. A panic is put off to the end, so that it loses no other request.
    fn serve(&self, arena: &mut [u8]) {
        let (mut served, mut first_panic) = (None, None);
        while let Some(Job { context, run }) = self.next_job(served) {
            first_panic = first_panic.or(panic::catch_unwind(AssertUnwindSafe(|| run(arena))).err());
            served = context;
        }
        if let Some(payload) = first_panic {
            panic::resume_unwind(payload);
        }
    }

    /// Frees the context just `served`, and waits for the first job whose context is free.
    ///
    /// A stream may end while jobs wait for a busy context, since the stream that frees it comes back for them.
    fn next_job(&self, served: Option<usize>) -> Option<Job<'a>> {
        let mut board = lock(&self.board);
        board.busy.retain(|context| Some(*context) != served);
        loop {
            let is_free = |job: &Job<'_>| job.context.is_none_or(|context| !board.busy.contains(&context));
            if let Some(index) = board.waiting.iter().position(is_free) {
                let job = board.waiting.remove(index)?;
                board.busy.extend(job.context);
                if !board.waiting.is_empty() {
                    self.work.notify_one();
                }
                return Some(job);
            }
            if board.is_closed {
                return None;
            }
            board = self.work.wait(board).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// Poison says nothing new: a context knows when it was interrupted, and no caller's code runs under the board's lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The future result of a request, which runs whether or not this is polled. A panic in it gives [`Error::Cancelled`].
#[must_use = "dropping a reply discards its result"]
pub struct Reply<R>(oneshot::Receiver<Result<R, Error>>);

impl<R> Reply<R> {
    /// Blocks until the result is there.
    pub fn wait(self) -> Result<R, Error> {
        pollster::block_on(self)
    }
}

impl<R> Future for Reply<R> {
    type Output = Result<R, Error>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(task).map(|received| received.unwrap_or(Err(Error::Cancelled)))
    }
}
