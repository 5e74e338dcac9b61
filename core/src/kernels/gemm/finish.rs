//! Finishes a group that is incomplete, has a clamp of its own, or needs the plain formula.

use super::{DType, Epilogue, Gemm, form::Form};
use crate::{
    Fault,
    kernels::{Multiplier, Stored},
    schedule::{GENERAL, View, ViewMut},
};

const GROUP: usize = Gemm::GROUP as usize;

/// What the tile made of one group, for each pixel of a block.
pub(super) struct Staged<'a> {
    pub group: usize,
    pub scales: View<'a, i32>,
    pub results: ViewMut<'a, u8>,
    /// The sum of each pixel's values, laid out as bare results are. It counts only if the weights have a zero point.
    pub value_sums: ViewMut<'a, u8>,
}

/// Writes the group's channels of a block's output.
pub(super) type Finish = fn(&Gemm, &Staged<'_>, ViewMut<'_, u8>) -> Result<(), Fault>;

#[inline(always)]
pub(super) fn select<const FORM: u64>(gemm: &Gemm) -> Finish {
    let general = Form::of_tile(1, gemm.packing, gemm.epilogue, gemm.output);
    let form = if FORM == GENERAL { general } else { Form::from_bits(FORM) };
    match (form.result_bytes, form.epilogue()) {
        (1, _) => clamp::<i8>,
        (2, _) => clamp::<i16>,
        (_, Epilogue::PlainWide) => requantize::<i16, true>,
        _ if gemm.output == DType::I8 => requantize::<i8, false>,
        _ => requantize::<i16, false>,
    }
}

fn clamp<Y: Stored>(gemm: &Gemm, staged: &Staged<'_>, output: ViewMut<'_, u8>) -> Result<(), Fault> {
    let (clamp, results) = (gemm.clamp, staged.results.cast::<Y>()?);
    scatter(gemm, staged.group, output, |_| {
        Ok(move |at| results.get(at).ok().map(|value| Y::narrow(clamp.integer(value.into()))))
    })
}

fn requantize<Y: Stored, const IS_WIDE: bool>(
    gemm: &Gemm,
    staged: &Staged<'_>,
    output: ViewMut<'_, u8>,
) -> Result<(), Fault> {
    let Gemm { clamp, output_zero_point, weight_zero_point, .. } = *gemm;
    let (sums, value_sums) = (staged.results.cast::<i32>()?, staged.value_sums.cast::<i32>()?);
    let value_sums = value_sums.slice(0, sums.len())?;
    scatter(gemm, staged.group, output, |channel| {
        let scale = staged.scales.slice(4 * channel, 4)?;
        let multiplier = Multiplier { mantissa: scale.get(0)?, shift: scale.get(1)? };
        let bias = i64::from(scale.get(3)?) << 32 | i64::from(scale.get(2)? as u32);
        Ok(move |at| {
            let scaled = match sums.get(at).ok()? {
                sum if IS_WIDE => multiplier.apply_wide(bias.wrapping_add(sum.into())),
                sum => multiplier.apply(sum.wrapping_sub(weight_zero_point.wrapping_mul(value_sums.get(at).ok()?))),
            };
            Some(Y::narrow(clamp.integer(scaled.wrapping_add(output_zero_point))))
        })
    })
}

/// Writes each channel that exists. `finisher` gives a channel's function from a staged position to its result.
#[inline(always)]
fn scatter<Y: Stored, F: Fn(usize) -> Option<Y>>(
    gemm: &Gemm,
    group: usize,
    output: ViewMut<'_, u8>,
    finisher: impl Fn(usize) -> Result<F, Fault>,
) -> Result<(), Fault> {
    let (output, pitch) = (output.cast::<Y>()?, gemm.patches.window.columns.output_pitch as usize);
    let (first, mut channel) = (group * GROUP, group * GROUP);
    // Without a bound that it can see, the optimiser does not write this loop out four times.
    loop {
        let (finish, mut from, mut to) = (finisher(channel - first)?, channel - first, channel);
        while let Some(result) = finish(from) {
            output.set(to, result)?;
            (from, to) = (from + GROUP, to.wrapping_add(pitch));
        }
        channel += 1;
        if channel.is_multiple_of(GROUP) || channel >= gemm.channels as usize {
            return Ok(());
        }
    }
}
