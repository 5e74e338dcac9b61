//! Slides a 3x3 filter along the rows of a [`ScalarDepthwise`]. Each value is loaded once for a row of outputs, and
//! added to the sums of all that need it.

#![allow(unsafe_code)]

use core::array::from_fn;

use super::{ScalarDepthwise, depthwise::Cursor, scale::Column};
use crate::kernels::Window;

/// What the channels of one row of outputs have in common.
struct Row<'a> {
    kernel: &'a ScalarDepthwise,
    /// The offset in the input of each row of taps. One that is padding has that of any other, and weights of zero.
    offsets: [usize; 3],
    /// A bit for each row of taps that is padding.
    padded: u32,
    /// The outputs whose last column of taps is not padding.
    inside: usize,
    sums: *mut i32,
}

/// # Safety
///
/// `start` holds the operands of a step whose window suits this stride, and `sums` has room for a row.
#[inline(never)]
pub(super) unsafe fn run<const STRIDE: usize>(kernel: &ScalarDepthwise, start: Cursor, sums: *mut i32) {
    let Window { rows, columns } = &kernel.window;
    let inside = columns.output - u32::from(columns.span() > columns.input + columns.padding);
    for y in 0..rows.output {
        let taps: [_; 3] = from_fn(|tap| (y * rows.stride + tap as u32 * rows.dilation).wrapping_sub(rows.padding));
        let row = Row {
            kernel,
            offsets: taps.map(|at| if at < rows.input { at.wrapping_mul(rows.input_pitch) as usize } else { 0 }),
            padded: (0..3).map(|tap| u32::from(taps[tap] >= rows.input) << tap).sum(),
            inside: inside as usize,
            sums,
        };
        let mut at = Cursor { output: start.output.wrapping_add((y * rows.output_pitch) as usize), ..start };
        for _ in 0..kernel.channels {
            for _ in 0..kernel.copies {
                // SAFETY: the footprint covers each channel of each row.
                unsafe { row.compute::<STRIDE>(&at) };
                at.advance(9, kernel.scale_pitch);
            }
            at.input = at.input.wrapping_add(1);
        }
    }
}

impl Row<'_> {
    /// # Safety
    ///
    /// The cursor is at one of the step's channels.
    #[inline(always)]
    unsafe fn compute<const STRIDE: usize>(&self, at: &Cursor) {
        let ScalarDepthwise { window, levels, input_zero_point, .. } = self.kernel;
        let (pitch, count) = (window.columns.output_pitch as usize, window.columns.output as usize);
        // SAFETY: the caller vouches for the channel, and `slide` emits one sum for each output of the row.
        unsafe {
            let mut filter: [[i32; 3]; 3] = from_fn(|row| from_fn(|tap| at.weights.add(3 * row + tap).read().into()));
            let mut bias = at.bias.read();
            if self.padded != 0 {
                for (row, weights) in filter.iter_mut().enumerate() {
                    if self.padded >> row & 1 != 0 {
                        bias = bias.wrapping_add(input_zero_point.wrapping_mul(weights.iter().sum()));
                        *weights = [0; 3];
                    }
                }
            }
            // Only RISC-V has the registers for a filter and a scale at once.
            if cfg!(target_arch = "arm") {
                self.slide::<STRIDE>(at.input, filter, |index, sum| self.sums.add(index).write(sum));
                let (sums, end) = (self.sums, self.sums.add(count));
                Column { sums, output: at.output, pitch, end, bias, scale: at.scale, levels }.finish::<1>();
            } else {
                let (scale, range, mut output) = (at.scale.read(), *levels, at.output);
                self.slide::<STRIDE>(at.input, filter, |_, sum| {
                    let position = sum.wrapping_add(bias);
                    output.write(
                        scale.quick(position, &range).unwrap_or_else(|| (*at.scale).exact(position, levels) as i8),
                    );
                    output = output.wrapping_add(pitch);
                });
            }
        }
    }

    /// # Safety
    ///
    /// `input` is one of the step's channels.
    #[inline(always)]
    unsafe fn slide<const STRIDE: usize>(
        &self,
        input: *const i8,
        filter: [[i32; 3]; 3],
        mut emit: impl FnMut(usize, i32),
    ) {
        let (columns, padding) = (self.kernel.window.columns, [self.kernel.input_zero_point; 3]);
        let (offsets, inside, mut input) = (self.offsets, self.inside, input);
        let mut next = || {
            // SAFETY: columns are read in order, and the sweep's conditions keep those that are read inside the input.
            let values: [i32; 3] = from_fn(|row| unsafe { input.add(offsets[row]).read() }.into());
            input = input.wrapping_add(columns.input_pitch as usize);
            values
        };
        let add = |sum: i32, tap: usize, values: [i32; 3]| {
            (0..3).fold(sum, |sum, row| sum.wrapping_add(values[row].wrapping_mul(filter[row][tap])))
        };
        // The sums of the next output that has one column of taps behind it, and of the next that has two.
        let (mut begun, mut due) = (add(0, 0, if columns.padding > 0 { padding } else { next() }), 0);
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
        if inside < columns.output as usize {
            emit(inside, add(if STRIDE == 2 { add(begun, 1, next()) } else { due }, 2, padding));
        }
    }
}
