//! The text of the page.

use std::{collections::BTreeSet, fs};

use tinwork_compiler::{
    DType,
    import::tflite::{schema_operators, supported_operators},
    operators::{Arity, Declaration, OperatorSet},
};
use tinwork_tests::project;

use super::{REFRESH, fixtures::Fixture};

const COMMON_TYPES: [DType; 5] = [DType::F32, DType::I8, DType::U8, DType::I16, DType::I32];
/// Codes in the schema that stand for no operator.
const MARKERS: [&str; 3] = ["CUSTOM", "DELEGATE", "PLACEHOLDER_FOR_GREATER_OP_CODES"];
/// Operators that leave no node of their own, so that their fixtures show only what other nodes take.
const STRUCTURAL: [&str; 5] = ["CALL_ONCE", "IF", "RANGE", "VAR_HANDLE", "WHILE"];

pub fn write(fixtures: &[Fixture]) -> String {
    let supported: BTreeSet<_> = supported_operators().collect();
    let missing: BTreeSet<_> =
        schema_operators().filter(|name| !supported.contains(name) && !MARKERS.contains(name)).collect();
    let custom = supported.iter().filter(|name| !schema_operators().any(|known| known == **name)).count();
    let mut declarations: Vec<_> = OperatorSet::default().iter().collect();
    declarations.sort_by_key(|declaration| declaration.name);
    format!(
        include_str!("template.md"),
        refresh = REFRESH,
        built_in = supported.len() - custom,
        custom = custom,
        supported = join(supported.iter().map(|operator| row(operator, fixtures)), "\n"),
        missing = join(missing.iter().map(|name| format!("`{name}`")), ", "),
        faults = faults(),
        declarations = join(declarations.into_iter().map(entry), "\n\n"),
    )
}

fn join(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn row(operator: &str, fixtures: &[Fixture]) -> String {
    let own: Vec<_> =
        fixtures.iter().filter(|fixture| fixture.operator == operator && fixture.graph.is_some()).collect();
    let checked_by = |oracle: &str| -> BTreeSet<_> {
        own.iter().filter(|fixture| fixture.oracle == oracle).map(|fixture| fixture.types.replace('>', "→")).collect()
    };
    let others = COMMON_TYPES.into_iter().filter(|dtype| own.iter().all(|fixture| fixture.dtype() != Some(*dtype)));
    let others = others.filter(|_| !STRUCTURAL.contains(&operator));
    let (taken, refused): (Vec<_>, Vec<_>) =
        others.partition(|dtype| own.iter().any(|fixture| fixture.would_take(*dtype)));
    let cells =
        [join(checked_by("tflm"), ", "), join(checked_by("litert"), ", "), join(taken, ", "), join(refused, ", ")];
    format!("| {operator} | {} |", cells.join(" | "))
}

/// The first two columns of the table of faults that the fixtures' README keeps.
fn faults() -> String {
    let readme = fs::read_to_string(project("tests/fixtures/README.md")).unwrap();
    let section = readme.split("\n## ").find(|section| section.starts_with("Where TFLM is wrong")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    join(rows.map(|row| join(row.split_inclusive('|').take(3), "")), "\n")
}

fn entry(declaration: &Declaration) -> String {
    let inputs = declaration.inputs.iter().map(|(name, arity)| match arity {
        Arity::One => name.to_string(),
        Arity::Optional => format!("[{name}]"),
        Arity::List => format!("{name}..."),
    });
    let doc = join(declaration.doc.lines().map(str::trim), "\n");
    let attributes = declaration.attributes.iter().map(|attribute| {
        let ty = join(attribute.ty.split_whitespace(), "").replace(';', "; ");
        format!("- `{}: {ty}`: {}", attribute.name, attribute.doc.trim())
    });
    format!("### `{}({})`\n\n{doc}\n\n{}", declaration.name, join(inputs, ", "), join(attributes, "\n"))
        .trim_end()
        .into()
}
