//! Work on frames of samples.

use crate::{
    Fault,
    kernels::DType,
    schedule::{Call, Footprint},
    signal,
};

crate::record! {
    /// See [`signal::taper`].
    ///
    /// Operands: samples, weights, output.
    pub struct Taper {
        /// The number of samples.
        pub count: u32,
        /// The fractional bits of the weights.
        pub shift: u32,
    }
}

crate::kernel!(Taper, "taper", version 1);

impl Taper {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .read(DType::I16, self.count)
            .in_place()
            .read(DType::I16, self.count)
            .write(DType::I16, self.count)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [samples, weights, output] = call.operands()?;
        signal::taper(samples.view()?, weights.view()?, call.shift, output.view_mut()?);
        Ok(())
    }
}

crate::record! {
    /// See [`signal::auto_scale`].
    ///
    /// Operands: samples, output, the shift.
    pub struct AutoScale {
        /// The number of samples.
        pub count: u32,
    }
}

crate::kernel!(AutoScale, "auto_scale", version 1);

impl AutoScale {
    const fn footprint(&self) -> Footprint {
        Footprint::new().read(DType::I16, self.count).in_place().write(DType::I16, self.count).write(DType::I32, 1)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [samples, output, shift] = call.operands()?;
        shift.view_mut()?.set(0, signal::auto_scale(samples.view()?, output.view_mut()?))
    }
}

crate::record! {
    /// See [`signal::overlap_add`].
    ///
    /// Operands: the frame, what is pending, output.
    pub struct OverlapAdd {
        /// The type of the samples: int16 or f32.
        pub dtype: DType,
        /// The samples in the output.
        pub step: u32,
        /// The samples that stay pending.
        pub overlap: u32,
    }
}

crate::kernel!(OverlapAdd, "overlap_add", version 1);

impl OverlapAdd {
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(matches!(self.dtype, DType::I16 | DType::F32), "a type that it cannot add")
            .read(self.dtype, self.step.saturating_add(self.overlap))
            .update(self.dtype, self.overlap)
            .write(self.dtype, self.step)
            .with_form(self.dtype.form())
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [frame, pending, output] = call.operands()?;
        match call.dtype.unless_fixed(FORM) {
            DType::I16 => signal::overlap_add::<i16>(frame.view()?, pending.view_mut()?, output.view_mut()?),
            _ => signal::overlap_add::<f32>(frame.view()?, pending.view_mut()?, output.view_mut()?),
        }
    }
}

crate::record! {
    /// Counts runs, to say which of them complete a frame.
    ///
    /// Operands: the count, which starts at zero; whether this run is the first; whether it completes a frame.
    pub struct Cadence {
        /// The runs before the first that completes a frame.
        pub wait: u32,
        /// The runs from each such run to the next.
        pub period: u32,
    }
}

crate::kernel!(Cadence, "cadence", version 1);

impl Cadence {
    const fn footprint(&self) -> Footprint {
        Footprint::new().update(DType::U32, 1).write(DType::Bool, 1).write(DType::Bool, 1)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [counter, is_first, is_complete] = call.operands()?;
        let counter = counter.view_mut::<u32>()?;
        let count = counter.get(0)?;
        let phase = if count == call.wait.wrapping_add(call.period) { call.wait } else { count };
        is_first.view_mut()?.set(0, u8::from(count == 0))?;
        is_complete.view_mut()?.set(0, u8::from(phase == call.wait))?;
        counter.set(0, phase.wrapping_add(1))
    }
}
