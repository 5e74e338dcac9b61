use std::{fmt::Write, fs, path::Path, process::Command};

use tinwork_compiler::{Options, compile, emit};

use super::*;

#[path = "../../../../firmware-examples/qemu-engine/src/samples.rs"]
mod samples;

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("firmware"));
    cargo
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The firmware's lines, from one request at a time on the plain kernels.
fn expected_lines() -> Result<Vec<String>, Error> {
    let compiled = compile(&graphs::motion::graph().unwrap(), &Options::plain()).unwrap();
    let image = compiled.load(&tinwork::kernels::ALL).unwrap();
    let (engine, mut lines) = (Engine::new(&image), Vec::new());
    let (mut arena, mut sensors) = (arenas(engine, 1), [context(engine), context(engine)]);
    for moment in &samples::SAMPLES {
        for (sensor, sample) in sensors.iter_mut().zip(moment) {
            for (function, inputs) in [("observe", &[vector(sample)][..]), ("classify", &[])] {
                let mut session = engine.function(function)?.session_with(&mut arena, sensor)?;
                let (outputs, mut line) = (session.predict(inputs)?, format!("{:02x} ", lines.len()));
                outputs.get(0)?.as_bytes()?.iter().for_each(|byte| write!(line, "{byte:02x}").unwrap());
                lines.push(format!("{line} {}", outputs.top::<1>()?[0].label));
            }
        }
    }
    Ok(lines)
}

#[test]
fn two_contexts_interleave_under_qemu_and_match_the_host() -> Result<(), Error> {
    let output = cargo(&root().join("firmware-examples/qemu-engine")).args(["run", "--release", "--quiet"]).output();
    let output = output.unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{printed}");
    let mut lines: Vec<_> = printed.lines().filter(|line| line.starts_with('0')).collect();
    assert!(!lines.is_sorted(), "no request overtook another:\n{printed}");
    lines.sort_unstable();
    assert_eq!(lines, expected_lines()?);
    Ok(())
}

#[test]
fn a_module_for_the_dsp_extension_does_not_build_without_it() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wrong-target");
    let module = emit::rust(&compile(&graphs::motion::graph().unwrap(), &Core::M4.into()).unwrap(), "model.bin");
    let manifest = format!(
        "[package]\nname = 'wrong-target'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n\
         [dependencies]\ntinwork.path = {:?}\n",
        root().join("core")
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), format!("#![no_std]\n{}", module.source)).unwrap();
    fs::write(folder.join("model.bin"), module.constants).unwrap();
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let output = cargo(&folder).args(["check", "--offline", "--target=thumbv6m-none-eabi"]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && printed.contains("DSP extension, which this target lacks"), "{printed}");
}
