//! Measures the tables in the docs. `cargo xtask bench` runs it.

mod compile_time;
mod kinds;
mod models;
mod sweep;
mod table;
mod tensor;

use std::{env, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use table::Table;
use tinwork::Core;
use tinwork_tests::{Folder, project};
use wildmatch::WildMatch;

/// Measures modelled cycles, memory and compile time, and prints them as Markdown.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", after_help = "TINWORK_CORPUS names the folder of models.")]
struct Arguments {
    /// What to measure [default: everything]
    benchmarks: Vec<Benchmark>,
    /// The core for `models` and `layers`
    #[arg(long, default_value = "m4", value_parser = |name: &str| Core::from_name(name).ok_or("no such core"))]
    core: Core,
    /// Only the models or kinds of layer that match, such as 'depthwise-*'; may be repeated
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Also replace the tables in the docs
    #[arg(long, conflicts_with_all = ["core", "only"])]
    write: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Cycles, RAM and flash of real models, beside TFLM with CMSIS-NN
    Models,
    /// Cycles of the MLPerf Tiny models on the other cores
    Cores,
    /// Cycles per MAC of 200 random int8 layers
    Layers,
    /// Cycles of tensor conversions
    Tensor,
    /// CPU time to compile the MLPerf Tiny models
    Compile,
}

impl Arguments {
    fn admits(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| WildMatch::new(pattern).matches(name))
    }

    /// The models of the corpus that `--only` admits, and that `wanted` does too.
    fn models(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Folder>> {
        let mut folders = tinwork_tests::corpus("this benchmark").context("it needs TINWORK_CORPUS")?;
        folders.retain(|folder| self.admits(&folder.name()) && wanted(&folder.name()));
        ensure!(!folders.is_empty(), "no model in TINWORK_CORPUS suits this benchmark");
        Ok(folders)
    }

    fn measure(&self, benchmark: Benchmark) -> Result<Table> {
        let is_mlperf = |name: &str| name.starts_with("mlperf-");
        match benchmark {
            Benchmark::Models => {
                let wanted = |name: &str| !self.only.is_empty() || models::peer(name, self.core).is_some();
                models::beside_peer(&self.models(wanted)?, self.core)
            }
            Benchmark::Cores => {
                models::on_other_cores(&self.models(|name| is_mlperf(name) && !name.ends_with("-f32"))?)
            }
            Benchmark::Layers => {
                let layers = sweep::measure(self.core, |kind| self.admits(kind))?;
                println!("{}", sweep::listing(&layers));
                Ok(sweep::summary(&layers))
            }
            Benchmark::Tensor => tensor::measure(),
            Benchmark::Compile => compile_time::measure(&self.models(|name| !self.only.is_empty() || is_mlperf(name))?),
        }
    }
}

fn main() -> Result<()> {
    let mut arguments = Arguments::parse();
    if arguments.benchmarks.is_empty() {
        arguments.benchmarks = match env::var_os("TINWORK_CORPUS") {
            Some(_) => Benchmark::value_variants().into(),
            None => {
                eprintln!("Real models are skipped: TINWORK_CORPUS names no folder of models");
                vec![Benchmark::Layers, Benchmark::Tensor]
            }
        };
    }
    for &benchmark in &arguments.benchmarks {
        let name = benchmark.to_possible_value().context("every benchmark has a name")?.get_name().to_owned();
        println!("## {name}\n");
        let table = arguments.measure(benchmark)?;
        println!("{table}");
        if arguments.write {
            let page = if let Benchmark::Tensor = benchmark { "docs/tensor.md" } else { "docs/performance.md" };
            table.write(&project(page), &name)?;
        }
    }
    Ok(())
}

/// Runs `cargo build` in `folder`, with its products under `target`.
fn cargo_build(folder: &str, target: &Path, arguments: &[&str]) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project(folder)).arg("build").args(arguments).arg("--target-dir").arg(target);
    ensure!(cargo.status()?.success(), "{cargo:?} failed");
    Ok(())
}
