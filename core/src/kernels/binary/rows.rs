//! The loop that kernels of two broadcast inputs share.

use crate::{
    Fault,
    kernels::{Counts, DType, Strides, WALK_RANK, for_each_row, walk_extent, walk_overlap},
    schedule::{Bytes, Footprint},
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
}
