//! Vectors as arrays, in loops that the optimiser can give to whatever vector unit the target always has.

use core::array::from_fn;

use super::{Isa, Job, LANES, Results, TRANSPOSE};
use crate::{kernels::Levels, math::Multiplier};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Isa for Portable {
    type Vector = [i32; LANES];
    type Scales = [Self::Vector; 2];

    #[inline(never)]
    fn run<J: Job>(self, job: J) -> J::Output {
        job.run(self)
    }

    #[inline(always)]
    fn vector(self, words: [i32; LANES]) -> Self::Vector {
        words
    }

    #[inline(always)]
    fn splat(self, word: i32) -> Self::Vector {
        [word; LANES]
    }

    #[inline(always)]
    fn repeat(self, bytes: [u8; LANES]) -> Self::Vector {
        zerocopy::transmute!([bytes; 4])
    }

    /// A product of two bytes fits 16 bits, in which every vector unit multiplies well.
    #[inline(always)]
    fn dot(self, sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector {
        let [values, weights]: [[i16; 2 * LANES]; 2] = zerocopy::transmute!([values, weights]);
        let even: [i16; 2 * LANES] = from_fn(|at| (values[at] & 0xff).wrapping_mul(weights[at] << 8 >> 8));
        let odd: [i16; 2 * LANES] = from_fn(|at| (values[at] >> 8 & 0xff).wrapping_mul(weights[at] >> 8));
        let [even, odd]: [[i32; LANES]; 2] = zerocopy::transmute!([even, odd]);
        let both_halves = |word: i32| (word << 16 >> 16) + (word >> 16);
        from_fn(|lane| sums[lane].wrapping_add(both_halves(even[lane]) + both_halves(odd[lane])))
    }

    #[inline(always)]
    fn scales(self, mantissas: Self::Vector, shifts: Self::Vector) -> Self::Scales {
        [mantissas, shifts]
    }

    #[inline(never)]
    fn scale<const RECTIFIED: bool>(self, sums: Self::Vector, [mantissas, shifts]: &Self::Scales) -> Self::Vector {
        from_fn(|lane| Multiplier { mantissa: mantissas[lane], shift: shifts[lane] }.apply(sums[lane]))
    }

    #[inline(never)]
    fn narrow<const TRANSPOSED: bool>(
        self,
        scaled: [Self::Vector; 4],
        Levels { zero_point, clamp }: Levels,
    ) -> Results {
        let results = scaled.map(|vector| vector.map(|value| clamp.integer(value.wrapping_add(zero_point)) as i8));
        if TRANSPOSED { results.map(|bytes| TRANSPOSE.map(|lane| bytes[usize::from(lane)])) } else { results }
    }
}
