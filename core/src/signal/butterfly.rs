//! Transforms of two to five points, and the stages that a longer one makes of them.

use super::sample::{Complex, Sample, add, quadrature, scale, shrink, subtract};
use crate::{
    Fault,
    schedule::{View, ViewMut},
};

#[inline(always)]
pub(super) fn two<T: Sample>([a, b]: [Complex<T>; 2]) -> [Complex<T>; 2] {
    [add(a, b), subtract(a, b)]
}

/// `third` is the twiddle of a third of a turn.
#[inline(always)]
pub(super) fn three<T: Sample>([a, b, c]: [Complex<T>; 3], third: Complex<T>) -> [Complex<T>; 3] {
    let [sum, difference] = two([b, c]);
    let middle = subtract(a, [sum[0].half_sum(T::default()), sum[1].half_sum(T::default())]);
    let [first, second] = quadrature(middle, scale(difference, third[1]));
    [add(a, sum), first, second]
}

#[inline(always)]
pub(super) fn four<T: Sample, const INVERSE: bool>([a, b, c, d]: [Complex<T>; 4]) -> [Complex<T>; 4] {
    let ([even_sum, even_difference], [odd_sum, odd_difference]) = (two([a, c]), two([b, d]));
    let ([first, middle], [ahead, behind]) = (two([even_sum, odd_sum]), quadrature(even_difference, odd_difference));
    if INVERSE { [first, ahead, middle, behind] } else { [first, behind, middle, ahead] }
}

/// `near` and `far` are the twiddles of one and two fifths of a turn.
#[inline(always)]
pub(super) fn five<T: Sample>([a, b, c, d, e]: [Complex<T>; 5], near: Complex<T>, far: Complex<T>) -> [Complex<T>; 5] {
    let ([outer_sum, outer], [inner_sum, inner]) = (two([b, e]), two([c, d]));
    let cosines = |x: Complex<T>, y: Complex<T>| add(a, add(scale(outer_sum, x[0]), scale(inner_sum, y[0])));
    let [first, fourth] = quadrature(cosines(near, far), add(scale(outer, near[1]), scale(inner, far[1])));
    let [second, third] = quadrature(cosines(far, near), subtract(scale(outer, far[1]), scale(inner, near[1])));
    [add(a, add(outer_sum, inner_sum)), first, second, third, fourth]
}

/// Joins each `RADIX` neighbouring transforms of `span` points into one, and returns the twiddles of later stages.
#[inline(never)]
pub(super) fn stage<'t, T: Sample, const RADIX: usize>(
    mut data: ViewMut<'_, Complex<T>>,
    span: usize,
    twiddles: View<'t, Complex<T>>,
    butterfly: impl Fn([Complex<T>; RADIX]) -> [Complex<T>; RADIX],
) -> Result<View<'t, Complex<T>>, Fault> {
    let mut points = [[T::default(); 2]; RADIX];
    // Every twiddle of the first stage is one, which leaves a shrunken integer as it is.
    if span <= 1 {
        while let Ok(group) = data.slice(0, RADIX) {
            points.iter_mut().zip(group.iter()).for_each(|(point, value)| *point = shrink::<T, RADIX>(value));
            group.assign(butterfly(points));
            data = data.skip(RADIX)?;
        }
        return Ok(twiddles);
    }
    // No transform is longer, and knowing it lets the compiler drop the checks in the loop.
    let span = span.min(u16::MAX.into());
    let own = twiddles.slice(0, span * (RADIX - 1))?;
    while !data.is_empty() {
        let mut legs = [data; RADIX];
        for leg in &mut legs {
            (*leg, data) = (data.slice(0, span)?, data.skip(span)?);
        }
        for index in 0..span {
            let turns = own.slice(index * (RADIX - 1), RADIX - 1)?;
            for (number, (point, leg)) in points.iter_mut().zip(legs).enumerate() {
                let value = shrink::<T, RADIX>(leg.get(index)?);
                *point = if number == 0 { value } else { T::rotate(value, turns.get(number - 1)?) };
            }
            legs.iter().zip(butterfly(points)).try_for_each(|(leg, point)| leg.set(index, point))?;
        }
    }
    twiddles.skip(own.len())
}
