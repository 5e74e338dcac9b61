//! Finishes a group that is incomplete, has a clamp of its own, or needs the plain formula.

use super::{DType, Epilogue, Gemm, form::Form};
use crate::{
    Fault,
    kernels::{Multiplier, Stored},
    schedule::{GENERAL, View, ViewMut},
};

const GROUP: usize = Gemm::GROUP as usize;

/// Takes a group's number, its scales, what the tile made of it for each pixel of a block, and the block's output.
pub(super) type Finish = fn(&Gemm, usize, View<'_, i32>, ViewMut<'_, u8>, ViewMut<'_, u8>) -> Result<(), Fault>;

#[inline(always)]
pub(super) fn select<const FORM: u64>(gemm: &Gemm) -> Finish {
    let general = Form::of_tile(1, gemm.packing, gemm.epilogue, gemm.output);
    match if FORM == GENERAL { general } else { Form::from_bits(FORM) }.result_bytes {
        1 => clamp::<i8>,
        2 => clamp::<i16>,
        _ if gemm.output == DType::I8 => requantize::<i8>,
        _ => requantize::<i16>,
    }
}

fn clamp<Y: Stored>(
    gemm: &Gemm,
    group: usize,
    _: View<'_, i32>,
    staged: ViewMut<'_, u8>,
    output: ViewMut<'_, u8>,
) -> Result<(), Fault> {
    let clamp = gemm.clamp;
    scatter(gemm, group, staged, output, |_| Ok(move |value: Y| Y::narrow(clamp.integer(value.into()))))
}

fn requantize<Y: Stored>(
    gemm: &Gemm,
    group: usize,
    scales: View<'_, i32>,
    staged: ViewMut<'_, u8>,
    output: ViewMut<'_, u8>,
) -> Result<(), Fault> {
    let Gemm { clamp, output_zero_point, epilogue, .. } = *gemm;
    scatter(gemm, group, staged, output, |channel| {
        let scale = scales.slice(4 * channel, 4)?;
        let multiplier = Multiplier { mantissa: scale.get(0)?, shift: scale.get(1)? };
        let bias = i64::from(scale.get(3)?) << 32 | i64::from(scale.get(2)? as u32);
        Ok(move |sum: i32| {
            let is_wide = size_of::<Y>() == 2 && epilogue == Epilogue::PlainWide;
            let scaled =
                if is_wide { multiplier.apply_wide(bias.wrapping_add(sum.into())) } else { multiplier.apply(sum) };
            Y::narrow(clamp.integer(scaled.wrapping_add(output_zero_point)))
        })
    })
}

/// Writes each channel that exists to the output, through the function that `finisher` gives for it.
#[inline(always)]
fn scatter<X: Stored, Y: Stored, F: Fn(X) -> Y>(
    gemm: &Gemm,
    group: usize,
    staged: ViewMut<'_, u8>,
    output: ViewMut<'_, u8>,
    finisher: impl Fn(usize) -> Result<F, Fault>,
) -> Result<(), Fault> {
    let (staged, output, pitch) =
        (staged.cast::<X>()?, output.cast::<Y>()?, gemm.patches.window.columns.output_pitch as usize);
    for channel in 0..GROUP.min(gemm.channels as usize - group * GROUP) {
        let (finish, mut from, mut to) = (finisher(channel)?, channel, group * GROUP + channel);
        while let Ok(value) = staged.get(from) {
            output.set(to, finish(value))?;
            (from, to) = (from + GROUP, to.wrapping_add(pitch));
        }
    }
    Ok(())
}
