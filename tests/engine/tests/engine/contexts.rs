use tinwork_sim::streams::Context;

use super::*;

fn observe(context: &mut Context) -> Result<f32, Error> {
    let mut arena = arenas(MOTION, 1);
    Ok(first(MOTION.function("observe")?.session_with(&mut arena, context)?.predict(&vector(STEP))?)?[0])
}

fn save(context: &Context) -> Result<Vec<u8>, Error> {
    context.save(&mut [0xff; 256]).map(Vec::from)
}

#[test]
fn contexts_are_separate_and_can_be_reset_saved_and_restored() -> Result<(), Error> {
    let (mut one, mut other) = (context(MOTION), context(MOTION));
    let initial = save(&one)?;
    assert_eq!([observe(&mut one)?, observe(&mut one)?, observe(&mut other)?], [1.0, 2.0, 1.0]);
    other.restore(&save(&one)?)?;
    one.reset();
    assert_eq!([observe(&mut one)?, observe(&mut other)?], [1.0, 3.0]);
    other.restore(&initial)?;
    assert_eq!(observe(&mut other)?, 1.0);
    Ok(())
}

#[test]
fn a_short_or_damaged_copy_changes_nothing() -> Result<(), Error> {
    let mut context = context(MOTION);
    observe(&mut context)?;
    let saved = save(&context)?;
    observe(&mut context)?;
    assert!(matches!(context.save(&mut vec![0; saved.len() - 1]), Err(Error::TooSmall { .. })));
    for at in 0..saved.len() {
        let mut damaged = saved.clone();
        damaged[at] ^= 1;
        assert!(context.restore(&damaged).is_err() && context.restore(&saved[..at]).is_err());
    }
    assert_eq!(observe(&mut context)?, 3.0);
    Ok(())
}

#[test]
fn state_belongs_to_one_image() -> Result<(), Error> {
    let other = load(graphs::motion::graph().unwrap(), Core::M0Plus);
    let error = Error::OtherImage { expected: MOTION.about().fingerprint, found: other.about().fingerprint };
    assert_eq!(context(MOTION).restore(&save(&context(other))?), Err(error));
    assert_eq!(observe(&mut context(other)), Err(error));
    Ok(())
}

#[test]
fn a_cancelled_run_interrupts_its_context_once_it_has_taken_a_step() -> Result<(), Error> {
    let (mut arena, mut context) = (arenas(MOTION, 1), context(MOTION));
    observe(&mut context)?;
    let saved = save(&context)?;
    let mut session = MOTION.function("classify")?.session_with(&mut arena, &mut context)?;
    session.start()?.cancel();
    _ = session.start()?.advance()?;
    assert_eq!((observe(&mut context), save(&context)), (Err(Error::Interrupted), Err(Error::Interrupted)));
    context.restore(&saved)?;
    assert_eq!(observe(&mut context)?, 2.0);
    Ok(())
}

#[test]
fn a_failed_run_interrupts_its_context() -> Result<(), Error> {
    let engine = load(graphs::lookup().unwrap(), Core::Host);
    let (mut arena, mut context) = (arenas(engine, 1), context(engine));
    let mut session = engine.function(0)?.session_with(&mut arena, &mut context)?;
    assert!(message(session.predict(&vector(&[3]))).ends_with("index 3 is out of range for an axis of 3"));
    assert_eq!(session.predict(&vector(&[1])).err(), Some(Error::Interrupted));
    session.reset()?;
    assert_eq!(first(session.predict(&vector(&[1]))?)?, [20.0]);
    Ok(())
}
