//! Support for models that are linked in as generated Rust.

use zerocopy::{FromBytes, IntoBytes};

use crate::{
    Core, Fault, Program,
    schedule::{ALIGNMENT, Aligned, Cursor, Memory, Progress, RunError, Schedule, Tracer, yield_now},
    tensor::Shape,
};

/// Declares the module that `tinwork_compiler::build` generated for the model of this name.
#[macro_export]
macro_rules! include_model {
    ($(#[$meta:meta])* $visibility:vis $name:ident) => {
        /// A model compiled by tinwork.
        $(#[$meta])*
        #[allow(dead_code)]
        $visibility mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    };
}

/// The most stack that a run of a linked model takes with the built-in kernels, in a release build. No buffer whose size
/// depends on the model lies on the stack.
pub const MAX_STACK_BYTES: usize = 1280;

/// `N` aligned bytes for a model to work in.
#[derive(Clone)]
#[repr(transparent)]
pub struct Arena<const N: usize>(Aligned<[u8; N]>);

impl<const N: usize> Default for Arena<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Arena<N> {
    /// The number of bytes.
    pub const SIZE: usize = N;

    /// An arena of zeros, which as a `static` takes no flash.
    pub const fn new() -> Self {
        Self(Aligned([0; N]))
    }

    /// All the bytes.
    pub const fn bytes(&self) -> &[u8; N] {
        &self.0.0
    }

    /// All the bytes, to write.
    pub const fn bytes_mut(&mut self) -> &mut [u8; N] {
        &mut self.0.0
    }

    /// The first `M` bytes as an arena, so that models can take turns in the arena of the largest. It does not compile
    /// unless they fit.
    ///
    /// ```
    /// # mod wake { pub type Arena = tinwork::linked::Arena<4096>; }
    /// # mod vision { pub type Arena = tinwork::linked::Arena<32768>; }
    /// use tinwork::linked::{Arena, largest};
    ///
    /// let mut shared = Arena::<{ largest(&[wake::Arena::SIZE, vision::Arena::SIZE]) }>::new();
    /// let arena: &mut wake::Arena = shared.lend();
    /// arena.bytes_mut()[0] = 7;
    /// let arena: &mut vision::Arena = shared.lend();
    /// assert_eq!(arena.bytes()[0], 7);
    /// ```
    #[allow(unsafe_code)]
    pub const fn lend<const M: usize>(&mut self) -> &mut Arena<M> {
        const { assert!(M <= N, "the arena is too small for the model") };
        const { assert!(M.is_multiple_of(ALIGNMENT), "the size of a lent arena must be a multiple of 16") };
        // SAFETY: an `Arena<M>` is as aligned as this one and, with no padding, just `M` of its initialised bytes.
        unsafe { &mut *core::ptr::from_mut(self).cast() }
    }

    /// The value at `OFFSET`. It does not compile unless the value fits there.
    #[allow(unsafe_code)]
    pub const fn at<T: FromBytes + IntoBytes + Copy, const OFFSET: usize>(&self) -> &T {
        const { Self::assert_holds::<T>(OFFSET) };
        // SAFETY: bounds and alignment were asserted, any bytes are a `T`, and a `Copy` type has no interior mutability.
        unsafe { &*self.0.0.as_ptr().add(OFFSET).cast() }
    }

    /// The value at `OFFSET`, to write. It does not compile unless the value fits there.
    #[allow(unsafe_code)]
    pub const fn at_mut<T: FromBytes + IntoBytes + Copy, const OFFSET: usize>(&mut self) -> &mut T {
        const { Self::assert_holds::<T>(OFFSET) };
        // SAFETY: bounds and alignment were asserted, any bytes are a `T`, and any `T` is initialised bytes.
        unsafe { &mut *self.0.0.as_mut_ptr().add(OFFSET).cast() }
    }

    const fn assert_holds<T>(offset: usize) {
        assert!(offset + size_of::<T>() <= N, "the arena is too small for the model");
        assert!(align_of::<T>() <= ALIGNMENT && offset.is_multiple_of(align_of::<T>()));
    }
}

/// The largest of some sizes, for an arena that several models share.
pub const fn largest(sizes: &[usize]) -> usize {
    match sizes {
        [] => 0,
        [first, rest @ ..] => {
            let other = largest(rest);
            if *first > other { *first } else { other }
        }
    }
}

/// Unwraps a step in a `const` item, so that an invalid one stops the build with its reason.
pub const fn valid<T: Copy>(step: Result<T, &'static str>) -> T {
    match step {
        Ok(step) => step,
        Err(reason) => panic!("{}", reason),
    }
}

/// Makes a shape in a `const` item, so that an impossible one stops the build.
pub const fn shape(sizes: &[usize]) -> Shape {
    Shape::new(sizes).expect("a shape is too large")
}

/// Stops the build, in a `const` item, if the target lacks the instructions that a model was compiled for.
///
/// A host simulates every core, and the kernels of a core without extensions run anywhere.
pub const fn require(core: Core) {
    let runs_here = !core.has_dsp() || cfg!(any(arm_dsp, not(target_os = "none")));
    assert!(runs_here, "the model was compiled for a core with Arm's DSP extension, which this target lacks");
}

/// Copies an optional input's default into its place in `arena`.
#[inline]
pub fn fill_default(program: &impl Program, arena: &mut [u8], port: u32) {
    if let Some(port) = program.port(port) {
        port.fill_default(arena);
    }
}

/// Runs all of `schedule` in `ram`, which holds the arena and then the state.
pub fn execute<const N: usize>(program: &impl Program, ram: &mut Arena<N>, schedule: Schedule) -> Result<(), RunError> {
    Cursor::new(schedule).finish(program, &memory(program, ram.bytes_mut(), schedule.start)?)
}

/// As [`execute`], with each step between calls to `tracer`.
pub fn execute_traced<const N: usize>(
    program: &impl Program,
    ram: &mut Arena<N>,
    schedule: Schedule,
    tracer: &mut impl Tracer,
) -> Result<(), RunError> {
    let (memory, mut cursor) = (memory(program, ram.bytes_mut(), schedule.start)?, Cursor::new(schedule));
    while cursor.advance_traced(program, &memory, tracer)? != Progress::Done {}
    Ok(())
}

#[inline(always)]
fn memory<'a>(program: &'a impl Program, ram: &'a mut [u8], step: u32) -> Result<Memory<'a>, RunError> {
    let limits = program.about().limits;
    let (arena, rest) = ram.split_at_mut_checked(limits.arena as usize).unwrap_or_default();
    // What follows the state only fills the arena up, and without a state it is not aligned.
    let state = rest.get_mut(..limits.state as usize).unwrap_or_default();
    Memory::new(program.constants(), state, arena).map_err(|fault| RunError { step, fault })
}

/// A run of a generated module that goes one step at a time, and ends in the outputs `O`.
///
/// Dropping it cancels it. If it has taken a step and not its last, that resets the model's state, which would otherwise
/// stay half updated.
#[must_use = "a run does nothing until it is advanced"]
pub struct Run<'a, P: Program, const N: usize, O> {
    program: P,
    /// Only finishing takes it.
    ram: Option<&'a mut Arena<N>>,
    cursor: Cursor,
    has_started: bool,
    outputs: fn(&'a Arena<N>) -> O,
}

impl<'a, P: Program, const N: usize, O> Run<'a, P, N, O> {
    /// The start of `schedule`.
    pub fn new(program: P, ram: &'a mut Arena<N>, schedule: Schedule, outputs: fn(&'a Arena<N>) -> O) -> Self {
        Self { program, ram: Some(ram), cursor: Cursor::new(schedule), has_started: false, outputs }
    }

    /// Runs the next step, if there is one.
    pub fn advance(&mut self) -> Result<Progress, RunError> {
        self.advance_traced(&mut ())
    }

    /// Runs the next step, if there is one, between calls to `tracer`.
    pub fn advance_traced(&mut self, tracer: &mut impl Tracer) -> Result<Progress, RunError> {
        self.has_started = true;
        let ram = self.ram.as_mut().map(|ram| ram.bytes_mut().as_mut_slice()).unwrap_or_default();
        let memory = memory(&self.program, ram, self.cursor.position())?;
        self.cursor.advance_traced(&self.program, &memory, tracer)
    }

    /// Runs all the steps that are left.
    pub fn finish(self) -> Result<O, RunError> {
        self.finish_traced(&mut ())
    }

    /// Runs all the steps that are left, each between calls to `tracer`.
    pub fn finish_traced(mut self, tracer: &mut impl Tracer) -> Result<O, RunError> {
        while self.advance_traced(tracer)? != Progress::Done {}
        let ram = self.ram.take().ok_or(RunError { step: self.cursor.position(), fault: Fault::OutOfBounds })?;
        Ok((self.outputs)(ram))
    }

    /// Runs all the steps that are left, and lets other tasks run between them.
    pub async fn finish_async(mut self) -> Result<O, RunError> {
        while self.advance()? != Progress::Done {
            yield_now().await;
        }
        self.finish()
    }

    /// Abandons the run, as dropping it does.
    pub fn cancel(self) {}
}

impl<P: Program, const N: usize, O> Drop for Run<'_, P, N, O> {
    fn drop(&mut self) {
        if let Some(ram) = self.ram.take().filter(|_| self.has_started && !self.cursor.is_done()) {
            _ = execute(&self.program, ram, self.program.about().reset);
        }
    }
}
