//! The engine, on loaded and on linked models.

#![allow(clippy::result_large_err, reason = "a refusal carries its request")]

mod conformer;
mod contexts;
mod firmware;
mod generated;
mod queue;
mod sessions;
mod streams;

use tinwork::{
    Engine, Program,
    engine::{Error, Outputs},
    tensor::{DType, Tensor, TensorMut},
};
use tinwork_compiler::{Core, graph::TensorType};
use tinwork_engine_tests::*;

const MOTION: Engine<'static, motion::Program> = Engine::new(&motion::Program);
const STEP: &[f32] = &[1.0, 0.0, 0.5];

fn message<T>(result: Result<T, Error>) -> String {
    result.err().expect("it should fail").to_string()
}

fn first(outputs: Outputs<'_, '_, impl Program>) -> Result<Vec<f32>, Error> {
    outputs.get(0).map(reals)
}

/// The positions of the steps that have begun and ended.
#[derive(Default)]
struct Trace(Vec<u32>, Vec<u32>);

impl tinwork::schedule::Tracer for Trace {
    fn begin(&mut self, step: u32) {
        assert_eq!(self.0, self.1);
        self.0.push(step);
    }

    fn end(&mut self, step: u32) {
        self.1.push(step);
    }
}
