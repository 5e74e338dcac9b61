//! The geometry that convolutions and pools share.

use tinwork::kernels::{Axis, Window};

use crate::{
    Result, ensure,
    graph::{Attribute, AttributeValue},
};

/// What a filter does at the edges of its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Padding {
    /// It stays inside.
    #[default]
    Valid,
    /// It overhangs so that there is one output for each stride. An odd position of padding goes after the input.
    Same,
    /// It overhangs by `[[top, bottom], [left, right]]`.
    Explicit([[usize; 2]; 2]),
}

impl AttributeValue for Padding {
    fn to_attribute(&self) -> Attribute {
        match self {
            Self::Valid => "valid".into(),
            Self::Same => "same".into(),
            Self::Explicit(amounts) => amounts.to_attribute(),
        }
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        let named = [Self::Valid, Self::Same].into_iter().find(|padding| padding.to_attribute() == *attribute);
        named.or_else(|| AttributeValue::from_attribute(attribute).map(Self::Explicit))
    }
}

/// How a filter slides. Each pair is `[rows, columns]`.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// The size of the filter.
    pub taps: [usize; 2],
    /// Input positions from one output to the next.
    pub stride: [usize; 2],
    /// Input positions from one tap to the next.
    pub dilation: [usize; 2],
    /// What happens at the edges.
    pub padding: Padding,
}

impl Slide {
    /// The most that a filter's size, stride, dilation or padding can be along one axis.
    const LIMIT: usize = 1 << 24;

    /// The padding before and after an input of this size, along axis 0 (rows) or 1 (columns).
    pub fn padding(&self, axis: usize, input: usize) -> [usize; 2] {
        match self.padding {
            Padding::Valid => [0, 0],
            Padding::Explicit(amounts) => amounts[axis],
            Padding::Same => {
                let last_start = (input.saturating_sub(1)) / self.stride[axis] * self.stride[axis];
                let total = (last_start + self.reach(axis)).saturating_sub(input);
                [total / 2, total - total / 2]
            }
        }
    }

    /// The window over a whole dense `[rows, columns, channels]` input, for an output with `outputs` channels.
    pub fn window(&self, [rows, columns, channels]: [usize; 3], outputs: usize) -> Result<Window> {
        for (name, pair) in [("filter size", self.taps), ("stride", self.stride), ("dilation", self.dilation)] {
            ensure!(pair.iter().all(|size| (1..=Self::LIMIT).contains(size)), "its {name} of {pair:?} is out of range");
        }
        let columns = self.axis(1, columns, channels, outputs)?;
        let rows = self.axis(0, rows, columns.input as usize * channels, columns.output as usize * outputs)?;
        let window = Window { rows, columns };
        ensure!(window.is_valid(), "its window is too large");
        Ok(window)
    }

    fn reach(&self, axis: usize) -> usize {
        (self.taps[axis] - 1) * self.dilation[axis] + 1
    }

    fn axis(&self, axis: usize, input: usize, input_pitch: usize, output_pitch: usize) -> Result<Axis> {
        let ([before, after], reach) = (self.padding(axis, input), self.reach(axis));
        ensure!(before.max(after) <= Self::LIMIT, "its padding of {:?} is out of range", [before, after]);
        let padded = before + input + after;
        ensure!(input > 0 && reach <= padded, "its filter covers {reach} positions of an input that has {padded}");
        Ok(Axis {
            input: input as u32,
            output: ((padded - reach) / self.stride[axis] + 1) as u32,
            taps: self.taps[axis] as u32,
            stride: self.stride[axis] as u32,
            dilation: self.dilation[axis] as u32,
            padding: before as u32,
            input_pitch: input_pitch as u32,
            output_pitch: output_pitch as u32,
        })
    }
}

/// The shape of what `window` computes for a batch.
pub fn window_shape(batch: usize, window: &Window, channels: usize) -> [usize; 4] {
    [batch, window.rows.output as usize, window.columns.output as usize, channels]
}
