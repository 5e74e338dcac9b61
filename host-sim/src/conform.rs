//! Fitting an array from a file to a port, without guessing.

use tinwork::tensor::{Tolerance, Value};
use tinwork_compiler::{bail, ensure, graph::TensorType};

use crate::{Array, Result, array::refused};

/// The number of cases that `array` holds along an extra leading axis, or `None` if it is a single one.
///
/// A case has the shape of `ty`, from which a batch axis of one may be left out.
pub(crate) fn count_cases(array: &Array, ty: &TensorType) -> Result<Option<usize>> {
    let is_case = |shape: &[usize]| shape == ty.shape || ty.shape.strip_prefix(&[1]) == Some(shape);
    match array.shape() {
        shape if is_case(shape) => Ok(None),
        [0, case @ ..] if is_case(case) => bail!("the file holds no cases"),
        [cases, case @ ..] if is_case(case) => Ok(Some(*cases)),
        _ => bail!("the file holds {array}, and the model has {ty}; only a leading axis of cases may be added"),
    }
}

/// The elements of `array` as `ty` stores them, in the array's own shape. Says in `notes` what was converted.
pub(crate) fn convert(array: Array, ty: &TensorType, notes: &mut Vec<String>) -> Result<Array> {
    let (from, to) = (array.dtype(), ty.dtype);
    if from == to {
        return Ok(array);
    }
    let mut converted = Array::zeroed(&ty.shaped(array.shape()))?;
    let quantization = converted.tensor().quantization();
    let is_safe = match quantization {
        Some(_) => from.is_float(),
        None => from.is_float() && to.is_float() || from.is_integer() && to.is_integer(),
    };
    let wanted = if quantization.is_some() {
        format!("stored values as {to}, or real values as floats")
    } else {
        to.to_string()
    };
    ensure!(is_safe, "the file holds {array}, and the model has {ty}; give {wanted}");
    converted.tensor_mut().import(&array.tensor()).map_err(refused)?;

    if let Some(quantization) = quantization {
        let values = || array.tensor().values().map(Value::to_f32).collect::<Vec<_>>();
        ensure!(!values().iter().any(|value| value.is_nan()), "the file holds NaN, which {to} cannot stand for");
        let step = Tolerance::absolute(quantization.scale.into());
        let clipped = converted.tensor().check(&array.tensor(), step).map_err(refused)?.failures;
        notes.push(match clipped {
            0 => format!("quantised from floats to {}", ty.element),
            _ => format!("quantised from floats to {}; {clipped} values were out of range and clipped", ty.element),
        });
    } else if to.is_integer() {
        if let Some(worst) = converted.tensor().check(&array.tensor(), Tolerance::EXACT).map_err(refused)?.worst {
            bail!("the file holds {} at {}, which does not fit the model's {to}", worst.expected, worst.position);
        }
    } else {
        notes.push(format!("converted from {from} to {to}"));
    }
    Ok(converted)
}
