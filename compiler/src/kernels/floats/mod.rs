//! The f32 kernels, for cores with a floating-point unit and for the host.
//!
//! The costs are fitted to modelled Cortex-M4 cycles of linked layers.

mod channels;
mod gemm;

use tinwork::kernels::{Conv, DType, FloatUnit, Pool};

use super::Choice;
use crate::{Core, Result, ensure, invalid};

pub(super) fn offer(choice: &mut Choice<'_>) {
    if !choice.tuned_core().is_some_and(|core| core.has_fpu()) {
        return;
    }
    if let Some(pool) = choice.plain::<Pool>().filter(|pool| pool.dtype == DType::F32) {
        choice.offer("eight channels at a time", |choice| channels::pool(choice, &pool));
    }
    let Some(conv) = choice.plain::<Conv>().filter(|conv| conv.output == DType::F32) else { return };
    if conv.depth == 1 && conv.groups > 1 {
        choice.offer("depthwise, eight channels at a time", |choice| channels::depthwise(choice, &conv));
    }
    if conv.depth > 1 || conv.groups == 1 || conv.channels > conv.groups {
        choice.offer("gemm", |choice| gemm::calls(choice, &conv));
    }
}

fn unit(choice: &Choice<'_>) -> FloatUnit {
    if choice.settings.core == Core::M55 { FloatUnit::Helium } else { FloatUnit::Scalar }
}

/// The constant weights of a plain call, in the type in which they are stored.
struct Weights<'a> {
    conv: &'a Conv,
    dtype: DType,
    bytes: Vec<u8>,
    /// For int8 weights, each channel's scale.
    scales: Vec<f32>,
}

impl<'a> Weights<'a> {
    fn of(choice: &Choice<'_>, conv: &'a Conv) -> Result<Self> {
        ensure!(conv.weight_zero_point == 0, "the weights have a zero point");
        let unknown = || invalid!("the weights are not constant");
        let (dtype, bytes) = (conv.arithmetic.dtypes()[1], choice.constant(1).ok_or_else(unknown)?);
        let mut scales = Vec::new();
        if dtype == DType::I8 {
            let stored = choice.constant::<f32>(3).ok_or_else(unknown)?;
            scales.extend((0..conv.outputs()).map(|channel| stored[(channel * conv.scale_pitch) as usize]));
        }
        let weights = Self { conv, dtype, bytes, scales };
        ensure!(dtype != DType::F16 || weights.are_finite(), "an f16 weight is not finite");
        Ok(weights)
    }

    /// The weight of an output channel for one element of its patch.
    fn get(&self, channel: u32, element: u32) -> &[u8] {
        let Conv { depth, channel_pitch, tap_pitch, .. } = *self.conv;
        let at = channel * channel_pitch + element / depth * tap_pitch + element % depth;
        &self.bytes[at as usize * self.dtype.size()..][..self.dtype.size()]
    }

    fn are_finite(&self) -> bool {
        match self.dtype {
            DType::F32 => self.bytes.as_chunks().0.iter().all(|word| f32::from_le_bytes(*word).is_finite()),
            DType::F16 => self.bytes.as_chunks().0.iter().all(|half| half::f16::from_le_bytes(*half).is_finite()),
            _ => true,
        }
    }
}
