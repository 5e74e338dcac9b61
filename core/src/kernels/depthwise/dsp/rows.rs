//! The tile for widened rows. It computes a block of adjacent outputs for each channel of a group in turn.

use core::{arch::naked_asm, mem::offset_of};

use super::super::{Levels, Pair, Row, rows::form::*};
use crate::Fault;

#[repr(C)]
struct Job {
    /// The block's values for the first channel, and its first output.
    values: *const Pair,
    first_output: *mut i8,
    blocks: u32,
    records: *const u32,
    channels: u32,
    multiplier: u32,
    levels: Levels,
    output_pitch: u32,
    /// Bytes of weights before, in and after the pieces that are not padding.
    before: u32,
    inside: u32,
    after: u32,
    piece_pitch: u32,
    /// From the end of one channel's pieces to the start of the next's.
    values_return: u32,
}

pub(in super::super) fn row<const FORM: u64>(row: &Row<'_>) -> Result<(), Fault> {
    let (kernel, columns, piece) = (row.kernel, &row.kernel.window.columns, PAIRS.get(FORM).div_ceil(2) * 4);
    let (blocks, piece_pitch) = (columns.output.checked_div(BLOCK.get(FORM)).unwrap_or(0), row.piece_pitch * 32);
    let mut job = Job {
        values: row.values.as_ptr(),
        first_output: row.output.as_mut_ptr(),
        blocks,
        records: row.records.as_ptr(),
        channels: row.channels,
        multiplier: kernel.multiplier,
        levels: kernel.levels,
        output_pitch: columns.output_pitch,
        before: row.skipped * piece,
        inside: row.pieces * piece,
        after: row.skipped_after * piece,
        piece_pitch,
        values_return: 4_u32.wrapping_sub(row.pieces * piece_pitch),
    };
    let done = blocks * BLOCK.get(FORM);
    // SAFETY: the form was made for these parameters, the row's counts are non-zero, and its views cover its outputs,
    // their values and its channels' records. The blocks, and a tail if there is one, add up to just those outputs.
    unsafe {
        if blocks > 0 {
            tile::<FORM, false>(&job);
        }
        if TAIL.get(FORM) > 0 && done < columns.output {
            job.values = job.values.add((done * STRIDE.get(FORM) / 2) as usize);
            job.first_output = job.first_output.add((done * columns.output_pitch) as usize);
            job.blocks = 1;
            tile::<FORM, true>(&job);
        }
    }
    Ok(())
}

#[unsafe(naked)]
unsafe extern "C" fn tile<const FORM: u64, const IS_TAIL: bool>(job: &Job) {
    naked_asm!(
        include_str!("shared.s"),
        include_str!("rows.s"),
        words = const size_of::<Job>() / 4,
        outputs = const if IS_TAIL { TAIL } else { BLOCK }.get(FORM),
        stride = const STRIDE.get(FORM),
        finish = const FINISH.get(FORM),
        pairs = const PAIRS.get(FORM),
        single = const SINGLE.get(FORM),
        output_pitch = const OUTPUT_PITCH.get(FORM),
        records = const offset_of!(Job, records),
        channels = const offset_of!(Job, channels),
        multiplier = const offset_of!(Job, multiplier),
        levels = const offset_of!(Job, levels),
        job_output_pitch = const offset_of!(Job, output_pitch),
        before = const offset_of!(Job, before),
        inside = const offset_of!(Job, inside),
        after = const offset_of!(Job, after),
        piece_pitch = const offset_of!(Job, piece_pitch),
        values_return = const offset_of!(Job, values_return),
    )
}
