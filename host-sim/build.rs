//! Embeds the sources that firmware is built from, so that an installed `tinwork` needs no checkout.

use std::{
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use walkdir::WalkDir;

/// The parts of a crate that building it takes.
const PARTS: [&str; 5] = ["Cargo.toml", "Cargo.lock", "build.rs", "sections.x", "src"];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = |variable| env::var(variable).map(PathBuf::from);
    let crates = [
        ("core", folder("DEP_TINWORK_ROOT")?),
        ("hal-adapters", folder("DEP_TINWORK_HAL_ROOT")?),
        ("host-sim/templates/board", folder("CARGO_MANIFEST_DIR")?.join("templates/board")),
    ];
    let (mut rows, mut hasher) = (String::new(), DefaultHasher::new());
    for (name, root) in &crates {
        for part in PARTS.map(|part| root.join(part)).into_iter().filter(|part| part.exists()) {
            println!("cargo::rerun-if-changed={}", part.display());
            for entry in WalkDir::new(part).sort_by_file_name() {
                let path = entry?.into_path();
                if path.is_file() {
                    let relative = format!("{name}/{}", path.strip_prefix(root)?.display());
                    (&relative, fs::read(&path)?).hash(&mut hasher);
                    rows += &format!("    ({relative:?}, include_bytes!({path:?})),\n");
                }
            }
        }
    }
    let (digest, out) = (hasher.finish(), folder("OUT_DIR")?.join("sources.rs"));
    let source = format!("const DIGEST: u64 = {digest:#x};\nconst SOURCES: &[(&str, &[u8])] = &[\n{rows}];\n");
    Ok(fs::write(out, source)?)
}
