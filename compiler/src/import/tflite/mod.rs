//! Imports TensorFlow Lite (LiteRT) models.
//!
//! The shapes that a file stores for computed tensors are often stale, so they are inferred afresh from the inputs'.

#[macro_use]
mod schema;

mod custom_options;
mod early_end;
mod file;
mod opcodes;
mod subgraph;
mod tensors;
mod translate;
mod variables;

use std::{borrow::Cow, collections::HashSet};

use file::File;
pub use opcodes::schema_operators;
use schema::{AnyTable, Model, SignatureDef};
pub use translate::supported_operators;

use crate::{Error, Graph, Result, ensure, graph::Names, operators::OperatorSet};

/// The graph of the model in `bytes`, with a function for each signature, or for the first subgraph if it has none.
pub fn import(bytes: &[u8], operators: &OperatorSet) -> Result<Graph> {
    let model: Model<'_> = AnyTable::root(bytes)?.read()?;
    ensure!(model.version == 3, "the model has schema version {}, not 3", model.version);
    let file = File::new(bytes, &model, operators)?;
    let metadata = file.metadata(&model)?;

    let mut signatures = file.read(&model.signature_defs, SignatureDef::size)?;
    if !signatures.iter().any(|signature| signature.subgraph_index == 0) {
        signatures.push(AnyTable::default().read()?);
    }
    signatures.sort_by_key(|signature| signature.subgraph_index);

    let mut names = Names::default();
    let functions = gather(signatures.iter().map(|signature| {
        let key = if signature.signature_key.is_empty() { b"main" } else { signature.signature_key };
        subgraph::import_signature(&file, signature, &names.claim(&text(key)))
    }))?;
    Ok(Graph { functions, description: text(model.description).into(), metadata })
}

/// All the results, or every node that failed in any of them, once.
fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut failures, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Error::Nodes(nodes)) => failures.extend(nodes.into_iter().filter(|node| seen.insert(node.to_string()))),
            Err(other) => return Err(other),
        }
    }
    if failures.is_empty() { Ok(values) } else { Err(Error::Nodes(failures)) }
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
