//! The inner loops of a copy. They call no library routine, whose set-up costs more than a short row does.

#![allow(unsafe_code)]

use super::StridedCopy;
use crate::{
    Fault,
    kernels::walk_span,
    schedule::{GENERAL, View, ViewMut},
};

/// Whether a word can be loaded from any address. The Arm cores that lack this also lack compare-and-swap.
const UNALIGNED_WORDS: bool = cfg!(all(target_has_atomic = "32", not(target_arch = "riscv32")));

crate::choice! {
    /// How the elements of a row move.
    pub enum Motion {
        /// From side by side to side by side.
        Run,
        /// One value goes to every place.
        Fill,
        /// At any strides.
        Strided,
    }
}

impl Motion {
    pub(super) const fn of(copy: &StridedCopy) -> Self {
        match (copy.input[3], copy.output[3]) {
            (1, 1) => Self::Run,
            (0, _) => Self::Fill,
            _ => Self::Strided,
        }
    }
}

/// A copy with its extents worked out, to be made at any number of places.
pub(super) struct Block<'a, const FORM: u64> {
    copy: &'a StridedCopy,
    /// For input and output, the elements that it spans and the offset of the first that it visits.
    spans: [(u32, u32); 2],
}

impl<'a, const FORM: u64> Block<'a, FORM> {
    #[inline(always)]
    pub fn new(copy: &'a StridedCopy) -> Self {
        Self { copy, spans: [walk_span(&copy.counts, &copy.input), walk_span(&copy.counts, &copy.output)] }
    }

    /// The bytes in an element.
    #[inline(always)]
    pub fn size(&self) -> usize {
        if FORM == GENERAL { self.copy.dtype.size() } else { FORM as u8 as usize }
    }

    #[inline(always)]
    pub fn copy(&self, input: View<'_, u8>, output: ViewMut<'_, u8>) -> Result<(), Fault> {
        match self.size() {
            1 => self.copy_as::<u8>(input, output),
            2 => self.copy_as::<u16>(input, output),
            4 => self.copy_as::<u32>(input, output),
            _ => self.copy_as::<u64>(input, output),
        }
    }

    #[inline(always)]
    fn copy_as<T: Copy>(&self, input: View<'_, u8>, output: ViewMut<'_, u8>) -> Result<(), Fault> {
        let (from, to) = (input.as_ptr().cast::<T>(), output.as_mut_ptr().cast::<T>());
        let [(reads, first_read), (writes, first_write)] = self.spans.map(|span| (span.0 as usize, span.1 as usize));
        // An extent that has saturated is longer than any region.
        let fits = reads <= input.len() / size_of::<T>() && writes <= output.len() / size_of::<T>();
        if !(fits && from.is_aligned() && to.is_aligned()) {
            return Err(Fault::OutOfBounds);
        }
        let (from, to) = (from.wrapping_add(first_read), to.wrapping_add(first_write));
        // Testing against the form drops the loops that a linked model does not use.
        let is = |motion: Motion| Motion::of(self.copy) == motion && motion.unless_fixed(FORM >> 8) == motion;
        // SAFETY: the spans, just checked, cover every element that the walk visits; `T` is an integer.
        unsafe {
            match writes {
                0 => {}
                _ if is(Motion::Run) => planes(self.copy, from, to, run),
                _ if is(Motion::Fill) => planes(self.copy, from, to, fill),
                _ if is(Motion::Strided) => planes(self.copy, from, to, strided),
                _ => return Err(Fault::OutOfBounds),
            }
        }
        Ok(())
    }
}

/// Copies `from` to the start of `to`, which lies elsewhere or starts earlier.
#[inline(always)]
pub(in crate::kernels) fn copy_row<T: Copy>(from: View<'_, T>, to: ViewMut<'_, T>) -> Result<(), Fault> {
    let to = to.slice(0, from.len())?;
    // SAFETY: both views have as many elements as are copied.
    unsafe { run(from.as_ptr(), to.as_mut_ptr(), (from.len(), 1, 1)) };
    Ok(())
}

/// The count of a row, and its strides in input and output.
type Row = (usize, isize, isize);

/// Calls `row` at the start of each row.
///
/// # Safety
///
/// Every element that `copy` visits from `from` on is readable, and every one from `to` on is writable.
#[inline(always)]
unsafe fn planes<T>(copy: &StridedCopy, from: *const T, to: *mut T, row: unsafe fn(*const T, *mut T, Row)) {
    let StridedCopy { counts, input, output, .. } = *copy;
    let shape = (counts[3] as usize, input[3] as isize, output[3] as isize);
    for outer in 0..counts[0] as i32 {
        for middle in 0..counts[1] as i32 {
            let offset =
                |strides: [i32; 4]| outer.wrapping_mul(strides[0]).wrapping_add(middle.wrapping_mul(strides[1]));
            let (mut from, mut to) =
                (from.wrapping_offset(offset(input) as isize), to.wrapping_offset(offset(output) as isize));
            for _ in 0..counts[2] {
                // SAFETY: this is one of the rows that the caller vouches for.
                unsafe { row(from, to, shape) };
                (from, to) = (from.wrapping_offset(input[2] as isize), to.wrapping_offset(output[2] as isize));
            }
        }
    }
}

/// Copies a row forwards, so the output may start before the input.
#[inline(always)]
unsafe fn run<T: Copy>(mut from: *const T, mut to: *mut T, (count, ..): Row) {
    // Moves some values and steps past them. An array of them would go through `memmove`.
    macro_rules! step {
        ($type:ty: $($at:literal)+) => {{
            let (source, target) = (from.cast::<$type>(), to.cast::<$type>());
            let values = [$(if UNALIGNED_WORDS { source.add($at).read_unaligned() } else { source.add($at).read() }),+];
            $(if UNALIGNED_WORDS { target.add($at).write_unaligned(values[$at]) } else { target.add($at).write(values[$at]) })+
            (from, to) = (source.add(values.len()).cast(), target.add(values.len()).cast());
        }};
    }
    // SAFETY: the steps add up to the row. Without unaligned words, each is of the aligned type `T`.
    unsafe {
        if UNALIGNED_WORDS {
            let bytes = count * size_of::<T>();
            (0..bytes / 16).for_each(|_| step!(u32: 0 1 2 3));
            if bytes & 8 != 0 {
                step!(u32: 0 1);
            }
            if bytes & 4 != 0 {
                step!(u32: 0);
            }
            if bytes & 2 != 0 {
                step!(u16: 0);
            }
            if bytes & 1 != 0 {
                to.cast::<u8>().write(from.cast::<u8>().read());
            }
        } else {
            (0..count / 4).for_each(|_| step!(T: 0 1 2 3));
            if count & 2 != 0 {
                step!(T: 0 1);
            }
            if count & 1 != 0 {
                to.write(from.read());
            }
        }
    }
}

#[inline(always)]
unsafe fn fill<T: Copy>(from: *const T, mut to: *mut T, (count, _, stride): Row) {
    // SAFETY: a row is not empty, and `count` elements are written along it.
    unsafe {
        let value = from.read();
        unrolled(count, || {
            to.write(value);
            to = to.wrapping_offset(stride);
        });
    }
}

#[inline(always)]
unsafe fn strided<T: Copy>(mut from: *const T, mut to: *mut T, (count, input, output): Row) {
    unrolled(count, || {
        // SAFETY: `count` elements are visited along the row.
        unsafe { to.write(from.read()) };
        (from, to) = (from.wrapping_offset(input), to.wrapping_offset(output));
    });
}

#[inline(always)]
fn unrolled(count: usize, mut step: impl FnMut()) {
    for _ in 0..count / 4 {
        step();
        step();
        step();
        step();
    }
    if count & 2 != 0 {
        step();
        step();
    }
    if count & 1 != 0 {
        step();
    }
}
