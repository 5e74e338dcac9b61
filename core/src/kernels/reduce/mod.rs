//! Kernels that work along one axis: reductions, running sums, rankings and normalisation.

mod fold;
mod normalize;
mod rank;
mod scan;

pub use fold::*;
pub use normalize::*;
pub use rank::*;
pub use scan::*;

use super::{Multiplier, Stored};
use crate::{
    Fault,
    math::saturating_shift_left,
    schedule::{Footprint, product},
};

crate::record! {
    /// A dense tensor, seen as lanes that run along its middle axis.
    pub struct Lanes {
        /// The positions before that axis.
        pub outer: u32,
        /// The elements in each lane.
        pub depth: u32,
        /// The positions after that axis, and so the distance between neighbours in a lane.
        pub inner: u32,
    }
}

impl Lanes {
    /// The elements of a tensor with `depth` in each lane.
    const fn elements(&self, depth: u32) -> u32 {
        product(&[self.outer, depth, self.inner])
    }

    const fn footprint(&self) -> Footprint {
        Footprint::new().require(self.elements(self.depth) > 0, "no elements")
    }

    /// Calls `visit` with the offset of each lane, and its offset in a tensor with `depth` in each lane.
    #[inline(always)]
    fn for_each(&self, depth: u32, mut visit: impl FnMut(usize, usize) -> Result<(), Fault>) -> Result<(), Fault> {
        let inner = self.inner as usize;
        (0..self.outer as usize).try_for_each(|outer| {
            let (from, to) = (outer * self.depth as usize * inner, outer * depth as usize * inner);
            (0..inner).try_for_each(|lane| visit(from + lane, to + lane))
        })
    }
}

/// Scales a sum to a stored value. It rounds as [`Multiplier::apply`] does, but saturates where that wraps.
#[inline(always)]
fn requantize<T: Stored>(sum: i32, multiplier: Multiplier, zero_point: i32) -> T {
    let raised = if multiplier.shift > 0 { saturating_shift_left(sum, multiplier.shift as u32) } else { sum };
    let scaled = Multiplier { shift: multiplier.shift.min(0), ..multiplier }.apply(raised).saturating_add(zero_point);
    let (min, max) = match T::DTYPE {
        super::DType::I8 => (i8::MIN.into(), i8::MAX.into()),
        super::DType::U8 => (0, u8::MAX.into()),
        _ => (i16::MIN.into(), i16::MAX.into()),
    };
    T::narrow(scaled.clamp(min, max))
}
