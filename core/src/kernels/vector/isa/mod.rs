//! The few operations that an instruction set supplies, and the choice among them.

#![allow(unsafe_code)]

#[cfg(all(target_arch = "aarch64", not(target_os = "none")))]
mod arm;
mod portable;
#[cfg(all(target_arch = "x86_64", not(target_os = "none")))]
mod x86;

use crate::kernels::Levels;

/// The 32-bit lanes in a vector, which hold one channel each.
pub(super) const LANES: usize = 16;

/// The lanes as a matrix of four by four, read down its columns. This order is its own inverse.
pub(super) const TRANSPOSE: [u8; LANES] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

crate::choice! {
    /// The instructions that a host kernel may use, from the slowest to the fastest. All give the same results.
    pub enum InstructionSet {
        /// Plain Rust, for any processor.
        Portable,
        /// AArch64 with NEON's dot products.
        NeonDot,
        /// x86-64 with AVX2.
        Avx2,
        /// x86-64 with AVX2 and its 256-bit dot products.
        AvxVnni,
        /// x86-64 with AVX-512 and its dot products.
        Avx512Vnni,
    }
}

impl InstructionSet {
    /// Runs `job` with the best instruction set that the processor has, up to this one.
    #[inline(always)]
    pub(super) fn run<J: Job>(self, job: J) -> J::Output {
        #[cfg(all(target_arch = "x86_64", not(target_os = "none")))]
        match x86::detect(self) {
            Some(x86::Detected::Avx512Vnni(isa)) => return isa.run(job),
            Some(x86::Detected::AvxVnni(isa)) => return isa.run(job),
            Some(x86::Detected::Avx2(isa)) => return isa.run(job),
            None => {}
        }
        #[cfg(all(target_arch = "aarch64", not(target_os = "none")))]
        if let Some(isa) = arm::detect(self) {
            return isa.run(job);
        }
        portable::Portable.run(job)
    }
}

/// Work that is compiled once for each instruction set.
pub(super) trait Job {
    type Output;

    /// Must be `#[inline(always)]` and use `isa` in no closure, or the instructions become calls.
    fn run<I: Isa>(self, isa: I) -> Self::Output;
}

/// The bytes that the results of four vectors make.
pub(super) type Results = [[i8; LANES]; 4];

/// An instruction set. Holding a value proves that the processor has it.
pub(super) trait Isa: Copy {
    /// [`LANES`] words.
    type Vector: Copy;
    /// The multipliers of a vector of channels, in the form that [`scale`](Self::scale) wants.
    type Scales: Copy;
    /// Whether the registers hold 32 vectors. Otherwise tiles count on 8.
    const IS_WIDE: bool = false;
    /// Whether it takes values as signed bytes. Otherwise they are staged as unsigned ones.
    const IS_SIGNED: bool = false;

    /// Runs `job` in a function of its own, which is compiled for this instruction set.
    fn run<J: Job>(self, job: J) -> J::Output;

    fn vector(self, words: [i32; LANES]) -> Self::Vector;

    /// One word in every lane.
    fn splat(self, word: i32) -> Self::Vector;

    /// The same sixteen staged values in each quarter of the lanes.
    fn repeat(self, bytes: [u8; LANES]) -> Self::Vector;

    /// Adds to each sum the products of its lane's four staged `values` and four int8 `weights`.
    fn dot(self, sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector;

    /// [`dot`](Self::dot), where three of each lane's weights are zero.
    #[inline(always)]
    fn sparse_dot(self, sums: Self::Vector, values: Self::Vector, weights: Self::Vector) -> Self::Vector {
        self.dot(sums, values, weights)
    }

    /// Prepares each channel's [`Multiplier`](crate::math::Multiplier), whose mantissa is not negative.
    fn scales(self, mantissas: Self::Vector, shifts: Self::Vector) -> Self::Scales;

    /// Applies the multipliers, provided that each sum can be doubled after any shift to the left.
    ///
    /// If `RECTIFIED`, a result below zero may be any that is not above zero.
    fn scale<const RECTIFIED: bool>(self, sums: Self::Vector, scales: &Self::Scales) -> Self::Vector;

    /// Adds the zero point and clamps. All three levels are in the range of an int8.
    ///
    /// If `TRANSPOSED`, each vector's results are put in the order of [`TRANSPOSE`].
    fn narrow<const TRANSPOSED: bool>(self, scaled: [Self::Vector; 4], levels: Levels) -> Results;

    /// Writes the first `count` results, at most [`LANES`].
    ///
    /// # Safety
    ///
    /// `to` is valid for `count` writes.
    #[inline(always)]
    unsafe fn store(self, results: [i8; LANES], to: *mut i8, count: usize) {
        // SAFETY: it writes at most `count` results, and reads no more than there are.
        unsafe { to.copy_from_nonoverlapping(results.as_ptr(), count.min(LANES)) }
    }
}
