//! Compiles the model with the custom operator, and links with this folder's `memory.x`.

use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let compiled = tinwork_compiler::build("despike.tflite").operator::<median_filter::MedianFilter>().run()?;
    // Stands in for an image that arrives in the field.
    fs::write(env::var("OUT_DIR")? + "/despike.image", &*compiled.image)?;

    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}
