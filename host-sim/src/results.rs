//! Outputs as a reader wants them: case by case, and as classes.

use tinwork::{
    engine::{Class, Classes},
    tensor::Tensor,
};
use tinwork_compiler::{CompiledFunction, invalid};

use crate::{Array, Result, array::refused};

/// The outputs of some runs of a function.
pub struct Results<'a> {
    function: &'a CompiledFunction,
    outputs: &'a [Array],
    labels: String,
}

impl<'a> Results<'a> {
    /// Reads what [`Cases::run`](crate::Cases::run) gave for this function.
    pub fn new(function: &'a CompiledFunction, outputs: &'a [Array]) -> Self {
        let labels = function.outputs.last().map(|port| port.labels.join("\n")).unwrap_or_default();
        Self { function, outputs, labels }
    }

    /// Each output of one case, with its name.
    pub fn outputs(&self, case: usize) -> Result<Vec<(&'a str, Tensor<'a>)>> {
        let outputs = self.function.outputs.iter().zip(self.outputs).map(|(port, all)| {
            let bytes = all.bytes().get(case * port.ty.bytes()..(case + 1) * port.ty.bytes()).unwrap_or_default();
            let one = Tensor::from_bytes(port.ty.dtype, &port.ty.shape, bytes).map_err(refused)?;
            Ok((port.name.as_str(), one.with_quantization(all.tensor().quantization())))
        });
        outputs.collect()
    }

    /// Up to `count` classes of one case, the best first. Fails unless the final output is a vector of two or more.
    pub fn top(&self, case: usize, count: usize) -> Result<Vec<Class<'_>>> {
        let (_, scores) = self.outputs(case)?.pop().ok_or_else(|| invalid!("the function has no output"))?;
        Ok(Classes::new(scores, &self.labels).map_err(|error| invalid!("{error}"))?.ranked().take(count).collect())
    }
}
