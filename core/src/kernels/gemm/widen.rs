//! Copies runs of the input into the panel, as 16-bit values.
//!
//! Each whole word of a run becomes whole words of the panel, in the order that is cheapest to make. What is left over
//! from all the runs follows, one value at a time. The compiler orders the weights to match, by [`Gemm::position`].

use super::{Gemm, form::Form, isa};
use crate::schedule::GENERAL;

impl Gemm {
    /// The halfword of a pixel's panel that holds one element of its patch.
    pub fn position(&self, element: u32) -> u32 {
        let (length, whole) = (self.patches.run_length().max(1), self.whole_values());
        let (run, index) = (element / length, element % length);
        match (index.checked_sub(whole), self.patches.dtype.size()) {
            (Some(extra), _) => self.patches.runs() * whole + run * (length - whole) + extra,
            (None, 1) => run * whole + (index & !3 | (index & 1) << 1 | (index & 2) >> 1),
            (None, _) => run * whole + index,
        }
    }

    /// The values of a run that lie in whole words.
    const fn whole_values(&self) -> u32 {
        self.patches.run_length() & if self.patches.dtype.size() == 1 { !3 } else { !1 }
    }
}

/// One run of each of several pixels. The assembly takes these fields by position.
#[repr(C)]
pub(super) struct Work {
    pub input: *const u8,
    /// Where the first pixel's first whole word goes.
    pub panel: *mut u8,
    /// Bytes from one pixel's run to the next's.
    pub input_pitch: usize,
    /// Bytes from the first pixel's panel to the second's, and to the third's; and so on in turn.
    pub panel_pitches: [usize; 2],
    pub pixels: usize,
    /// Bytes from `panel` to where the first and second values that are left over go. The third is a word after the first.
    pub leftovers: [usize; 2],
    pub run_bytes: usize,
}

/// Does `Work`, whose runs must lie in the input and go inside the panel, for at least one pixel. A specialised
/// function must be of the work's form.
pub(super) type Widen = unsafe extern "C" fn(&Work);

#[inline(always)]
pub(super) fn select<const FORM: u64>(gemm: &Gemm) -> Widen {
    let form = const { Form::from_bits(FORM) };
    let is_general = FORM == GENERAL;
    match if is_general { (gemm.lanes, gemm.patches.dtype.size() as u32) } else { (form.lanes, form.input_bytes) } {
        _ if form.run_bytes > 0 => isa::widen::<FORM>,
        (1, 1) => isa::widen::<{ Form::of_widening(1, 1).bits() }>,
        (1, _) => isa::widen::<{ Form::of_widening(1, 2).bits() }>,
        (_, 1) => isa::widen::<{ Form::of_widening(2, 1).bits() }>,
        _ => isa::widen::<{ Form::of_widening(2, 2).bits() }>,
    }
}
