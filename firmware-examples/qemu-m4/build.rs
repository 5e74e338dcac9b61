//! Compiles the model, and links with this folder's `memory.x`.

fn main() -> tinwork_compiler::Result<()> {
    tinwork_compiler::build("../../models/shapes/shapes.tflite").labels("../../models/shapes/labels.txt").run()?;

    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    Ok(())
}
