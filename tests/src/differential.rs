//! Holds the kernels that the compiler chooses against the plain ones.

use std::collections::BTreeSet;

use fastrand::Rng;
use tinwork_compiler::{
    Action, Compiled, Core, DType, Graph, Optimize, Options, compile, graph::TensorType, plan::AnyKernel,
};
use tinwork_sim::{Runner, Simulator, qemu::Emulator};

/// A graph compiled for one core, with inputs and what the plain kernels make of them.
pub struct Trial {
    /// Says what the graph is, when it fails.
    pub description: String,
    /// The program under test.
    pub compiled: Compiled,
    runs: Vec<Run>,
    /// The error allowed in a float, as a share of the largest expected value.
    tolerance: f32,
}

struct Run {
    inputs: Vec<Vec<u8>>,
    outputs: Vec<Vec<u8>>,
}

impl Trial {
    /// A trial of the default function on noise, on a mix of extremes, and on each extreme.
    pub fn new(description: impl std::fmt::Debug, graph: &Graph, options: &Options) -> Self {
        Self::against(description, graph, graph, options)
    }

    /// A trial of `graph` that expects what the plain kernels make of `reference`.
    pub fn against(description: impl std::fmt::Debug, graph: &Graph, reference: &Graph, options: &Options) -> Self {
        let description = format!("{description:?}");
        let built = |graph, options| compile(graph, options).unwrap_or_else(|error| panic!("{description}: {error}"));
        let (compiled, plain) = (built(graph, options), built(reference, &Options::plain()));
        let mut trial = Self { description, compiled, runs: Vec::new(), tolerance: 1e-5 };
        let (mut rng, mut reference) = (Rng::with_seed(7), Simulator::new(&plain).expect("the plain image loads"));
        for pattern in [Pattern::Noise, Pattern::Extremes, Pattern::Least, Pattern::Greatest] {
            let inputs: Vec<_> =
                plain.functions[0].inputs.iter().map(|port| pattern.fill(&port.ty, &mut rng)).collect();
            let outputs = reference.run(0, &slices(&inputs)).expect("the plain kernels run");
            trial.runs.push(Run { inputs, outputs });
        }
        trial
    }

    /// Adds a run on these inputs, of a graph without state.
    #[must_use]
    pub fn with_inputs(mut self, graph: &Graph, inputs: Vec<Vec<u8>>) -> Self {
        let plain = compile(graph, &Options::plain()).expect("the graph compiles");
        let outputs = Simulator::new(&plain).and_then(|mut runner| runner.run(0, &slices(&inputs)));
        self.runs.push(Run { outputs: outputs.expect("the plain kernels run"), inputs });
        self
    }

    /// The parameters of each step that calls a `K`.
    pub fn steps<K: AnyKernel>(&self) -> impl Iterator<Item = &K> {
        self.compiled.steps.iter().filter_map(|step| match &step.action {
            Action::Call { kernel, .. } => (&**kernel as &dyn std::any::Any).downcast_ref(),
            Action::Flow(_) => None,
        })
    }

    fn check(&self, runner: &mut dyn Runner) -> Result<(), String> {
        for (number, run) in self.runs.iter().enumerate() {
            let outputs = runner.run(0, &slices(&run.inputs)).map_err(|error| error.to_string())?;
            for ((got, expected), port) in outputs.iter().zip(&run.outputs).zip(&self.compiled.functions[0].outputs) {
                if let Some(at) = self.first_difference(port.ty.dtype, got, expected) {
                    return Err(format!("run {number}: element {at} of `{}` ({}) differs", port.name, port.ty));
                }
            }
        }
        Ok(())
    }

    fn first_difference(&self, dtype: DType, got: &[u8], expected: &[u8]) -> Option<usize> {
        if dtype != DType::F32 {
            return got.iter().zip(expected).position(|(a, b)| a != b).map(|byte| byte / dtype.size());
        }
        let floats =
            |bytes: &[u8]| bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect::<Vec<_>>();
        let finite = floats(expected).into_iter().filter(|value| value.is_finite());
        let allowed = self.tolerance * finite.fold(1.0, |most, value| value.abs().max(most));
        floats(got)
            .into_iter()
            .zip(floats(expected))
            .position(|(a, b)| a != b && (a - b).abs() > allowed || a.is_nan() != b.is_nan())
    }
}

#[derive(Clone, Copy)]
enum Pattern {
    Noise,
    Extremes,
    Least,
    Greatest,
}

impl Pattern {
    fn fill(self, ty: &TensorType, rng: &mut Rng) -> Vec<u8> {
        let (least, greatest) = if ty.dtype == DType::F32 { (-1 << 20, 1 << 20) } else { ty.range() };
        let element = |_| {
            let value = match self {
                Self::Noise => rng.i32(least..=greatest),
                Self::Extremes => [least, greatest][rng.usize(..2)],
                Self::Least => least,
                Self::Greatest => greatest,
            };
            let bits = if ty.dtype == DType::F32 { (value as f32 / 3e5).to_bits().into() } else { i64::from(value) };
            bits.to_le_bytes().into_iter().take(ty.dtype.size())
        };
        (0..ty.elements()).flat_map(element).collect()
    }
}

fn slices(buffers: &[Vec<u8>]) -> Vec<&[u8]> {
    buffers.iter().map(Vec::as_slice).collect()
}

/// The share of the trials that call a `K`.
pub fn share_with<'a, K: AnyKernel>(trials: impl IntoIterator<Item = &'a Trial>) -> f32 {
    let calls: Vec<_> = trials.into_iter().map(|trial| trial.steps::<K>().next().is_some()).collect();
    calls.iter().filter(|calls| **calls).count() as f32 / calls.len() as f32
}

/// The trials that favour speed. For the least RAM, the plain kernel often wins.
pub fn for_speed(trials: &[Trial]) -> impl Iterator<Item = &Trial> {
    trials.iter().filter(|trial| trial.compiled.settings.optimize == Optimize::Speed)
}

/// Runs the trials with the portable twins.
pub fn on_host(trials: &[Trial]) {
    report("the host", trials, |trial| {
        trial.check(&mut Simulator::new(&trial.compiled).map_err(|error| error.to_string())?)
    });
}

/// Runs the trials under QEMU, as loaded images. RAM starts as junk and has guard bytes around it.
pub fn on_general_runner(trials: &[Trial]) {
    under(Emulator::general(core_of(trials)), "the general runner", trials);
}

/// Runs the trials under QEMU, linked into one firmware with each step's specialised form.
pub fn on_linked_firmware(trials: &[Trial]) {
    let programs: Vec<_> = trials.iter().map(|trial| &trial.compiled).collect();
    under(Emulator::linked(core_of(trials), &programs), "linked firmware", trials);
}

/// Runs all the trials on the host and the general runner, and the first `linked` of them as linked firmware too.
pub fn everywhere(trials: &[Trial], linked: usize) {
    on_host(trials);
    on_general_runner(trials);
    on_linked_firmware(&trials[..linked.min(trials.len())]);
}

fn core_of(trials: &[Trial]) -> Core {
    let cores: BTreeSet<_> = trials.iter().map(|trial| trial.compiled.settings.core).collect();
    assert_eq!(cores.len(), 1, "trials that run together are for one core");
    trials[0].compiled.settings.core
}

fn under(emulator: tinwork_sim::Result<Emulator>, place: &str, trials: &[Trial]) {
    let mut emulator = emulator.unwrap_or_else(|error| panic!("{error}"));
    report(place, trials, |trial| trial.check(&mut emulator.load(&trial.compiled).map_err(|error| error.to_string())?));
}

fn report(place: &str, trials: &[Trial], mut check: impl FnMut(&Trial) -> Result<(), String>) {
    let failures = trials
        .iter()
        .filter_map(|trial| check(trial).err().map(|problem| format!("{problem}\n  in {}", trial.description)));
    let failures: Vec<_> = failures.collect();
    let shown = failures[..failures.len().min(5)].join("\n");
    assert!(failures.is_empty(), "{} of {} trials fail on {place}:\n{shown}", failures.len(), trials.len());
}
