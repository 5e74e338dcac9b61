//! Slides a 3x3 filter along the rows of a [`ScalarDepthwise`]. Each value is loaded once for a row of outputs, and
//! added to the sums of all that need it.

#![allow(unsafe_code)]

use core::array::from_fn;

use super::{ScalarDepthwise, depthwise::Operands, loops, scale::Column};
use crate::kernels::Window;

/// What the channels of one row of outputs have in common.
#[repr(C)]
pub(super) struct Row {
    pub zero_point: i32,
    /// The columns of padding at the end and at the start: 0 or 1.
    pub trailing: u32,
    pub leading: u32,
    /// Bytes from one column of the input to the next.
    pub pitch: usize,
    /// Where the sums go, and where those end whose last column of taps is not padding.
    pub sums: *mut i32,
    pub inside_end: *mut i32,
    /// The offset in the input of each row of taps. One that is padding has that of any other, and weights of zero.
    pub offsets: [usize; 3],
}

/// # Safety
///
/// `start` holds the operands of a step whose window suits this stride, and `sums` has room for a row.
#[inline(never)]
pub(super) unsafe fn run<const STRIDE: usize>(kernel: &ScalarDepthwise, start: Operands, sums: *mut i32) {
    let ScalarDepthwise { window: Window { rows, columns }, levels, input_zero_point: zero_point, .. } = kernel;
    let trailing = u32::from(columns.span() > columns.input + columns.padding);
    let (pitch, end) = (columns.output_pitch as usize, sums.wrapping_add(columns.output as usize));
    for y in 0..rows.output {
        let taps: [_; 3] = from_fn(|tap| (y * rows.stride + tap as u32 * rows.dilation).wrapping_sub(rows.padding));
        let is_padding = taps.map(|at| at >= rows.input);
        let row = Row {
            zero_point: *zero_point,
            trailing,
            leading: columns.padding,
            pitch: columns.input_pitch as usize,
            sums,
            inside_end: end.wrapping_sub(trailing as usize),
            offsets: taps.map(|at| if at < rows.input { at.wrapping_mul(rows.input_pitch) as usize } else { 0 }),
        };
        let (mut at, mut copies) = (start, kernel.copies);
        at.output = at.output.wrapping_add((y * rows.output_pitch) as usize);
        for _ in 0..kernel.channels * kernel.copies {
            // SAFETY: the footprint covers each channel of each row.
            unsafe {
                let (mut filter, mut bias, mut masked) = (at.weights.cast::<[i8; 9]>(), at.bias.read(), [[0; 3]; 3]);
                if is_padding[0] | is_padding[1] | is_padding[2] {
                    bias = bias.wrapping_add(zero_point.wrapping_mul(mask(&*filter.cast(), is_padding, &mut masked)));
                    filter = (&raw const masked).cast();
                }
                loops::sum_row::<STRIDE>(&row, at.input, filter);
                Column { sums, output: at.output, pitch, end, bias, scale: at.scale, levels }.finish::<1>();
            }
            (at.weights, at.bias) = (at.weights.wrapping_add(9), at.bias.wrapping_add(1));
            (at.scale, at.output) = (at.scale.wrapping_add(kernel.scale_pitch as usize), at.output.wrapping_add(1));
            copies -= 1;
            if copies == 0 {
                (at.input, copies) = (at.input.wrapping_add(1), kernel.copies);
            }
        }
    }
}

/// Copies the rows of `filter` that are not padding, and returns the sum of the other weights.
#[inline(always)]
fn mask(filter: &[[i8; 3]; 3], is_padding: [bool; 3], masked: &mut [[i8; 3]; 3]) -> i32 {
    let mut sum = 0;
    for row in 0..3 {
        for tap in 0..3 {
            if is_padding[row] { sum += i32::from(filter[row][tap]) } else { masked[row][tap] = filter[row][tap] }
        }
    }
    sum
}
