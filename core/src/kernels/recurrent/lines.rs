//! The logistic function and tanh for the gates of integer layers.

use crate::{Fault, schedule::View};

/// The table of [`Sigmoid`](crate::kernels::Sigmoid), as an intercept and a slope for each interval on both sides of
/// zero. It gives the same results, with 15 fractional bits, from one load and one multiplication.
#[derive(Clone, Copy)]
pub struct LogisticLines<'a>(View<'a, [i32; 2]>);

impl<'a> LogisticLines<'a> {
    /// The number of lines.
    pub const COUNT: usize = 512;
    /// Each line covers 2 to this power steps of 1/12288.
    const WIDTH_BITS: u32 = 9;
    const REACH: i32 = (Self::COUNT as i32 / 2) << Self::WIDTH_BITS;

    /// The lines through the samples of that table, with the rounding of the result in their intercepts.
    pub fn through(samples: &[u16]) -> impl Iterator<Item = [i32; 2]> {
        let sample = |at: i32| samples.get(at.unsigned_abs() as usize).or(samples.last()).copied().map_or(0, i32::from);
        let height = move |at: i32| if at < 0 { (1 << 16) - sample(at) } else { sample(at) };
        (Self::COUNT as i32 / -2..Self::COUNT as i32 / 2).map(move |at| {
            let slope = height(at + 1) - height(at);
            [((height(at) - at * slope + 1) << Self::WIDTH_BITS) - i32::from(at < 0), slope]
        })
    }

    /// Borrows what [`through`](Self::through) gave.
    #[inline(always)]
    pub fn new(lines: View<'a, [i32; 2]>) -> Result<Self, Fault> {
        lines.slice(0, Self::COUNT).map(Self)
    }

    /// The logistic function of a value with 12 fractional bits.
    #[inline(always)]
    pub fn logistic(self, x: i16) -> i32 {
        self.height(3 * i32::from(x)) >> 10
    }

    /// tanh of `x` steps of 1/12288, which is 2 logistic(2x) - 1.
    #[inline(always)]
    pub fn tanh(self, x: i32) -> i32 {
        self.height(2 * x.clamp(Self::REACH / -2, Self::REACH / 2 - 1)).wrapping_sub((1 << 24) + (1 << 8)) >> 9
    }

    #[inline(always)]
    fn height(self, x: i32) -> i32 {
        let [intercept, slope] =
            self.0.get(((x >> Self::WIDTH_BITS) + Self::COUNT as i32 / 2) as usize).unwrap_or_default();
        intercept.wrapping_add(slope.wrapping_mul(x))
    }
}
