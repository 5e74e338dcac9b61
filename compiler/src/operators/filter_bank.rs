//! Operators that turn the energies of a spectrum into features.

use tinwork::{
    kernels::{self, Denoise, GainControl, Logarithm, SquareRoot},
    signal::{GAIN_ENTRIES, log_table},
    tensor::DType,
};

use super::{
    Argument, Inputs, Operator, Stateful,
    spectrum::{ensure_shift, vector},
};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    invalid,
    plan::{Dense, Lowering},
};

/// The most pairs of weights in a filter bank, whose bands may share them in a file.
const MAX_WEIGHTS: usize = 1 << 20;

operators! {
    /// Sums u32 energies under overlapping triangular filters, into u64. A band lies between the peaks of two filters.
    pub struct FilterBank as filter_bank(input: Value) -> Value {
        /// The weights of bins in the filter below their band.
        pub weights: Vec<i64>,
        /// Their weights in the filter above it.
        pub unweights: Vec<i64>,
        /// For each band, of which there is one more than filters: its first bin, its first weight and its width.
        pub bands: Vec<[usize; 3]>,
    }

    /// The nearest square root of each u64, shifted right by the result of `fft_auto_scale`.
    pub struct FilterBankSquareRoot as filter_bank_square_root(input: Value, shift: Value) -> Value {}

    /// Tracks the noise in each u32 channel and subtracts it. Gives what is left, and the estimates of the noise.
    pub struct SpectralSubtraction as spectral_subtraction(input: Value, state: Value) -> [Value; 2] {
        /// The weights of the new value and of the old estimate, for even channels and for odd ones.
        pub smoothing: [[u32; 2]; 2],
        /// The share of a value that remains at the least.
        pub floor: u32,
        /// The fractional bits of `smoothing` and `floor`.
        pub weight_bits: u32,
        /// The fractional bits of the estimates.
        pub estimate_bits: u32,
        /// Whether an estimate drops at once to a value that is below it.
        pub clamping: bool,
    }

    /// Per-channel amplitude normalisation: applies a gain that depends on the noise, and compresses the result.
    pub struct Pcan as pcan(input: Value, noise: Value, curve: Value) -> Value {
        /// Shifts each product right, to a signal-to-noise ratio with 12 fractional bits.
        pub shift: u32,
    }

    /// The scaled natural logarithm of each u32, as int16.
    pub struct FilterBankLog as filter_bank_log(input: Value) -> Value {
        /// Shifts each value left first.
        pub shift: u32,
        /// Multiplies each logarithm.
        pub scale: u32 = 1,
    }
}

impl FilterBank {
    /// The kernel's tables of bands and weights, without the zeros that pad a band at either end.
    fn pack(&self, bins: usize) -> Result<[Vec<[u16; 2]>; 2]> {
        let (mut bands, mut packed) = (Vec::new(), Vec::new());
        let narrow = |weight: &i64| u16::try_from(*weight).map_err(|_| invalid!("it has a weight of {weight}"));
        let mut read = 0;
        for (band, &[bin, first, width]) in self.bands.iter().enumerate() {
            let range = first..first.saturating_add(width);
            let pairs = self.weights.get(range.clone()).zip(self.unweights.get(range));
            let (lower, upper) = pairs.ok_or_else(|| invalid!("band {band} reaches past the end of its `weights`"))?;
            read += width;
            ensure!(read <= MAX_WEIGHTS, "its `bands` have more than the limit of {MAX_WEIGHTS} weights");
            let pairs = lower.iter().zip(upper).map(|(lower, upper)| Ok([narrow(lower)?, narrow(upper)?]));
            let pairs = pairs.collect::<Result<Vec<_>>>()?;
            let end = pairs.iter().rposition(|pair| *pair != [0, 0]).map_or(0, |last| last + 1);
            let start = pairs.iter().position(|pair| *pair != [0, 0]).unwrap_or(0);
            let bin = if end == 0 { 0 } else { bin };
            let limit = bins.min(u16::MAX.into());
            ensure!(bin.saturating_add(end) <= limit, "band {band} of its `bands` reaches past bin {limit}");
            bands.push([(bin + start) as u16, (end - start) as u16]);
            packed.extend(&pairs[start..end]);
        }
        Ok([bands, packed])
    }
}

impl Operator for FilterBank {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        ensure!(self.bands.len() > 1, "it needs two `bands` or more");
        self.pack(vector(&inputs[0], "input", DType::U32)?)?;
        Ok(vec![TensorType::new(DType::U64, [self.bands.len() - 1])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let (bins, channels) = (inputs[0].elements(), outputs[0].elements() as u32);
        let [bands, weights] = self.pack(bins)?;
        let operands = [inputs[0].slot, plan.constant(&bands), plan.constant(&weights), outputs[0].slot];
        plan.call(kernels::FilterBank { bins: bins as u32, channels, weights: weights.len() as u32 }, &operands)
    }
}

impl Operator for FilterBankSquareRoot {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let shift = &inputs[1].ty;
        ensure!(shift.dtype == DType::I32 && shift.elements() == 1, "`shift` must be one i32, but is {shift}");
        Ok(vec![TensorType::new(DType::U32, [vector(&inputs[0], "input", DType::U64)?])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let channels = inputs[0].elements() as u32;
        plan.call(SquareRoot { channels }, &[inputs[0].slot, inputs[1].slot, outputs[0].slot])
    }
}

impl Stateful for SpectralSubtraction {
    fn state(&self, input: &TensorType) -> Result<Vec<TensorType>> {
        Ok(vec![TensorType::new(DType::U32, [vector(input, "input", DType::U32)?])])
    }
}

impl Operator for SpectralSubtraction {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.check_state(inputs)?;
        ensure_shift("weight_bits", self.weight_bits, 64)?;
        ensure_shift("estimate_bits", self.estimate_bits, 32)?;
        Ok(vec![inputs[1].ty.clone(); 2])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let Self { smoothing, floor, weight_bits, estimate_bits, clamping } = *self;
        let (channels, clamping) = (inputs[0].elements() as u32, clamping.into());
        let kernel = Denoise { channels, smoothing, floor, weight_bits, estimate_bits, clamping };
        plan.call(kernel, &[inputs[0].slot, inputs[1].slot, outputs[0].slot])?;
        plan.copy_dense(&inputs[1], &outputs[1])
    }
}

impl Operator for Pcan {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let (channels, estimates) =
            (vector(&inputs[0], "input", DType::U32)?, vector(&inputs[1], "noise", DType::U32)?);
        ensure!(channels == estimates, "it has {channels} channels, but `noise` has {estimates}");
        let entries = vector(&inputs[2], "curve", DType::I16)?;
        ensure!(entries >= GAIN_ENTRIES, "`curve` has {entries} entries, and needs {GAIN_ENTRIES}");
        ensure_shift("shift", self.shift, 64)?;
        Ok(vec![inputs[0].ty.clone()])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let kernel = GainControl { channels: inputs[0].elements() as u32, shift: self.shift };
        plan.call(kernel, &[inputs[0].slot, inputs[1].slot, inputs[2].slot, outputs[0].slot])
    }
}

impl Operator for FilterBankLog {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        ensure_shift("shift", self.shift, 32)?;
        Ok(vec![TensorType::new(DType::I16, [vector(&inputs[0], "input", DType::U32)?])])
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let table = plan.constant(&log_table().collect::<Vec<_>>());
        let kernel = Logarithm { channels: inputs[0].elements() as u32, shift: self.shift, scale: self.scale };
        plan.call(kernel, &[inputs[0].slot, table, outputs[0].slot])
    }
}
