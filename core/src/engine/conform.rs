//! Converts between a caller's tensors and a model's, where that cannot change their meaning.

use super::{Mismatch, Sizes};
use crate::tensor::{Aliasing, DType, Tensor, TensorMut, Value};

/// Admits the model's own shape, with or without its leading batch axis of 1.
pub fn shape(expected: &[usize], found: &[usize]) -> Result<(), Mismatch> {
    if found == expected || matches!(expected, [1, rest @ ..] if rest == found) {
        return Ok(());
    }
    Err(Mismatch::Shape { expected: Sizes::new(expected), found: Sizes::new(found) })
}

/// Refuses plain integers beside quantised ones, unless they are stored values for or from the model's tensor.
pub fn types(model: &Tensor<'_>, caller: &Tensor<'_>) -> Result<(), Mismatch> {
    let (plain, quantized) = match (model.quantization(), caller.quantization()) {
        (Some(_), None) if model.dtype() != caller.dtype() => (caller.dtype(), model.dtype()),
        (None, Some(_)) => (model.dtype(), caller.dtype()),
        _ => return Ok(()),
    };
    if plain.is_integer() { Err(Mismatch::Ambiguous { plain, quantized }) } else { Ok(()) }
}

/// Copies between tensors that [`shape`] and [`types`] have admitted. It writes nothing if it fails.
pub fn copy(source: Tensor<'_>, destination: &mut TensorMut<'_>) -> Result<(), Mismatch> {
    let dtype = destination.dtype();
    let is_real = |tensor: Tensor<'_>| tensor.dtype().is_float() || tensor.quantization().is_some();
    let may_round = destination.quantization().is_some() || is_real(source) && dtype.is_float();
    if !may_round
        && source.dtype() != dtype
        && let Some((index, value)) = source.values().enumerate().find(|(_, value)| !holds(dtype, *value))
    {
        return Err(Mismatch::Inexact { index, value: value.to_f32(), dtype });
    }
    if destination.quantization().is_some()
        && let Some(index) = first_nan(source)
    {
        return Err(Mismatch::Inexact { index, value: f32::NAN, dtype });
    }
    let source = source.reshape(destination.shape(), Aliasing::Share)?;
    Ok(destination.import(&source)?)
}

fn first_nan(tensor: Tensor<'_>) -> Option<usize> {
    match tensor.as_slice::<f32>() {
        Ok(values) => values.iter().position(|value| value.is_nan()),
        Err(_) if tensor.dtype().is_float() => tensor.values().position(|value| value.to_f32().is_nan()),
        Err(_) => None,
    }
}

/// Whether `value` is a whole number in the range where `dtype` has them all.
fn holds(dtype: DType, value: Value) -> bool {
    let whole = match value {
        Value::Int(integer) => integer,
        Value::Bool(truth) => truth.into(),
        Value::Float(real) if libm::truncf(real) == real => real as i128,
        Value::Float(_) => return false,
    };
    let (least, greatest): (i64, u64) = match dtype {
        DType::F32 => (-1 << 24, 1 << 24),
        DType::F16 => (-1 << 11, 1 << 11),
        DType::BF16 => (-1 << 8, 1 << 8),
        DType::Bool => (0, 1),
        DType::I8 => (i8::MIN.into(), i8::MAX as u64),
        DType::I16 => (i16::MIN.into(), i16::MAX as u64),
        DType::I32 => (i32::MIN.into(), i32::MAX as u64),
        DType::I64 => (i64::MIN, i64::MAX as u64),
        DType::U8 => (0, u8::MAX.into()),
        DType::U32 => (0, u32::MAX.into()),
        DType::U64 => (0, u64::MAX),
    };
    (least.into()..=greatest.into()).contains(&whole)
}
