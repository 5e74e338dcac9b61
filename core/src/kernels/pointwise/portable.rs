//! The twins of the DSP loops, with the same wrapping arithmetic over the same packed data.

use super::{Pointwise, Work};

const BITS: u32 = Pointwise::FIELD_BITS;
const FIELD: u64 = (1 << BITS) - 1;

fn pair(low: i8, high: i8) -> i32 {
    i32::from(low) + (i32::from(high) << BITS)
}

/// # Safety
///
/// Each of three pixels has `depth` values, and `panel` has two words for each.
pub(super) unsafe extern "C" fn combine(input: *const i8, pitch: usize, panel: *mut u32, depth: usize) {
    for index in 0..depth {
        // SAFETY: the caller's promise.
        unsafe {
            let [first, second, third] = [0, 1, 2].map(|pixel| input.add(pixel * pitch + index).read());
            panel.cast::<[i32; 2]>().add(index).write([pair(first, second), pair(second, third)]);
        }
    }
}

/// # Safety
///
/// The pointers are good for all that the work says.
pub(super) unsafe extern "C" fn tile<const FORM: u64>(work: &Work) {
    let (mut group, mut channel) = (work.weights, 0);
    while group < work.weights_end {
        let (mut panel, mut output) = (work.panel.cast::<[i32; 2]>(), work.output);
        while panel.addr() < work.widened.addr() {
            for half in 0..2 {
                // SAFETY: this is one group of the weights, and three pixels of the panel and of the output.
                unsafe {
                    let weights = group.add(Pointwise::HEADER as usize).cast::<[i8; 2]>().add(half);
                    let mut sums = [group.cast::<i64>().add(half).read_unaligned(); 2];
                    for index in 0..work.depth {
                        let ([a, b], values) = (weights.add(2 * index).read(), panel.add(index).read());
                        sums = [0, 1].map(|at| sums[at].wrapping_add(i64::from(values[at]) * i64::from(pair(a, b))));
                    }
                    for (own, sums) in (2 * half..).zip(separate(sums)) {
                        let [multiplier, addend] = group.add(4 + 2 * own).cast::<[i32; 2]>().read();
                        for (pixel, sum) in sums.into_iter().enumerate() {
                            let scaled = (((sum as i64 * i64::from(multiplier)) >> 32) as i32).wrapping_add(addend);
                            let result = scaled.wrapping_shr(work.shift).clamp(i8::MIN.into(), i8::MAX.into());
                            output.add(pixel * work.pitch + channel + own).write(result as i8);
                        }
                    }
                }
            }
            panel = panel.wrapping_add(work.depth);
            output = output.wrapping_add(work.pitch.wrapping_mul(3)).min(work.last_output);
        }
        (group, channel) = (group.wrapping_add(Pointwise::HEADER as usize + work.depth), channel + 4);
    }
}

/// For each of two channels, the sums of three pixels.
fn separate(sums: [i64; 2]) -> [[u64; 3]; 2] {
    let [first, second] = sums.map(|sum| sum as u64);
    let (a1, b1) = (second & FIELD, first >> (2 * BITS));
    [
        [first & FIELD, a1, (second >> BITS).wrapping_sub(b1) & FIELD],
        [(first >> BITS).wrapping_sub(a1) & FIELD, b1, second >> (2 * BITS)],
    ]
}
