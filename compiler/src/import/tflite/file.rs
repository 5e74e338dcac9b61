//! The parts of a model that all its subgraphs share.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{
    opcodes,
    schema::{Buffer, Fields, Metadata, Model, OperatorCode, SubGraph, Tables},
    text,
    variables::Variables,
};
use crate::{Result, ensure, invalid, operators::OperatorSet};

/// Metadata that describes the file to its converter or to another runtime, by the start of its name.
const FOREIGN_METADATA: &[&str] = &[
    "CONVERSION_METADATA",
    "OfflineMemoryAllocation",
    "TFLITE_METADATA",
    "keep_stablehlo_constant",
    "min_runtime_version",
    "model_control_dependencies",
    "reduced_precision_support",
    "vela_",
];

/// The most bytes of a metadata entry that are worth a device's flash, with its name.
const MAX_METADATA_BYTES: usize = 1024;

/// What one tensor, node or other table is reckoned to take in memory, besides its lists and names.
const TABLE_BYTES: usize = 256;

/// Where a constant lies in the file, and how long it is once unpacked.
type Origin = (*const [u8], usize);

/// A model that is being imported.
pub(super) struct File<'a> {
    bytes: &'a [u8],
    codes: Vec<OperatorCode<'a>>,
    buffers: Vec<Buffer<'a>>,
    subgraphs: Tables<'a>,
    pub operators: &'a OperatorSet,
    pub variables: RefCell<Variables>,
    /// The data of constants so far.
    constants: RefCell<HashMap<Origin, Arc<[u8]>>>,
    /// The bytes that the import may still take. Tables can be shared and subgraphs used many times over, so a small
    /// file could otherwise stand for a graph of any size.
    allowance: Cell<usize>,
}

impl<'a> File<'a> {
    pub fn new(bytes: &'a [u8], model: &Model<'a>, operators: &'a OperatorSet) -> Result<Self> {
        Ok(Self {
            bytes,
            codes: model.operator_codes.read()?,
            buffers: model.buffers.read()?,
            subgraphs: model.subgraphs.clone(),
            operators,
            variables: RefCell::default(),
            constants: RefCell::default(),
            allowance: Cell::new(Self::limit(bytes)),
        })
    }

    fn limit(bytes: &[u8]) -> usize {
        bytes.len().saturating_mul(16).saturating_add(64 << 20)
    }

    /// Accounts for memory that the import is about to take.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.allowance.set(self.allowance.get().saturating_sub(bytes));
        self.ensure_within_limit()
    }

    /// Fails once the import has taken too much, after which it is no use to look at further nodes.
    pub fn ensure_within_limit(&self) -> Result<()> {
        let limit = Self::limit(self.bytes) >> 20;
        ensure!(
            self.allowance.get() > 0,
            "the model expands to more than the limit of {limit} MiB for a file of its size"
        );
        Ok(())
    }

    /// Reads tables, each of which holds on to `size` bytes.
    pub fn read<T: Fields<'a>>(&self, tables: &Tables<'a>, size: impl Fn(&T) -> usize) -> Result<Vec<T>> {
        let read = |table: T| self.spend(TABLE_BYTES + size(&table)).map(|()| table);
        tables.0.iter().map(|table| read(table.read()?)).collect()
    }

    pub fn subgraph(&self, index: usize) -> Result<SubGraph<'a>> {
        let table = self.subgraphs.0.get(index).ok_or_else(|| invalid!("the model has no subgraph {index}"))?;
        let subgraph: SubGraph<'_> = table.read()?;
        self.spend(TABLE_BYTES * (1 + subgraph.inputs.len() + subgraph.outputs.len()))?;
        Ok(subgraph)
    }

    /// The bytes of a buffer, which in a large model lie after the FlatBuffer.
    pub fn buffer(&self, index: u32) -> Result<&'a [u8]> {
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

    /// The `length` bytes that `unpack` makes of `stored`, held once however many tensors share them.
    pub fn share(&self, stored: &[u8], length: usize, unpack: impl FnOnce() -> Arc<[u8]>) -> Result<Arc<[u8]>> {
        let (key, mut constants) = ((std::ptr::from_ref(stored), length), self.constants.borrow_mut());
        if !constants.contains_key(&key) {
            self.spend(length)?;
        }
        Ok(constants.entry(key).or_insert_with(unpack).clone())
    }

    /// An operator's name, and whether it is a custom one. Old converters set only the deprecated code.
    pub fn operator_name(&self, index: u32) -> Result<(Cow<'a, str>, bool)> {
        let code = self.codes.get(index as usize).ok_or_else(|| invalid!("a node uses a missing operator code"))?;
        self.spend(code.custom_code.len())?;
        let number = code.builtin_code.max(code.deprecated_builtin_code.into());
        Ok(match opcodes::name(number) {
            Some("CUSTOM") => (text(code.custom_code), true),
            Some(name) => (name.into(), false),
            None => (format!("operator {number}").into(), false),
        })
    }

    /// The small entries that the model's author added.
    pub fn metadata(&self, model: &Model<'a>) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut kept = BTreeMap::new();
        for entry in self.read(&model.metadata, |entry: &Metadata<'_>| entry.name.len() + MAX_METADATA_BYTES)? {
            let name = text(entry.name);
            ensure!(
                name != "COMPRESSION_METADATA",
                "its weights were compressed by TensorFlow Lite Micro's tool; give the model from before that step"
            );
            // Tools that strip buffers leave entries behind, and the model runs without them.
            let Ok(data) = self.buffer(entry.buffer) else { continue };
            let is_foreign = FOREIGN_METADATA.iter().any(|foreign| name.starts_with(foreign));
            if !is_foreign && !name.is_empty() && name.len() + data.len() <= MAX_METADATA_BYTES {
                kept.insert(name.into(), data.into());
            }
        }
        Ok(kept)
    }
}
