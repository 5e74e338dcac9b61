//! Searches for the constants that turn an int8 sum or difference into two multiplications, and proves them.

use tinwork::kernels::{Add, Binary, DType, Multiplier, Operation};

use super::{Choice, binary::walk_cost};
use crate::{Result, ensure, invalid};

/// How far each factor is nudged from its nearest integer.
const NUDGE: i32 = 6;

pub(super) fn offer(choice: &mut Choice<'_>) {
    let is_sum =
        |plain: &Binary| matches!((plain.operation, plain.dtype), (Operation::Add | Operation::Sub, DType::I8));
    let Some(plain) = choice.plain::<Binary>().filter(is_sum) else { return };
    if choice.tuned_core().is_some() {
        choice.offer("add in two multiplications", |choice| {
            let operands = [0, 1, 2].map(|operand| choice.slot(operand));
            Ok(vec![choice.call(search(&plain)?, &operands, walk_cost(&plain.counts, 8))?])
        });
    }
}

fn search(plain: &Binary) -> Result<Add> {
    let real = |multiplier: Multiplier| libm::ldexp(multiplier.mantissa.into(), multiplier.shift - 31);
    let gain = libm::ldexp(real(plain.multiplier), plain.headroom as i32);
    let sign = if plain.operation == Operation::Sub { -1.0 } else { 1.0 };
    let slopes = [real(plain.left.multiplier) * gain, sign * real(plain.right.multiplier) * gain];
    let line = |left: i8, right: i8| {
        let centred = [i32::from(left) - plain.left.zero_point, i32::from(right) - plain.right.zero_point];
        f64::from(centred[0]) * slopes[0] + f64::from(centred[1]) * slopes[1] + f64::from(plain.zero_point)
    };
    let pairs = (i8::MIN..=i8::MAX).flat_map(|left| (i8::MIN..=i8::MAX).map(move |right| (left, right)));
    let truth: Vec<_> = pairs.map(|(left, right)| (left, right, plain.apply(left.into(), right.into()))).collect();

    // The sum must fit 32 bits. Most layers get the same shift, and so share their code.
    let corners = [i8::MIN, i8::MAX].map(|left| [i8::MIN, i8::MAX].map(|right| line(left, right).abs()));
    let shift = (30 - libm::ilogb(corners.as_flattened().iter().fold(0.0, |most, size| size.max(most)) + 1.0)).min(22);
    ensure!(shift > 0, "its scales are too far apart");
    // Only pairs that nearly tie can tell candidates apart, so the search looks at those and the proof at all.
    let is_near =
        |(left, right, result): &&(i8, i8, i32)| ((line(*left, *right) - f64::from(*result)).abs() - 0.5).abs() < 0.01;
    let near: Vec<_> = truth.iter().filter(is_near).collect();
    let nominal = slopes.map(|slope| libm::round(libm::ldexp(slope, shift)) as i32);
    let centre = libm::round(libm::ldexp(line(0, 0) + 0.5, shift)) as i64;

    let mut nudges: Vec<_> =
        (-NUDGE..=NUDGE).flat_map(|left| (-NUDGE..=NUDGE).map(move |right| [left, right])).collect();
    nudges.sort_by_key(|[left, right]| left.abs() + right.abs());
    let found = nudges.into_iter().find_map(|nudge| {
        let factors = [0, 1].map(|side| nominal[side].wrapping_add(nudge[side]));
        let (mut least, mut greatest) = (i64::MIN, i64::MAX);
        for (left, right, result) in &near {
            let start = (i64::from(*result) << shift)
                - i64::from(*left) * i64::from(factors[0])
                - i64::from(*right) * i64::from(factors[1]);
            least = if *result > plain.clamp.min { least.max(start) } else { least };
            greatest = if *result < plain.clamp.max { greatest.min(start + (1 << shift) - 1) } else { greatest };
        }
        let offset = (least <= greatest).then(|| centre.clamp(least, greatest) as i32)?;
        let strides = [plain.left.strides, plain.right.strides, plain.output];
        let add = Add { counts: plain.counts, strides, factors, offset, shift: shift as u32, clamp: plain.clamp };
        truth.iter().all(|(left, right, result)| i32::from(add.apply(*left, *right)) == *result).then_some(add)
    });
    found.ok_or_else(|| invalid!("no constants give the reference's result for every pair"))
}
