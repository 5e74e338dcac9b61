//! Runs a chain of layers band by band, so that the tensors between them never exist whole.
//!
//! Each band of a layer is a window of its plain call, for which kernels are offered as for any other. Between layers
//! the rows lie in linear line buffers, and a copy carries to the front those that the next band needs again. Passes
//! that differ only in their addresses become a repeat; those at the edges are written out.

mod chain;
mod stage;

use std::{collections::HashMap, rc::Rc};

pub(super) use chain::Chain;
use chain::{Piece, Shape};
pub(super) use stage::Stage;
use tinwork::{
    kernels::Axis,
    schedule::{FlowKind, Region},
};

use super::{BufferId, Buffers, Call, Routine, Slot, Task, Work, streams::copy};
use crate::{Options, Result, kernels::Menu};

/// The kernels for a piece of some shape, over operands that stand in for those of any pass.
pub(super) struct Template {
    pub menu: Menu,
    operands: Vec<Slot>,
}

/// Makes the tasks of chains. It keeps the kernels offered for each band, since proving them exact takes time.
pub(super) struct Bands<'a> {
    plain: &'a Routine,
    options: &'a Options,
    templates: HashMap<(usize, Shape), Rc<Template>>,
}

impl<'a> Bands<'a> {
    pub fn new(plain: &'a Routine, options: &'a Options) -> Self {
        Self { plain, options, templates: HashMap::new() }
    }

    /// The kernels for a band from the middle of a stage.
    pub fn typical(&mut self, chain: &Chain<'_>, at: usize, buffers: &mut Buffers) -> Result<Rc<Template>> {
        let (stage, height) = (chain.stages[at], chain.lines[at].rate as u32);
        let first = (stage.rows.output - height) / 2;
        self.template(stage, Shape::of(stage.rows.part(first..first + height).0), buffers)
    }

    /// Appends the tasks of `chain`, with for each stage the variant that has this number in a [typical](Self::typical)
    /// band. Returns how far before `input` the output must start, if it is to lie over it.
    pub fn append(
        &mut self,
        routine: &mut Routine,
        chain: &Chain<'_>,
        variants: &[usize],
        input: Option<BufferId>,
        buffers: &mut Buffers,
    ) -> Result<usize> {
        let (plain, last) = (self.plain, chain.stages.len() - 1);
        let origin = |at: usize| plain.tasks[chain.stages[at].task].origin.clone();
        let passes: Vec<_> = chain.passes().map(|pass| chain.pieces(pass)).collect();
        // A line buffer that is first written inside a repeat would be taken for one that no pass leaves to the next.
        let carries = chain.lines.iter().any(|line| line.carried_rows() > 0);
        let written_out = if carries { (1 - chain.passes().start()) as usize } else { 0 };
        let mut overlap = Overlap { input, output: chain.stages[last].output().slot.buffer, written: 0, lead: 0 };
        let (mut lines, mut done) = (Vec::<Slot>::new(), 0);
        while done < passes.len() {
            // A buffer that carries nothing is a new one on each pass, so that its room is free in between.
            let line = |at: usize| match lines.get(at).filter(|_| chain.lines[at].carried_rows() > 0) {
                Some(kept) => *kept,
                None => buffers.add(Region::Arena, &format!("rows of {}", origin(at).name), chain.line_bytes(at)),
            };
            lines = (0..last).map(line).collect();
            let count = if done < written_out { 1 } else { alike(&passes[done..]) };
            let mut body = Vec::new();
            for (piece, next) in passes[done].iter().zip(&passes[done + usize::from(count > 1)]) {
                let stage = chain.stages[piece.stage];
                let template = self.template(stage, piece.shape, buffers)?;
                let (variant, operands) = match piece.shape {
                    Shape::Carry { .. } => (template.menu.cheapest(), vec![stage.output(); 2]),
                    Shape::Band { .. } => {
                        let typical = self.typical(chain, piece.stage, buffers)?;
                        (template.menu.nearest(&typical.menu, variants[piece.stage]), stage.operands.clone())
                    }
                };
                let slots = operands.iter().zip(piece.offsets.iter().zip(&next.offsets)).map(|(rows, (now, next))| {
                    let start = chain.line_of(rows.slot.buffer).map_or(rows.slot, |at| lines[at]);
                    Slot { advance: next - now, ..start.plus(*now) }
                });
                let calls = template.calls(variant, &slots.collect::<Vec<_>>(), count as u32, buffers);
                body.extend(calls.into_iter().map(|call| Task { origin: origin(piece.stage), work: Work::Call(call) }));
            }
            (0..count).for_each(|pass| body.iter().for_each(|task| overlap.follow(task, pass)));
            if count > 1 {
                let target = plain.unused_label(routine.tasks.len());
                let repeat = Work::Flow { kind: FlowKind::Repeat, target, count: count as u32, flag: None };
                body.insert(0, Task { origin: origin(0), work: Work::Label(target) });
                body.push(Task { origin: origin(last), work: repeat });
            }
            routine.tasks.extend(body);
            done += count;
        }
        Ok(overlap.lead as usize)
    }

    fn template(&mut self, stage: &Stage, shape: Shape, buffers: &mut Buffers) -> Result<Rc<Template>> {
        if let Some(template) = self.templates.get(&(stage.task, shape)) {
            return Ok(Rc::clone(template));
        }
        // The advance makes a stand-in no better aligned than any row is.
        let mut stand_in = |rows: &stage::Rows, bytes: usize| match rows.pitch {
            0 => rows.slot,
            pitch => Slot { advance: (pitch | rows.slot.offset) as isize, ..buffers.add(Region::Arena, "", bytes) },
        };
        let call = match shape {
            Shape::Carry { bytes } => {
                let [from, to] = [(); 2].map(|()| stand_in(&stage.output(), bytes));
                copy(from, to, bytes, buffers)?
            }
            Shape::Band { output, input, padding } => {
                let part = Axis { output, input, padding, ..stage.rows };
                let operands = stage.operands.iter().enumerate();
                let operands = operands.map(|(at, rows)| stand_in(rows, rows.pitch * stage.height(at, &part)));
                stage.call(part, &operands.collect::<Vec<_>>(), buffers)?
            }
        };
        let (operands, label) = (call.slots.clone(), &self.plain.tasks[stage.task].origin.name);
        let template = Rc::new(Template { menu: Menu::wide(call, label, buffers, self.options), operands });
        self.templates.insert((stage.task, shape), Rc::clone(&template));
        Ok(template)
    }
}

impl Template {
    /// A variant's calls over `operands`, with scratch of their own.
    fn calls(&self, variant: usize, operands: &[Slot], passes: u32, buffers: &mut Buffers) -> Vec<Call> {
        let (mut calls, mut scratch) = (self.menu.pick(variant), HashMap::new());
        for call in &mut calls {
            call.passes = passes;
            for slot in &mut call.slots {
                match self.operands.iter().position(|own| own.buffer == slot.buffer) {
                    Some(at) if self.operands[at].advance != 0 => *slot = operands[at].plus(slot.offset as isize),
                    None if buffers[slot.buffer].region == Region::Arena => {
                        let fresh = || buffers.push(buffers[slot.buffer].clone()).buffer;
                        slot.buffer = *scratch.entry(slot.buffer).or_insert_with(fresh);
                    }
                    _ => {}
                }
            }
        }
        calls
    }
}

/// How many passes from the first on make the same calls, at addresses that move evenly.
fn alike(passes: &[Vec<Piece>]) -> usize {
    let follows = |(count, pass): &(usize, &Vec<Piece>)| {
        let is_in_line = |((first, second), piece): ((&Piece, &Piece), &Piece)| {
            let expected = first.offsets.iter().zip(&second.offsets).map(|(a, b)| a + (b - a) * *count as isize);
            (first.stage, first.shape) == (piece.stage, piece.shape) && expected.eq(piece.offsets.iter().copied())
        };
        pass.len() == passes[0].len() && passes[0].iter().zip(&passes[1]).zip(*pass).all(is_in_line)
    };
    1 + passes.iter().enumerate().skip(1).take_while(follows).count()
}

/// Follows the calls of a chain as they will run, to find how far its output must stay behind its input.
struct Overlap {
    input: Option<BufferId>,
    output: BufferId,
    /// The end of what has been written of the output.
    written: isize,
    lead: isize,
}

impl Overlap {
    fn follow(&mut self, task: &Task, pass: usize) {
        let (uses, start) = (task.uses(), |slot: Slot| slot.offset as isize + slot.advance * pass as isize);
        let writes = uses.iter().filter(|used| used.slot.buffer == self.output);
        for read in uses.iter().filter(|used| Some(used.slot.buffer) == self.input) {
            let reaches = writes.clone().map(|write| start(write.slot) + write.span.clearance(&read.span) as isize);
            self.lead = self.lead.max(reaches.fold(self.written, isize::max) - start(read.slot));
        }
        self.written = writes.map(|write| start(write.slot) + write.span.bytes as isize).fold(self.written, isize::max);
    }
}
