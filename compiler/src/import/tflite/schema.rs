//! The tables of TensorFlow Lite's FlatBuffers schema, with only the fields that the importer reads.

use planus::{SliceWithStartOffset, TableRead, Vector, errors::ErrorKind, table_reader::Table};

use crate::{Error, Result, invalid};

/// A table whose type is not known yet.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct AnyTable<'a>(Option<Table<'a>>);

impl<'a> TableRead<'a> for AnyTable<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        Table::from_buffer(buffer, offset).map(|table| Self(Some(table)))
    }
}

impl<'a> AnyTable<'a> {
    pub fn root(file: &'a [u8]) -> Result<Self> {
        Self::from_buffer(SliceWithStartOffset { buffer: file, offset_from_start: 0 }, 0).map_err(damaged)
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn field<T: TableRead<'a>>(self, id: usize, table: &'static str, field: &'static str) -> Result<Option<T>> {
        let read = self.0.map(|found| found.access(id, table, field)).transpose();
        read.map(Option::flatten).map_err(|_| damaged(format_args!("{table}.{field} lies outside it")))
    }

    /// The table's fields. Those of a table that is absent have their defaults.
    pub fn read<T: Fields<'a>>(self) -> Result<T> {
        T::read(self)
    }
}

fn damaged(detail: impl std::fmt::Display) -> Error {
    invalid!("the TensorFlow Lite file is cut short or damaged: {detail}")
}

/// A vector of tables.
#[derive(Clone, Debug, Default)]
pub(super) struct Tables<'a>(pub Vec<AnyTable<'a>>);

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        let count = Vector::<u32>::from_buffer(buffer, offset)?.len();
        let first = offset + u32::from_buffer(buffer, offset)? as usize + size_of::<u32>();
        (0..count)
            .map(|index| AnyTable::from_buffer(buffer, first + index * size_of::<u32>()))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<'a> Tables<'a> {
    pub fn read<T: Fields<'a>>(&self) -> Result<Vec<T>> {
        self.0.iter().map(|table| table.read()).collect()
    }
}

/// A vector of numbers.
#[derive(Clone, Debug, Default)]
pub(super) struct List<T>(pub Vec<T>);

impl<'a, T: planus::VectorRead<'a>> TableRead<'a> for List<T> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        Vector::<T>::from_buffer(buffer, offset).map(|vector| Self(vector.iter().collect()))
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// A struct that [`tables!`] declared.
pub(super) trait Fields<'a>: Sized {
    fn read(table: AnyTable<'a>) -> Result<Self>;
}

/// Declares structs for tables, with each field after its id in the schema. A union takes two ids.
macro_rules! tables {
    ($($table:ident $(<$lifetime:lifetime>)? { $($id:literal $field:ident: $type:ty $(= $default:expr)?),* $(,)? })+) => {$(
        #[derive(Clone, Debug)]
        pub(in crate::import::tflite) struct $table $(<$lifetime>)? { $(pub $field: $type),* }

        impl<'a> $crate::import::tflite::schema::Fields<'a> for $table $(<$lifetime>)? {
            fn read(table: $crate::import::tflite::schema::AnyTable<'a>) -> $crate::Result<Self> {
                Ok(Self {$(
                    $field: match table.field($id, stringify!($table), stringify!($field))? {
                        Some(value) => value,
                        None => $crate::operator!(@default $($default)?),
                    }
                ),*})
            }
        }
    )+};
}

tables! {
    Model<'a> {
        0 version: u32,
        1 operator_codes: Tables<'a>,
        2 subgraphs: Tables<'a>,
        3 description: &'a [u8],
        4 buffers: Tables<'a>,
        6 metadata: Tables<'a>,
        7 signature_defs: Tables<'a>,
    }
    OperatorCode<'a> { 0 deprecated_builtin_code: i8, 1 custom_code: &'a [u8], 3 builtin_code: i32 }
    Buffer<'a> { 0 data: &'a [u8], 1 offset: u64, 2 size: u64 }
    SubGraph<'a> { 0 tensors: Tables<'a>, 1 inputs: List<i32>, 2 outputs: List<i32>, 3 operators: Tables<'a> }
    Tensor<'a> {
        0 shape: List<i32>,
        1 dtype: i8,
        2 buffer: u32,
        3 name: &'a [u8],
        4 quantization: AnyTable<'a>,
        5 is_variable: bool,
        6 sparsity: AnyTable<'a>,
        10 external_buffer: u32,
    }
    Quantization { 2 scale: List<f32>, 3 zero_point: List<i64>, 4 details_type: u8, 6 quantized_dimension: i32 }
    Operator<'a> {
        0 opcode_index: u32,
        1 inputs: List<i32>,
        2 outputs: List<i32>,
        4 builtin_options: AnyTable<'a>,
        5 custom_options: &'a [u8],
    }
    SignatureDef<'a> { 0 inputs: Tables<'a>, 1 outputs: Tables<'a>, 2 signature_key: &'a [u8], 4 subgraph_index: u32 }
    Metadata<'a> { 0 name: &'a [u8], 1 buffer: u32 }
    TensorMap<'a> { 0 name: &'a [u8], 1 tensor_index: u32 }
}

impl Tensor<'_> {
    /// The bytes that its name, shape and scales take.
    pub fn size(&self) -> usize {
        let scales = self.quantization.read::<Quantization>().map_or(0, |it| it.scale.len() + it.zero_point.len());
        self.name.len() + size_of::<usize>() * (self.shape.len() + scales)
    }
}

impl Operator<'_> {
    /// The bytes that its lists and options take.
    pub fn size(&self) -> usize {
        self.custom_options.len() + size_of::<usize>() * (self.inputs.len() + self.outputs.len())
    }
}

impl SignatureDef<'_> {
    /// The bytes that its name and lists take.
    pub fn size(&self) -> usize {
        self.signature_key.len() + size_of::<AnyTable<'_>>() * (self.inputs.0.len() + self.outputs.0.len())
    }
}
