//! AArch64's NEON, with its dot products. Without them, the portable body does as well as intrinsics would.

extern crate std;

use core::arch::{aarch64::*, asm};

use zerocopy::transmute;

use super::{InstructionSet, Isa, Job, LANES, Results, TRANSPOSE};
use crate::kernels::Levels;

/// NEON, if the processor has its dot products and `limit` allows it. Nothing else makes one.
#[inline]
pub(super) fn detect(limit: InstructionSet) -> Option<Neon> {
    (limit >= InstructionSet::NeonDot && std::arch::is_aarch64_feature_detected!("dotprod")).then_some(Neon(()))
}

/// Stable Rust has no intrinsic for this instruction.
#[target_feature(enable = "dotprod")]
#[inline]
fn signed_dot(mut sums: int32x4_t, values: int32x4_t, weights: int32x4_t) -> int32x4_t {
    // SAFETY: it touches only these registers.
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sums,
            in(vreg) weights,
            in(vreg) values,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// Four registers make a vector.
#[derive(Clone, Copy)]
pub(super) struct Neon(());

impl Isa for Neon {
    type Vector = [int32x4_t; 4];
    type Scales = [Self::Vector; 2];
    const IS_SIGNED: bool = true;

    #[inline(always)]
    fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "neon,dotprod")]
        #[inline(never)]
        fn enabled<J: Job>(isa: Neon, job: J) -> J::Output {
            job.run(isa)
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(self, job) }
    }

    #[inline(always)]
    fn vector(self, words: [i32; LANES]) -> Self::Vector {
        transmute!(words)
    }

    #[inline(always)]
    fn splat(self, word: i32) -> Self::Vector {
        // SAFETY: `self` proves the features.
        [unsafe { vdupq_n_s32(word) }; 4]
    }

    #[inline(always)]
    fn repeat(self, bytes: [u8; LANES]) -> Self::Vector {
        [transmute!(bytes); 4]
    }

    #[inline(always)]
    fn dot(self, mut sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector {
        for at in 0..4 {
            // SAFETY: `self` proves the features.
            sums[at] = unsafe { signed_dot(sums[at], values[at], weights[at]) };
        }
        sums
    }

    #[inline(always)]
    fn scales(self, mantissas: Self::Vector, shifts: Self::Vector) -> Self::Scales {
        [mantissas, shifts]
    }

    #[inline(always)]
    fn scale<const RECTIFIED: bool>(self, mut sums: Self::Vector, [mantissas, shifts]: &Self::Scales) -> Self::Vector {
        for at in 0..4 {
            // SAFETY: `self` proves the features.
            sums[at] = unsafe {
                let (left, right) = (vmaxq_s32(shifts[at], vdupq_n_s32(0)), vminq_s32(shifts[at], vdupq_n_s32(0)));
                let high = vqrdmulhq_s32(vshlq_s32(sums[at], left), mantissas[at]);
                // The shift rounds halves up, so a negative value that is to be shifted first loses one.
                vrshlq_s32(if RECTIFIED { high } else { vsraq_n_s32::<31>(high, vandq_s32(high, right)) }, right)
            };
        }
        sums
    }

    #[inline(always)]
    fn narrow<const TRANSPOSED: bool>(
        self,
        scaled: [Self::Vector; 4],
        Levels { zero_point, clamp }: Levels,
    ) -> Results {
        let mut results = [[0; LANES]; 4];
        for (result, [a, b, c, d]) in results.iter_mut().zip(scaled) {
            // SAFETY: `self` proves the features.
            *result = transmute!(unsafe {
                let low = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), vdupq_n_s16(zero_point as i16));
                let high = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(c), d), vdupq_n_s16(zero_point as i16));
                let raised = vmaxq_s8(vqmovn_high_s16(vqmovn_s16(low), high), vdupq_n_s8(clamp.min as i8));
                let bytes = vminq_s8(raised, vdupq_n_s8(clamp.max as i8));
                if TRANSPOSED { vqtbl1q_s8(bytes, transmute!(TRANSPOSE)) } else { bytes }
            });
        }
        results
    }
}
