//! NumPy's `.npy` files.

use std::io::{self, Write};

use npyz::{Endianness, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};
use tinwork::tensor::{Aliasing, DType, Tensor};
use tinwork_compiler::{bail, ensure, graph::TensorType, invalid};

use crate::{Array, Result, array::refused};

/// The first bytes of a `.npy` file.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's name for each type that both sides have, less the byte order.
const TYPES: [(DType, &str); 10] = [
    (DType::Bool, "b1"),
    (DType::F16, "f2"),
    (DType::F32, "f4"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
];

impl Array {
    /// Reads a `.npy` file in either order of axes and of bytes. `float64` is rounded to `f32`, and `uint16` widened.
    pub fn from_npy(mut file: &[u8]) -> Result<Self> {
        ensure!(file.starts_with(MAGIC), "not a .npy file");
        let header =
            NpyHeader::from_reader(&mut file).map_err(|_| invalid!("the .npy header is cut short or damaged"))?;
        let npyz::DType::Plain(element) = header.dtype() else { bail!("the .npy file holds records, not numbers") };
        let mut shape: Vec<usize> = header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect();
        let is_reversed = header.order() == Order::Fortran;
        if is_reversed {
            shape.reverse();
        }
        let (dtype, bytes) = elements(header, &element, &shape, file)?;
        let stored = Self::new(&TensorType::new(dtype, shape), bytes)?;
        if is_reversed { reverse_axes(stored.tensor()) } else { Ok(stored) }
    }

    /// The stored elements as a `.npy` file. NumPy has no `bf16`, which is widened to `f32`.
    pub fn to_npy(&self) -> Result<Vec<u8>> {
        let Some((_, name)) = TYPES.iter().find(|(dtype, _)| *dtype == self.dtype()) else {
            let mut wide = Self::zeroed(&TensorType::new(DType::F32, self.shape()))?;
            wide.tensor_mut().import(&self.tensor()).map_err(refused)?;
            return wide.to_npy();
        };
        let write = || {
            let order = if self.dtype().size() == 1 { '|' } else { '<' };
            let dtype = npyz::DType::Plain(format!("{order}{name}").parse().map_err(io::Error::other)?);
            let shape: Vec<u64> = self.shape().iter().map(|&size| size as u64).collect();
            let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
            let mut file = options.writer(Vec::new()).write_header_only()?;
            file.write_all(self.bytes()).map(|()| file)
        };
        write().map_err(|error| invalid!("{self} cannot be written as .npy: {error}"))
    }
}

/// The type and little-endian bytes of the elements that follow a header.
fn elements(header: NpyHeader, element: &TypeStr, shape: &[usize], data: &[u8]) -> Result<(DType, Vec<u8>)> {
    let (name, width) = (&element.to_string()[1..], element.size_field() as usize);
    let is_number = matches!(element.type_char(), TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float);
    ensure!(is_number && width <= 8, "the .npy file holds `{element}`, not integers, floats or booleans");
    let need = shape.iter().fold(width, |bytes, &size| bytes.saturating_mul(size));
    ensure!(data.len() >= need, "the .npy file is cut short: it has {} of {need} bytes of data", data.len());
    ensure!(data.len() == need, "the .npy file has {} bytes after its array", data.len() - need);
    if let Some(&(dtype, _)) = TYPES.iter().find(|(_, known)| *known == name) {
        let mut bytes = data.to_vec();
        if element.endianness() == Endianness::Big {
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        return Ok((dtype, bytes));
    }
    let file = NpyFile::with_header(header, data);
    let (dtype, words) = match element.type_char() {
        TypeChar::Float => (DType::F32, words(file, |value: f64| (value as f32).to_le_bytes())),
        _ => (DType::U32, words(file, |value: u16| u32::from(value).to_le_bytes())),
    };
    Ok((dtype, words.map_err(|error| invalid!("the .npy file cannot be read: {error}"))?))
}

fn words<T: npyz::Deserialize>(file: NpyFile<&[u8]>, convert: impl Fn(T) -> [u8; 4]) -> io::Result<Vec<u8>> {
    Ok(file.into_vec()?.into_iter().flat_map(convert).collect())
}

fn reverse_axes(stored: Tensor<'_>) -> Result<Array> {
    let order: Vec<usize> = (0..stored.shape().len()).rev().collect();
    let view = stored.permute(&order, Aliasing::Share).map_err(refused)?;
    let mut array = Array::zeroed(&TensorType::new(view.dtype(), view.shape().to_vec()))?;
    array.tensor_mut().import(&view).map_err(refused)?;
    Ok(array)
}
