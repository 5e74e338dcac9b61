//! Taking indices in order of their scores, without sorting those that are never taken.

use crate::{Fault, schedule::ViewMut};

/// A binary heap. An entry has a score above an inverted index, so that the best is the greatest as an integer.
pub(super) struct Heap<'a>(ViewMut<'a, u64>);

/// Maps the bits of floats to integers in the same order, and back.
const fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

impl<'a> Heap<'a> {
    /// The indices below `count` that score `least` or more.
    #[inline(always)]
    pub fn new(
        storage: ViewMut<'a, u64>,
        count: usize,
        least: f32,
        score: impl Fn(usize) -> Result<f32, Fault>,
    ) -> Result<Self, Fault> {
        let mut len = 0;
        for index in 0..count {
            let score = score(index)?;
            if score >= least {
                // Adding zero makes the two zeros tie.
                let key = ordered((score + 0.0).to_bits() as i32) ^ i32::MIN;
                storage.set(len, u64::from(key as u32) << 32 | u64::from(!(index as u32)))?;
                len += 1;
            }
        }
        let heap = Self(storage.slice(0, len)?);
        (0..len / 2).rev().try_for_each(|place| heap.sink(place, heap.0.get(place)?))?;
        Ok(heap)
    }

    /// Removes the best index and its score. Ties go to the lowest index.
    pub fn pop(&mut self) -> Result<Option<(usize, f32)>, Fault> {
        let Some(last) = self.0.len().checked_sub(1) else { return Ok(None) };
        let (best, moved) = (self.0.get(0)?, self.0.get(last)?);
        self.0 = self.0.slice(0, last)?;
        if last > 0 {
            self.sink(0, moved)?;
        }
        Ok(Some((!(best as u32) as usize, f32::from_bits(ordered((best >> 32) as i32 ^ i32::MIN) as u32))))
    }

    /// Puts `entry` at `place`, or as far below as it belongs.
    fn sink(&self, mut place: usize, entry: u64) -> Result<(), Fault> {
        while let Ok(left) = self.0.get(2 * place + 1) {
            let right = self.0.get(2 * place + 2).unwrap_or(0);
            if entry >= left.max(right) {
                break;
            }
            self.0.set(place, left.max(right))?;
            place = 2 * place + 1 + usize::from(right > left);
        }
        self.0.set(place, entry)
    }
}
