//! Models on emulated boards: loaded by the general runner, linked into firmware, and in the example crate.

use std::{process::Command, sync::Mutex};

use tinwork_compiler::{Compiled, Core, compile, ensure};
use tinwork_sim::{
    Array, Cases, Result, Runner,
    check::Verdict,
    files,
    qemu::{Emulator, Loaded},
};
use tinwork_tests::{Folder, fixture, fixtures, project, shapes, try_all};

/// Between them, these have tuned and plain kernels, floats, 16-bit arithmetic, state and control flow.
const SAMPLE: &[&str] = &[
    "conv_2d-i8-dilation",
    "depthwise_conv_2d-i8",
    "fully_connected-i8",
    "conv_2d-f32",
    "add-i16-broadcast",
    "softmax-i8",
    "circular_buffer-i8",
    "while-f32",
];

fn compiled(folder: &Folder, core: Core) -> Result<Compiled> {
    compile(&folder.graph()?, &core.into())
}

/// Runs the cases of each function, and compares the outputs with the folder's.
fn check(folder: &Folder, compiled: &Compiled, emulator: &mut Emulator) -> Result<()> {
    let mut loaded = emulator.load(compiled)?;
    for (position, function) in compiled.functions.iter().enumerate() {
        let prefix = if position == 0 { String::new() } else { format!("{}-", function.name) };
        loaded.reset()?;
        let cases = Cases::read(function, &folder.numbered(&format!("{prefix}input")))?;
        for (index, found) in cases.run(&mut loaded, position, function)?.iter().enumerate() {
            let expected = files::parse(&folder.file(&format!("{prefix}output{index}.npy")), Array::from_npy)?;
            let verdict = Verdict::new(&function.name, found, &expected, folder.tolerance()?)?;
            ensure!(verdict.passed, "output {index} differs: {verdict:?}");
        }
    }
    Ok(())
}

fn sample_is_right(core: Core) {
    let folders: Vec<_> = SAMPLE.iter().map(|name| fixture(name)).chain([shapes()]).collect();
    let programs: Vec<_> = folders.iter().map(|folder| compiled(folder, core).unwrap()).collect();
    let linked = Emulator::linked(core, &Vec::from_iter(&programs));
    for (kind, mut emulator) in [("linked", linked.unwrap()), ("general", Emulator::general(core).unwrap())] {
        for (folder, program) in folders.iter().zip(&programs) {
            check(folder, program, &mut emulator).unwrap_or_else(|error| panic!("{}, {kind}: {error}", folder.name()));
        }
    }
}

macro_rules! on_each_core {
    ($($test:ident: $core:ident),*) => {$(
        #[test]
        fn $test() {
            sample_is_right(Core::$core);
        }
    )*};
}

on_each_core! {
    sample_on_m0plus: M0Plus,
    sample_on_m3: M3,
    sample_on_m4: M4,
    sample_on_m7: M7,
    sample_on_m33: M33,
    sample_on_m55: M55,
    sample_on_rv32: Rv32
}

#[test]
fn every_fixture_is_right_on_one_m4() {
    let emulator = Mutex::new(Emulator::general(Core::M4).unwrap());
    try_all(&fixtures(), |folder| {
        let compiled = compiled(folder, Core::M4)?;
        let mut emulator = emulator.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let outcome = check(folder, &compiled, &mut emulator);
        if outcome.is_err() {
            // A fault ends the process, which must not fail the fixtures that follow.
            *emulator = Emulator::general(Core::M4)?;
        }
        outcome
    });
}

#[test]
fn the_arena_starts_as_junk_and_has_guards() {
    let compiled = compiled(&shapes(), Core::M4).unwrap();
    let mut loaded = Loaded::new(Emulator::general(Core::M4).unwrap(), &compiled).unwrap();
    let (ram, input) = (compiled.ram() as u32, [0; 32 * 32]);
    assert!(loaded.read(0, ram).unwrap().iter().filter(|byte| **byte == 0).count() < compiled.ram() / 100);

    let outputs = loaded.run(0, &[&input]).unwrap();
    loaded.write(0, &vec![0xc0; compiled.ram()]).unwrap();
    assert_eq!(loaded.read(0, ram).unwrap(), vec![0xc0; compiled.ram()]);
    assert_eq!(loaded.run(0, &[&input]).unwrap(), outputs);

    let guard = loaded.read(ram, 1).unwrap()[0];
    loaded.write(ram, &[!guard]).unwrap();
    assert_eq!(loaded.run(0, &[&input]).unwrap_err().to_string(), "a step wrote after the model's RAM");
}

#[test]
fn a_refused_program_leaves_the_emulator_working() {
    let (folder, mut general) = (shapes(), Emulator::general(Core::M4).unwrap());
    let whole = compiled(&folder, Core::M4).unwrap();
    let mut damaged = whole.clone();
    damaged.image[200] ^= 1;
    let mut linked = Emulator::linked(Core::M4, &[&whole]).unwrap();
    for (emulator, reason) in [(&mut general, "the image is damaged"), (&mut linked, "does not hold this program")] {
        let message = emulator.load(&damaged).err().unwrap().to_string();
        assert!(message.contains(reason), "{message}");
        check(&folder, &whole, emulator).unwrap();
    }
}

/// Both are built for one Rust target, so only the processor can say that it lacks Helium.
#[test]
fn an_m33_refuses_an_image_for_an_m55() {
    let mut program = compiled(&fixture("conv_2d-f32"), Core::M55).unwrap();
    // This gets it past the desk's own check.
    program.settings.core = Core::M33;
    let message = Emulator::general(Core::M33).unwrap().load(&program).err().unwrap().to_string();
    assert!(message.contains("the image is for m55 and this device is m33"), "{message}");
}

#[test]
fn the_example_logs_what_it_sees() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--release"]).current_dir(project("firmware-examples/qemu-m4"));
    let run = cargo.env("CARGO_TARGET_DIR", project("target/firmware")).env_remove("DEFMT_LOG").output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));

    let log = String::from_utf8(run.stdout).unwrap();
    let arena = compiled(&shapes(), Core::M4).unwrap().ram();
    let mut lines = log.lines();
    assert_eq!(lines.next(), Some(&*format!("INFO the model works in {arena} bytes")));
    for shape in ["circle", "square", "triangle", "cross"] {
        let start = format!("INFO drew a {shape}, saw a {shape} with probability ");
        let probability = lines.next().and_then(|line| line.strip_prefix(&start)?.parse::<f32>().ok());
        assert!(probability.is_some_and(|probability| probability > 0.9), "{log}");
    }
}
