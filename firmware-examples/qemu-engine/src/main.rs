//! Two sensors share one stateful classifier. Each has a context, and their requests interleave on two streams.
//!
//! It prints a line for each result: the ticket, the output's bytes in hexadecimal, and the best label.

#![no_std]
#![no_main]

mod samples;

use core::cell::{Cell, RefCell};

use semihosting::{process, sys::arm_compat::sys_writec};
use tinwork::{
    Engine,
    engine::{Error, Give, Inputs, Outputs, Queue, Request, Ticket},
    linked::Arena,
    tensor::Tensor,
};

tinwork::include_model!(motion);

/// A request's own copy of its input, if it has one.
struct Sample(Option<[f32; 3]>);

impl Inputs for Sample {
    fn each(&self, give: Give<'_>) -> Result<(), Error> {
        self.0.iter().try_for_each(|sample| give("sample".into(), Tensor::from_slice(&[3], sample)?))
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    process::exit(run().is_err().into())
}

fn run() -> Result<(), Error> {
    let engine = Engine::new(&motion::Program);
    let (observe, classify) = (engine.function("observe")?, engine.function("classify")?);
    let mut streams = Arena::<{ 2 * motion::ARENA_BYTES }>::new();
    let [mut left, mut right] = [const { Arena::<{ motion::STATE_BYTES }>::new() }; 2];
    let context = |state| engine.context(state).map(RefCell::new);
    let sensors = [context(left.bytes_mut().as_mut_slice())?, context(right.bytes_mut().as_mut_slice())?];

    let outcome = Cell::new(Ok(()));
    let report = |ticket, result: Result<Outputs<'_, '_, _>, Error>| {
        outcome.set(outcome.get().and(result.and_then(|outputs| print(ticket, &outputs))));
    };
    let queue = Queue::<_, _, 4>::new(engine, streams.bytes_mut(), 2)?;
    for moment in samples::SAMPLES {
        for (sensor, sample) in sensors.iter().zip(moment) {
            queue.submit(Request::new(observe, Sample(Some(sample))).on(sensor), &report)?;
            queue.submit(Request::new(classify, Sample(None)).on(sensor), &report)?;
        }
        queue.drain();
    }
    outcome.get()
}

fn print(ticket: Ticket, outputs: &Outputs<'_, '_, motion::Program>) -> Result<(), Error> {
    let hex = |byte: &u8| [byte >> 4, byte & 15].map(|digit| digit + if digit < 10 { b'0' } else { b'a' - 10 });
    let (output, [best]) = (outputs.get(0)?, outputs.top()?);
    let line = hex(&(ticket.0 as u8)).into_iter().chain(*b" ").chain(output.as_bytes()?.iter().flat_map(hex));
    line.chain(*b" ").chain(best.label.bytes()).chain(*b"\n").for_each(sys_writec);
    Ok(())
}

/// Nothing defines the function that this calls, so the firmware links only if none of it can panic.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn the_firmware_can_panic() -> !;
    }
    the_firmware_can_panic()
}
