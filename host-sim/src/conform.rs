//! Fitting an array from a file to a port, by the engine's rules.

use tinwork::{
    engine::{Mismatch, conform},
    tensor::Tolerance,
};
use tinwork_compiler::{bail, ensure, graph::TensorType, invalid};

use crate::{Array, Error, Result, array::refused};

/// The number of cases that `array` holds along an extra leading axis, or `None` if it is a single one.
pub(crate) fn count_cases(array: &Array, ty: &TensorType) -> Result<Option<usize>> {
    let is_case = |shape: &[usize]| conform::shape(&ty.shape, shape).is_ok();
    match array.shape() {
        shape if is_case(shape) => Ok(None),
        [0, case @ ..] if is_case(case) => bail!("the file holds no cases"),
        [cases, case @ ..] if is_case(case) => Ok(Some(*cases)),
        _ => bail!("the file holds {array}, and the model has {ty}; only a leading axis of cases may be added"),
    }
}

/// Refuses elements whose meaning as values of `ty` would be a guess, such as bytes for a quantised `i8`.
pub(crate) fn expect_comparable(array: &Array, ty: &TensorType) -> Result<()> {
    let element = Array::zeroed(&ty.shaped([]))?;
    conform::types(&element.tensor(), &array.tensor()).map_err(|mismatch| misfit(array, ty, mismatch))
}

/// The elements of `array` as `ty` stores them, in the array's own shape. Says in `notes` what was converted.
pub(crate) fn convert(array: Array, ty: &TensorType, notes: &mut Vec<String>) -> Result<Array> {
    if array.dtype() == ty.dtype {
        return Ok(array);
    }
    expect_comparable(&array, ty)?;
    // A file's `float64` has been rounded already, so a whole number here may not be the one that was saved.
    let is_count = ty.dtype.is_integer() && ty.per_tensor().is_none();
    ensure!(!(is_count && array.dtype().is_float()), "the file holds floats, and the model has {ty}; give integers");
    let mut converted = Array::zeroed(&ty.shaped(array.shape()))?;
    conform::copy(array.tensor(), &mut converted.tensor_mut()).map_err(|mismatch| misfit(&array, ty, mismatch))?;

    let mut note = format!("converted from {} to {}", array.dtype(), ty.element);
    if let Some(quantization) = converted.tensor().quantization() {
        let step = Tolerance::absolute(quantization.scale.into());
        let clipped = converted.tensor().check(&array.tensor(), step).map_err(refused)?.failures;
        if clipped > 0 {
            note +=
                &format!("; {clipped} of {} values were out of range and clipped", array.tensor().shape().elements());
        }
    }
    notes.push(note);
    Ok(converted)
}

fn misfit(array: &Array, ty: &TensorType, mismatch: Mismatch) -> Error {
    invalid!("the file holds {array}, and the model has {ty}: {mismatch}")
}
