//! Changes of type and of quantisation.

use std::sync::Arc;

use tinwork::{
    kernels::{self, Conversion, Convert, Multiplier},
    tensor::DType,
};

use super::{Activation, Argument, Inputs, Mul, Operator, Sub};
use crate::{
    FunctionBuilder, Result, Value, ensure,
    graph::{Constant, Element, Scaling, TensorType},
    invalid,
    plan::{Dense, Lowering, evaluate},
};

operators! {
    /// Gives the stored numbers another type, without regard to quantisation. Integers wrap; floats round towards zero
    /// and saturate.
    pub struct Cast as cast(input: Value) -> Value {
        /// The new type.
        pub output: Option<Element>,
    }

    /// Rounds f32 or quantised values to another quantisation.
    pub struct Quantize as quantize(input: Value) -> Value {
        /// The new type and quantisation.
        pub output: Option<Element>,
    }

    /// Gives the f32 values that quantised integers or shorter floats stand for.
    pub struct Dequantize as dequantize(input: Value) -> Value {}

    /// Any function from a byte to a byte.
    pub struct Lookup as lookup(input: Value) -> Value {
        /// The 256 results, in the order of the input's bits.
        pub table: Arc<[u8]>,
        /// The result's type and quantisation, if not the input's.
        pub output: Option<Element>,
    }
}

const QUANTIZED: &[DType] = &[DType::I8, DType::U8, DType::I16, DType::I32];

/// A conversion whose quantisation is still to be filled in.
fn conversion(conversion: Conversion, input: &TensorType, to: DType) -> Result<Convert> {
    Ok(Convert {
        conversion,
        from: input.dtype,
        to,
        count: input.elements() as u32,
        input_zero_point: 0,
        scale: 0,
        multiplier: Multiplier::default(),
        zero_point: 0,
        clamp: Activation::None.clamp(&to.into())?,
    })
}

fn required(output: &Option<Element>) -> Result<&Element> {
    output.as_ref().ok_or_else(|| invalid!("it needs an `output` type"))
}

impl Operator for Cast {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let output = required(&self.output)?;
        ensure!(inputs[0].dtype != DType::U64 && output.dtype != DType::U64, "it cannot convert u64");
        Ok(vec![output.shaped(inputs[0].shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output) = (&inputs[0], &outputs[0]);
        let only_wraps = input.dtype.is_integer() && output.dtype.is_integer() && input.bytes() == output.bytes();
        if input.dtype == output.dtype || only_wraps {
            return plan.copy_dense(input, output);
        }
        plan.call(conversion(Conversion::Cast, input, output.dtype)?, &[input.slot, output.slot])
    }
}

impl Quantize {
    fn kernel(&self, input: &TensorType) -> Result<Convert> {
        let output = required(&self.output)?;
        input.expect(&[&[DType::F32], QUANTIZED].concat())?;
        ensure!(QUANTIZED.contains(&output.dtype), "it cannot quantise to {}", output.dtype);
        let to = output.quantization()?;
        let kernel = Convert { zero_point: to.zero_point, ..conversion(Conversion::Quantize, input, output.dtype)? };
        if input.dtype == DType::F32 {
            return Ok(Convert { scale: to.scale.to_bits(), ..kernel });
        }
        let from = input.quantization()?;
        let multiplier = Multiplier::from_real(f64::from(from.scale) / f64::from(to.scale));
        Ok(Convert { conversion: Conversion::Requantize, input_zero_point: from.zero_point, multiplier, ..kernel })
    }
}

impl Operator for Quantize {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.kernel(&inputs[0])?;
        Ok(vec![required(&self.output)?.shaped(inputs[0].shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        if inputs[0].element == outputs[0].element {
            return plan.copy_dense(&inputs[0], &outputs[0]);
        }
        plan.call(self.kernel(&inputs[0])?, &[inputs[0].slot, outputs[0].slot])
    }
}

impl Operator for Dequantize {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let input = &inputs[0];
        input.expect(&[&[DType::F16, DType::BF16], QUANTIZED].concat())?;
        ensure!(input.dtype.is_float() || input.scaling != Scaling::None, "its {} input has no scale", input.dtype);
        Ok(vec![TensorType::new(DType::F32, input.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (input, output) = (&inputs[0], &outputs[0]);
        let to_float = Cast { output: Some(DType::F32.into()) };
        match &input.scaling {
            Scaling::Tensor(from) if input.dtype.is_integer() => {
                let kernel = conversion(Conversion::Dequantize, input, DType::F32)?;
                let kernel = Convert { input_zero_point: from.zero_point, scale: from.scale.to_bits(), ..kernel };
                plan.call(kernel, &[input.slot, output.slot])
            }
            Scaling::Channel { axis, scales, zero_points } if input.dtype.is_integer() => {
                let shape = [&[scales.len()], &vec![1; input.rank() - axis - 1][..]].concat();
                let mut along_axis = |values: &[f32]| plan.constant_tensor(&Constant::list(values)).reshaped(&*shape);
                let zeros = along_axis(&zero_points.iter().map(|zero| *zero as f32).collect::<Vec<_>>());
                let scales = along_axis(scales);
                let stored = plan.apply(&to_float, &[Some(input)])?;
                let steps = plan.apply(&Sub::default(), &[stored.first(), Some(&zeros)])?;
                plan.apply_into(&Mul::default(), &[steps.first(), Some(&scales)], outputs)
            }
            _ => to_float.lower(plan, inputs, outputs),
        }
    }
}

impl Lookup {
    /// The table of `function`, which takes a stored value of type `input`. Results saturate.
    pub fn of(input: DType, output: Element, function: impl Fn(i32) -> i32) -> Self {
        let (min, max) = output.range();
        let stored = |byte: u8| if input == DType::I8 { i32::from(byte as i8) } else { byte.into() };
        let table = (0..=u8::MAX).map(|byte| function(stored(byte)).clamp(min, max) as u8).collect();
        Self { table, output: Some(output) }
    }

    /// Turns uint8 into the int8 that stands for the same real values, or the reverse.
    fn flip(input: &Element) -> Self {
        let (dtype, offset) = if input.dtype == DType::U8 { (DType::I8, -128) } else { (DType::U8, 128) };
        let output = match input.per_tensor() {
            Some(from) => Element::quantized(dtype, from.scale, from.zero_point.saturating_add(offset)),
            None => Element::quantized(dtype, 1.0, offset),
        };
        Self::of(input.dtype, output, |stored| stored + offset)
    }
}

impl Operator for Lookup {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, output) = (&inputs[0], self.output.as_ref().unwrap_or(&inputs[0]));
        [input, output].iter().try_for_each(|element| element.expect(&[DType::I8, DType::U8, DType::Bool]))?;
        ensure!(self.table.len() == 256, "its `table` has {} entries, not 256", self.table.len());
        Ok(vec![output.shaped(input.shape.clone())])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        if self.table.iter().copied().eq(0..=u8::MAX) {
            return plan.copy_dense(&inputs[0], &outputs[0]);
        }
        let table = plan.constant(&self.table);
        plan.call(kernels::Lookup { count: inputs[0].elements() as u32 }, &[inputs[0].slot, table, outputs[0].slot])
    }
}

/// A graph may hold uint8 anywhere, and operators that move, pool or tabulate values take it as it is. Arithmetic is
/// written for int8 alone: an importer puts it between these two methods, and the pairs that meet cancel.
impl FunctionBuilder {
    /// The int8 that stands for the same real values as a uint8 `value`. Any other value is returned as it is.
    #[track_caller]
    pub fn to_signed(&mut self, value: Value) -> Result<Value> {
        self.flip_if(DType::U8, value)
    }

    /// The uint8 that stands for the same real values as an int8 `value`. Any other value is returned as it is.
    #[track_caller]
    pub fn to_unsigned(&mut self, value: Value) -> Result<Value> {
        self.flip_if(DType::I8, value)
    }

    #[track_caller]
    fn flip_if(&mut self, dtype: DType, value: Value) -> Result<Value> {
        let ty = self.type_of(value)?;
        if ty.dtype != dtype {
            return Ok(value);
        }
        ensure!(!matches!(ty.scaling, Scaling::Channel { .. }), "{} values cannot change their sign", ty.element);
        let flip = Lookup::flip(&ty);
        let producer = self.function().producer(value).and_then(|node| node.as_operator::<Lookup>().zip(node.input(0)));
        if let Some((earlier, source)) = producer
            && earlier.table == flip.table
            && flip.output == Some(self.type_of(source)?.element)
        {
            return Ok(source);
        }
        let name = format!("{}_{}", self.info(value)?.name, if dtype == DType::U8 { "i8" } else { "u8" });
        self.named(&name).lookup(value, flip)
    }
}

impl Element {
    /// The type that [`FunctionBuilder::to_signed`] gives to values of this one.
    #[must_use]
    pub fn signed(&self) -> Self {
        Lookup::flip(self).output.filter(|_| self.dtype == DType::U8).unwrap_or_else(|| self.clone())
    }
}

impl Lowering<'_> {
    /// Applies an operator with one input and one result, while compiling if the input is a constant.
    pub(super) fn apply_folding(&mut self, operator: &dyn Operator, input: &Dense) -> Result<Dense> {
        match self.known(input) {
            Some(constant) => Ok(self.constant_tensor(&evaluate(operator, &[Some(constant)])?[0])),
            None => Ok(self.apply(operator, &[Some(input)])?.remove(0)),
        }
    }
}
