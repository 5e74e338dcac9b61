//! Cuts a window into simpler ones.

use tinwork::kernels::{Axis, Window};

/// A window, and the elements by which its input and output start after the layer's.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub window: Window,
    pub input: u32,
    pub output: u32,
}

impl Part {
    pub fn whole(window: Window) -> Self {
        Self { window, input: 0, output: 0 }
    }

    /// Outputs that are a dilation apart read inputs that are too, so each such set is a layer without dilation.
    pub fn undilated(self) -> Vec<Self> {
        let columns = phases(self.window.columns);
        let parts = phases(self.window.rows).into_iter().flat_map(|(rows, top, first_row)| {
            columns.iter().map(move |&(columns, left, first_column)| Self {
                window: Window { rows, columns },
                input: self.input + top + left,
                output: self.output + first_row + first_column,
            })
        });
        parts.collect()
    }

    /// Strips of at most `width` output columns.
    pub fn strips(self, width: u32) -> impl Iterator<Item = Self> {
        let all = self.window.columns;
        (0..all.output).step_by(width as usize).map(move |first| {
            let (columns, skipped) = all.part(first..all.output.min(first + width));
            Self {
                window: Window { columns, ..self.window },
                input: self.input + skipped * all.input_pitch,
                output: self.output + first * all.output_pitch,
            }
        })
    }
}

/// For each of the first `dilation` outputs: the axis that starts at it, and the offsets of that axis's input and output.
fn phases(axis: Axis) -> Vec<(Axis, u32, u32)> {
    let dilation = if axis.taps > 1 { axis.dilation } else { 1 };
    let phase = |first: u32| {
        let padding = axis.padding.saturating_sub(first * axis.stride).div_ceil(dilation);
        let start = first * axis.stride + padding * dilation - axis.padding;
        let part = Axis {
            input: axis.input.saturating_sub(start).div_ceil(dilation),
            output: (axis.output - first).div_ceil(dilation),
            dilation: 1,
            padding,
            input_pitch: axis.input_pitch * dilation,
            output_pitch: axis.output_pitch * dilation,
            ..axis
        };
        (part, start * axis.input_pitch, first * axis.output_pitch)
    };
    (0..dilation.min(axis.output)).map(phase).collect()
}
