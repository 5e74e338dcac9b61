//! A classifier's results.

use core::{cmp::Ordering, iter};

use super::{Error, Sizes};
use crate::{
    program::lines,
    tensor::{DType, Tensor, Value},
};

/// One class of a classifier's result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Class<'a> {
    /// Its position in the output.
    pub index: usize,
    /// Its name; empty if the model has no labels.
    pub label: &'a str,
    /// The real value of its output. That is a logit if the model does not end in a softmax or a sigmoid.
    pub probability: f32,
}

/// The number of classes of an output, if it is a vector of two or more numbers.
pub fn class_count(dtype: DType, shape: &[usize]) -> Option<usize> {
    let mut long_axes = shape.iter().filter(|size| **size != 1);
    match (long_axes.next(), long_axes.next()) {
        (Some(&count @ 2..), None) if dtype != DType::Bool => Some(count),
        _ => None,
    }
}

/// The `K` best of `N` classes, for generated modules. `real` says what a score stands for.
#[inline]
pub fn top_classes<'p, T: Copy + PartialOrd, const N: usize, const K: usize>(
    scores: &[T; N],
    labels: &[&'p str],
    real: impl Fn(T) -> f32,
) -> [Class<'p>; K] {
    const { assert!(K <= N, "the model has fewer classes than that") };
    let mut classes = [Class::default(); K];
    for (class, (index, score)) in classes.iter_mut().zip(rank(|| scores.iter().copied())) {
        *class = Class { index, label: labels.get(index).copied().unwrap_or_default(), probability: real(score) };
    }
    classes
}

/// Each score with its index, best first. It needs no storage, because every item is a new pass over the scores.
#[inline]
fn rank<T: Copy + PartialOrd, I: Iterator<Item = T>>(scores: impl Fn() -> I) -> impl Iterator<Item = (usize, T)> {
    let mut last = None;
    iter::from_fn(move || {
        let rest = scores().enumerate().filter(|entry| last.is_none_or(|last| outranks(last, *entry)));
        last = Some(rest.reduce(|best, entry| if outranks(entry, best) { entry } else { best })?);
        last
    })
}

/// Ties go to the lowest index, and NaN comes last.
#[inline]
fn outranks<T: PartialOrd>((index, score): (usize, T), (other_index, other): (usize, T)) -> bool {
    let is_number = |score: &T| score.partial_cmp(score).is_some();
    let order = score.partial_cmp(&other).unwrap_or_else(|| is_number(&score).cmp(&is_number(&other)));
    order.then(other_index.cmp(&index)) == Ordering::Greater
}

/// The final output of a run, read as classes.
#[derive(Clone, Copy)]
pub struct Classes<'p, 'a> {
    scores: Tensor<'a>,
    labels: &'p str,
}

impl<'p, 'a> Classes<'p, 'a> {
    /// Reads `scores` as classes with these labels, one a line, if it is a vector of two or more.
    pub fn new(scores: Tensor<'a>, labels: &'p str) -> Result<Self, Error> {
        match class_count(scores.dtype(), scores.shape()) {
            Some(_) => Ok(Self { scores, labels }),
            None => Err(Error::NotAClassifier(Sizes::new(scores.shape()))),
        }
    }

    /// The number of classes.
    pub fn count(&self) -> usize {
        self.scores.shape().elements()
    }

    /// Every class, in the model's order.
    pub fn iter(&self) -> impl Iterator<Item = Class<'p>> {
        let labelled = self.scores.values().zip(lines(self.labels).chain(iter::repeat(""))).enumerate();
        labelled.map(|(index, (score, label))| Class { index, label, probability: score.to_f32() })
    }

    /// Every class, the most probable first. Ties go to the lowest index.
    pub fn ranked(&self) -> impl Iterator<Item = Class<'p>> {
        // Wide integers that are one `f32` still rank apart.
        let key = |score: Value| (score.to_f32(), if let Value::Int(exact) = score { exact } else { 0 });
        rank(move || self.scores.values().map(key)).map(|(index, (probability, _))| Class {
            index,
            label: lines(self.labels).nth(index).unwrap_or_default(),
            probability,
        })
    }

    /// The `K` most probable classes.
    pub fn top<const K: usize>(&self) -> Result<[Class<'p>; K], Error> {
        if K > self.count() {
            return Err(Error::TooFewClasses { need: K, have: self.count() });
        }
        let mut classes = [Class::default(); K];
        classes.iter_mut().zip(self.ranked()).for_each(|(class, ranked)| *class = ranked);
        Ok(classes)
    }
}
