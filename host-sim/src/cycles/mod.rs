//! Modelled cycles: QEMU runs firmware, a plugin records which code ran, and each instruction is given its price.
//!
//! `docs/performance.md` says what the model holds and what it leaves out.

#[path = "../../templates/plugin/src/code.rs"]
mod code;
mod helium;
mod instruction;
mod plugin;
mod prices;
mod riscv;
#[cfg(test)]
mod tests;
mod thumb;
mod trace;

use std::{panic::resume_unwind, slice, thread};

pub use plugin::{CycleModel, Measurement};
use prices::Prices;
use serde::Serialize;
use tinwork::schedule::Tracer;
use tinwork_compiler::{ensure, invalid};
pub use trace::{Cost, Region};

use crate::{
    Result, Simulator,
    firmware::{self, Inference, Meter},
    inspect::StepName,
    qemu,
};

/// The instructions in the loop by which firmware finds the rate of its clock.
const SCALE_INSTRUCTIONS: f64 = (1 << 20) as f64;

/// What one inference takes on an emulated core.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    /// Modelled cycles, from inputs in the arena to outputs in the arena, if QEMU could be instrumented.
    pub cycles: Option<u64>,
    /// Instructions executed.
    pub instructions: u64,
    /// Bytes of stack used, if QEMU could be instrumented.
    pub stack: Option<u64>,
    /// What a reader should know about these figures.
    pub notes: Vec<String>,
    /// Each step. Their sum can differ a little from the whole.
    pub steps: Vec<StepCost>,
}

/// What all the passes of one step take, with the dispatch that follows each.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepCost {
    /// The step.
    #[serde(flatten)]
    pub name: StepName,
    /// Modelled cycles, if QEMU could be instrumented.
    pub cycles: Option<u64>,
    /// Instructions executed.
    pub instructions: u64,
    /// What the compiler expected.
    pub estimated_cycles: u64,
}

impl Profile {
    /// Links a program into firmware and measures its first inference. Where QEMU refuses the plugin, this counts
    /// instructions and says so in a note.
    pub fn measure(inference: &Inference<'_>) -> Result<Self> {
        let model = match CycleModel::new(inference.compiled.settings.core) {
            Ok(model) => model,
            Err(reason) => {
                let note = format!("QEMU cannot be instrumented, so only instructions are counted: {reason}");
                return Ok(Self { notes: vec![note], ..Self::count_instructions(inference)? });
            }
        };
        // The steps' markers cost nothing, but they move code. The whole comes from firmware without them.
        let (steps, whole) = thread::scope(|scope| {
            let whole = scope.spawn(|| model.benchmark(inference));
            (model.profile(slice::from_ref(inference)), whole.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        let whole = whole?.regions.remove(0);
        let Cost { cycles, instructions } = whole.total();
        Ok(Self { cycles: Some(cycles), instructions, stack: Some(whole.stack), ..steps?.remove(0) })
    }

    /// Counts instructions by an emulated timer, which needs no plugin. Reading it adds a few to each step.
    pub fn count_instructions(inference: &Inference<'_>) -> Result<Self> {
        let core = inference.compiled.settings.core;
        let firmware = firmware::profiled(core, slice::from_ref(inference), Meter::Clock)?;
        // An instruction then takes 64 ns, which is about one tick of each board's counter.
        let log = qemu::run(core, &firmware, &["-icount", "shift=6"])?.log;
        let from_scale = log.lines().skip_while(|line| !line.starts_with("scale "));
        let mut ticks = from_scale.filter_map(|line| u32::from_str_radix(line.split_once(' ')?.1, 16).ok());
        let scale = ticks.next().filter(|ticks| *ticks > 0).ok_or_else(|| invalid!("qemu:{core} has no clock"))?;
        let instructions = |ticks| (f64::from(ticks) * SCALE_INSTRUCTIONS / f64::from(scale)).round() as u64;
        let parts = ticks.map(|ticks| Cost { cycles: 0, instructions: instructions(ticks) }).collect();
        Self::new(inference, &Region { parts, stack: 0 }, false)
    }

    fn new(inference: &Inference<'_>, region: &Region, is_modelled: bool) -> Result<Self> {
        let (compiled, order) = (inference.compiled, order_of_steps(inference)?);
        let core = compiled.settings.core;
        ensure!(region.parts.len() == order.len() + 1, "qemu:{core} took other branches than the simulator");
        let mut costs = vec![Cost::default(); compiled.steps.len()];
        // The first step also pays for entering the run.
        for (&step, &part) in order.first().into_iter().chain(&order).zip(&region.parts) {
            costs[step] = [costs[step], part].into_iter().sum();
        }
        let modelled = |figure| is_modelled.then_some(figure);
        let step = |step: usize| StepCost {
            name: StepName::new(compiled, step),
            cycles: modelled(costs[step].cycles),
            instructions: costs[step].instructions,
            estimated_cycles: compiled.steps[step].cost,
        };
        let (schedule, total) = (compiled.functions[0].schedule, region.total());
        Ok(Self {
            cycles: modelled(total.cycles),
            instructions: total.instructions,
            stack: modelled(region.stack),
            notes: Prices::caveat(core).filter(|_| is_modelled).map(String::from).into_iter().collect(),
            steps: (schedule.start as usize..schedule.end as usize).map(step).collect(),
        })
    }
}

impl CycleModel {
    /// Measures [`firmware::benchmark`], which has one region.
    pub fn benchmark(&self, Inference { compiled, inputs }: &Inference<'_>) -> Result<Measurement> {
        let run = self.measure(&firmware::benchmark(compiled, inputs)?)?;
        ensure!(run.regions.len() == 1, "qemu:{} ran {} regions, not one", self.core, run.regions.len());
        Ok(run)
    }

    /// Profiles several programs, all linked into one firmware.
    pub fn profile(&self, inferences: &[Inference<'_>]) -> Result<Vec<Profile>> {
        let core = self.core;
        let regions = self.measure(&firmware::profiled(core, inferences, Meter::Markers)?)?.regions;
        ensure!(regions.len() == inferences.len(), "qemu:{core} ended before it had run every program");
        inferences.iter().zip(&regions).map(|(inference, region)| Profile::new(inference, region, true)).collect()
    }
}

/// The steps that an inference takes. A marker that named its step would cost the firmware a register and cycles.
fn order_of_steps(Inference { compiled, inputs }: &Inference<'_>) -> Result<Vec<usize>> {
    struct Order(Vec<usize>);

    impl Tracer for Order {
        fn begin(&mut self, step: u32) {
            self.0.push(step as usize);
        }
    }

    let mut order = Order(Vec::new());
    Simulator::new(compiled)?.start(0, inputs, |run| run.finish_traced(&mut order).map(drop))?;
    Ok(order.0)
}
