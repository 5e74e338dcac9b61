//! Truncated and corrupted files give errors or results, and never a panic. The changes are seeded.

use std::fs;

use fastrand::Rng;
use tinwork::{Engine, Image, kernels, schedule::Progress};
use tinwork_compiler::{AlignedBytes, Core, compile, ensure, graph::ValueInfo, import};
use tinwork_sim::{Array, Cases, Place, Result};
use tinwork_tests::{Folder, fixtures, shapes, try_all};

use crate::{archived, for_m4, reseal};

/// The corrupted copies made of each file.
const COPIES: usize = 100;
/// A changed size can make a valid model that is huge. Those past this many bytes are not run, to keep the tests quick.
const LARGE: usize = 1 << 16;

/// The example, and the first fixture of each operator.
fn samples() -> Vec<Folder> {
    let mut samples = fixtures();
    samples.dedup_by_key(|fixture| fixture.name().split('-').next().map(String::from));
    samples.push(shapes());
    samples
}

/// Copies of `whole` with up to three bytes changed from `start` on, often to values at the edge of a range.
fn corrupted(whole: &[u8], start: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = Rng::with_seed(whole.len() as u64);
    (0..COPIES).map(move |_| {
        let mut bytes = whole.to_vec();
        for _ in 0..random.usize(1..=3) {
            let byte = &mut bytes[random.usize(start..whole.len())];
            *byte =
                [0, 1, 0x7f, 0x80, 0xff, byte.wrapping_add(1), byte.wrapping_sub(1), random.u8(..)][random.usize(..8)];
        }
        bytes
    })
}

fn compile_and_run(file: &[u8]) -> Result<()> {
    let graph = import::from_bytes(file, &Default::default())?;
    let is_small = |value: &ValueInfo| value.ty.bytes() <= LARGE;
    ensure!(graph.functions.iter().flat_map(|function| function.values()).all(is_small), "too large to try");
    let compiled = compile(&graph, &Core::M4.into())?;
    ensure!(compiled.steps.iter().all(|step| step.cost < 100 * LARGE as u64), "too slow to try");
    Cases::made_up(&compiled.functions[0])?.run_on(Place::Sim(Core::M4), &compiled).map(drop)
}

#[test]
fn truncated_models_and_archives() {
    try_all(&samples(), |sample| {
        let (model, graph) = (fs::read(&sample.model).unwrap(), sample.graph()?);
        for length in (0..model.len()).step_by(model.len() / COPIES) {
            // A FlatBuffer may end in padding, or in fields that nothing reads.
            let found = import::from_bytes(&model[..length], &Default::default());
            ensure!(found.ok().is_none_or(|found| found == graph), "its first {length} bytes import as another model");
        }
        let archive = archived(&graph);
        for length in (0..archive.len()).step_by(archive.len() / COPIES) {
            ensure!(compile_and_run(&archive[..length]).is_err(), "the first {length} bytes of its archive run");
        }
        Ok(())
    });
}

#[test]
fn corrupted_models() {
    try_all(&samples(), |sample| {
        let model = fs::read(&sample.model).unwrap();
        compile_and_run(&model)?;
        corrupted(&model, 8).for_each(|model| _ = compile_and_run(&model));
        Ok(())
    });
}

#[test]
fn corrupted_archives() {
    try_all(&samples(), |sample| {
        let whole = tinwork_compiler::Archive::new(&sample.graph()?, &Default::default())?.to_bytes()?;
        for mut archive in corrupted(&whole, 16).filter(|archive| *archive != whole) {
            ensure!(compile_and_run(&archive).is_err(), "a change got past the checksum");
            reseal(&mut archive);
            _ = compile_and_run(&archive);
        }
        Ok(())
    });
}

#[test]
fn corrupted_images() {
    fn load_and_run(bytes: &[u8]) -> Option<()> {
        let image = Image::load(bytes, &kernels::ALL).ok()?;
        let engine = Engine::new(&image);
        let memory = |bytes: usize| AlignedBytes::zeroed(bytes.min(LARGE));
        let (mut arena, mut context) =
            (memory(engine.arena_bytes()), engine.context(memory(engine.state_bytes())).ok()?);
        let mut session = engine.function(0).ok()?.session_with(&mut arena, &mut context).ok()?;
        (0..session.function().inputs().count()).for_each(|input| _ = session.input(input));
        let mut run = session.start().ok()?;
        (0..LARGE).find(|_| run.advance() != Ok(Progress::Running)).map(drop)
    }
    try_all(&samples(), |sample| {
        let whole = for_m4(&sample.graph()?).image;
        ensure!(load_and_run(&whole).is_some(), "the whole image does not run");
        for mut image in corrupted(&whole, 16) {
            // A valid image may repeat a copy billions of times, so only those whose words changed little are run.
            let is_quick = image.iter().zip(&*whole).enumerate().all(|(at, (new, old))| new == old || at % 4 == 0);
            reseal(&mut image);
            let image = AlignedBytes::from(&*image);
            _ = if is_quick { load_and_run(&image) } else { Image::load(&image, &kernels::ALL).ok().map(drop) };
        }
        Ok(())
    });
}

#[test]
fn damaged_inputs() {
    let (compiled, scratch) = (for_m4(&shapes().graph().unwrap()), tempfile::NamedTempFile::new().unwrap());
    let read = |file: &[u8]| {
        fs::write(&scratch, file).unwrap();
        Cases::read(&compiled.functions[0], &[scratch.path().into()]).map(|cases| cases.inputs(0).concat())
    };
    for name in ["input0.npy", "cross.png"] {
        let whole = fs::read(shapes().file(name)).unwrap();
        let expected = read(&whole).unwrap();
        for length in (0..whole.len()).step_by(13) {
            assert!(read(&whole[..length]).ok().is_none_or(|found| found == expected), "{length} bytes of {name}");
        }
        corrupted(&whole, 0).for_each(|file| _ = read(&file));
    }
    let whole = fs::read(shapes().file("output0.npy")).unwrap();
    for (offset, byte) in (0..128).flat_map(|offset| b"09-(,'<>fuSU\xff".map(|byte| (offset, byte))) {
        let mut file = whole.clone();
        file[offset] = byte;
        assert!(Array::from_npy(&file).ok().is_none_or(|array| array.bytes() == &whole[128..]));
    }
}
