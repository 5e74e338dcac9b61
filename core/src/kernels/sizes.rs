//! Holds sizes that are known only in a run against those that the program was compiled for.

use crate::{
    Fault,
    kernels::DType,
    schedule::{Call, Footprint},
};

crate::record! {
    /// Fails unless two lists of sizes are equal.
    ///
    /// Operands: the sizes that were found; those that are expected.
    pub struct SameSizes {
        /// The 32-bit words in each list.
        pub words: u32,
    }
}

crate::kernel!(SameSizes, "same_sizes", version 1);

impl SameSizes {
    const fn footprint(&self) -> Footprint {
        Footprint::new().read(DType::I32, self.words).read(DType::I32, self.words).fallible(true)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [found, expected] = call.operands()?;
        let mut pairs = found.view::<i32>()?.iter().zip(expected.view::<i32>()?.iter());
        match pairs.find(|(found, expected)| found != expected) {
            Some((found, expected)) => Err(Fault::WrongSize { found, expected }),
            None => Ok(()),
        }
    }
}
