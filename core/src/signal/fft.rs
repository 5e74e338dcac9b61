//! Fourier transforms of real signals, which round as KISS FFT does in TensorFlow Lite Micro.
//!
//! Pairs of samples are taken as complex points, scattered into the result in digit-reversed order, and transformed
//! there in stages. A last pass separates the spectra of the even and the odd samples.

use core::f64::consts::{PI, TAU};

use super::{
    butterfly::{five, four, stage, three, two},
    sample::{Complex, Sample, conjugate, shrink},
};
use crate::{
    Fault,
    schedule::{View, ViewMut},
};

/// The most samples in a transform.
pub const MAX_FFT_LENGTH: usize = 1 << 16;

/// Whether there is a transform of `length` samples: an even number from 4 on, with no prime factor above 5.
pub fn is_fft_length(length: usize) -> bool {
    (4..=MAX_FFT_LENGTH).contains(&length)
        && stages(length / 2).map(|(radix, _)| radix).product::<usize>() * 2 == length
}

/// The radix of the first stage among those that grow a transform by a factor of `growth`.
#[inline(always)]
fn next_radix<const MIXED: bool>(growth: usize) -> Option<usize> {
    match growth {
        0 | 1 => None,
        _ if MIXED && growth.is_multiple_of(5) => Some(5),
        _ if MIXED && growth.is_multiple_of(3) => Some(3),
        _ if growth.trailing_zeros() % 2 == 1 => Some(2),
        _ => growth.is_multiple_of(4).then_some(4),
    }
}

/// The radix of each stage, and the length of the transforms that it joins.
fn stages(points: usize) -> impl Iterator<Item = (usize, usize)> {
    let from = move |span: usize| next_radix::<true>(points / span).map(|radix| (radix, span));
    core::iter::successors(from(1), move |(radix, span)| from(radix * span))
}

/// The table of places for a transform of `length` samples: one for each pair of them.
pub fn fft_order(length: usize) -> impl Iterator<Item = u16> {
    let points = length / 2;
    let place =
        move |point: usize| stages(points).map(move |(radix, span)| point / (points / (radix * span)) % radix * span);
    (0..points).map(move |point| place(point).sum::<usize>() as u16)
}

/// The table of twiddles for a transform of `length` samples, in one direction.
pub fn fft_twiddles<T: Sample>(length: usize, inverse: bool) -> impl Iterator<Item = Complex<T>> {
    let points = length / 2;
    let separating = (1..=points / 2).map(move |bin| PI * (bin as f64 / points as f64 + 0.5));
    let joining = stages(points).flat_map(move |(radix, span)| {
        let step = points / (radix * span);
        let fixed = (1..=radix / 2).filter(move |_| radix % 2 == 1).map(move |leg| leg * span);
        let varying = (0..span).filter(move |_| span > 1).flat_map(move |index| (1..radix).map(move |leg| leg * index));
        fixed.chain(varying).map(move |turn| TAU * (turn * step) as f64 / points as f64)
    });
    let phases = separating.chain(joining).map(move |phase| if inverse { phase } else { -phase });
    phases.map(|phase| [T::nearest(libm::cos(phase)), T::nearest(libm::sin(phase))])
}

/// A Fourier transform of real samples, in the direction that its twiddles were made for.
///
/// Integer results are divided by the length in both directions; floats only in the inverse. Set `MIXED` for a length
/// that is not a power of two, which links more code.
#[derive(Clone, Copy)]
pub struct RealFft<'a, T, const MIXED: bool = false> {
    order: View<'a, u16>,
    twiddles: View<'a, Complex<T>>,
}

impl<'a, T: Sample, const MIXED: bool> RealFft<'a, T, MIXED> {
    /// The transform with these tables, from [`fft_order`] and [`fft_twiddles`].
    pub fn new(order: View<'a, u16>, twiddles: View<'a, Complex<T>>) -> Self {
        Self { order, twiddles }
    }

    /// Turns `samples`, padded with zeros to the length, into `length / 2 + 1` bins.
    pub fn forward(self, samples: View<'_, T>, spectrum: ViewMut<'_, Complex<T>>) -> Result<(), Fault> {
        let (points, zero) = (self.order.len(), T::default());
        let (data, whole) = (spectrum.slice(0, points)?, points.min(samples.len() / 2));
        for (point, place) in self.order.slice(0, whole)?.iter().enumerate() {
            let pair = samples.slice(2 * point, 2)?;
            data.set(place.into(), [pair.get(0)?, pair.get(1)?])?;
        }
        let mut odd = samples.get(2 * whole).unwrap_or(zero);
        for place in self.order.skip(whole)?.iter() {
            data.set(place.into(), [core::mem::replace(&mut odd, zero), zero])?;
        }
        self.transform::<false>(data)?;

        let [even, odd] = shrink::<T, 2>(data.get(0)?);
        spectrum.set(0, [even.plus(odd), zero])?;
        spectrum.set(points, [even.minus(odd), zero])?;
        self.for_each_mirrored(*data, |bin, [a, b], [c, d]| {
            data.set(bin, [a.half_sum(c), b.half_sum(d)])?;
            data.set(points - bin, [a.half_difference(c), d.half_difference(b)])
        })
    }

    /// Turns `length / 2 + 1` bins into `length / 2` pairs of samples.
    pub fn inverse(self, spectrum: View<'_, Complex<T>>, pairs: ViewMut<'_, Complex<T>>) -> Result<(), Fault> {
        let points = self.order.len();
        let (data, [first, _], [last, _]) = (pairs.slice(0, points)?, spectrum.get(0)?, spectrum.get(points)?);
        data.set(0, shrink::<T, 2>([first.plus(last), first.minus(last)]))?;
        self.for_each_mirrored(spectrum.slice(0, points)?, |bin, even, odd| {
            let [sum, difference] = two([even, odd]);
            data.set(self.order.get(bin)?.into(), sum)?;
            data.set(self.order.get(points - bin)?.into(), conjugate(difference))
        })?;
        self.transform::<true>(data)?;
        data.assign(data.iter().map(|[a, b]| [a.normalize(2 * points), b.normalize(2 * points)]));
        Ok(())
    }

    /// Gives `visit` each bin of the lower half, its sum with its mirror image, and their difference after its twiddle.
    #[inline(always)]
    fn for_each_mirrored(
        self,
        bins: View<'_, Complex<T>>,
        visit: impl Fn(usize, Complex<T>, Complex<T>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        for (index, twiddle) in self.twiddles.slice(0, bins.len() / 2)?.iter().enumerate() {
            let (bin, mirror) = (bins.get(index + 1)?, conjugate(bins.get(bins.len() - index - 1)?));
            let [sum, difference] = two([shrink::<T, 2>(bin), shrink::<T, 2>(mirror)]);
            visit(index + 1, sum, T::rotate(difference, twiddle))?;
        }
        Ok(())
    }

    fn transform<const INVERSE: bool>(self, data: ViewMut<'_, Complex<T>>) -> Result<(), Fault> {
        let (mut twiddles, mut span, mut growth) = (self.twiddles.skip(data.len() / 2)?, 1, data.len());
        while let Some(radix) = next_radix::<MIXED>(growth) {
            twiddles = match radix {
                5 => {
                    let (near, far) = (twiddles.get(0)?, twiddles.get(1)?);
                    stage(data, span, twiddles.skip(2)?, |points| five(points, near, far))?
                }
                3 => {
                    let third = twiddles.get(0)?;
                    stage(data, span, twiddles.skip(1)?, |points| three(points, third))?
                }
                2 => stage(data, span, twiddles, two)?,
                _ => stage(data, span, twiddles, four::<T, INVERSE>)?,
            };
            (span, growth) = (span * radix, growth / radix);
        }
        if growth == 1 { Ok(()) } else { Err(Fault::Domain) }
    }
}
