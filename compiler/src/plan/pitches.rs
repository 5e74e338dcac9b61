//! Lets kernels with pitches reach a tensor's elements where they already lie, among those of another.

use std::sync::Arc;

use tinwork::kernels::{Binary, Conv, Counts, Pool, StridedCopy, Strides, Window};

use super::{AnyKernel, Call, Slot};

/// Elementwise kernels lose more than a copy costs on rows shorter than this.
const SHORTEST_ROW: u32 = 16;

/// Where a copy has each element of a dense tensor, the guest, in another buffer, the host.
pub(super) struct Embedding {
    /// Where the guest's first element lies.
    pub host: Slot,
    /// The bytes in an element.
    size: usize,
    /// The count of each of the guest's axes and its stride in the host, innermost first.
    axes: Vec<(usize, usize)>,
}

impl Embedding {
    /// The embedding of side 0 (input) or 1 (output) of `copy` in the other, if that side has no gaps.
    pub fn new(copy: &StridedCopy, guest: usize, host: Slot) -> Option<Self> {
        let strides = [copy.input, copy.output];
        let mut order: Vec<_> = (0..copy.counts.len()).filter(|axis| copy.counts[*axis] > 1).collect();
        order.sort_by_key(|axis| strides[guest][*axis]);
        let (mut axes, mut covered) = (Vec::new(), 1);
        for axis in order {
            usize::try_from(strides[guest][axis]).ok().filter(|stride| *stride == covered)?;
            axes.push((copy.counts[axis] as usize, strides[1 - guest][axis].try_into().ok()?));
            covered *= copy.counts[axis] as usize;
        }
        Some(Self { host, size: copy.dtype.size(), axes })
    }

    /// The guest's length.
    pub fn bytes(&self) -> usize {
        self.axes.iter().map(|(count, _)| count).product::<usize>() * self.size
    }

    /// Whether the guest's elements lie in the host as they do by themselves.
    pub fn is_contiguous(&self) -> bool {
        matches!(self.axes[..], [] | [(_, 1)])
    }

    /// Makes an operand of `call` that lies in the guest reach the same elements in the host, if the kernel can.
    pub fn redirect(&self, call: &mut Call, operand: usize) -> Option<()> {
        let slot = call.slots[operand];
        (call.kernel.footprint().spans()[operand].alignment as usize == self.size).then_some(())?;
        // As long as the positions along each axis add up to less than its count, no step carries into the next axis.
        let mut reached = vec![0; self.axes.len()];
        // Tuned kernels may count on rows that start at whole words.
        let mut low_bits = [0, self.host.offset];
        let mut in_host = |count: usize, stride: usize| {
            let (mut rest, mut moved) = (if count > 1 { stride } else { return Some(stride) }, 0);
            for ((length, host_stride), reached) in self.axes.iter().zip(&mut reached) {
                *reached += rest % length * (count - 1);
                (*reached < *length).then_some(())?;
                (rest, moved) = (rest / length, moved + rest % length * host_stride);
            }
            if stride != 1 {
                low_bits = [low_bits[0] | (stride * self.size), low_bits[1] | (moved * self.size)];
            }
            (rest == 0).then_some(moved)
        };
        let offset = self.host.offset + in_host(2, slot.offset / self.size)? * self.size;
        let advance = in_host(call.passes as usize, usize::try_from(slot.advance).ok()? / self.size)? * self.size;
        let kernel = with_pitches(call, operand, self.axes.first()?.0 as u32, &mut in_host)?;
        let loses_words = low_bits.map(|bits| bits.is_multiple_of(4)) == [true, false];
        (kernel.footprint().unmet().is_none() && (!loses_words || call.kernel::<StridedCopy>().is_some())).then(|| {
            (call.kernel, call.slots[operand]) =
                (kernel, Slot { buffer: self.host.buffer, offset, advance: advance as isize });
        })
    }

    /// Whether an operand of `call` that lies in the host certainly stays between the guest's rows.
    pub fn misses(&self, call: &Call, operand: usize) -> bool {
        let ([(row, 1), (_, period), outer @ ..], slot) = (&self.axes[..], call.slots[operand]) else { return false };
        let is_periodic = *period > 0 && outer.iter().all(|(_, stride)| stride.is_multiple_of(*period));
        if !is_periodic || call.kernel.footprint().spans()[operand].alignment as usize != self.size {
            return false;
        }
        // Its first and last place within a period, counted from the start of a row of the guest.
        let first = ((slot.offset as isize - self.host.offset as isize) / self.size as isize)
            .rem_euclid(*period as isize) as usize;
        let mut last = first
            + (slot.advance / self.size as isize).rem_euclid(*period as isize) as usize * (call.passes as usize - 1);
        let mut widen = |count: usize, stride: usize| {
            last += stride % period * count.saturating_sub(1);
            Some(stride)
        };
        with_pitches(call, operand, 0, &mut widen).is_some() && *row <= first && last < *period
    }
}

/// Gives the new stride of an axis of an operand, from its count and its stride, in elements.
type Restride<'a> = &'a mut dyn FnMut(usize, usize) -> Option<usize>;

/// The kernel of `call` with new strides for one operand. A walk's rows are first cut to the length `row`.
fn with_pitches(call: &Call, operand: usize, row: u32, restride: Restride<'_>) -> Option<Arc<dyn AnyKernel>> {
    if let Some(mut conv) = call.kernel::<Conv>().copied() {
        match operand {
            0 => image(&mut conv.window, true, conv.groups * conv.depth, restride)?,
            1 if conv.window.taps() == 1 => pixels([(conv.outputs(), &mut conv.channel_pitch)], conv.depth, restride)?,
            4 => image(&mut conv.window, false, conv.groups * conv.channels, restride)?,
            _ => return None,
        }
        Some(Arc::new(conv))
    } else if let Some(mut pool) = call.kernel::<Pool>().copied() {
        image(&mut pool.window, operand == 0, pool.channels, restride)?;
        Some(Arc::new(pool))
    } else if let Some(mut copy) = call.kernel::<StridedCopy>().copied() {
        walk(&mut copy.counts, [&mut copy.input, &mut copy.output], operand, row, restride)?;
        Some(Arc::new(copy))
    } else {
        let mut binary = *call.kernel::<Binary>()?;
        let strides = [&mut binary.left.strides, &mut binary.right.strides, &mut binary.output];
        walk(&mut binary.counts, strides, operand, if row < SHORTEST_ROW { 0 } else { row }, restride)?;
        Some(Arc::new(binary))
    }
}

fn image(Window { rows, columns }: &mut Window, is_input: bool, channels: u32, restride: Restride<'_>) -> Option<()> {
    let axes = [rows, columns]
        .map(|axis| if is_input { (axis.input, &mut axis.input_pitch) } else { (axis.output, &mut axis.output_pitch) });
    pixels(axes, channels, restride)
}

/// Restrides axes of pixels whose `channels` lie side by side, and must go on doing so.
fn pixels<const N: usize>(axes: [(u32, &mut u32); N], channels: u32, restride: Restride<'_>) -> Option<()> {
    for (count, pitch) in axes.into_iter().filter(|(count, _)| *count > 1) {
        *pitch = restride(count as usize, *pitch as usize).filter(|pitch| *pitch >= channels as usize)? as u32;
    }
    (restride(channels as usize, 1)? == 1).then_some(())
}

fn walk<const N: usize>(
    counts: &mut Counts,
    mut strides: [&mut Strides; N],
    operand: usize,
    row: u32,
    restride: Restride<'_>,
) -> Option<()> {
    if counts[0] == 1 && counts[3] > row && counts[3].is_multiple_of(row) && strides[operand][3] == 1 {
        *counts = [counts[1], counts[2], counts[3] / row, row];
        strides.iter_mut().for_each(|old| **old = [old[1], old[2], old[3] * row as i32, old[3]]);
    }
    for (count, stride) in counts.iter().zip(strides[operand].iter_mut()) {
        *stride = restride(*count as usize, usize::try_from(*stride).ok()?)? as i32;
    }
    Some(())
}
