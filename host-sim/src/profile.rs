//! Timing a program on this machine.

use std::time::{Duration, Instant};

use serde::Serialize;
use tinwork::schedule::Tracer;
use tinwork_compiler::Compiled;

use crate::{Cases, Result, Simulator, inspect::StepName};

/// How long each of the two measurements goes on, within the bounds of [`RUNS`].
const BUDGET: Duration = Duration::from_millis(250);
/// The fewest and most runs in one measurement.
const RUNS: (usize, usize) = (5, 100_000);

/// The time that one inference takes on this machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    /// The median run, from inputs in the arena to outputs in the arena.
    pub nanoseconds: u64,
    /// The number of runs of which that is the median.
    pub runs: usize,
    /// Each step, timed in runs of their own. Each time includes one reading of the clock for each pass.
    pub steps: Vec<StepTime>,
}

/// The time that one step takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepTime {
    /// The step.
    #[serde(flatten)]
    pub name: StepName,
    /// The median over the runs, of all its passes together.
    pub nanoseconds: u64,
}

impl Profile {
    /// Times a program's first function on one thread, going round the cases.
    pub fn measure(compiled: &Compiled, cases: &Cases) -> Result<Self> {
        let (mut simulator, schedule) = (Simulator::new(compiled)?, compiled.functions[0].schedule);
        let mut totals = repeat(|turn| {
            simulator.start(0, &cases.inputs(turn % cases.count()), |run| {
                let start = Instant::now();
                run.finish().map(|_| start.elapsed())
            })
        })?;
        let by_step = repeat(|turn| {
            let mut watch = Stopwatch { began: Instant::now(), times: vec![Duration::ZERO; compiled.steps.len()] };
            simulator.start(0, &cases.inputs(turn % cases.count()), |run| run.finish_traced(&mut watch).map(drop))?;
            Ok(watch.times)
        })?;
        let step = |step: usize| StepTime {
            name: StepName::new(compiled, step),
            nanoseconds: median(&mut by_step.iter().map(|times| times[step]).collect::<Vec<_>>()),
        };
        let steps = (schedule.start as usize..schedule.end as usize).map(step).collect();
        Ok(Self { nanoseconds: median(&mut totals), runs: totals.len(), steps })
    }
}

/// Adds up the time of each step.
struct Stopwatch {
    began: Instant,
    times: Vec<Duration>,
}

impl Tracer for Stopwatch {
    fn begin(&mut self, _: u32) {
        self.began = Instant::now();
    }

    fn end(&mut self, step: u32) {
        self.times[step as usize] += self.began.elapsed();
    }
}

fn repeat<T>(run: impl FnMut(usize) -> Result<T>) -> Result<Vec<T>> {
    let start = Instant::now();
    (0..RUNS.1).take_while(|&done| done < RUNS.0 || start.elapsed() < BUDGET).map(run).collect()
}

fn median(times: &mut [Duration]) -> u64 {
    times.select_nth_unstable(times.len() / 2).1.as_nanos() as u64
}
