//! Operators that give an image another size.

use tinwork::{
    kernels::{Between, Bilinear},
    tensor::DType,
};

use super::{Argument, Gather, Inputs, Operator, layout::ensure_movable};
use crate::{
    Result, Value, ensure,
    graph::{Constant, TensorType},
    plan::{Dense, Lowering},
};

crate::attribute_choice! {
    /// How a [`Resize`] makes a pixel.
    pub enum Interpolation {
        /// It copies the nearest.
        Nearest = "nearest",
        /// It blends the four around it.
        Bilinear = "bilinear",
    }
}

operators! {
    /// Resizes the rows and columns of `[batch, rows, columns, channels]`.
    pub struct Resize as resize(input: Value) -> Value {
        /// The rows and columns of the result.
        pub size: [usize; 2],
        /// How a pixel is made.
        pub interpolation: Interpolation,
        /// Puts the corner pixels of input and result in the same places.
        pub align_corners: bool,
        /// Measures positions from the centres of pixels.
        pub half_pixel_centers: bool,
    }
}

impl Operator for Resize {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, [batch, rows, columns, channels]) = (&inputs[0].ty, inputs[0].dims("input")?);
        ensure_movable(input)?;
        ensure!(
            ![rows, columns, self.size[0], self.size[1]].contains(&0),
            "it cannot resize {input} to {:?}",
            self.size
        );
        if self.interpolation == Interpolation::Bilinear {
            input.expect(&[DType::F32, DType::I8, DType::U8, DType::I16])?;
            ensure!(!(self.align_corners && self.half_pixel_centers), "`align_corners` excludes `half_pixel_centers`");
        }
        Ok(vec![input.shaped([batch, self.size[0], self.size[1], channels])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        match self.interpolation {
            Interpolation::Nearest => self.copy_nearest(plan, &inputs[0], &outputs[0]),
            Interpolation::Bilinear => self.blend(plan, &inputs[0], &outputs[0]),
        }
    }
}

impl Resize {
    /// A length of the input along axis 0 (rows) or 1 (columns), and the length of the result that it becomes.
    fn ratio(&self, axis: usize, input: &TensorType) -> [usize; 2] {
        let (from, to) = (input.shape[axis + 1], self.size[axis]);
        if self.align_corners && to > 1 { [from - 1, to - 1] } else { [from, to] }
    }

    /// For each position of the result along `axis`, the input position that it copies.
    fn nearest(&self, axis: usize, input: &TensorType) -> Vec<i32> {
        let ([from, to], last) = (self.ratio(axis, input), input.shape[axis + 1] as i32 - 1);
        let (scale, offset) = (from as f32 / to as f32, if self.half_pixel_centers { 0.5 } else { 0.0 });
        let whole = if self.align_corners { f32::round } else { f32::floor };
        (0..self.size[axis]).map(|at| (whole((at as f32 + offset) * scale) as i32).min(last)).collect()
    }

    fn copy_nearest(&self, plan: &mut Lowering<'_>, input: &Dense, output: &Dense) -> Result<()> {
        let [batch, rows, columns, channels] = input.dims("input")?;
        let sources = [0, 1].map(|axis| self.nearest(axis, input));
        let repeats = |sources: &[i32], count: usize| {
            let times = sources.len() / count;
            (0..count as i32).flat_map(|at| std::iter::repeat_n(at, times)).eq(sources.iter().copied()).then_some(times)
        };
        if let (Some(down), Some(across)) = (repeats(&sources[0], rows), repeats(&sources[1], columns)) {
            let to = output.reshaped([batch * rows, down, columns, across, channels]).view();
            return plan
                .copy(&input.reshaped([batch * rows, 1, columns, 1, channels]).view().broadcast(&to.shape), &to);
        }
        // Columns cost the most, so they are picked where there are fewer rows.
        let axes = if self.size[0] < rows { [0, 1] } else { [1, 0] };
        let [first, second] = axes.map(|axis| plan.constant_tensor(&Constant::list(&sources[axis])));
        let along = |axis: usize| Gather { axis: axis as i64 + 1, batch_axes: 0 };
        let between = plan.apply(&along(axes[0]), &[Some(input), Some(&first)])?;
        plan.apply_into(&along(axes[1]), &[Some(&between[0]), Some(&second)], std::slice::from_ref(output))
    }

    /// Where each position of the result lies along `axis`.
    fn neighbours(&self, axis: usize, input: &TensorType) -> Vec<Between> {
        const ONE: i64 = 1 << Bilinear::FRACTION_BITS;
        let ([from, to], half) = (self.ratio(axis, input), i64::from(self.half_pixel_centers));
        let (last, pitch) = (input.shape[axis + 1] as i64 - 1, input.strides()[axis + 1] as i64);
        let offsets = |positions: [i64; 2]| positions.map(|position| (position.clamp(0, last) * pitch) as u32);
        let fixed = |at: usize| {
            let scale = (ONE * from as i64 + to as i64 / 2) / to as i64;
            let place = (at as i64 * scale + half * (scale / 2 - ONE / 2)).max(0);
            Between { offsets: offsets([place / ONE, (place + ONE - 1) / ONE]), fraction: (place % ONE) as u32 }
        };
        let float = |at: usize| {
            let centre = half as f32 / 2.0;
            let place = (at as f32 + centre) * (from as f32 / to as f32) - centre;
            let before = place.floor().max(0.0);
            Between { offsets: offsets([before as i64, place.ceil() as i64]), fraction: (place - before).to_bits() }
        };
        let is_fixed = matches!(input.dtype, DType::I8 | DType::I16);
        (0..self.size[axis]).map(|at| if is_fixed { fixed(at) } else { float(at) }).collect()
    }

    fn blend(&self, plan: &mut Lowering<'_>, input: &Dense, output: &Dense) -> Result<()> {
        let [batch, rows, columns, channels] = output.dims("output")?;
        let [elements, rows, columns, channels] =
            [input.elements() / batch, rows, columns, channels].map(|size| size as u32);
        let kernel = Bilinear { dtype: input.dtype, input: elements, rows, columns, channels };
        let [down, across] = [0, 1].map(|axis| plan.constant(&self.neighbours(axis, input)));
        plan.repeat(batch, |plan, pass| {
            plan.call(kernel, &[pass.part(input, batch), down, across, pass.part(output, batch)])
        })
    }
}
