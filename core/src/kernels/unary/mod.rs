//! Functions of one value, over contiguous elements.

mod convert;
mod fixed;
mod float;

pub use convert::{Conversion, Convert};
pub use fixed::{InverseRoot, Ramp, Sigmoid, SigmoidKind};
pub use float::{Function, Unary};

use super::DType;
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

crate::record! {
    /// Any function from a byte to a byte.
    ///
    /// Operands: input; the 256 results, in the order of the input's bits; output.
    pub struct Lookup {
        /// The number of elements.
        pub count: u32,
    }
}

crate::kernel!(Lookup, "lookup", version 1);

impl Lookup {
    const fn footprint(&self) -> Footprint {
        Footprint::new().read(DType::U8, self.count).in_place().read(DType::U8, 256).write(DType::U8, self.count)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, table, output] = call.operands()?;
        let table = table.view::<u8>()?.slice(0, 256)?;
        let entry = |byte: u8| table.get(byte.into()).unwrap_or(0);
        let ((blocks, rest), (into, last)) = (input.view::<u8>()?.blocks(8), output.view_mut()?.blocks(8));
        for (block, to) in blocks.zip(into) {
            for (from, to) in block.blocks(4).0.zip(to.blocks(4).0) {
                // Loads that follow each other take a cycle each.
                let bytes = [from.get(0)?, from.get(1)?, from.get(2)?, from.get(3)?];
                let results = [entry(bytes[0]), entry(bytes[1]), entry(bytes[2]), entry(bytes[3])];
                to.assign((0..4).map(|lane| results[lane]));
            }
        }
        last.assign(rest.iter().map(entry));
        Ok(())
    }
}

/// Writes `function` of each element.
#[inline(always)]
pub(super) fn map<X: Scalar, Y: Scalar>(
    [input, output]: [Bytes<'_>; 2],
    function: impl Fn(X) -> Y,
) -> Result<(), Fault> {
    let output = output.view_mut::<Y>()?;
    output.assign(input.view::<X>()?.slice(0, output.len())?.iter().map(function));
    Ok(())
}
