//! A custom operator. This file is the half that runs on the device; `desk.rs` is the half that the compiler calls.

#![cfg_attr(target_os = "none", no_std)]

#[cfg(not(target_os = "none"))]
mod desk;

#[cfg(not(target_os = "none"))]
pub use desk::MedianFilter;
use tinwork::{
    Fault,
    schedule::{Call, Footprint},
    tensor::DType,
};

tinwork::record! {
    /// The median of each window of a signal.
    pub struct Median {
        /// The number of windows.
        pub count: u32,
        /// The samples in each.
        pub width: u32,
    }
}

tinwork::kernel!(Median, "median_f32", version 1);

impl Median {
    /// The operands, and what the parameters must be. The planner, rustc and the loader all check steps against this.
    const fn footprint(&self) -> Footprint {
        Footprint::new()
            .require(self.width % 2 == 1, "an even width")
            .read(DType::F32, self.count.saturating_add(self.width.saturating_sub(1)))
            .scratch(DType::F32, self.width)
            .write(DType::F32, self.count)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let [input, scratch, output] = call.operands()?;
        let (input, sorted, output) = (input.view::<f32>()?, scratch.view_mut::<f32>()?, output.view_mut::<f32>()?);
        let width = call.width as usize;
        for start in 0..call.count as usize {
            for (mut place, sample) in input.slice(start, width)?.iter().enumerate() {
                while place > 0 && sorted.get(place - 1)? > sample {
                    sorted.set(place, sorted.get(place - 1)?)?;
                    place -= 1;
                }
                sorted.set(place, sample)?;
            }
            output.set(start, sorted.get(width / 2)?)?;
        }
        Ok(())
    }
}
