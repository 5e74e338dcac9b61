//! Generated modules and helpers for the tests. The modules are public, so that the lints and rustdoc see all of them.
//!
//! # Misuse that does not compile
//!
//! This is right:
//!
//! ```
//! # use tinwork_engine_tests::motion;
//! let mut arena = motion::Arena::new();
//! let mut model = motion::Model::new(&mut arena);
//! let first = *model.run().output();
//! let [_, _, _, _] = model.run().top();
//! assert_eq!(&first, model.run().output());
//! ```
//!
//! An arena that is too small:
//!
//! ```compile_fail,E0308
//! # use tinwork_engine_tests::motion;
//! let mut arena = tinwork::linked::Arena::<{ motion::Arena::SIZE - 1 }>::new();
//! motion::Model::new(&mut arena);
//! ```
//!
//! An output kept across the next run:
//!
//! ```compile_fail,E0499
//! # use tinwork_engine_tests::motion;
//! let mut arena = motion::Arena::new();
//! let mut model = motion::Model::new(&mut arena);
//! let first = model.run().output();
//! assert_eq!(first, model.run().output());
//! ```
//!
//! The same through the engine:
//!
//! ```compile_fail,E0499
//! fn twice(mut session: tinwork::engine::Session<'_, '_, tinwork::Image<'_>>) {
//!     let first = session.run();
//!     _ = session.run();
//!     _ = first.is_ok();
//! }
//! ```
//!
//! More classes than the model has:
//!
//! ```compile_fail,E0080
//! # use tinwork_engine_tests::motion;
//! let [_, _, _, _, _] = motion::Model::new(&mut motion::Arena::new()).run().top();
//! ```

pub mod graphs;

use tinwork::{Engine, Image, Program, engine::Context, kernels, tensor::Tensor};
use tinwork_compiler::{AlignedBytes, Core, Graph, compile};

tinwork::include_model!(pub awkward);
tinwork::include_model!(pub lookup);
tinwork::include_model!(pub motion);

#[cfg(doctest)]
#[doc = include_str!("../../../docs/engine.md")]
struct Manual;

/// An engine for the loaded image of `graph`, which is never freed.
pub fn load(graph: impl Into<Graph>, core: Core) -> Engine<'static, Image<'static>> {
    let compiled = Box::leak(Box::new(compile(&graph.into(), &core.into()).unwrap()));
    Engine::new(Box::leak(Box::new(compiled.load(&kernels::ALL).unwrap())))
}

/// Room for some arenas, full of junk as a device's RAM is.
pub fn arenas(engine: Engine<'_, impl Program>, count: usize) -> AlignedBytes {
    junk(engine.arena_bytes() * count)
}

/// A new context.
pub fn context(engine: Engine<'_, impl Program>) -> Context<AlignedBytes> {
    engine.context(junk(engine.state_bytes())).unwrap()
}

/// A tensor with one axis.
pub fn vector<T: tinwork::tensor::Element>(values: &[T]) -> Tensor<'_> {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

/// The real values of a tensor.
pub fn reals(tensor: Tensor<'_>) -> Vec<f32> {
    tensor.values().map(|value| value.to_f32()).collect()
}

fn junk(bytes: usize) -> AlignedBytes {
    vec![0xa5; bytes].as_slice().into()
}
