//! Operators that find the greatest or least values.

use tinwork::{kernels::Rank, tensor::DType};

use super::{Argument, Inputs, Operator, reduce::lanes};
use crate::{
    Result, Value, ensure,
    graph::{Constant, Element, Scaling, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// The index of the first greatest value along an axis.
    pub struct ArgMax as arg_max(input: Value) -> Value {
        /// The axis. A negative one counts from the end.
        pub axis: i64 = -1,
        /// The type of the indices: i32, which is the default, or i64.
        pub output: Option<Element>,
    }

    /// The index of the first least value along an axis.
    pub struct ArgMin as arg_min(input: Value) -> Value {
        /// The axis. A negative one counts from the end.
        pub axis: i64 = -1,
        /// The type of the indices: i32, which is the default, or i64.
        pub output: Option<Element>,
    }

    /// The greatest values of each row along the last axis, in order, and their indices. Ties go to the lowest index.
    pub struct TopK as top_k(input: Value) -> [Value; 2] {
        /// How many.
        pub k: usize = 1,
    }
}

fn ensure_rankable(input: &TensorType) -> Result<()> {
    ensure!(!matches!(input.scaling, Scaling::Channel { .. }), "its input has a scale for each channel");
    input.expect(&[DType::F32, DType::I8, DType::U8, DType::I16, DType::I32])
}

macro_rules! arg_extremes {
    ($($type:ident: $ascending:literal),+) => {$(
        impl Operator for $type {
            fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
                index_type(&inputs[0], self.axis, self.output.as_ref()).map(|output| vec![output])
            }

            fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
                lower_index(plan, &inputs[0], self.axis, $ascending, &outputs[0])
            }
        }
    )+};
}

arg_extremes!(ArgMax: false, ArgMin: true);

fn index_type(input: &TensorType, axis: i64, output: Option<&Element>) -> Result<TensorType> {
    ensure_rankable(input)?;
    let mut shape = input.shape.clone();
    ensure!(shape.remove(input.axis(axis)?) > 0, "its `axis` is empty");
    let output = TensorType::new(output.map_or(DType::I32, |output| output.dtype), shape);
    output.expect(&[DType::I32, DType::I64])?;
    Ok(output)
}

fn lower_index(plan: &mut Lowering<'_>, input: &Dense, axis: i64, ascending: bool, output: &Dense) -> Result<()> {
    let (axis, count) = (input.axis(axis)?, output.elements());
    let lanes = lanes(&input.shape, axis..axis + 1);
    let values = plan.temporary(input.shaped([count]));
    let indices = plan.temporary(TensorType::new(DType::I32, [count, 1]));
    let kernel = Rank { dtype: input.dtype, lanes, count: 1, ascending: ascending.into() };
    plan.call(kernel, &[input.slot, values.slot, indices.slot])?;
    // An i64 index is an i32 followed by a zero.
    let words = output.dtype.size() / 4;
    let to = Dense { ty: indices.shaped([count, words]), slot: output.slot }.view();
    plan.copy(&indices.view(), &to.clone().slice(1, 0..1))?;
    if words > 1 {
        let zero = plan.constant_tensor(&Constant::list(&[0_i32]));
        plan.copy(&zero.view().broadcast(&indices.shape), &to.slice(1, 1..2))?;
    }
    Ok(())
}

impl Operator for TopK {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        ensure_rankable(input)?;
        let (axis, mut shape) = (input.axis(-1)?, input.shape.clone());
        ensure!(self.k <= shape[axis], "its `k` is {}, but its rows have {} values", self.k, shape[axis]);
        shape[axis] = self.k;
        Ok(vec![input.shaped(shape.clone()), TensorType::new(DType::I32, shape)])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let input = &inputs[0];
        let lanes = lanes(&input.shape, input.rank() - 1..input.rank());
        let kernel = Rank { dtype: input.dtype, lanes, count: self.k as u32, ascending: 0 };
        plan.call(kernel, &[input.slot, outputs[0].slot, outputs[1].slot])
    }
}
