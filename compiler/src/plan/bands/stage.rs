//! Plain calls that can compute any of their output rows by themselves.

use std::collections::HashMap;

use tinwork::kernels::{Axis, Binary, Conv, Lookup, Pool, Window};

use crate::{
    Result,
    plan::{BufferId, Buffers, Call, Routine, Slot, Work},
};

/// A plain call, seen as rows.
#[derive(Clone)]
pub(crate) struct Stage {
    /// Its position in the routine.
    pub task: usize,
    /// Which input rows each output row needs.
    pub rows: Axis,
    /// The inputs, and last the output.
    pub operands: Vec<Rows>,
    kernel: RowKernel,
}

/// An operand of a [`Stage`].
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub slot: Slot,
    /// The bytes from one row to the next, or 0 if every output row needs the whole operand.
    pub pitch: usize,
}

#[derive(Clone, Copy)]
enum RowKernel {
    Conv(Conv),
    Pool(Pool),
    Lookup(Lookup),
    /// With the axis of the walk that the rows divide.
    Binary(Binary, usize),
}

impl Stage {
    /// The stage of each task that is one.
    pub fn all(routine: &Routine) -> Vec<Option<Self>> {
        // An elementwise call has no rows of its own, and takes those of its inputs.
        let mut heights = HashMap::new();
        let stages = routine.tasks.iter().enumerate().map(|(index, task)| {
            let Work::Call(call) = &task.work else { return None };
            let stage = Self::new(index, call, &heights)?;
            heights.entry(call.slots[0].buffer).or_insert(stage.rows.input);
            heights.insert(stage.output().slot.buffer, stage.rows.output);
            Some(stage)
        });
        stages.collect()
    }

    fn new(task: usize, call: &Call, heights: &HashMap<BufferId, u32>) -> Option<Self> {
        let height = || call.slots.iter().find_map(|slot| heights.get(&slot.buffer).copied());
        let bytes = |elements: u32, size: usize| elements as usize * size;
        let (kernel, rows, pitches) = if let Some(conv) = call.kernel::<Conv>() {
            let (rows, size) = (conv.window.rows, conv.arithmetic.dtypes()[0].size());
            let pitches = vec![bytes(rows.input_pitch, size), 0, 0, 0, bytes(rows.output_pitch, conv.output.size())];
            (RowKernel::Conv(*conv), rows, pitches)
        } else if let Some(pool) = call.kernel::<Pool>() {
            let rows = pool.window.rows;
            let pitches = [rows.input_pitch, rows.output_pitch].map(|pitch| bytes(pitch, pool.dtype.size()));
            (RowKernel::Pool(*pool), rows, pitches.into())
        } else if let Some(lookup) = call.kernel::<Lookup>() {
            let height = height().filter(|height| lookup.count.is_multiple_of(*height))?;
            let pitch = lookup.count.checked_div(height)? as usize;
            (RowKernel::Lookup(*lookup), Axis::pointwise(height, 0, 0), vec![pitch, 0, pitch])
        } else {
            let binary = call.kernel::<Binary>()?;
            let axis = binary.counts.iter().position(|count| *count > 1)?;
            let height = height().filter(|height| binary.counts[axis].is_multiple_of(*height))?;
            let operands = [
                (binary.left.strides, binary.dtype),
                (binary.right.strides, binary.dtype),
                (binary.output, binary.result),
            ];
            let pitches = operands.iter().map(|(strides, dtype)| {
                Some(usize::try_from(strides[axis]).ok()? * bytes(binary.counts[axis] / height, dtype.size()))
            });
            (RowKernel::Binary(*binary, axis), Axis::pointwise(height, 0, 0), pitches.collect::<Option<_>>()?)
        };

        let operands: Vec<_> =
            call.slots.iter().zip(pitches).map(|(slot, pitch)| Rows { slot: *slot, pitch }).collect();
        let stage = Self { task, rows, operands, kernel };
        let rows_are_apart = call.uses().enumerate().all(|(operand, used)| match stage.operands[operand].pitch {
            0 => !used.writes(),
            pitch => used.span.bytes as usize <= pitch * stage.height(operand, &rows),
        });
        let sees_input = rows.padding < rows.reach() && rows.part(rows.output - 1..rows.output).0.input > 0;
        (call.passes == 1 && rows_are_apart && sees_input).then_some(stage)
    }

    pub fn inputs(&self) -> &[Rows] {
        &self.operands[..self.operands.len() - 1]
    }

    pub fn output(&self) -> Rows {
        self.operands[self.operands.len() - 1]
    }

    /// The rows that an operand has in a part of the layer.
    pub fn height(&self, operand: usize, part: &Axis) -> usize {
        (if operand < self.inputs().len() { part.input } else { part.output }) as usize
    }

    /// The plain call for a part of the layer.
    pub fn call(&self, rows: Axis, operands: &[Slot], buffers: &mut Buffers) -> Result<Call> {
        let share = |count: u32| count / self.rows.output * rows.output;
        match self.kernel {
            RowKernel::Conv(conv) => {
                Call::new(Conv { window: Window { rows, ..conv.window }, ..conv }, operands, 1, buffers)
            }
            RowKernel::Pool(pool) => {
                Call::new(Pool { window: Window { rows, ..pool.window }, ..pool }, operands, 1, buffers)
            }
            RowKernel::Lookup(lookup) => Call::new(Lookup { count: share(lookup.count) }, operands, 1, buffers),
            RowKernel::Binary(mut binary, axis) => {
                binary.counts[axis] = share(binary.counts[axis]);
                Call::new(binary, operands, 1, buffers)
            }
        }
    }
}
