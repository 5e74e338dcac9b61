//! Fourier transforms.

use crate::{
    Fault,
    kernels::DType,
    schedule::{Bytes, Call, Footprint, GENERAL, product},
    signal::{MAX_FFT_LENGTH, RealFft, Sample},
};

const FORWARD: u64 = 1 << 8;
const INVERSE: u64 = 1 << 9;
const MIXED: u64 = 1 << 10;

crate::record! {
    /// One [`RealFft`], of int16, int32 or f32.
    ///
    /// Operands: input, the order, the twiddles, output.
    pub struct Fft {
        /// The type of the input, the twiddles and the output.
        pub dtype: DType,
        /// Unless zero, it turns a spectrum into samples.
        pub inverse: u32,
        /// Half of the length.
        pub points: u32,
        /// The values in the input.
        pub inputs: u32,
        /// The complex entries in the table of twiddles.
        pub twiddles: u32,
    }
}

crate::kernel!(Fft, "fft", version 1);

impl Fft {
    const fn footprint(&self) -> Footprint {
        let (direction, spare_bins) = if self.inverse == 0 { (FORWARD, 1) } else { (INVERSE, 0) };
        Footprint::new()
            .require(matches!(self.dtype, DType::I16 | DType::I32 | DType::F32), "a type that it cannot transform")
            .require(self.points > 0 && self.points as usize <= MAX_FFT_LENGTH / 2, "a length out of range")
            .read(self.dtype, self.inputs)
            .read(DType::I16, self.points)
            .read(self.dtype, product(&[self.twiddles, 2]))
            .write(self.dtype, product(&[self.points.saturating_add(spare_bins), 2]))
            .with_form(self.dtype.form() | direction | if self.points.is_power_of_two() { 0 } else { MIXED })
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let inverse = if FORM == GENERAL { call.inverse != 0 } else { FORM & INVERSE != 0 };
        let (dtype, operands) = (call.dtype.unless_fixed(FORM), call.operands()?);
        match (dtype, FORM == GENERAL || FORM & MIXED != 0) {
            (DType::I16, false) => transform::<i16, false>(inverse, operands),
            (DType::I16, true) => transform::<i16, true>(inverse, operands),
            (DType::I32, false) => transform::<i32, false>(inverse, operands),
            (DType::I32, true) => transform::<i32, true>(inverse, operands),
            (_, false) => transform::<f32, false>(inverse, operands),
            (_, true) => transform::<f32, true>(inverse, operands),
        }
    }
}

#[inline(always)]
fn transform<T: Sample, const IS_MIXED: bool>(
    inverse: bool,
    [input, order, twiddles, output]: [Bytes<'_>; 4],
) -> Result<(), Fault> {
    let fft = RealFft::<T, IS_MIXED>::new(order.view()?, twiddles.view()?);
    if inverse {
        fft.inverse(input.view()?, output.view_mut()?)
    } else {
        fft.forward(input.view()?, output.view_mut()?)
    }
}
