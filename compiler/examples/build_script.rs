//! Does what a firmware's `build.rs` does, for the model that its argument names. `cargo xtask bench` times it.
//!
//! Like a build script, it takes the target from `TARGET` and writes to `OUT_DIR`.

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let model = env::args_os().nth(1).ok_or("name a model")?;
    tinwork_compiler::build(model).name("model").run()?;
    Ok(())
}
