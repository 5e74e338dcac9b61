//! Times a batch of 1,000 inputs of a model on one stream and on two.
//!
//! `cargo run --release -p tinwork-sim --example streams -- MODEL`

use std::{
    env,
    error::Error,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use tinwork::{Core, Engine, Image, engine, kernels, tensor::Tensor};
use tinwork_compiler::{Options, compile, graph::TensorType, import};
use tinwork_sim::{
    Array,
    streams::{Capacity, Pool, Request},
};

const CASES: usize = 1000;
const ROUNDS: usize = 5;

/// The bytes of each case's final output.
type Results = Vec<Vec<u8>>;

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(env::args_os().nth(1).ok_or("name a model that has no state")?);
    let options = Options::from(Core::Host);
    let compiled = compile(&import::open(&path, &options.operators)?, &options)?;
    let image = compiled.load(&kernels::ALL)?;
    let case = |case| compiled.functions[0].inputs.iter().map(|port| noise(&port.ty, case)).collect();
    let arrays: Vec<Vec<Array>> = (0..CASES).map(case).collect::<Result<_, _>>()?;
    let cases: Vec<Vec<_>> = arrays.iter().map(|case| case.iter().map(Array::tensor).collect()).collect();

    let mut best = [Duration::MAX; 2];
    let expected = batch(Engine::new(&image), &cases, 1)?;
    for _ in 0..ROUNDS {
        for (streams, best) in (1..).zip(&mut best) {
            let start = Instant::now();
            let results = batch(Engine::new(&image), &cases, streams)?;
            *best = start.elapsed().min(*best);
            assert!(results == expected, "the outputs of {streams} streams differ or are out of order");
        }
    }
    let [one, two] = best;
    println!("{CASES} inputs, best of {ROUNDS}: {one:.1?} on one stream, {two:.1?} on two");
    println!("two streams are {:.2} times as fast", one.div_duration_f64(two));
    Ok(())
}

fn batch(engine: Engine<'_, Image<'_>>, cases: &[Vec<Tensor<'_>>], streams: usize) -> Result<Results, engine::Error> {
    let function = engine.function(0)?;
    let (requests, last) = (cases.iter().map(|case| Request::new(function, &case[..])), function.outputs().count() - 1);
    let results = thread::scope(|scope| {
        let pool = Pool::new(scope, engine, Capacity::streams(streams));
        pool.batch(requests, move |outputs| Ok(outputs.get(last)?.as_bytes()?.to_vec()))
    });
    results.into_iter().collect()
}

/// Values from -1 to 1 that differ from case to case.
fn noise(ty: &TensorType, case: usize) -> Result<Array, Box<dyn Error>> {
    let value = |index| f32::from(BuildHasherDefault::<DefaultHasher>::default().hash_one((case, index)) as i8) / 128.0;
    let mut array = Array::zeroed(ty)?;
    array.tensor_mut().import_slice(&(0..ty.elements()).map(value).collect::<Vec<_>>())?;
    Ok(array)
}
