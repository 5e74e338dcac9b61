//! Imports TensorFlow Lite (LiteRT) models.
//!
//! The shapes that a file stores for computed tensors are often stale, so they are inferred afresh from the inputs'.

#[macro_use]
mod schema;

mod opcodes;
mod subgraph;
mod tensors;
mod translate;

use std::borrow::Cow;

use schema::{AnyTable, Buffer, Model, OperatorCode, SignatureDef, SubGraph};

use crate::{Error, Graph, Result, ensure, graph::Names, invalid, operators::OperatorSet};

/// The graph of the model in `bytes`, with a function for each signature, or for the first subgraph if it has none.
pub fn import(bytes: &[u8], operators: &OperatorSet) -> Result<Graph> {
    let model: Model<'_> = AnyTable::root(bytes)?.read()?;
    ensure!(model.version == 3, "the model has schema version {}, not 3", model.version);
    let (codes, buffers, subgraphs) = (model.operator_codes.read()?, model.buffers.read()?, model.subgraphs.read()?);
    let file = File { bytes, codes, buffers, subgraphs, operators };

    let mut signatures: Vec<SignatureDef<'_>> = model.signature_defs.read()?;
    if !signatures.iter().any(|signature| signature.subgraph_index == 0) {
        signatures.push(AnyTable::default().read()?);
    }
    signatures.sort_by_key(|signature| signature.subgraph_index);

    let (mut functions, mut failures, mut names) = (Vec::new(), Vec::new(), Names::default());
    for signature in &signatures {
        let name =
            names.claim(&text(if signature.signature_key.is_empty() { b"main" } else { signature.signature_key }));
        match subgraph::import_signature(&file, signature, &name) {
            Ok(function) => functions.push(function),
            Err(Error::Nodes(nodes)) => failures.extend(nodes),
            Err(other) => return Err(other),
        }
    }
    if !failures.is_empty() {
        return Err(Error::Nodes(failures));
    }
    Ok(Graph { description: text(model.description).into(), ..Graph::new(functions) })
}

/// The parts of a model that all its subgraphs share.
struct File<'a> {
    bytes: &'a [u8],
    codes: Vec<OperatorCode<'a>>,
    buffers: Vec<Buffer<'a>>,
    subgraphs: Vec<SubGraph<'a>>,
    operators: &'a OperatorSet,
}

impl<'a> File<'a> {
    /// The bytes of a buffer, which in a large model lie after the FlatBuffer.
    fn buffer(&self, index: u32) -> Result<&'a [u8]> {
        match self.buffers.get(index as usize) {
            // The schema reserves offsets 0 and 1 for data that is stored inline.
            Some(buffer) if buffer.offset > 1 => {
                let data = self.bytes.get(buffer.offset as usize..).and_then(|rest| rest.get(..buffer.size as usize));
                data.ok_or_else(|| invalid!("the file is cut short: buffer {index} lies outside it"))
            }
            Some(buffer) => Ok(buffer.data),
            None if index == 0 => Ok(&[]),
            None => Err(invalid!("a tensor uses buffer {index}, and the file has {}", self.buffers.len())),
        }
    }

    /// An operator's name, and whether it is a custom one. Old converters set only the deprecated code.
    fn operator_name(&self, index: u32) -> Result<(Cow<'a, str>, bool)> {
        let code = self.codes.get(index as usize).ok_or_else(|| invalid!("a node uses a missing operator code"))?;
        let number = code.builtin_code.max(code.deprecated_builtin_code.into());
        Ok(match opcodes::name(number) {
            Some("CUSTOM") => (text(code.custom_code), true),
            Some(name) => (name.into(), false),
            None => (format!("operator {number}").into(), false),
        })
    }
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
