//! Legacy uint8 models.
//!
//! Tensors keep the file's type, so a translator gets uint8 where the file has it. One whose operator computes only in
//! int8 uses these methods in place of `apply` and `output`. Between two such nodes the values stay int8.

use super::Node;
use crate::{DType, Result, Value, graph::Element, operators::Operator};

impl Node<'_, '_> {
    /// The `output` attribute of an operator that is given to [`apply_signed`](Self::apply_signed).
    pub(super) fn signed_output(&self) -> Result<Option<Element>> {
        Ok(Some(self.output_element(0)?.signed()))
    }

    /// Applies `operator` to the inputs at these positions, with int8 standing in for uint8.
    pub(super) fn apply_signed(
        &mut self,
        operator: &dyn Operator,
        positions: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<Value>> {
        let inputs = positions.into_iter().map(|position| self.optional(position)).collect::<Result<Vec<_>>>()?;
        self.apply_signed_to(operator, &inputs)
    }

    /// Applies `operator` to `inputs`, with int8 standing in for uint8.
    pub(super) fn apply_signed_to(&mut self, operator: &dyn Operator, inputs: &[Option<Value>]) -> Result<Vec<Value>> {
        let signed = inputs.iter().map(|input| input.map(|value| self.scope.builder.to_signed(value)).transpose());
        let inputs = signed.collect::<Result<Vec<_>>>()?;
        let results = self.builder().apply(operator, &inputs)?;
        if self.output_element(0)?.dtype != DType::U8 {
            return Ok(results);
        }
        results.into_iter().map(|result| self.scope.builder.to_unsigned(result)).collect()
    }
}
