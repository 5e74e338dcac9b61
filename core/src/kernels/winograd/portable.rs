//! The twins of the DSP loops.

use core::num::Wrapping as W;

use super::{
    LANES, POINTS, Sums, Transformed,
    patch::{BORROW, pair},
};

/// # Safety
///
/// See [`Multiply`](super::Multiply).
pub(super) unsafe extern "C" fn multiply<const STEPS: usize>(
    patches: *const Transformed<LANES>,
    filters: *const Transformed<2>,
    sums: *mut Sums,
    steps: usize,
) {
    let half = |word: u32, index: u32| i32::from((word >> (16 * index)) as i16);
    let mut totals = [[[0_i32; 2]; LANES]; POINTS];
    for step in 0..steps {
        // SAFETY: the caller gives this many steps of both.
        let (patches, filters) = unsafe { (patches.add(step).read(), filters.add(step).read()) };
        for ((totals, values), weights) in totals.iter_mut().zip(patches).zip(filters) {
            for (totals, value) in totals.iter_mut().zip(values) {
                for (total, weight) in totals.iter_mut().zip(weights) {
                    *total = total
                        .wrapping_add(half(value, 0) * half(weight, 0))
                        .wrapping_add(half(value, 1) * half(weight, 1));
                }
            }
        }
    }
    // SAFETY: the caller gives room for the sums.
    unsafe { sums.write(totals) };
}

/// One axis of a filter's transform. `offset` is added to every result.
#[inline(always)]
fn expand([a, b, c]: [W<u32>; 3], offset: W<u32>) -> [W<u32>; 6] {
    let a = a + offset;
    let (near, far) = (a + c, a + (c << 2));
    [a, near + b, near - b, far + (b << 1), far - (b << 1), c + offset]
}

/// # Safety
///
/// `from` has `steps / 2` elements, and `to` has `steps` and is aligned to 8 bytes.
pub(super) unsafe extern "C" fn filters(from: *const [u32; 18], steps: usize, to: *mut Transformed<2>) {
    for index in 0..2 * steps {
        let (step, filter) = (index / 2, index % 2);
        // SAFETY: the caller's promise.
        unsafe {
            let (taps, to) =
                (from.add(step / 2).cast::<[[u32; 3]; 3]>().add(filter).read(), to.add(step).cast::<u32>().add(filter));
            let rows =
                taps.map(|row| expand(row.map(|word| pair(word ^ 0x8080_8080, step % 2) - W(0x0080_0080)), W(0)));
            for column in 0..6 {
                let values = expand(rows.map(|row| row[column]), BORROW);
                (0..6).for_each(|row| to.add((row * 6 + column) * 2).write((values[row] ^ BORROW).0));
            }
        }
    }
}

/// One axis of the transform back. The results are 24, 12, 6 and 6 times too large.
#[inline(always)]
fn back([a, b, c, d, e, f]: [W<i32>; 6]) -> [W<i32>; 4] {
    let (near_sum, near, far_sum, far) = (b + c, b - c, d + e, d - e);
    [
        far_sum - (near_sum << 2) + ((a + (a << 1)) << 1),
        far - (near << 1),
        far_sum - near_sum,
        (far << 1) - near + ((f + (f << 1)) << 1),
    ]
}

/// # Safety
///
/// See [`Finish`](super::Finish).
pub(super) unsafe extern "C" fn finish<const IS_SIGNED: bool>(
    sums: *mut i32,
    constants: &[i32; 4],
    to: *mut i8,
    pitches: &[usize; 2],
) {
    const INVERSE_OF_9: W<i32> = W(0x38e3_8e39);
    /// What brings each of the results of [`back`] to 24 times its value.
    const SHIFTS: [usize; 4] = [0, 1, 2, 2];
    // SAFETY: the caller's promise.
    unsafe {
        let at = |row: usize, column: usize| sums.add((row * 6 + column) * 2 * LANES);
        // The second point adds the same to every result.
        at(1, 1).write(at(1, 1).read().wrapping_add(constants[0]));
        for column in 0..6 {
            let values = back(core::array::from_fn(|row| W(at(row, column).read())));
            (0..4).for_each(|row| at(row, column).write(values[row].0));
        }
        let [_, mantissa, addend, shift] = *constants;
        for (row, row_shift) in SHIFTS.into_iter().enumerate() {
            let values = back(core::array::from_fn(|column| W(at(row, column).read())));
            let mut to = to.add(row * pitches[0]);
            for column in 0..4 {
                let sum = (values[column] * (INVERSE_OF_9 << (row_shift + SHIFTS[column]))).0;
                let addend = if IS_SIGNED { addend.wrapping_sub(sum >> 31 & 32) } else { addend };
                let scaled = (((i64::from(sum) * i64::from(mantissa)) >> 32) as i32).wrapping_add(addend);
                to.write((scaled >> (shift & 0xff).min(31)).clamp(i8::MIN.into(), i8::MAX.into()) as i8);
                to = to.wrapping_add(pitches[1]);
            }
        }
    }
}
