//! The operator's shapes, steps and cost.

use tinwork_compiler::{
    DType, Result, Value, ensure,
    graph::TensorType,
    operators::{Argument, Inputs, Operator},
    plan::{Dense, Lowering},
};

use crate::Median;

tinwork_compiler::operator! {
    /// The median of each window of a signal. The name is the custom code in a TensorFlow Lite file.
    pub struct MedianFilter as "MedianFilter"(signal: Value) {
        /// The samples in a window. It comes from the node's custom option of the same name.
        pub width: usize = 3,
    }
}

impl Operator for MedianFilter {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        inputs[0].expect(&[DType::F32])?;
        let ([length], width) = (inputs[0].dims("signal")?, self.width);
        ensure!(width % 2 == 1 && width <= length, "its `width` is {width}, and must be odd and at most {length}");
        Ok(vec![inputs[0].shaped([length - width + 1])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let kernel = Median { count: outputs[0].elements() as u32, width: self.width as u32 };
        plan.call(kernel, &[inputs[0].slot, outputs[0].slot])?;
        plan.estimate(5 * u64::from(kernel.count) * u64::from(kernel.width).pow(2));
        Ok(())
    }
}
