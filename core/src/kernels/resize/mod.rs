//! Resizing an image by interpolation.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::DType;
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint, product},
    tensor::Scalar,
};

/// Where one output position of a [`Bilinear`] lies along an axis of the input.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Between {
    /// The offsets of the positions before and after it, in elements.
    pub offsets: [u32; 2],
    /// How far it is past the first: for i8 and i16 in [`Bilinear::FRACTION_BITS`] bits, otherwise the bits of an f32.
    pub fraction: u32,
}

crate::record! {
    /// Makes each output pixel a blend of four input pixels.
    ///
    /// Operands: input; a [`Between`] for each output row; one for each output column; output.
    pub struct Bilinear {
        /// The type of the elements: f32, i8, u8 or i16.
        pub dtype: DType,
        /// The elements of the input.
        pub input: u32,
        /// The rows of the output.
        pub rows: u32,
        /// Its columns.
        pub columns: u32,
        /// Its channels.
        pub channels: u32,
    }
}

crate::kernel!(Bilinear, "bilinear", version 1);

impl Bilinear {
    /// The precision of positions for signed integers.
    pub const FRACTION_BITS: u32 = 10;

    const fn footprint(&self) -> Footprint {
        const WORDS: u32 = (size_of::<Between>() / size_of::<u32>()) as u32;
        Footprint::new()
            .require(matches!(self.dtype, DType::F32 | DType::I8 | DType::U8 | DType::I16), "elements of this type")
            .read(self.dtype, self.input)
            .read(DType::U32, self.rows.saturating_mul(WORDS))
            .read(DType::U32, self.columns.saturating_mul(WORDS))
            .write(self.dtype, product(&[self.rows, self.columns, self.channels]))
            .with_form(self.dtype.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        const SHIFT: u32 = 2 * Bilinear::FRACTION_BITS;
        // Halves go away from zero.
        let round = |sum: i64| sum.wrapping_add((1 << (SHIFT - 1)) - i64::from(sum < 0)) >> SHIFT;
        let operands = call.operands()?;
        match call.dtype.unless_fixed(FORM) {
            DType::I8 => call.resize(operands, fixed_weights, |values: [i8; 4], weights| {
                let sum = (0..4).fold(0_i32, |sum, at| sum.wrapping_add(weights[at].wrapping_mul(values[at].into())));
                round(sum.into()) as i8
            }),
            DType::I16 => call.resize(operands, fixed_weights, |values: [i16; 4], weights| {
                round((0..4).map(|at| i64::from(weights[at]) * i64::from(values[at])).sum()) as i16
            }),
            DType::U8 => call.resize(operands, float_fractions, |values: [u8; 4], fractions| {
                (blend(values.map(f32::from), fractions) + 0.5) as u8
            }),
            _ => call.resize(operands, float_fractions, blend),
        }
    }

    /// The four values and weights are in the order top left, bottom left, top right, bottom right.
    #[inline(always)]
    fn resize<T: Scalar, Weights: Copy>(
        &self,
        [input, rows, columns, output]: [Bytes<'_>; 4],
        weigh: impl Fn(u32, u32) -> Weights,
        mix: impl Fn([T; 4], Weights) -> T,
    ) -> Result<(), Fault> {
        let (input, columns, mut output) = (input.view::<T>()?, columns.view::<Between>()?, output.view_mut::<T>()?);
        let channels = self.channels as usize;
        for row in rows.view::<Between>()?.iter() {
            for column in columns.iter() {
                let pixel =
                    |y: usize, x: usize| input.slice(row.offsets[y].wrapping_add(column.offsets[x]) as usize, channels);
                let (a, b, c, d) = (pixel(0, 0)?, pixel(1, 0)?, pixel(0, 1)?, pixel(1, 1)?);
                let (weights, to) = (weigh(row.fraction, column.fraction), output.slice(0, channels)?);
                for at in 0..channels {
                    to.set(at, mix([a.get(at)?, b.get(at)?, c.get(at)?, d.get(at)?], weights))?;
                }
                output = output.skip(channels)?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn fixed_weights(y: u32, x: u32) -> [i32; 4] {
    let [up, left] = [y, x].map(|fraction| (1_u32 << Bilinear::FRACTION_BITS).wrapping_sub(fraction));
    [up.wrapping_mul(left), y.wrapping_mul(left), up.wrapping_mul(x), y.wrapping_mul(x)].map(|weight| weight as i32)
}

#[inline(always)]
fn float_fractions(y: u32, x: u32) -> [f32; 2] {
    [f32::from_bits(y), f32::from_bits(x)]
}

/// The order of the operations decides how u8 results round.
#[inline(always)]
fn blend([a, b, c, d]: [f32; 4], [y, x]: [f32; 2]) -> f32 {
    a * (1.0 - y) * (1.0 - x) + b * y * (1.0 - x) + c * (1.0 - y) * x + d * y * x
}
