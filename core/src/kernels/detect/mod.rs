//! Turning a detector's predictions into a short list of boxes.
//!
//! Candidates leave a heap in order of score, and only those that leave it are decoded.

mod boxes;
mod heap;

use boxes::{Corners, corners, overlap};
use heap::Heap;

use super::DType;
use crate::{
    Fault,
    schedule::{Bytes, Call, Footprint, View, ViewMut, product},
};

crate::record! {
    /// How an input of a [`Detect`] step stores real numbers.
    pub struct Reals {
        /// f32, int8 or uint8.
        pub dtype: DType,
        /// The bits of an integer input's scale.
        pub scale: u32,
        /// An integer input's zero point.
        pub zero_point: i32,
        /// The values for each anchor.
        pub width: u32,
    }

    /// Decodes boxes, and suppresses those that overlap a better one. Floats are given as their bits.
    ///
    /// Operands: offsets, scores, anchors; then, as f32, the boxes, their classes, their scores and their number.
    pub struct Detect {
        /// The number of anchors.
        pub count: u32,
        /// Each box's offset from its anchor: y, x, and the logarithms of height and width.
        pub offsets: Reals,
        /// The scores, of which the last `classes` for each anchor count.
        pub scores: Reals,
        /// Each anchor's y, x, height and width.
        pub anchors: Reals,
        /// Divides each of the four offsets.
        pub divisors: [u32; 4],
        /// The number of classes.
        pub classes: u32,
        /// The most boxes to give.
        pub detections: u32,
        /// The rows of output for each of them.
        pub rows_each: u32,
        /// The most boxes to give of one class. If zero, all classes compete, and a box lists its best in its rows.
        pub per_class: u32,
        /// The least score of a box.
        pub min_score: u32,
        /// The greatest intersection over union of two boxes that compete.
        pub max_overlap: u32,
    }
}

crate::kernel!(Detect, "detect", version 1);

impl Reals {
    const fn is_valid(&self, least_width: u32) -> bool {
        matches!(self.dtype, DType::F32 | DType::I8 | DType::U8) && self.width >= least_width
    }

    #[inline(always)]
    fn get(&self, bytes: Bytes<'_>, anchor: usize, column: usize) -> Result<f32, Fault> {
        let index = anchor * self.width as usize + column;
        let stored: i32 = match self.dtype {
            DType::I8 => bytes.view::<i8>()?.get(index)?.into(),
            DType::U8 => bytes.view::<u8>()?.get(index)?.into(),
            _ => return bytes.view()?.get(index),
        };
        Ok(stored.wrapping_sub(self.zero_point) as f32 * f32::from_bits(self.scale))
    }

    #[inline(never)]
    fn four(&self, bytes: Bytes<'_>, anchor: usize) -> Result<[f32; 4], Fault> {
        let mut values = [0.0; 4];
        for (column, value) in values.iter_mut().enumerate() {
            *value = self.get(bytes, anchor, column)?;
        }
        Ok(values)
    }
}

impl Detect {
    const fn footprint(&self) -> Footprint {
        let rows = product(&[self.detections, self.rows_each]);
        let are_valid = self.offsets.is_valid(4) && self.anchors.is_valid(4) && self.scores.is_valid(self.classes);
        let kept =
            if self.per_class > 0 && self.per_class < self.detections { self.per_class } else { self.detections };
        Footprint::new()
            .require(are_valid, "an input of the wrong type or width")
            .require(rows > 0 && self.classes > 0 && self.count > 0, "nothing to detect")
            .read(self.offsets.dtype, product(&[self.count, self.offsets.width]))
            .read(self.scores.dtype, product(&[self.count, self.scores.width]))
            .read(self.anchors.dtype, product(&[self.count, self.anchors.width]))
            .write(DType::F32, product(&[rows, 4]))
            .write(DType::F32, rows)
            .write(DType::F32, rows)
            .write(DType::F32, 1)
            .scratch(DType::U64, if self.count > self.classes { self.count } else { self.classes })
            .scratch(DType::F32, product(&[kept, 4]))
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [offsets, scores, anchors, boxes, classes, best_scores, count, heap, kept] = call.operands()?;
        let search = Search { step: &call, offsets, scores, anchors, heap: heap.view_mut()?, kept: kept.view_mut()? };
        let rows = Rows { boxes: boxes.view_mut()?, classes: classes.view_mut()?, scores: best_scores.view_mut()? };
        (0..rows.scores.len()).try_for_each(|row| rows.set(row, [0.0; 4], 0.0, 0.0))?;
        let found = if call.per_class == 0 { search.across_classes(&rows) } else { search.by_class(&rows) }?;
        count.view_mut()?.set(0, found as f32)
    }
}

/// The outputs.
struct Rows<'a> {
    boxes: ViewMut<'a, Corners>,
    classes: ViewMut<'a, f32>,
    scores: ViewMut<'a, f32>,
}

impl Rows<'_> {
    fn set(&self, row: usize, corners: Corners, class: f32, score: f32) -> Result<(), Fault> {
        self.boxes.set(row, corners)?;
        self.classes.set(row, class)?;
        self.scores.set(row, score)
    }
}

/// A step with its inputs and its scratch.
struct Search<'a> {
    step: &'a Detect,
    offsets: Bytes<'a>,
    scores: Bytes<'a>,
    anchors: Bytes<'a>,
    heap: ViewMut<'a, u64>,
    kept: ViewMut<'a, Corners>,
}

impl Search<'_> {
    #[inline(always)]
    fn score(&self, anchor: usize, class: usize) -> Result<f32, Fault> {
        let background = self.step.scores.width - self.step.classes;
        self.step.scores.get(self.scores, anchor, background as usize + class)
    }

    /// Lets each box compete with its best score, and then lists its best classes.
    fn across_classes(&self, rows: &Rows<'_>) -> Result<usize, Fault> {
        let (classes, rows_each) = (self.step.classes as usize, self.step.rows_each as usize);
        let best = |anchor| {
            let higher = |best: f32, score: f32| if score > best { score } else { best };
            (0..classes).try_fold(f32::NEG_INFINITY, |best, class| Ok(higher(best, self.score(anchor, class)?)))
        };
        let mut found = 0;
        // Until the heap is free again, a box's first row holds the bits of its anchor's index.
        self.suppress(f32::from_bits(self.step.min_score), best, &mut |anchor, corners, _| {
            found += 1;
            rows.set((found - 1) * rows_each, corners, f32::from_bits(anchor as u32), 0.0).map(|()| true)
        })?;
        for first in (0..found).map(|detection| detection * rows_each) {
            let (corners, anchor) = (rows.boxes.get(first)?, rows.classes.get(first)?.to_bits() as usize);
            rows.classes.set(first, 0.0)?;
            let mut ranking = Heap::new(self.heap, classes, f32::NEG_INFINITY, |class| self.score(anchor, class))?;
            for row in first..first + rows_each {
                let Some((class, score)) = ranking.pop()? else { break };
                rows.set(row, corners, class as f32, score)?;
            }
        }
        Ok(found)
    }

    /// Lets boxes compete within each class, and merges the winners by score. Ties go to the lower class.
    fn by_class(&self, rows: &Rows<'_>) -> Result<usize, Fault> {
        let (limit, mut found) = (self.step.detections as usize, 0);
        for class in 0..self.step.classes as usize {
            let least = if found < limit { f32::from_bits(self.step.min_score) } else { rows.scores.get(limit - 1)? };
            self.suppress(least, |anchor| self.score(anchor, class), &mut |_, corners, score| {
                let place = rows.scores.slice(0, found)?.iter().take_while(|other| *other >= score).count();
                if place == limit {
                    return Ok(false);
                }
                found = limit.min(found + 1);
                for row in (place..found - 1).rev() {
                    rows.set(row + 1, rows.boxes.get(row)?, rows.classes.get(row)?, rows.scores.get(row)?)?;
                }
                rows.set(place, corners, class as f32, score).map(|()| true)
            })?;
        }
        Ok(found)
    }

    /// Offers each box that no better one overlaps, from the best down to a score of `least`, until one is declined.
    #[inline(always)]
    fn suppress(
        &self,
        least: f32,
        score: impl Fn(usize) -> Result<f32, Fault>,
        offer: &mut impl FnMut(usize, Corners, f32) -> Result<bool, Fault>,
    ) -> Result<(), Fault> {
        let (mut candidates, mut count) = (Heap::new(self.heap, self.step.count as usize, least, score)?, 0);
        while count < self.kept.len() {
            let Some((anchor, score)) = candidates.pop()? else { break };
            let Some(corners) = self.unless_overlapped(anchor, *self.kept.slice(0, count)?)? else { continue };
            if !offer(anchor, corners, score)? {
                break;
            }
            self.kept.set(count, corners)?;
            count += 1;
        }
        Ok(())
    }

    fn unless_overlapped(&self, anchor: usize, others: View<'_, Corners>) -> Result<Option<Corners>, Fault> {
        let Detect { offsets, anchors, divisors, max_overlap, .. } = self.step;
        let own = corners(
            offsets.four(self.offsets, anchor)?,
            divisors.map(f32::from_bits),
            anchors.four(self.anchors, anchor)?,
        );
        Ok((!others.iter().any(|other| overlap(own, other) > f32::from_bits(*max_overlap))).then_some(own))
    }
}
