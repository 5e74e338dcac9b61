//! Generates `docs/operators.md`, and checks that it and the fixtures keep up with the code.

mod fixtures;
mod page;

use std::{collections::BTreeSet, env, fs};

use tinwork_compiler::import::tflite::supported_operators;
use tinwork_tests::project;

const REFRESH: &str = "TINWORK_REFRESH=1 cargo test -p tinwork-tests --test suite operator_page";

#[test]
fn the_page_is_current() {
    let (path, page) = (project("docs/operators.md"), page::write(&fixtures::read()));
    if env::var_os("TINWORK_REFRESH").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap();
    assert!(stored.lines().eq(page.lines()), "docs/operators.md is stale; run `{REFRESH}`");
}

#[test]
fn every_imported_operator_has_a_fixture() {
    let checked: BTreeSet<_> = fixtures::read().into_iter().map(|fixture| fixture.operator).collect();
    let unchecked: Vec<_> = supported_operators().filter(|operator| !checked.contains(*operator)).collect();
    assert!(unchecked.is_empty(), "{unchecked:?} have no fixture; add one in tests/fixtures/generate");
}
