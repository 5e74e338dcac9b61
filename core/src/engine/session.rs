//! A function with the memory to run it.

use super::{
    Error, Function, Inputs, Key, Outputs, Role, Run, conform,
    context::{Condition, State},
    region,
};
use crate::{
    Program,
    image::Name,
    schedule::{Cursor, Schedule},
    tensor::{Tensor, TensorMut},
};

/// The most inputs that a function can have in a [`Session`].
pub const MAX_INPUTS: usize = 256;

/// A set of inputs, by position.
#[derive(Default)]
struct Given([u8; MAX_INPUTS / 8]);

impl Given {
    fn set(&mut self, position: usize, is_given: bool) {
        if let Some(bits) = self.0.get_mut(position / 8) {
            *bits = *bits & !(1 << (position % 8)) | u8::from(is_given) << (position % 8);
        }
    }

    fn contains(&self, position: usize) -> bool {
        self.0.get(position / 8).is_some_and(|bits| bits >> (position % 8) & 1 == 1)
    }
}

/// A function, an arena and perhaps a context, from [`Function::session`] or [`Function::session_with`].
///
/// A run overwrites its inputs, so each needs them anew. Making a session is cheap.
pub struct Session<'p, 's, P> {
    function: Function<'p, P>,
    arena: &'s mut [u8],
    state: Option<State<'s>>,
    given: Given,
}

impl<'p, 's, P: Program> Session<'p, 's, P> {
    pub(super) fn new(function: Function<'p, P>, arena: &'s mut [u8], state: Option<State<'s>>) -> Result<Self, Error> {
        let limits = function.program.about().limits;
        if function.input_count() > MAX_INPUTS {
            return Err(Error::TooManyInputs(function.input_count()));
        }
        if state.is_none() && limits.state > 0 {
            return Err(Error::NeedsContext);
        }
        let arena = region(Role::Arena, arena, limits.arena as usize)?;
        let mut session = Self { function, arena, state, given: Given::default() };
        if session.is(Condition::Initial) {
            session.reset()?;
        }
        Ok(session)
    }

    /// The function that it runs.
    pub fn function(&self) -> Function<'p, P> {
        self.function
    }

    /// Returns the context to the model's initial state, and forgets the inputs given so far.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.given = Given::default();
        self.begin(self.function.program.about().reset).finish().map(drop)
    }

    /// Converts `tensor` into the input with this name, or at this position.
    ///
    /// - Its shape is the input's, with or without a leading batch axis of 1.
    /// - Real values (floats and quantised integers) become the nearest value that a float or quantised input has.
    ///   A quantised input refuses NaN.
    /// - Plain integers of a quantised input's own type are its stored values; those of any other type are refused.
    /// - Anything else is converted only if no value changes.
    pub fn set<'k>(&mut self, key: impl Into<Key<'k>>, tensor: Tensor<'_>) -> Result<(), Error> {
        let (position, port) = self.function.find_input(key.into())?;
        let mut input = port.tensor_mut(self.arena)?;
        let result = conform::shape(&port.shape, tensor.shape())
            .and_then(|()| conform::types(&input.view(), &tensor))
            .and_then(|()| conform::copy(tensor, &mut input));
        self.given.set(position, result.is_ok());
        result.map_err(|mismatch| Error::Input(Name::new(port.name), mismatch))
    }

    /// Replaces all the inputs given so far with `inputs`, each as by [`set`](Self::set).
    pub fn set_all(&mut self, inputs: &(impl Inputs + ?Sized)) -> Result<(), Error> {
        self.given = Given::default();
        inputs.each(&mut |key, tensor| self.set(key, tensor)).inspect_err(|_| self.given = Given::default())
    }

    /// The input itself, to fill in place. It then counts as given, so write every element.
    pub fn input<'k>(&mut self, key: impl Into<Key<'k>>) -> Result<TensorMut<'_>, Error> {
        let (position, port) = self.function.find_input(key.into())?;
        self.given.set(position, true);
        Ok(port.tensor_mut(self.arena)?)
    }

    /// Starts a run on the inputs given since the last one. Optional inputs that were left out take their defaults.
    pub fn start(&mut self) -> Result<Run<'p, '_, P>, Error> {
        if self.is(Condition::Changing) {
            return Err(Error::Interrupted);
        }
        for (_, port) in self.function.inputs().enumerate().filter(|(position, _)| !self.given.contains(*position)) {
            if port.default.is_none() {
                return Err(Error::Missing(Name::new(port.name)));
            }
            port.fill_default(self.arena);
        }
        self.given = Given::default();
        Ok(self.begin(self.function.schedule))
    }

    /// [Starts](Self::start) a run and finishes it.
    pub fn run(&mut self) -> Result<Outputs<'p, '_, P>, Error> {
        self.start()?.finish()
    }

    /// Runs on `inputs` alone.
    pub fn predict(&mut self, inputs: &(impl Inputs + ?Sized)) -> Result<Outputs<'p, '_, P>, Error> {
        self.set_all(inputs)?;
        self.run()
    }

    /// Runs on `inputs`, and [exports](Outputs::export) the first outputs to `buffers`, in order.
    ///
    /// A buffer of the wrong shape or type is refused before the state changes.
    pub fn predict_into(
        &mut self,
        inputs: &(impl Inputs + ?Sized),
        buffers: &mut [TensorMut<'_>],
    ) -> Result<(), Error> {
        let outputs = Outputs::new(self.function, self.arena);
        for (position, buffer) in buffers.iter().enumerate() {
            outputs.admit(&self.function.output(position)?, buffer)?;
        }
        let outputs = self.predict(inputs)?;
        buffers.iter_mut().enumerate().try_for_each(|(position, buffer)| outputs.export(position, buffer))
    }

    /// Runs each case as the iterator reaches it, carrying the state along, and yields what `read` makes of its outputs.
    pub fn batch<R>(
        &mut self,
        cases: impl IntoIterator<Item: Inputs>,
        mut read: impl FnMut(Outputs<'p, '_, P>) -> Result<R, Error>,
    ) -> impl Iterator<Item = Result<R, Error>> {
        cases.into_iter().map(move |case| self.predict(&case).and_then(&mut read))
    }

    fn is(&self, condition: Condition) -> bool {
        self.state.as_ref().is_some_and(|state| *state.condition == condition)
    }

    fn begin(&mut self, schedule: Schedule) -> Run<'p, '_, P> {
        let state = self.state.as_mut().map(|state| State { bytes: state.bytes, condition: state.condition });
        Run { function: self.function, arena: self.arena, state, cursor: Cursor::new(schedule) }
    }
}
