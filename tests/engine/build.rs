//! Links the test models, as firmware would.

#[allow(dead_code)]
#[path = "src/graphs.rs"]
mod graphs;

use tinwork_compiler::{Build, Core, Result};

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    Build::graph("motion", graphs::motion::graph()?).core(Core::M4).run()?;
    Build::graph("awkward", graphs::awkward()?).run()?;
    Build::graph("lookup", graphs::lookup()?).run()?;
    Ok(())
}
