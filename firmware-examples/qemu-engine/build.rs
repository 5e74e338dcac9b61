//! Builds the model, and links with cortex-m-rt's script and this folder's `memory.x`.

mod model;

fn main() -> tinwork_compiler::Result<()> {
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    tinwork_compiler::Build::graph("motion", model::graph()?).run().map(drop)
}
