//! The loop that kernels of two broadcast inputs share.

use crate::{
    Fault,
    kernels::{Counts, DType, Row, Strides, WALK_RANK, for_each_row, lanes::stay_rolled, walk_extent, walk_overlap},
    schedule::{Bytes, Footprint, GENERAL, View, ViewMut},
    tensor::Scalar,
};

crate::choice! {
    /// Which input keeps one value along a row.
    pub enum Held { Neither, Left, Right }
}

/// A walk over two inputs and an output, whose rows are contiguous or, in one input, a single value.
#[derive(Clone, Copy)]
pub(super) struct Pairs<'a> {
    pub counts: &'a Counts,
    /// Left, right and output.
    pub strides: [&'a Strides; 3],
}

/// Where the form keeps the [`Held`] input, above the bytes that a kernel uses itself.
const HELD_BYTE: u32 = 24;
/// In the form of a kernel that works in blocks: the walk is one row.
const ONE_ROW: u64 = 1 << 32;
/// Likewise: rows are whole blocks.
const WHOLE_BLOCKS: u64 = 1 << 33;
/// The elements in one pass of a blocked loop.
const BLOCK: usize = 4;

impl Pairs<'_> {
    const fn row_strides(self) -> [i32; 3] {
        [self.strides[0][WALK_RANK - 1], self.strides[1][WALK_RANK - 1], self.strides[2][WALK_RANK - 1]]
    }

    const fn held(self) -> Held {
        match self.row_strides() {
            [0, _, _] => Held::Left,
            [_, 0, _] => Held::Right,
            _ => Held::Neither,
        }
    }

    pub const fn footprint(self, input: DType, output: DType, form: u64) -> Footprint {
        let (counts, [left, right, to]) = (self.counts, self.strides);
        let is_same_size = input.size() == output.size();
        Footprint::new()
            .require(matches!(self.row_strides(), [1, 1, 1] | [0, 1, 1] | [1, 0, 1]), "rows that are not contiguous")
            .read(input, walk_extent(counts, left))
            .overlap(if is_same_size { walk_overlap(counts, left, to) } else { None })
            .read(input, walk_extent(counts, right))
            .overlap(if is_same_size { walk_overlap(counts, right, to) } else { None })
            .write(output, walk_extent(counts, to))
            .with_form(form | self.held().form() << HELD_BYTE)
    }

    /// Writes `function` of each pair.
    #[inline(always)]
    pub fn map<const FORM: u64, X: Scalar, Y: Scalar>(
        self,
        [left, right, output]: [Bytes<'_>; 3],
        function: impl Fn(X, X) -> Y,
    ) -> Result<(), Fault> {
        let (left, right, output) = (left.view::<X>()?, right.view::<X>()?, output.view_mut::<Y>()?);
        let held = self.held().unless_fixed(FORM >> HELD_BYTE);
        for_each_row(self.counts, self.strides, |count, [a, b, to]| {
            let row = output.slice(to.start, count)?;
            match held {
                Held::Neither => {
                    let (a, b) = (left.slice(a.start, count)?, right.slice(b.start, count)?);
                    row.assign(a.iter().zip(b.iter()).map(|(a, b)| function(a, b)));
                }
                Held::Left => {
                    let (a, b) = (left.get(a.start)?, right.slice(b.start, count)?);
                    row.assign(b.iter().map(|b| function(a, b)));
                }
                Held::Right => {
                    let (a, b) = (left.slice(a.start, count)?, right.get(b.start)?);
                    row.assign(a.iter().map(|a| function(a, b)));
                }
            }
            Ok(())
        })
    }

    /// The footprint for [`map_blocks`](Self::map_blocks).
    pub const fn blocked_footprint(self, dtype: DType, form: u64) -> Footprint {
        let one_row = if matches!(self.counts, [1, 1, 1, _]) { ONE_ROW } else { 0 };
        let whole = if self.counts[WALK_RANK - 1].is_multiple_of(BLOCK as u32) { WHOLE_BLOCKS } else { 0 };
        self.footprint(dtype, dtype, form | one_row | whole)
    }

    /// As [`map`](Self::map), for a function so short that the loop around it counts. It captures nothing, and gets a
    /// copy of `constants` that can stay in registers.
    #[inline(always)]
    pub fn map_blocks<const FORM: u64, K: Copy, T: Scalar>(
        self,
        [left, right, output]: [Bytes<'_>; 3],
        constants: &K,
        function: impl Fn(&K, T, T) -> T + Copy,
    ) -> Result<(), Fault> {
        let (left, right, output) = (left.view::<T>()?, right.view::<T>()?, output.view_mut::<T>()?);
        let held = self.held().unless_fixed(FORM >> HELD_BYTE);
        let visit = |count, [a, b, to]: [Row; 3]| {
            let (a, b, to) = (left.skip(a.start)?, right.skip(b.start)?, output.slice(to.start, count)?);
            blocked_row::<FORM, K, T>(constants, [a, b], to, held, function)
        };
        match FORM & ONE_ROW {
            0 => for_each_row(self.counts, self.strides, visit),
            _ => visit(output.len(), [Row { start: 0, stride: 1 }; 3]),
        }
    }
}

#[inline(always)]
fn blocked_row<const FORM: u64, K: Copy, T: Scalar>(
    constants: &K,
    [left, right]: [View<'_, T>; 2],
    output: ViewMut<'_, T>,
    held: Held,
    function: impl Fn(&K, T, T) -> T + Copy,
) -> Result<(), Fault> {
    let (constants, count) = (*constants, output.len());
    match held {
        Held::Neither => {
            zip::<FORM, T>(left.slice(0, count)?, right.slice(0, count)?, output, |a, b| function(&constants, a, b))
        }
        Held::Left => {
            let (a, row) = (left.get(0)?, right.slice(0, count)?);
            zip::<FORM, T>(row, row, output, |b, _| function(&constants, a, b));
        }
        Held::Right => {
            let (row, b) = (left.slice(0, count)?, right.get(0)?);
            zip::<FORM, T>(row, row, output, |a, _| function(&constants, a, b));
        }
    }
    Ok(())
}

/// The general form has a loop for every case, so it goes without blocks.
#[inline(always)]
fn zip<const FORM: u64, T: Scalar>(a: View<'_, T>, b: View<'_, T>, to: ViewMut<'_, T>, function: impl Fn(T, T) -> T) {
    let write = |a: View<'_, T>, b: View<'_, T>, to: ViewMut<'_, T>| {
        to.assign(a.iter().zip(b.iter()).map(|(a, b)| function(a, b)));
    };
    if FORM == GENERAL {
        return write(a, b, to);
    }
    let (a, b, to) = (a.blocks(BLOCK), b.blocks(BLOCK), to.blocks(BLOCK));
    for ((a, b), to) in a.0.zip(b.0).zip(to.0) {
        write(a, b, to);
        stay_rolled();
    }
    if FORM & WHOLE_BLOCKS == 0 {
        write(a.1, b.1, to.1);
    }
}
