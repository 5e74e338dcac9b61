use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Barrier, Mutex, mpsc},
    thread,
};

use tinwork_sim::streams::{Capacity, Pool, Request};

use super::*;

#[test]
fn a_batch_larger_than_the_bound_comes_back_in_order() -> Result<(), Error> {
    let engine = load(graphs::identity("main", TensorType::new(DType::I16, [])).unwrap(), Core::Host);
    let (function, inputs) = (engine.function(0)?, Vec::from_iter((0..500).chain([1 << 20, 7])));
    let results = thread::scope(|scope| {
        let pool = Pool::new(scope, engine, Capacity { concurrency: 3, in_flight: 4 });
        pool.batch(inputs.iter().map(|input| Request::new(function, Tensor::from_scalar(input))), first)
    });
    let expected = inputs.iter().map(|input| (*input < 1 << 15).then(|| vec![*input as f32]));
    assert!(results.into_iter().map(Result::ok).eq(expected));
    Ok(())
}

#[test]
fn requests_on_one_context_keep_their_order() -> Result<(), Error> {
    let (observe, contexts) = (MOTION.function("observe")?, [(); 3].map(|()| Mutex::new(context(MOTION))));
    let requests = (0..45).map(|index| Request::new(observe, vector(STEP)).on(&contexts[index / 15]));
    let totals = thread::scope(|scope| Pool::new(scope, MOTION, Capacity::streams(4)).batch(requests, first));
    assert!(totals.into_iter().map(|total| total.unwrap()[0]).eq((0..45).map(|index| (index % 15 + 1) as f32)));
    Ok(())
}

#[test]
fn streams_run_at_once() -> Result<(), Error> {
    let (observe, contexts) = (MOTION.function("observe")?, [(); 2].map(|()| Mutex::new(context(MOTION))));
    let requests = contexts.iter().map(|context| Request::new(observe, vector(STEP)).on(context));
    let both = Barrier::new(2);
    let results = thread::scope(|scope| {
        Pool::new(scope, MOTION, Capacity::streams(2)).batch(requests, |_| Ok(both.wait().is_leader()))
    });
    assert_ne!(results[0], results[1]);
    Ok(())
}

#[test]
fn a_full_pool_refuses_and_a_dropped_one_finishes_its_work() -> Result<(), Error> {
    let (observe, context) = (MOTION.function("observe")?, Mutex::new(context(MOTION)));
    let (request, (sender, receiver)) = (|| Request::new(observe, vector(STEP)).on(&context), mpsc::channel());
    let reply = thread::scope(|scope| {
        let (pool, _held) = (Pool::new(scope, MOTION, Capacity { concurrency: 2, in_flight: 2 }), context.lock());
        pool.submit(request(), |result| sender.send(result.and_then(first)).unwrap())?;
        let reply = pool.request(request(), first);
        assert_eq!(pool.request(request(), first).err().map(Error::from), Some(Error::Full(2)));
        reply.map_err(Error::from)
    })?;
    assert_eq!((receiver.try_recv().unwrap()?[0], pollster::block_on(reply)?[0]), (1.0, 2.0));
    Ok(())
}

#[test]
fn a_panic_in_a_handler_loses_no_other_request() -> Result<(), Error> {
    let (observe, context) = (MOTION.function("observe")?, Mutex::new(context(MOTION)));
    let (request, mut results) = (|| Request::new(observe, vector(STEP)).on(&context), Vec::new());
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        thread::scope(|scope| {
            let pool = Pool::new(scope, MOTION, Capacity::streams(1));
            results.push(pool.request(request(), |_| panic!("on purpose")).unwrap().wait());
            results.push(pool.request(request(), first).unwrap().wait());
        });
    }));
    assert!(outcome.is_err());
    assert_eq!(results, [Err(Error::Cancelled), Ok(vec![2.0, 0.0, 1.0])]);
    Ok(())
}
