//! One core's decisions about a graph: which kernels run, in what order, over which bytes.
//!
//! Operators add to a plan through [`Lowering`]. Copies that need not happen then become views, faster kernels replace
//! plain ones, and every buffer gets an offset. Where RAM is short, chains of layers run in bands.

mod bands;
mod budget;
mod evaluate;
mod lifetimes;
mod lowering;
mod pitches;
mod place;
mod slot;
mod streams;
mod task;
mod views;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use budget::{Budget, fit};
pub use evaluate::evaluate;
pub(crate) use lifetimes::{Spare, spare_bytes};
pub use lowering::{Lowering, Pass};
pub use place::Placement;
pub(crate) use place::{Layout, place};
pub use slot::{BufferId, Dense, Slot, View};
pub(crate) use streams::stream_in_place;
pub(crate) use task::{Alternative, Call, Origin, Task, Work};
pub use task::{AnyKernel, Label};
use tinwork::schedule::Region;
pub(crate) use views::make_views;

use crate::graph::TensorType;

/// Bytes that get one place in a region.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub region: Region,
    pub bytes: usize,
    /// The value that it holds or the node that works in it.
    pub name: String,
    /// The bytes of a constant.
    pub data: Option<Arc<[u8]>>,
}

/// The tasks of one function, or of the reset.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routine {
    pub tasks: Vec<Task>,
    pub inputs: Vec<Dense>,
    pub outputs: Vec<Dense>,
    /// For an output that several tasks write while they use up an input: how far before it the output must start.
    pub leads: BTreeMap<(BufferId, BufferId), usize>,
}

impl Routine {
    /// A label that the routine does not have, and another for each `number`.
    fn unused_label(&self, number: usize) -> Label {
        let labels = self.tasks.iter().map(|task| if let Work::Label(label) = task.work { label.0 } else { 0 });
        Label(labels.max().unwrap_or(0) + 1 + number)
    }

    /// For each task and for the end, the number of steps before it. A label is not a step.
    pub fn steps_before(&self) -> Vec<usize> {
        let mut counts = vec![0];
        for task in &self.tasks {
            counts.push(counts[counts.len() - 1] + usize::from(!matches!(task.work, Work::Label(_))));
        }
        counts
    }
}

/// The buffers of a whole program.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffers {
    all: Vec<Buffer>,
    /// Each variable's place and initial bytes, by key.
    variables: BTreeMap<String, (Dense, Arc<[u8]>)>,
}

impl Buffers {
    pub fn add(&mut self, region: Region, name: &str, bytes: usize) -> Slot {
        self.push(Buffer { region, bytes, name: name.into(), data: None })
    }

    pub fn dense(&mut self, region: Region, name: &str, ty: TensorType) -> Dense {
        Dense { slot: self.add(region, name, ty.bytes()), ty }
    }

    pub fn constant(&mut self, data: impl Into<Arc<[u8]>>) -> Slot {
        let data = data.into();
        self.push(Buffer { region: Region::Constants, bytes: data.len(), name: String::new(), data: Some(data) })
    }

    /// The constant bytes from `slot` on, if they are the same on every pass.
    pub fn data(&self, slot: Slot) -> Option<&[u8]> {
        self[slot.buffer].data.as_ref().filter(|_| slot.advance == 0)?.get(slot.offset..)
    }

    pub fn variables(&self) -> impl Iterator<Item = &(Dense, Arc<[u8]>)> {
        self.variables.values()
    }

    fn push(&mut self, buffer: Buffer) -> Slot {
        self.all.push(buffer);
        Slot { buffer: BufferId(self.all.len() - 1), offset: 0, advance: 0 }
    }
}

impl std::ops::Index<BufferId> for Buffers {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.all[id.0]
    }
}
