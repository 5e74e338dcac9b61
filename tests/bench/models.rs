//! Real models, beside TensorFlow Lite Micro with CMSIS-NN.

use std::iter::once;

use anyhow::{Context, Result};
use rayon::prelude::*;
use tinwork::Core;
use tinwork_compiler::compile;
use tinwork_sim::{Cases, cycles::CycleModel, firmware::Inference, inspect::grouped};
use tinwork_tests::Folder;

use crate::table::Table;

/// Modelled cycles, bytes of RAM and bytes of flash.
type Figures = [u64; 3];

const OTHER_CORES: [Core; 5] = [Core::M0Plus, Core::M3, Core::M33, Core::M55, Core::Rv32];

/// The peer's figures, where they are known.
pub fn peer(model: &str, core: Core) -> Option<Figures> {
    let key = format!("{model}\t{core}\t");
    let row = include_str!("peer.tsv").lines().find_map(|line| line.strip_prefix(&key))?;
    row.split('\t').flat_map(str::parse).collect::<Vec<_>>().try_into().ok()
}

/// Measures the firmware that `tinwork firmware` builds, on the model's first case.
fn measure(folder: &Folder, core: Core) -> Result<Figures> {
    let measure = || -> Result<Figures> {
        let compiled = compile(&folder.graph()?, &core.into())?;
        let cases = Cases::read(&compiled.functions[0], &folder.numbered("input"))?;
        let inference = Inference { compiled: &compiled, inputs: cases.inputs(0) };
        let run = CycleModel::new(core)?.benchmark(&inference)?;
        let (region, test_input) = (&run.regions[0], inference.inputs.concat().len() as u64);
        Ok([region.total().cycles, run.static_ram + region.stack, run.flash - test_input])
    };
    measure().with_context(|| format!("{} on {core}", folder.name()))
}

/// How many times faster than the peer, and the shares of its RAM and flash.
fn ratios(ours: Figures, peer: Figures) -> [f64; 3] {
    [peer[0] as f64 / ours[0] as f64, ours[1] as f64 / peer[1] as f64, ours[2] as f64 / peer[2] as f64]
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

pub fn beside_peer(folders: &[Folder], core: Core) -> Result<Table> {
    let measured: Vec<_> = folders.par_iter().map(|folder| measure(folder, core)).collect::<Result<_>>()?;
    let titles = ["Cycles", "Peer", "Speed-up", "RAM", "Peer", "Share", "Flash", "Peer", "Share"];
    let (mut table, mut all_ratios) = (Table::new(&["Model"], &titles), Vec::new());
    for (folder, ours) in folders.iter().zip(measured) {
        let peer = peer(&folder.name(), core).map(|peer| (peer, ratios(ours, peer)));
        let cells = (0..3).flat_map(|at| match peer {
            Some((peer, ratios)) => [grouped(ours[at]), grouped(peer[at]), format!("{:.2}", ratios[at])],
            None => [grouped(ours[at]), String::new(), String::new()],
        });
        table.push(once(folder.name()).chain(cells));
        all_ratios.extend(peer.map(|(_, ratios)| ratios));
    }
    if all_ratios.len() > 1 {
        let mean = |at: usize| format!("{:.2}", geometric_mean(all_ratios.iter().map(|ratios| ratios[at])));
        table.push(once("Geometric mean".into()).chain((0..3).flat_map(|at| [String::new(), String::new(), mean(at)])));
    }
    Ok(table)
}

pub fn on_other_cores(folders: &[Folder]) -> Result<Table> {
    let cell = |folder: &Folder, core| -> Result<String> {
        let ours = measure(folder, core)?;
        let speedup = peer(&folder.name(), core).map(|peer| format!(" ({:.2})", ratios(ours, peer)[0]));
        Ok(grouped(ours[0]) + &speedup.unwrap_or_default())
    };
    let mut table = Table::new(&["Model"], &OTHER_CORES.map(Core::name));
    for folder in folders {
        let cells: Vec<_> = OTHER_CORES.par_iter().map(|&core| cell(folder, core)).collect::<Result<_>>()?;
        table.push(once(folder.name()).chain(cells));
    }
    Ok(table)
}
