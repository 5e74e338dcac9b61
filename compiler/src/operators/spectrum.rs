//! Operators that turn frames of samples into spectra, and back.

use tinwork::{
    kernels::{self, AutoScale, Fft, Taper},
    signal::{MAX_FFT_LENGTH, Sample, fft_order, fft_twiddles, is_fft_length},
    tensor::DType,
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    plan::{Dense, Lowering, Slot},
};

operators! {
    /// Multiplies each frame of int16 samples by a window, saturating.
    pub struct ApplyWindow as apply_window(input: Value, weights: Value) -> Value {
        /// The fractional bits of the weights.
        pub shift: u32,
    }

    /// Shifts int16 samples left as far as they all allow, and gives the shift too.
    pub struct FftAutoScale as fft_auto_scale(input: Value) -> [Value; 2] {}

    /// The spectrum of each row, as `length / 2 + 1` pairs of real and imaginary parts. Integers are divided by `length`.
    pub struct Rfft as rfft(input: Value) -> Value {
        /// The length that rows are padded to: even, and with no prime factor above 5.
        pub length: usize,
    }

    /// The samples whose spectrum is each row: the inverse of `rfft`, apart from its scaling of integers.
    pub struct Irfft as irfft(input: Value) -> Value {
        /// The samples in each row of the result: even, and with no prime factor above 5.
        pub length: usize,
    }

    /// The squared magnitude of each bin of an int16 spectrum, and zero outside a band.
    pub struct Energy as energy(input: Value) -> Value {
        /// The first bin of the band.
        pub start: usize,
        /// The first bin after it.
        pub end: usize,
    }
}

/// The length of an input called `role`, which must be a vector of `dtype`.
pub(super) fn vector(input: &TensorType, role: &str, dtype: DType) -> Result<usize> {
    ensure!(input.dtype == dtype && input.rank() == 1, "`{role}` must be a vector of {dtype}, but is {input}");
    ensure!(input.elements() > 0, "`{role}` is empty");
    Ok(input.elements())
}

/// Fails unless an attribute that shifts a value is less than the value's `bits`.
pub(super) fn ensure_shift(attribute: &str, shift: u32, bits: u32) -> Result<()> {
    ensure!(shift < bits, "its `{attribute}` is {shift}, and must be less than {bits}");
    Ok(())
}

impl Operator for ApplyWindow {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (input, size) = (&inputs[0], vector(&inputs[1], "weights", DType::I16)?);
        input.expect(&[DType::I16])?;
        ensure!(input.elements().is_multiple_of(size), "{} is not made of frames of {size} samples", input.ty);
        ensure_shift("shift", self.shift, 32)?;
        Ok(vec![input.ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (size, weights) = (inputs[1].elements(), inputs[1].slot);
        let (frames, kernel) = (inputs[0].elements() / size, Taper { count: size as u32, shift: self.shift });
        plan.repeat(frames, |plan, frame| {
            plan.call(kernel, &[frame.part(&inputs[0], frames), weights, frame.part(&outputs[0], frames)])
        })
    }
}

impl Operator for FftAutoScale {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        vector(&inputs[0], "input", DType::I16)?;
        Ok(vec![inputs[0].ty.clone(), TensorType::new(DType::I32, [])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        plan.call(AutoScale { count: inputs[0].elements() as u32 }, &[inputs[0].slot, outputs[0].slot, outputs[1].slot])
    }
}

fn transformed(input: &TensorType, length: usize, inverse: bool) -> Result<Vec<TensorType>> {
    input.expect(&[DType::I16, DType::I32, DType::F32])?;
    ensure!(
        is_fft_length(length),
        "its `length` is {length}, and must be even, from 4 to {MAX_FFT_LENGTH}, and have no prime factor above 5"
    );
    let mut shape = input.shape.clone();
    let given = std::mem::replace(&mut shape[input.axis(-1)?], if inverse { length } else { length + 2 });
    let fits = if inverse { given == length + 2 } else { (1..=length).contains(&given) };
    ensure!(fits, "its `length` of {length} does not suit rows of {given} values");
    Ok(vec![TensorType::new(input.dtype, shape)])
}

fn transform(plan: &mut Lowering<'_>, input: &Dense, output: &Dense, length: usize, inverse: bool) -> Result<()> {
    fn table<T: Sample>(plan: &mut Lowering<'_>, length: usize, inverse: bool) -> (Slot, u32) {
        let twiddles: Vec<_> = fft_twiddles::<T>(length, inverse).collect();
        (plan.constant(&twiddles), twiddles.len() as u32)
    }
    let (table, twiddles) = match input.dtype {
        DType::I16 => table::<i16>(plan, length, inverse),
        DType::I32 => table::<i32>(plan, length, inverse),
        _ => table::<f32>(plan, length, inverse),
    };
    let (order, inputs) = (plan.constant(&fft_order(length).collect::<Vec<_>>()), input.shape[input.rank() - 1]);
    let (rows, points) = (input.elements() / inputs, length as u32 / 2);
    let kernel = Fft { dtype: input.dtype, inverse: inverse.into(), points, inputs: inputs as u32, twiddles };
    plan.repeat(rows, |plan, row| plan.call(kernel, &[row.part(input, rows), order, table, row.part(output, rows)]))
}

impl Operator for Rfft {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        transformed(&inputs[0], self.length, false)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        transform(plan, &inputs[0], &outputs[0], self.length, false)
    }
}

impl Operator for Irfft {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        transformed(&inputs[0], self.length, true)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        transform(plan, &inputs[0], &outputs[0], self.length, true)
    }
}

impl Operator for Energy {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (bins, Self { start, end }) = (vector(&inputs[0], "input", DType::I16)? / 2, self);
        ensure!(start <= end && *end <= bins, "its `start` and `end` are {start} and {end}, but it has {bins} bins");
        Ok(vec![TensorType::new(DType::U32, [bins])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (bins, start, end) = (outputs[0].elements() as u32, self.start as u32, self.end as u32);
        plan.call(kernels::Energy { bins, start, end }, &[inputs[0].slot, outputs[0].slot])
    }
}
