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
        // Eight at a time spreads the cost of the loop, and lets the loads follow each other.
        let (blocks, into) = (input.view::<[u8; 8]>()?, output.view_mut::<[u8; 8]>()?);
        into.assign(blocks.iter().map(|block| block.map(entry)));
        let done = 8 * blocks.len();
        output.view_mut()?.skip(done)?.assign(input.view()?.skip(done)?.iter().map(entry));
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
