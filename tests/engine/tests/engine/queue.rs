use std::cell::RefCell;

use tinwork::engine::{Queue, Request, Ticket};

use super::*;

/// The first value of each result, by ticket, in the order of completion.
#[derive(Default)]
struct Log(RefCell<Vec<(u32, Result<f32, Error>)>>);

impl Log {
    fn handler(&self) -> impl Fn(Ticket, Result<Outputs<'_, '_, motion::Program>, Error>) {
        |ticket, result| self.0.borrow_mut().push((ticket.0, result.and_then(first).map(|values| values[0])))
    }
}

#[test]
fn streams_follow_the_hint_the_memory_and_the_depth() {
    let streams = |room, hint| {
        Queue::<_, Tensor<'_>, 3>::new(MOTION, &mut arenas(MOTION, room), hint).map(|queue| queue.streams())
    };
    assert_eq!([streams(4, 2), streams(2, 3), streams(5, 5), streams(2, 0)], [2, 2, 3, 1].map(Ok));
    assert!(matches!(streams(0, 1), Err(Error::TooSmall { have: 0, .. })));
}

#[test]
fn a_full_queue_gives_the_request_back_and_keeps_each_context_in_order() -> Result<(), Error> {
    let (log, mut memory, contexts) =
        (Log::default(), arenas(MOTION, 3), [(); 2].map(|()| RefCell::new(context(MOTION))));
    let (handler, observe) = (log.handler(), MOTION.function("observe")?);
    let queue = Queue::<_, _, 4>::new(MOTION, &mut memory, 3)?;
    let submit = |context: usize| queue.submit(Request::new(observe, vector(STEP)).on(&contexts[context]), &handler);
    assert_eq!([0, 0, 0, 1].map(|context| submit(context).unwrap().0), [0, 1, 2, 3]);
    let refused = submit(1).unwrap_err();
    assert_eq!(refused.to_string(), "the queue is full, with 4 requests in flight");
    queue.drain();
    queue.submit(refused.request, &handler)?;
    queue.drain();
    assert_eq!(log.0.take(), [(0, Ok(1.0)), (3, Ok(1.0)), (1, Ok(2.0)), (2, Ok(3.0)), (4, Ok(2.0))]);
    Ok(())
}

#[test]
fn streams_take_turns() -> Result<(), Error> {
    let (log, mut memory, contexts) =
        (Log::default(), arenas(MOTION, 2), [(); 2].map(|()| RefCell::new(context(MOTION))));
    let (handler, mut trace) = (log.handler(), Trace::default());
    let queue = Queue::<_, _, 2>::new(MOTION, &mut memory, 2)?;
    for context in &contexts {
        queue.submit(Request::new(MOTION.function(0)?, vector(STEP)).on(context), &handler)?;
    }
    (0..4).for_each(|_| _ = queue.advance_traced(&mut trace));
    assert_eq!(trace.1, [0, 0, 1, 1]);
    Ok(())
}

#[test]
fn failed_cancelled_and_held_up_requests_are_all_reported() -> Result<(), Error> {
    let (log, mut memory, context) = (Log::default(), arenas(MOTION, 1), RefCell::new(context(MOTION)));
    let (handler, observe) = (log.handler(), MOTION.function("observe")?);
    let queue = Queue::<_, _, 4>::new(MOTION, &mut memory, 1)?;
    let held = context.borrow();
    queue.submit(Request::new(observe, vector(STEP)).on(&context), &handler)?;
    queue.submit(Request::new(observe, vector(STEP)), &handler)?;
    queue.drain();
    drop(held);
    queue.drain();
    let ticket = queue.submit(Request::new(MOTION.function("classify")?, vector(STEP)).on(&context), &handler)?;
    _ = queue.advance();
    assert!(queue.cancel(ticket) && !queue.cancel(ticket) && context.borrow().is_interrupted());
    assert_eq!(log.0.take(), [(1, Err(Error::NeedsContext)), (0, Ok(1.0)), (2, Err(Error::Cancelled))]);
    Ok(())
}

#[test]
fn replies_can_be_awaited_in_any_order_or_dropped() -> Result<(), Error> {
    let (mut memory, context, observe) =
        (arenas(MOTION, 1), RefCell::new(context(MOTION)), MOTION.function("observe")?);
    let queue = Queue::<_, _, 3, _>::new(MOTION, &mut memory, 1)?;
    let request = || queue.request(Request::new(observe, vector(STEP)).on(&context), first);
    let (early, dropped, late) = (request()?, request()?, request()?);
    assert!(request().is_err());
    drop(dropped);
    assert_eq!(pollster::block_on(async { [late.await, early.await] }), [Ok(vec![3.0, 0.0, 1.5]), Ok(STEP.into())]);
    assert_eq!(queue.in_flight(), 0);
    Ok(())
}
