//! Cycles for each MAC or element of seeded random layers.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tinwork::Core;
use tinwork_compiler::compile;
use tinwork_sim::{
    Cases,
    cycles::{CycleModel, Profile},
    firmware::Inference,
    inspect::grouped,
};

use crate::{
    kinds::{KINDS, Kind, Layer},
    table::Table,
};

const LAYERS: usize = 200;
/// As many as a real model has, whose layers share their kernels too.
const LAYERS_IN_A_FIRMWARE: usize = 20;

/// A layer and what it took.
pub struct Measured {
    kind: &'static Kind,
    layer: Layer,
    profile: Profile,
}

impl Measured {
    fn cycles(&self) -> u64 {
        self.profile.cycles.unwrap_or_default()
    }

    fn rate(&self) -> f64 {
        self.cycles() as f64 / self.layer.work as f64
    }

    fn by_rate(left: &&Self, right: &&Self) -> Ordering {
        left.rate().total_cmp(&right.rate())
    }

    fn kernels(&self) -> String {
        let mut names = Vec::new();
        for kernel in self.profile.steps.iter().map(|step| step.name.kernel) {
            names.extend((!names.contains(&kernel)).then_some(kernel));
        }
        names.join(", ")
    }
}

/// Measures the layers of the kinds that are `wanted`. A layer is the same whichever others are.
pub fn measure(core: Core, wanted: impl Fn(&str) -> bool) -> Result<Vec<Measured>> {
    let kinds = KINDS.iter().enumerate().filter(|(_, kind)| wanted(kind.name));
    let seeds = |(first, kind)| (first..LAYERS).step_by(KINDS.len()).map(move |seed| (kind, seed as u64));
    let draws: Vec<_> = kinds.flat_map(seeds).collect();
    ensure!(
        !draws.is_empty(),
        "the kinds of layer are {}",
        KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ")
    );
    let model = CycleModel::new(core)?;
    let batches = draws.par_chunks(LAYERS_IN_A_FIRMWARE).map(|draws| measure_together(&model, core, draws));
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn measure_together(model: &CycleModel, core: Core, draws: &[(&'static Kind, u64)]) -> Result<Vec<Measured>> {
    let mut programs = Vec::new();
    for &(kind, seed) in draws {
        let layer = kind.layer(seed);
        let compiled = compile(&layer.graph, &core.into())?;
        programs.push((kind, layer, Cases::made_up(&compiled.functions[0])?, compiled));
    }
    let inferences: Vec<_> =
        programs.iter().map(|(.., cases, compiled)| Inference { compiled, inputs: cases.inputs(0) }).collect();
    let profiles = model.profile(&inferences)?;
    Ok(programs
        .into_iter()
        .zip(profiles)
        .map(|((kind, layer, ..), profile)| Measured { kind, layer, profile })
        .collect())
}

fn by_kind(layers: &[Measured]) -> impl Iterator<Item = Vec<&Measured>> {
    layers.chunk_by(|left, right| left.kind.name == right.kind.name).map(|layers| {
        let mut sorted: Vec<_> = layers.iter().collect();
        sorted.sort_by(Measured::by_rate);
        sorted
    })
}

/// Every layer, from the best of each kind to its worst, with the compiler's estimate as a share of the cycles.
pub fn listing(layers: &[Measured]) -> Table {
    let mut table = Table::new(&["Kind", "Layer", "Kernels"], &["Work", "Cycles", "Each", "Estimate", "Share"]);
    for measured in by_kind(layers).flatten() {
        let estimate: u64 = measured.profile.steps.iter().map(|step| step.estimated_cycles).sum();
        table.push([
            measured.kind.name.into(),
            measured.layer.description.clone(),
            measured.kernels(),
            grouped(measured.layer.work),
            grouped(measured.cycles()),
            format!("{:.2}", measured.rate()),
            grouped(estimate),
            format!("{:.2}", estimate as f64 / measured.cycles() as f64),
        ]);
    }
    table
}

/// The median and the worst of each kind.
pub fn summary(layers: &[Measured]) -> Table {
    let mut table = Table::new(&["Kind", "Worst layer", "Cycles for each"], &["Layers", "Median", "Worst"]);
    for sorted in by_kind(layers) {
        let (count, worst) = (sorted.len(), sorted[sorted.len() - 1]);
        let median = sorted[count / 2].rate().midpoint(sorted[(count - 1) / 2].rate());
        table.push([
            worst.kind.name.into(),
            worst.layer.description.clone(),
            worst.kind.unit.into(),
            count.to_string(),
            format!("{median:.2}"),
            format!("{:.2}", worst.rate()),
        ]);
    }
    table
}
