//! Running sums.

use super::{Lanes, requantize};
use crate::{
    Fault,
    kernels::{DType, Multiplier},
    schedule::{Bytes, Call, Footprint},
    tensor::Scalar,
};

/// Bits of precision that a quantised sum gets before it is scaled, where it has room for them.
const HEADROOM: u32 = 19;

crate::record! {
    /// The running sum along each lane, for int8, int32 and f32.
    ///
    /// Operands: input, output.
    pub struct Scan {
        /// The type of the input and the output.
        pub dtype: DType,
        /// Their shape.
        pub lanes: Lanes,
        /// Unless zero, each sum leaves its own element out.
        pub exclusive: u32,
        /// Unless zero, sums run from the end.
        pub reverse: u32,
        /// The zero points of an int8 input and output.
        pub zero_points: [i32; 2],
        /// Brings an int8 sum to the output's scale.
        pub multiplier: Multiplier,
    }
}

crate::kernel!(Scan, "scan", version 1);

impl Scan {
    const fn footprint(&self) -> Footprint {
        let elements = self.lanes.elements(self.lanes.depth);
        (self.lanes.footprint())
            .require(matches!(self.dtype, DType::I8 | DType::I32 | DType::F32), "a type that it cannot sum")
            .read(self.dtype, elements)
            .write(self.dtype, elements)
            .with_form(self.dtype.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, [from, to]) = (call.operands()?, call.zero_points);
        let add = |sum: i32, x: i8| sum.wrapping_add(x.into()).wrapping_sub(from);
        let scale = |sum: i32| {
            let room = (sum ^ sum >> 31).leading_zeros().saturating_sub(1).min(HEADROOM);
            let shift = call.multiplier.shift.saturating_sub(room as i32);
            requantize(sum << room, Multiplier { shift, ..call.multiplier }, to)
        };
        match call.dtype.unless_fixed(FORM) {
            DType::I8 => call.scan(operands, add, scale),
            DType::I32 => call.scan(operands, i32::wrapping_add, |sum| sum),
            _ => call.scan(operands, |sum: f32, x: f32| sum + x, |sum| sum),
        }
    }

    #[inline(always)]
    fn scan<T: Scalar, Sum: Copy + Default>(
        &self,
        [input, output]: [Bytes<'_>; 2],
        add: impl Fn(Sum, T) -> Sum,
        finish: impl Fn(Sum) -> T,
    ) -> Result<(), Fault> {
        let (input, output) = (input.view::<T>()?, output.view_mut::<T>()?);
        let (depth, inner) = (self.lanes.depth as usize, self.lanes.inner as usize);
        let (first, step) = if self.reverse == 0 { (0, inner) } else { ((depth - 1) * inner, inner.wrapping_neg()) };
        self.lanes.for_each(self.lanes.depth, |lane, _| {
            let (mut before, mut at) = (Sum::default(), lane + first);
            for _ in 0..depth {
                let after = add(before, input.get(at)?);
                output.set(at, finish(if self.exclusive == 0 { after } else { before }))?;
                (before, at) = (after, at.wrapping_add(step));
            }
            Ok(())
        })
    }
}
