//! The 3x3 tile. Each column is loaded once, and added to the sums of all the outputs that it belongs to.

use core::{arch::naked_asm, mem::offset_of};

use super::super::{
    Depthwise3x3, Levels, SquareBand, SquareFilter,
    square::{form::*, trailing},
};
use crate::{Fault, kernels::lanes::splat_half};

#[repr(C)]
struct Job {
    filter: *const SquareFilter,
    /// The first real column of the first row of taps, which is not read if it is padding.
    input: *const i8,
    output: *mut i8,
    channels: u32,
    multiplier: u32,
    /// The input's zero point in both halves.
    blank: u32,
    top: u32,
    /// The rows that have no padding above or below.
    middle: u32,
    bottom: u32,
    /// From one row to the next, less what the general form's pointers move along a row.
    input_return: u32,
    output_return: u32,
    levels: Levels,
    rows_left: u32,
    divisor: i32,
    // The rest is for the general form.
    count: u32,
    left: u32,
    right: u32,
    input_pitch: u32,
    output_pitch: u32,
    tap_pitch: u32,
}

pub(in super::super) fn square<const FORM: u64>(band: &SquareBand<'_>) -> Result<(), Fault> {
    let mut job = Job::new(band);
    if COUNT.get(FORM) == 0 {
        let lead = 3 - STRIDE.get(FORM) - job.left;
        job.input_return =
            job.input_return.wrapping_sub((lead + job.count * STRIDE.get(FORM)).wrapping_mul(job.input_pitch));
        job.output_return = job.output_return.wrapping_sub(job.count.wrapping_mul(job.output_pitch));
    }
    // SAFETY: the form was made for these parameters. The footprint makes the counts non-zero and leaves at most one
    // tap of padding at each edge, so the tile touches just the band's inputs, filters and outputs.
    unsafe { tile::<FORM>(&job) };
    Ok(())
}

impl Job {
    #[inline(never)]
    fn new(band: &SquareBand<'_>) -> Self {
        let SquareBand { kernel, rows, input, filters, output } = band;
        let (columns, bottom) = (&kernel.window.columns, trailing(rows));
        Self {
            filter: filters.as_ptr(),
            input: input.as_ptr().wrapping_sub((rows.padding * rows.input_pitch) as usize),
            output: output.as_mut_ptr(),
            channels: kernel.channels,
            multiplier: kernel.multiplier,
            blank: splat_half(kernel.input_zero_point as i8 as i32),
            top: rows.padding,
            middle: rows.output - rows.padding - bottom,
            bottom,
            input_return: rows.stride.wrapping_mul(rows.input_pitch),
            output_return: rows.output_pitch,
            levels: kernel.levels,
            rows_left: 0,
            divisor: 0,
            count: kernel.count(),
            left: columns.padding,
            right: trailing(columns),
            input_pitch: columns.input_pitch,
            output_pitch: columns.output_pitch,
            tap_pitch: rows.input_pitch,
        }
    }
}

/// The steps in the body of a row's loop, or zero for no loop. The steps left over follow it.
///
/// It weighs the 6 cycles of each pass against code, at `price` hundredths of a cycle an output for each column's.
const fn unrolled(form: u64, price: u32) -> u32 {
    let (count, step) = (COUNT.get(form), STRIDE.get(form) * INPUT_PITCH.get(form));
    let price = price * STRIDE.get(form);
    let (mut best, mut least, mut steps) = (0, count * price, 1);
    while 2 * steps <= count && steps <= 12 {
        // A load whose offset does not fit twelve bits takes a cycle more.
        let far = (2 * TAP_PITCH.get(form) % 4096 + (steps + 1) * step > 4095) as u32;
        let cost = (600 * (count / steps) + 300) / count + 50 * far + (steps + count % steps) * price;
        if cost < least {
            (best, least) = (steps, cost);
        }
        steps += 1;
    }
    best
}

#[unsafe(naked)]
unsafe extern "C" fn tile<const FORM: u64>(job: &Job) {
    naked_asm!(
        include_str!("shared.s"),
        include_str!("square.s"),
        words = const if COUNT.get(FORM) == 0 { size_of::<Job>() } else { offset_of!(Job, count) } / 4,
        stride = const STRIDE.get(FORM),
        finish = const FINISH.get(FORM),
        fitted = const FITTED,
        fitted_shift = const Depthwise3x3::FITTED_SHIFT,
        count = const COUNT.get(FORM),
        top = const TOP.get(FORM),
        bottom = const BOTTOM.get(FORM),
        left = const LEFT.get(FORM),
        right = const RIGHT.get(FORM),
        input_pitch = const INPUT_PITCH.get(FORM),
        output_pitch = const OUTPUT_PITCH.get(FORM),
        tap_pitch = const TAP_PITCH.get(FORM),
        unrolled = const unrolled(FORM, 7),
        edge_unrolled = const unrolled(FORM, 35),
        blank = const offset_of!(Job, blank),
        middle = const offset_of!(Job, middle),
        input_return = const offset_of!(Job, input_return),
        output_return = const offset_of!(Job, output_return),
        levels = const offset_of!(Job, levels),
        rows_left = const offset_of!(Job, rows_left),
        divisor = const offset_of!(Job, divisor),
        job_top = const offset_of!(Job, top),
        job_bottom = const offset_of!(Job, bottom),
        job_count = const offset_of!(Job, count),
        job_left = const offset_of!(Job, left),
        job_right = const offset_of!(Job, right),
        job_input_pitch = const offset_of!(Job, input_pitch),
        job_output_pitch = const offset_of!(Job, output_pitch),
        job_tap_pitch = const offset_of!(Job, tap_pitch),
    )
}
