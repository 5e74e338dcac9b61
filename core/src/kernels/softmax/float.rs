//! Softmax of floats.

use super::for_each_run;
use crate::{
    Fault,
    kernels::DType,
    schedule::{Call, Footprint, product},
};

crate::choice! {
    /// What a [`FloatSoftmax`] step gives.
    pub enum Likelihood {
        /// Probabilities.
        Linear,
        /// Their natural logarithms.
        Logarithmic,
    }
}

crate::record! {
    /// Softmax, or its logarithm, over rows of f32.
    ///
    /// Operands: input, output.
    pub struct FloatSoftmax {
        /// What it gives.
        pub likelihood: Likelihood,
        /// The number of rows.
        pub rows: u32,
        /// The values in each row.
        pub depth: u32,
        /// The bits of the factor that multiplies the input first.
        pub beta: u32,
    }
}

crate::kernel!(FloatSoftmax, "softmax_f32", version 1);

impl FloatSoftmax {
    const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(elements > 0, "no elements")
            .read(DType::F32, elements)
            .in_place()
            .write(DType::F32, elements)
            .with_form(self.likelihood.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let beta = f32::from_bits(call.beta);
        for_each_run::<f32, f32>(call.rows, call.depth, call.operands()?, |row, output| {
            let greatest = row.iter().fold(f32::MIN, |greatest, x| if x > greatest { x } else { greatest });
            let exponents = row.iter().map(|x| (x - greatest) * beta);
            if call.likelihood.unless_fixed(FORM) == Likelihood::Logarithmic {
                let offset = libm::logf(exponents.clone().map(libm::expf).sum());
                output.assign(exponents.map(|exponent| exponent - offset));
            } else {
                output.assign(exponents.map(libm::expf));
                let scale = 1.0 / output.iter().sum::<f32>();
                output.assign(output.iter().map(|exponential| exponential * scale));
            }
        })
    }
}
