//! Loops that need many registers, for the cores that have them.

#![allow(unsafe_code)]

use core::array::from_fn;

use super::{Bundling, depthwise::Run, square::Row};

/// Spreads the weights of `count` elements.
///
/// # Safety
///
/// There is at least one element, and both pointers are aligned and good for all.
#[inline(never)]
pub(super) unsafe fn spread(stored: *const [i8; 8], panel: *mut [i32; 5], count: usize) {
    for at in 0..count {
        // SAFETY: the caller vouches for the element.
        unsafe { panel.add(at).write(Bundling::spread(from_fn(|lane| (*stored.add(at))[lane].into()))) };
    }
}

/// Adds the products of a run to its sums, four channels at a time.
///
/// # Safety
///
/// There is at least one tap and one quad. All that the run describes is readable, and its sums writable.
#[inline(never)]
pub(super) unsafe fn add_quads<const CENTRES: bool>(run: &Run) {
    let mut run = *run;
    while run.sums != run.sums_end {
        // SAFETY: the caller vouches for the quad.
        unsafe { run.add::<4, CENTRES>() };
        run.values = run.values.wrapping_add(4);
    }
}

/// Writes the sums of one channel of a row.
///
/// # Safety
///
/// `input` is one of the channels of the step that this is a row of, `filter` is readable and the sums are writable.
#[inline(never)]
pub(super) unsafe fn sum_row<const STRIDE: usize>(row: &Row, mut input: *const i8, filter: *const [i8; 9]) {
    let (&Row { offsets, pitch, sums, .. }, padding) = (row, [row.zero_point; 3]);
    let inside = (row.inside_end.addr() - row.sums.addr()) / size_of::<i32>();
    // SAFETY: the caller vouches for the filter.
    let filter: [[i32; 3]; 3] = from_fn(|row| from_fn(|tap| unsafe { (*filter)[3 * row + tap] }.into()));
    // SAFETY: the row has a sum for each output.
    let emit = |index: usize, sum: i32| unsafe { sums.add(index).write(sum) };
    let mut next = || {
        // SAFETY: columns are read in order, and the sweep's conditions keep those that are read inside the input.
        let values: [i32; 3] = from_fn(|row| unsafe { input.add(offsets[row]).read() }.into());
        input = input.wrapping_add(pitch);
        values
    };
    let add = |sum: i32, tap: usize, values: [i32; 3]| {
        (0..3).fold(sum, |sum, row| sum.wrapping_add(values[row].wrapping_mul(filter[row][tap])))
    };
    // The sums of the next output that has one column of taps behind it, and of the next that has two.
    let (mut begun, mut due) = (add(0, 0, if row.leading > 0 { padding } else { next() }), 0);
    if STRIDE == 1 {
        let values = next();
        (due, begun) = (add(begun, 1, values), add(0, 0, values));
    }
    for index in 0..inside {
        if STRIDE == 2 {
            due = add(begun, 1, next());
        }
        let values = next();
        let sum = add(due, 2, values);
        (due, begun) = (add(begun, 1, values), add(0, 0, values));
        emit(index, sum);
    }
    if row.trailing > 0 {
        emit(inside, add(if STRIDE == 2 { add(begun, 1, next()) } else { due }, 2, padding));
    }
}
