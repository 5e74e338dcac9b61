//! Which rows each layer of a chain computes on each pass, and where they lie.

use std::ops::{Range, RangeInclusive};

use tinwork::kernels::Axis;

use super::{Stage, stage::Rows};
use crate::plan::BufferId;

/// Consecutive stages that run band by band. Only the last one's output ever exists whole.
///
/// On pass `p` the last stage computes its `p`th band, and every other one just the rows that are needed for that and
/// that it has not computed yet. Those run ahead, so passes start below zero.
pub(crate) struct Chain<'a> {
    pub stages: Vec<&'a Stage>,
    pub lines: Vec<Line>,
}

/// The output of one stage. Rows are numbered as if the tensor had no edges, so that all of them move at a steady rate.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// The rows computed on each pass.
    pub rate: i64,
    /// The rows that its buffer holds on pass 0. Those before the last `rate` are carried over from earlier passes.
    first: i64,
    end: i64,
    /// The last stage that reads it.
    pub last_reader: usize,
}

impl Line {
    pub fn carried_rows(&self) -> usize {
        (self.end - self.rate - self.first) as usize
    }
}

/// What one call of a pass does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// Computes `output` rows from `input` rows, which follow `padding` rows that do not exist.
    Band { output: u32, input: u32, padding: u32 },
    /// Moves the rows that the next pass still needs to the front of the stage's line buffer.
    Carry { bytes: usize },
}

impl Shape {
    pub fn of(Axis { output, input, padding, .. }: Axis) -> Self {
        Self::Band { output, input, padding }
    }
}

/// One call of a pass.
pub(crate) struct Piece {
    pub stage: usize,
    pub shape: Shape,
    /// For each operand, the bytes from the start of its line buffer or tensor.
    pub offsets: Vec<isize>,
}

impl<'a> Chain<'a> {
    /// The chain whose last stage computes `height` rows at a time, if each other stage feeds later ones row by row.
    pub fn new(stages: Vec<&'a Stage>, height: u32) -> Option<Self> {
        let (last, height) = (stages.len() - 1, i64::from(height));
        let mut lines = vec![Line { rate: height, first: 0, end: height, last_reader: last }; stages.len()];
        for (at, stage) in stages.iter().enumerate().rev() {
            let output = stage.output();
            let mut needs = Vec::new();
            for (reader, other) in stages.iter().enumerate() {
                for input in other.inputs().iter().filter(|input| input.slot.buffer == output.slot.buffer) {
                    let lines_up = (input.slot, input.pitch) == (output.slot, output.pitch);
                    (reader > at && lines_up && other.rows.input <= stage.rows.output).then_some(())?;
                    let [stride, padding, reach] =
                        [other.rows.stride, other.rows.padding, other.rows.reach()].map(i64::from);
                    let Line { rate, end, .. } = lines[reader];
                    let (first, end) = ((end - rate) * stride - padding, (end - 1) * stride - padding + reach);
                    needs.push(Line { rate: rate * stride, first, end, last_reader: reader });
                }
            }
            if at < last {
                let (&Line { rate, last_reader, .. }, end) = (needs.last()?, needs.iter().map(|need| need.end).max()?);
                needs.iter().all(|need| need.rate == rate).then_some(())?;
                let first = needs.iter().map(|need| need.first).fold(end - rate, i64::min);
                lines[at] = Line { rate, first, end, last_reader };
            }
            (lines[at].rate < stage.rows.output.into()).then_some(())?;
        }
        Some(Self { stages, lines })
    }

    pub fn passes(&self) -> RangeInclusive<i64> {
        let last = self.lines.len() - 1;
        let first = self.lines.iter().map(|line| (-line.end).div_euclid(line.rate) + 1).fold(0, i64::min);
        first..=(i64::from(self.stages[last].rows.output) - 1) / self.lines[last].rate
    }

    /// The stage in whose line buffer the rows of `buffer` lie, unless that exists whole.
    pub fn line_of(&self, buffer: BufferId) -> Option<usize> {
        self.stages[..self.stages.len() - 1].iter().position(|stage| stage.output().slot.buffer == buffer)
    }

    /// The size of a stage's line buffer.
    pub fn line_bytes(&self, at: usize) -> usize {
        (self.lines[at].end - self.lines[at].first) as usize * self.stages[at].output().pitch
    }

    /// The calls of one pass, in order.
    pub fn pieces(&self, pass: i64) -> Vec<Piece> {
        let offset = |rows: &Rows, row: u32, pass: i64| {
            let first =
                self.line_of(rows.slot.buffer).map_or(0, |at| self.lines[at].first + pass * self.lines[at].rate);
            (i64::from(row) - first) as isize * rows.pitch as isize
        };
        let mut pieces = Vec::new();
        for (at, stage) in self.stages.iter().enumerate() {
            let rows = self.rows(at, pass);
            if !rows.is_empty() {
                let (part, skipped) = stage.rows.part(rows.clone());
                let inputs = stage.inputs().iter().map(|input| offset(input, skipped, pass));
                let offsets = inputs.chain([offset(&stage.output(), rows.start, pass)]).collect();
                pieces.push(Piece { stage: at, shape: Shape::of(part), offsets });
            }
        }
        for (at, (stage, line)) in self.stages.iter().zip(&self.lines).enumerate() {
            let kept = (line.first + (pass + 1) * line.rate).max(0) as u32..self.rows(at, pass).end;
            if !kept.is_empty() && pass < *self.passes().end() {
                let shape = Shape::Carry { bytes: kept.len() * stage.output().pitch };
                let offsets = [pass, pass + 1].map(|pass| offset(&stage.output(), kept.start, pass)).into();
                pieces.push(Piece { stage: at, shape, offsets });
            }
        }
        pieces
    }

    /// About how far before `input` the chain's output must start, to stay clear of the rows that are yet to be read.
    pub fn estimated_lead(&self, input: BufferId) -> usize {
        let (last, mut lead) = (self.stages.len() - 1, 0);
        for (at, stage) in self.stages.iter().enumerate() {
            for rows in stage.inputs().iter().filter(|rows| rows.slot.buffer == input) {
                for pass in self.passes() {
                    let written = self.rows(last, pass).end as usize * self.stages[last].output().pitch;
                    let next = self.rows(at, pass + i64::from(at < last));
                    if next.start < stage.rows.output {
                        lead = lead.max(written.saturating_sub(stage.rows.part(next).1 as usize * rows.pitch));
                    }
                }
            }
        }
        lead
    }

    /// The rows that a stage computes on a pass.
    fn rows(&self, at: usize, pass: i64) -> Range<u32> {
        let (line, height) = (&self.lines[at], self.stages[at].rows.output);
        let end = |pass: i64| (line.end + pass * line.rate).clamp(0, height.into()) as u32;
        end(pass - 1)..end(pass)
    }
}
