//! Softmax of floats.

use super::for_each_run;
use crate::{
    Fault,
    kernels::{
        DType,
        elementary::{Elementary, Full},
    },
    schedule::{Bytes, Call, Footprint, product},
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
    pub(crate) const fn footprint(&self) -> Footprint {
        let elements = product(&[self.rows, self.depth]);
        Footprint::new()
            .require(elements > 0, "no elements")
            .read(DType::F32, elements)
            .in_place()
            .write(DType::F32, elements)
            .with_form(self.likelihood.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        call.compute::<FORM, Full>(call.operands()?)
    }

    #[inline(always)]
    pub(in crate::kernels) fn compute<const FORM: u64, M: Elementary>(
        &self,
        operands: [Bytes<'_>; 2],
    ) -> Result<(), Fault> {
        let beta = f32::from_bits(self.beta);
        for_each_run::<f32, f32>(self.rows, self.depth, operands, |row, output| {
            let greatest = row.iter().fold(f32::MIN, |greatest, x| if x > greatest { x } else { greatest });
            let exponents = row.iter().map(|x| (x - greatest) * beta);
            if self.likelihood.unless_fixed(FORM) == Likelihood::Logarithmic {
                let offset = libm::logf(exponents.clone().map(M::exp).sum());
                output.assign(exponents.map(|exponent| exponent - offset));
            } else {
                output.assign(exponents.map(M::exp));
                let scale = 1.0 / output.iter().sum::<f32>();
                output.assign(output.iter().map(|exponential| exponential * scale));
            }
        })
    }
}
