//! Profiles under QEMU.

use tinwork::Core;
use tinwork_compiler::compile;
use tinwork_sim::{Cases, Result, cycles::Profile, firmware::Inference};
use tinwork_tests::{Folder, fixture, shapes};

fn is_near(figure: u64, reference: u64, percent: u64) -> bool {
    100 * figure.abs_diff(reference) <= percent * reference
}

/// The steps add up to what firmware without their markers takes, and a clock counts the same instructions.
fn check(folder: &Folder, core: Core) -> Result<()> {
    let compiled = &compile(&folder.graph()?, &core.into())?;
    let cases = Cases::made_up(&compiled.functions[0])?;
    let inference = Inference { compiled, inputs: cases.inputs(0) };
    let profile = Profile::measure(&inference)?;
    let cycles = profile.cycles.unwrap_or_else(|| panic!("{:?}", profile.notes));
    let sum: u64 = profile.steps.iter().filter_map(|step| step.cycles).sum();
    assert!(is_near(sum, cycles, 2), "{core}: {sum} cycles with markers, {cycles} without");
    assert!(profile.steps.iter().all(|step| step.instructions > 0), "{core}: {profile:?}");

    let counted = Profile::count_instructions(&inference)?;
    assert_eq!((counted.cycles, counted.stack), (None, None));
    assert!(is_near(counted.instructions, profile.instructions, 5), "{core}: {counted:?} against {profile:?}");
    Ok(())
}

#[test]
fn steps_add_up_on_each_kind_of_board() -> Result<()> {
    [Core::M7, Core::M33, Core::M55, Core::Rv32].into_iter().try_for_each(|core| check(&shapes(), core))
}

#[test]
fn steps_that_repeat_add_up() -> Result<()> {
    check(&fixture("unidirectional_sequence_lstm-i8-long"), Core::M4)
}
