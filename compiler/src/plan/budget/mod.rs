//! Trades speed for RAM.
//!
//! Each task can run whole with any of its variants, or as part of a chain in bands. A search over estimates finds the
//! fastest combination for each size of arena. The promising ones are then built and placed, and their true sizes decide.

mod frontier;
mod order;
mod segments;

use std::slice;

use frontier::{Plan, frontier};
use segments::{Segment, Survey};
use tinwork::{Core, schedule::FlowKind};

use super::{
    Buffers, Routine, Task, Work,
    bands::{Bands, Stage},
    place,
};
use crate::{KernelOption, Optimize, Options, Result, kernels::Menu};

/// How many plans are built when the estimates leave it open which is best.
const FINALISTS: usize = 6;

/// The RAM that an arena shares a chip with.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The bytes of the model's state.
    pub state: usize,
    /// The largest arena allowed.
    pub arena: Option<usize>,
}

/// A routine with its kernels chosen.
struct Candidate {
    routine: Routine,
    bytes: usize,
    cycles: u64,
}

impl Candidate {
    fn new(routine: Routine, buffers: &Buffers, core: Core) -> Result<Self> {
        let bytes = place(slice::from_ref(&routine), buffers, core)?.limits.arena as usize;
        let cycles = |task: &Task| if let Work::Call(call) = &task.work { segments::cycles(call) } else { 0 };
        Ok(Self { cycles: routine.tasks.iter().map(cycles).sum(), routine, bytes })
    }
}

/// The best way to run `plain` within the budget, or the smallest if none fits. `usual` is the way chosen without one.
///
/// When RAM is favoured, the best has the least product of RAM and cycles; otherwise, or if that is too large, the fewest cycles.
pub(crate) fn fit(
    plain: &Routine,
    usual: Routine,
    budget: Budget,
    buffers: &mut Buffers,
    options: &Options,
) -> Result<Routine> {
    let plain = &order::reordered(plain, buffers);
    let stages = stages(plain, options);
    let mut search = Search::new(plain, &stages, buffers, options)?;
    let plans = frontier(&search.segments, plain.tasks.len(), buffers);
    let mut found = vec![Candidate::new(usual, buffers, search.core)?];
    let limit = budget.arena.unwrap_or(usize::MAX);

    if options.settings.optimize == Optimize::Ram {
        let product = |bytes: usize, cycles: u64| (bytes + budget.state) as u128 * u128::from(cycles);
        let most = found[0].bytes;
        let mut finalists: Vec<_> = plans.iter().collect();
        finalists.sort_by_key(|plan| (plan.bytes > most, product(plan.bytes, plan.cycles)));
        for plan in finalists.into_iter().take(FINALISTS) {
            found.push(search.build(plan, buffers)?);
        }
        let best = found.iter().min_by_key(|found| (found.bytes > most, product(found.bytes, found.cycles)));
        if let Some(best) = best.filter(|best| best.bytes <= limit) {
            return Ok(best.routine.clone());
        }
    }

    // A plan can turn out smaller than its estimate. The smallest are tried whatever the limit, so that a model does
    // fit in the RAM that a failure names.
    for (at, plan) in plans.iter().enumerate() {
        if plan.bytes - plan.bytes / 8 <= limit || at + FINALISTS >= plans.len() {
            found.push(search.build(plan, buffers)?);
            if found[found.len() - 1].bytes <= limit {
                break;
            }
        }
    }
    let best = found.into_iter().min_by_key(|found| (found.bytes.max(limit), found.cycles, found.bytes));
    Ok(best.map(|best| best.routine).unwrap_or_default())
}

/// The stage of each task that may run in bands.
fn stages(plain: &Routine, options: &Options) -> Vec<Option<Stage>> {
    // What a loop or a branch keeps alive cannot be told from the order of the tasks.
    if plain.tasks.iter().any(|task| matches!(task.work, Work::Flow { kind, .. } if kind != FlowKind::Repeat)) {
        return Vec::new();
    }
    let may_band = |stage: &Stage| {
        let (settings, label) = (&options.settings, &plain.tasks[stage.task].origin.name);
        !settings.asks(label, KernelOption::NoTiling)
            && settings.steps.get(label).is_none_or(|step| step.tuning.is_none())
    };
    Stage::all(plain).into_iter().map(|stage| stage.filter(may_band)).collect()
}

/// All the ways to run a routine.
struct Search<'a> {
    plain: &'a Routine,
    core: Core,
    /// The variants of each task that is a call.
    menus: Vec<Option<Menu>>,
    bands: Bands<'a>,
    segments: Vec<Segment<'a>>,
}

impl<'a> Search<'a> {
    fn new(
        plain: &'a Routine,
        stages: &'a [Option<Stage>],
        buffers: &mut Buffers,
        options: &'a Options,
    ) -> Result<Self> {
        let menu = |task: &Task| match &task.work {
            Work::Call(call) => Some(Menu::wide(call.clone(), &task.origin.name, buffers, options)),
            _ => None,
        };
        let menus: Vec<_> = plain.tasks.iter().map(menu).collect();
        let (survey, mut bands) = (Survey::new(plain, buffers), Bands::new(plain, options));
        let whole = menus.iter().enumerate().flat_map(|(task, menu)| survey.whole(task, menu.as_ref(), buffers));
        let mut segments: Vec<_> = whole.collect();
        segments.extend(survey.banded(stages, &mut bands, buffers)?);
        segments.sort_by_key(|segment| segment.tasks.start);
        Ok(Self { plain, core: options.settings.core, menus, bands, segments })
    }

    fn build(&mut self, plan: &Plan, buffers: &mut Buffers) -> Result<Candidate> {
        let mut routine = Routine { tasks: Vec::new(), ..self.plain.clone() };
        for (segment, variants) in &plan.choices {
            let Segment { tasks, chain, input, output, .. } = &self.segments[*segment];
            let task = &self.plain.tasks[tasks.start];
            if let Some(chain) = chain {
                let lead = self.bands.append(&mut routine, chain, variants, *input, buffers)?;
                routine.leads.extend(output.zip(*input).map(|pair| (pair, lead)));
            } else if let Some(menu) = &self.menus[tasks.start] {
                let calls = menu.pick(variants[0]).into_iter();
                routine.tasks.extend(calls.map(|call| Task { origin: task.origin.clone(), work: Work::Call(call) }));
            } else {
                routine.tasks.push(task.clone());
            }
        }
        Candidate::new(routine, buffers, self.core)
    }
}
