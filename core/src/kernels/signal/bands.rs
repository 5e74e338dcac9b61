//! From a spectrum to features.

use crate::{
    Fault,
    kernels::DType,
    schedule::{Call, Footprint, product},
    signal::{self, GAIN_ENTRIES, LOG_ENTRIES, NoiseReduction},
};

crate::record! {
    /// See [`signal::energy`]. Bins outside a band get zeros.
    ///
    /// Operands: the spectrum, output.
    pub struct Energy {
        /// The number of bins.
        pub bins: u32,
        /// The first bin of the band.
        pub start: u32,
        /// The first bin after it.
        pub end: u32,
    }
}

crate::kernel!(Energy, "energy", version 1);

impl Energy {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.start <= self.end && self.end <= self.bins, "a band outside the spectrum")
            .read(DType::I16, product(&[self.bins, 2]))
            .in_place()
            .write(DType::U32, self.bins)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [spectrum, output] = call.operands()?;
        let (output, start, end) = (output.view_mut()?, call.start as usize, call.end as usize);
        signal::energy(spectrum.view()?.slice(start, end - start)?, output.skip(start)?);
        output.slice(0, start)?.fill(0);
        output.skip(end)?.fill(0);
        Ok(())
    }
}

crate::record! {
    /// See [`signal::filter_bank`].
    ///
    /// Operands: energies, bands, weights, output.
    pub struct FilterBank {
        /// The number of energies.
        pub bins: u32,
        /// The number of channels.
        pub channels: u32,
        /// The pairs of weights.
        pub weights: u32,
    }
}

crate::kernel!(FilterBank, "filter_bank", version 1);

impl FilterBank {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::U32, self.bins)
            .read(DType::I16, product(&[self.channels.saturating_add(1), 2]))
            .read(DType::I16, product(&[self.weights, 2]))
            .write(DType::U64, self.channels)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [energies, bands, weights, output] = call.operands()?;
        signal::filter_bank(energies.view()?, bands.view()?, weights.view()?, output.view_mut()?)
    }
}

crate::record! {
    /// See [`signal::square_root`].
    ///
    /// Operands: values, the shift, output.
    pub struct SquareRoot {
        /// The number of channels.
        pub channels: u32,
    }
}

crate::kernel!(SquareRoot, "square_root", version 1);

impl SquareRoot {
    const fn footprint(&self) -> Footprint {
        Footprint::new().read(DType::U64, self.channels).in_place().read(DType::I32, 1).write(DType::U32, self.channels)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [values, shift, output] = call.operands()?;
        signal::square_root(values.view()?, shift.view()?.get(0)?, output.view_mut()?);
        Ok(())
    }
}

crate::record! {
    /// See [`NoiseReduction`], whose fields these are.
    ///
    /// Operands: values, the noise estimates, output.
    pub struct Denoise {
        /// The number of channels.
        pub channels: u32,
        /// The weights of the low-pass filters.
        pub smoothing: [[u32; 2]; 2],
        /// The share of a value that remains at the least.
        pub floor: u32,
        /// The fractional bits of `smoothing` and `floor`.
        pub weight_bits: u32,
        /// The fractional bits of the estimates.
        pub estimate_bits: u32,
        /// Unless zero, an estimate drops at once to a value that is below it.
        pub clamping: u32,
    }
}

crate::kernel!(Denoise, "denoise", version 1);

impl Denoise {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::U32, self.channels)
            .in_place()
            .update(DType::U32, self.channels)
            .write(DType::U32, self.channels)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let ([values, noise, output], Self { smoothing, floor, weight_bits, estimate_bits, .. }) =
            (call.operands()?, *call);
        let reduction = NoiseReduction { smoothing, floor, weight_bits, estimate_bits, clamping: call.clamping != 0 };
        reduction.apply(values.view()?, noise.view_mut()?, output.view_mut()?)
    }
}

crate::record! {
    /// See [`signal::gain_control`].
    ///
    /// Operands: values, the noise estimates, the gain curve, output.
    pub struct GainControl {
        /// The number of channels.
        pub channels: u32,
        /// Turns a product into a signal-to-noise ratio.
        pub shift: u32,
    }
}

crate::kernel!(GainControl, "gain_control", version 1);

impl GainControl {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::U32, self.channels)
            .in_place()
            .read(DType::U32, self.channels)
            .read(DType::I16, GAIN_ENTRIES as u32)
            .write(DType::U32, self.channels)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [values, noise, curve, output] = call.operands()?;
        signal::gain_control(values.view()?, noise.view()?, curve.view()?, call.shift, output.view_mut()?)
    }
}

crate::record! {
    /// See [`signal::logarithm`].
    ///
    /// Operands: values, the table, output.
    pub struct Logarithm {
        /// The number of channels.
        pub channels: u32,
        /// Shifts each value left.
        pub shift: u32,
        /// Multiplies each logarithm.
        pub scale: u32,
    }
}

crate::kernel!(Logarithm, "logarithm", version 1);

impl Logarithm {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::U32, self.channels)
            .in_place()
            .read(DType::I16, LOG_ENTRIES as u32)
            .write(DType::I16, self.channels)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [values, table, output] = call.operands()?;
        signal::logarithm(values.view()?, table.view()?, call.shift, call.scale, output.view_mut()?)
    }
}
