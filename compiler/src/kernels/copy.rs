//! Copies, which get faster by moving wider elements and by putting a long axis innermost.

use tinwork::{
    kernels::{StridedCopy, walk_extent},
    tensor::DType,
};

use super::Choice;
use crate::plan::Slot;

/// Prices a copy, and offers the same one in other terms.
pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(plain) = choice.plain::<StridedCopy>() else { return };
    let has_unaligned_words = !matches!(choice.settings.core, tinwork::Core::M0Plus | tinwork::Core::Rv32);
    choice.plain.cost = cost(&plain, has_unaligned_words);
    if choice.tuned_core().is_none() {
        return;
    }
    let same = Some((plain, [choice.slot(0), choice.slot(1)]));
    let widths = [same, widened(choice, plain, DType::I16), widened(choice, plain, DType::U32)];
    let forms =
        widths.into_iter().flatten().flat_map(|(copy, slots)| [(copy, slots), (longest_innermost(copy), slots)]);
    let best = forms.min_by_key(|(copy, _)| cost(copy, has_unaligned_words));
    if let Some((copy, slots)) = best.filter(|(copy, _)| *copy != plain) {
        let name = format!("copy in rows of {} x {} bytes", copy.counts[3], copy.dtype.size());
        choice.offer(&name, |choice| Ok(vec![choice.call(copy, &slots, cost(&copy, has_unaligned_words))?]));
    }
}

/// The copy of whole `wide` elements that does the same, if its rows and their addresses allow one.
fn widened(choice: &mut Choice<'_>, mut copy: StridedCopy, wide: DType) -> Option<(StridedCopy, [Slot; 2])> {
    let (factor, mut slots) = (wide.size() / copy.dtype.size(), [choice.slot(0), choice.slot(1)]);
    let divides =
        |strides: &[i32]| strides[..3].iter().all(|stride| (stride.unsigned_abs() as usize).is_multiple_of(factor));
    let is_aligned = |slot: &Slot| (slot.offset | slot.advance.unsigned_abs()).is_multiple_of(wide.size());
    if factor < 2 || copy.output[3] != 1 || !(copy.counts[3] as usize).is_multiple_of(factor) {
        return None;
    }
    if walk_extent(&copy.counts, &copy.input) == 1 {
        let value = choice.constant::<u8>(0)?;
        slots[0] = choice.store(&value.repeat(factor));
    } else if copy.input[3] != 1 {
        return None;
    }
    if !(divides(&copy.input) && divides(&copy.output) && slots.iter().all(is_aligned)) {
        return None;
    }
    copy.input[..3].iter_mut().chain(&mut copy.output[..3]).for_each(|stride| *stride /= factor as i32);
    copy.counts[3] /= factor as u32;
    Some((StridedCopy { dtype: wide, ..copy }, slots))
}

fn longest_innermost(copy: StridedCopy) -> StridedCopy {
    let mut order = [0, 1, 2, 3];
    order.sort_by_key(|axis| copy.counts[*axis]);
    let [input, output] = [copy.input, copy.output].map(|strides| order.map(|axis| strides[axis]));
    StridedCopy { counts: order.map(|axis| copy.counts[axis]), input, output, ..copy }
}

fn cost(copy: &StridedCopy, has_unaligned_words: bool) -> u64 {
    let [outer, middle, rows, count] = copy.counts.map(u64::from);
    let size = copy.dtype.size() as u64;
    let moves = count * size.div_ceil(4);
    let row = match (copy.input[3], copy.output[3]) {
        (1, 1) if has_unaligned_words => 4 * (count * size).div_ceil(4),
        (1, 1) => 4 * moves,
        (0, _) => 3 * moves,
        _ => 5 * moves,
    };
    150 + outer * middle * (20 + rows * (20 + row))
}
