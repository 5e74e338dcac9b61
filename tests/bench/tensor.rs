//! The tensor benchmark of `firmware-examples/benchmarks`, which prints a name before each region.

use std::fs;

use anyhow::{Result, ensure};
use tinwork::Core;
use tinwork_sim::{cycles::CycleModel, inspect::grouped};
use tinwork_tests::project;

use crate::{cargo_build, table::Table};

const PIXELS: f64 = 96.0 * 96.0;

pub fn measure() -> Result<Table> {
    let target = project("target/firmware");
    cargo_build("firmware-examples/benchmarks", &target, &["--release", "--bin=tensor"])?;
    let run = CycleModel::new(Core::M4)?.measure(&fs::read(target.join("thumbv7em-none-eabihf/release/tensor"))?)?;
    ensure!(run.printed.lines().count() == run.regions.len(), "the firmware did not name each region once");
    let mut table = Table::new(&["96 × 96 × 3 elements"], &["Cycles", "A pixel"]);
    for (name, region) in run.printed.lines().zip(&run.regions) {
        let cycles = region.total().cycles;
        table.push([name.into(), grouped(cycles), format!("{:.1}", cycles as f64 / PIXELS)]);
    }
    Ok(table)
}
