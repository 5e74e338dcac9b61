//! AVX2 and AVX-512.
//!
//! Both requantise alike. The sum is doubled, so that the first rounding leaves its result in the high word of a 64-bit
//! product, and the same addition brings in the half for the second rounding. A negative sum then loses one, which
//! sends its halves away from zero.

extern crate std;

use core::arch::x86_64::*;
use std::is_x86_feature_detected as has;

use zerocopy::transmute;

use super::{InstructionSet, Isa, Job, LANES, Results, TRANSPOSE};
use crate::kernels::Levels;

/// For a shuffle: each odd word, in its own place and the one below.
const ODD_WORDS: i32 = 0b11_11_01_01;

/// The multipliers of one register of channels.
#[derive(Clone, Copy)]
pub(super) struct Scales<Register> {
    /// The shift that doubles a sum, after the multiplier's own.
    left: Register,
    /// For the even channels and for the odd ones.
    mantissas: [Register; 2],
    addends: [Register; 2],
    /// The shift that leaves a sum's sign, or nothing if there is no second rounding.
    to_sign: Register,
    right: Register,
}

pub(super) enum Detected {
    Avx2(Avx2<false>),
    AvxVnni(Avx2<true>),
    Avx512Vnni(Avx512),
}

/// The best instruction set that the processor has, up to `limit`. Nothing else makes one.
#[inline]
pub(super) fn detect(limit: InstructionSet) -> Option<Detected> {
    if limit >= InstructionSet::Avx512Vnni && has!("avx512vnni") && has!("avx512bw") && has!("avx512vl") {
        Some(Detected::Avx512Vnni(Avx512(())))
    } else if limit >= InstructionSet::AvxVnni && has!("avxvnni") && has!("avx2") {
        Some(Detected::AvxVnni(Avx2(())))
    } else {
        (limit >= InstructionSet::Avx2 && has!("avx2")).then_some(Detected::Avx2(Avx2(())))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx512(());

impl Isa for Avx512 {
    type Vector = __m512i;
    type Scales = Scales<__m512i>;
    const IS_WIDE: bool = true;

    #[inline(always)]
    fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx512vnni,avx512bw,avx512vl")]
        #[inline(never)]
        fn enabled<J: Job>(isa: Avx512, job: J) -> J::Output {
            job.run(isa)
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(self, job) }
    }

    #[inline(always)]
    fn vector(self, words: [i32; LANES]) -> __m512i {
        transmute!(words)
    }

    #[inline(always)]
    fn splat(self, word: i32) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_set1_epi32(word) }
    }

    #[inline(always)]
    fn repeat(self, bytes: [u8; LANES]) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_broadcast_i32x4(transmute!(bytes)) }
    }

    #[inline(always)]
    fn dot(self, sums: __m512i, values: __m512i, weights: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_dpbusd_epi32(sums, values, weights) }
    }

    #[inline(always)]
    fn scales(self, mantissas: __m512i, shifts: __m512i) -> Self::Scales {
        let (one, first_half) = (self.splat(1), self.splat(i32::MIN));
        // SAFETY: `self` proves the features.
        unsafe {
            let left = _mm512_max_epi32(shifts, self.splat(0));
            let right = _mm512_sub_epi32(left, shifts);
            let half = _mm512_srli_epi32::<1>(_mm512_sllv_epi32(one, right));
            Scales {
                left: _mm512_add_epi32(left, one),
                mantissas: [mantissas, _mm512_shuffle_epi32::<ODD_WORDS>(mantissas)],
                addends: [
                    _mm512_mask_blend_epi32(0xaaaa, first_half, _mm512_slli_epi64::<32>(half)),
                    _mm512_mask_blend_epi32(0xaaaa, first_half, half),
                ],
                to_sign: _mm512_sub_epi32(self.splat(32), _mm512_min_epi32(right, one)),
                right,
            }
        }
    }

    #[inline(always)]
    fn scale<const RECTIFIED: bool>(self, sums: __m512i, scales: &Self::Scales) -> __m512i {
        const HIGH_WORDS: [i32; LANES] = [1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31];
        let Scales { left, mantissas, addends, to_sign, right } = *scales;
        // SAFETY: `self` proves the features.
        unsafe {
            let doubled = _mm512_sllv_epi32(sums, left);
            let even = _mm512_add_epi64(_mm512_mul_epi32(doubled, mantissas[0]), addends[0]);
            let odd = _mm512_mul_epi32(_mm512_shuffle_epi32::<ODD_WORDS>(doubled), mantissas[1]);
            let high = _mm512_permutex2var_epi32(even, self.vector(HIGH_WORDS), _mm512_add_epi64(odd, addends[1]));
            let lowered = if RECTIFIED { high } else { _mm512_sub_epi32(high, _mm512_srlv_epi32(doubled, to_sign)) };
            _mm512_srav_epi32(lowered, right)
        }
    }

    #[inline(always)]
    fn narrow<const TRANSPOSED: bool>(
        self,
        [a, b, c, d]: [__m512i; 4],
        Levels { zero_point, clamp }: Levels,
    ) -> Results {
        /// Packing works within each quarter of a register.
        const ORDER: [i32; LANES] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
        // SAFETY: `self` proves the features.
        transmute!(unsafe {
            let low = _mm512_adds_epi16(_mm512_packs_epi32(a, b), _mm512_set1_epi16(zero_point as i16));
            let high = _mm512_adds_epi16(_mm512_packs_epi32(c, d), _mm512_set1_epi16(zero_point as i16));
            let bytes = _mm512_permutexvar_epi32(self.vector(ORDER), _mm512_packs_epi16(low, high));
            let raised = _mm512_max_epi8(bytes, _mm512_set1_epi8(clamp.min as i8));
            let held = _mm512_min_epi8(raised, _mm512_set1_epi8(clamp.max as i8));
            if TRANSPOSED { _mm512_shuffle_epi8(held, self.repeat(TRANSPOSE)) } else { held }
        })
    }

    #[inline(always)]
    unsafe fn store(self, results: [i8; LANES], to: *mut i8, count: usize) {
        let mask = ((1_u32 << count.min(LANES)) - 1) as u16;
        // SAFETY: `self` proves the features, and the mask keeps to the `count` bytes that the caller vouches for.
        unsafe { _mm_mask_storeu_epi8(to, mask, transmute!(results)) }
    }
}

/// Two registers make a vector.
#[derive(Clone, Copy)]
pub(super) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    /// AVX2's own product of bytes saturates, so without VNNI the even and the odd bytes are multiplied as halfwords.
    #[inline(always)]
    fn dot_eight(self, sums: __m256i, values: __m256i, weights: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2, and AVX-VNNI if `VNNI`.
        unsafe {
            if VNNI {
                return _mm256_dpbusd_avx_epi32(sums, values, weights);
            }
            let even_weights = _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(weights));
            let even = _mm256_madd_epi16(_mm256_and_si256(values, _mm256_set1_epi16(0xff)), even_weights);
            let odd = _mm256_madd_epi16(_mm256_srli_epi16::<8>(values), _mm256_srai_epi16::<8>(weights));
            _mm256_add_epi32(sums, _mm256_add_epi32(even, odd))
        }
    }

    #[inline(always)]
    fn eight_scales(self, mantissas: __m256i, shifts: __m256i) -> Scales<__m256i> {
        // SAFETY: `self` proves the features.
        unsafe {
            let (one, first_half) = (_mm256_set1_epi32(1), _mm256_set1_epi32(i32::MIN));
            let left = _mm256_max_epi32(shifts, _mm256_setzero_si256());
            let right = _mm256_sub_epi32(left, shifts);
            let half = _mm256_srli_epi32::<1>(_mm256_sllv_epi32(one, right));
            Scales {
                left: _mm256_add_epi32(left, one),
                mantissas: [mantissas, _mm256_shuffle_epi32::<ODD_WORDS>(mantissas)],
                addends: [
                    _mm256_blend_epi32::<0xaa>(first_half, _mm256_slli_epi64::<32>(half)),
                    _mm256_blend_epi32::<0xaa>(first_half, half),
                ],
                to_sign: _mm256_sub_epi32(_mm256_set1_epi32(32), _mm256_min_epi32(right, one)),
                right,
            }
        }
    }

    #[inline(always)]
    fn scale_eight<const RECTIFIED: bool>(self, sums: __m256i, scales: &Scales<__m256i>) -> __m256i {
        let Scales { left, mantissas, addends, to_sign, right } = *scales;
        // SAFETY: `self` proves the features.
        unsafe {
            let doubled = _mm256_sllv_epi32(sums, left);
            let even = _mm256_add_epi64(_mm256_mul_epi32(doubled, mantissas[0]), addends[0]);
            let odd = _mm256_mul_epi32(_mm256_shuffle_epi32::<ODD_WORDS>(doubled), mantissas[1]);
            let high =
                _mm256_blend_epi32::<0xaa>(_mm256_shuffle_epi32::<ODD_WORDS>(even), _mm256_add_epi64(odd, addends[1]));
            let lowered = if RECTIFIED { high } else { _mm256_sub_epi32(high, _mm256_srlv_epi32(doubled, to_sign)) };
            _mm256_srav_epi32(lowered, right)
        }
    }

    #[inline(always)]
    fn narrow_two<const TRANSPOSED: bool>(
        self,
        [a, b]: [__m256i; 2],
        [c, d]: [__m256i; 2],
        Levels { zero_point, clamp }: Levels,
    ) -> __m256i {
        /// Packing works within each half of a register.
        const ORDER: [i32; 8] = [0, 4, 1, 5, 2, 6, 3, 7];
        // SAFETY: `self` proves the features.
        unsafe {
            let low = _mm256_adds_epi16(_mm256_packs_epi32(a, b), _mm256_set1_epi16(zero_point as i16));
            let high = _mm256_adds_epi16(_mm256_packs_epi32(c, d), _mm256_set1_epi16(zero_point as i16));
            let bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), transmute!(ORDER));
            let raised = _mm256_max_epi8(bytes, _mm256_set1_epi8(clamp.min as i8));
            let held = _mm256_min_epi8(raised, _mm256_set1_epi8(clamp.max as i8));
            if TRANSPOSED { _mm256_shuffle_epi8(held, self.repeat(TRANSPOSE)[0]) } else { held }
        }
    }
}

impl<const VNNI: bool> Isa for Avx2<VNNI> {
    type Vector = [__m256i; 2];
    type Scales = [Scales<__m256i>; 2];

    #[inline(always)]
    fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx2")]
        #[inline(never)]
        fn without_vnni<J: Job>(isa: impl Isa, job: J) -> J::Output {
            job.run(isa)
        }
        #[target_feature(enable = "avx2,avxvnni")]
        #[inline(never)]
        fn with_vnni<J: Job>(isa: impl Isa, job: J) -> J::Output {
            job.run(isa)
        }
        // SAFETY: `self` proves AVX2, and AVX-VNNI if `VNNI`.
        unsafe { if VNNI { with_vnni(self, job) } else { without_vnni(self, job) } }
    }

    #[inline(always)]
    fn vector(self, words: [i32; LANES]) -> Self::Vector {
        transmute!(words)
    }

    #[inline(always)]
    fn splat(self, word: i32) -> Self::Vector {
        // SAFETY: `self` proves the features.
        [unsafe { _mm256_set1_epi32(word) }; 2]
    }

    #[inline(always)]
    fn repeat(self, bytes: [u8; LANES]) -> Self::Vector {
        // SAFETY: `self` proves the features.
        [unsafe { _mm256_broadcastsi128_si256(transmute!(bytes)) }; 2]
    }

    #[inline(always)]
    fn dot(self, sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector {
        [self.dot_eight(sums[0], values[0], weights[0]), self.dot_eight(sums[1], values[1], weights[1])]
    }

    /// One product alone cannot saturate.
    #[inline(always)]
    fn sparse_dot(self, sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector {
        if VNNI {
            return self.dot(sums, values, weights);
        }
        // SAFETY: `self` proves the features.
        unsafe {
            let low = _mm256_madd_epi16(_mm256_maddubs_epi16(values[0], weights[0]), _mm256_set1_epi16(1));
            let high = _mm256_madd_epi16(_mm256_maddubs_epi16(values[1], weights[1]), _mm256_set1_epi16(1));
            [_mm256_add_epi32(sums[0], low), _mm256_add_epi32(sums[1], high)]
        }
    }

    #[inline(always)]
    fn scales(self, mantissas: Self::Vector, shifts: Self::Vector) -> Self::Scales {
        [self.eight_scales(mantissas[0], shifts[0]), self.eight_scales(mantissas[1], shifts[1])]
    }

    #[inline(always)]
    fn scale<const RECTIFIED: bool>(self, sums: Self::Vector, scales: &Self::Scales) -> Self::Vector {
        [self.scale_eight::<RECTIFIED>(sums[0], &scales[0]), self.scale_eight::<RECTIFIED>(sums[1], &scales[1])]
    }

    #[inline(always)]
    fn narrow<const TRANSPOSED: bool>(self, [a, b, c, d]: [Self::Vector; 4], levels: Levels) -> Results {
        transmute!([self.narrow_two::<TRANSPOSED>(a, b, levels), self.narrow_two::<TRANSPOSED>(c, d, levels)])
    }
}
