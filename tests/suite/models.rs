//! Models give the outputs of their reference interpreter.

use tinwork_compiler::{Core, compile, ensure};
use tinwork_sim::Place;
use tinwork_tests::{corpus, fixtures, shapes, try_all};

#[test]
fn fixtures_on_the_host() {
    try_all(&fixtures(), |fixture| fixture.check(Place::Host));
}

#[test]
fn fixtures_on_a_simulated_m4() {
    try_all(&fixtures(), |fixture| fixture.check(Place::Sim(Core::M4)));
}

fn check_corpus(place: Place) {
    if let Some(models) = corpus(&format!("the corpus on {place}")) {
        try_all(&models, |model| model.check(place).and_then(|()| model.check_logits(place)));
    }
}

#[test]
fn corpus_on_the_host() {
    check_corpus(Place::Host);
}

#[test]
fn corpus_on_a_simulated_m4() {
    check_corpus(Place::Sim(Core::M4));
}

#[test]
fn the_example_on_every_core() {
    for &core in Core::ALL {
        shapes().check(Place::Sim(core)).unwrap_or_else(|error| panic!("{core}: {error}"));
    }
}

#[test]
fn fixtures_compile_to_the_same_bytes_each_time() {
    try_all(&fixtures(), |fixture| {
        let image = || compile(&fixture.graph()?, &Core::M4.into()).map(|compiled| compiled.image);
        ensure!(image()? == image()?, "two images differ");
        Ok(())
    });
}
