//! Folds a sum into the layer that computes one of its inputs.

use std::collections::HashMap;

use tinwork::{
    kernels::{Add, Clamp, Gemm, GemmAdd},
    schedule::Region,
};

use crate::{
    KernelOption, Settings,
    plan::{Buffers, Call, Routine, Task, Work},
};

/// The cycles that the sum takes for each element, once it is part of the tile.
const CYCLES: u64 = 6;

/// Makes one step of each layer and the sum that follows it, where nothing else needs the layer's result.
pub(super) fn fuse(routine: &mut Routine, buffers: &Buffers, settings: &Settings) {
    let mut uses = HashMap::new();
    let ports = routine.inputs.iter().chain(&routine.outputs).map(|port| port.slot);
    for slot in routine.tasks.iter().flat_map(|task| task.uses()).map(|used| used.slot).chain(ports) {
        *uses.entry(slot.buffer).or_insert(0) += 1;
    }
    // A step that the user asks something of stays a step.
    let is_free = |task: &Task| {
        !settings.steps.contains_key(&task.origin.name) && !settings.kernel_options.contains(&KernelOption::TraceSpans)
    };
    for task in std::mem::take(&mut routine.tasks) {
        if let Some(previous) = routine.tasks.last_mut().filter(|previous| is_free(previous) && is_free(&task))
            && let (Work::Call(layer), Work::Call(sum)) = (&mut previous.work, &task.work)
            && let Some(fused) = fused(layer, sum)
            && uses[&layer.slots[4].buffer] == 2
            && buffers[layer.slots[4].buffer].region == Region::Arena
        {
            *layer = fused;
        } else {
            routine.tasks.push(task);
        }
    }
}

fn fused(layer: &Call, sum: &Call) -> Option<Call> {
    let (gemm, add) = (*layer.kernel::<Gemm>().filter(|gemm| GemmAdd::takes(gemm))?, sum.kernel::<Add>()?);
    let (window, side) = (gemm.patches.window, sum.slots[..2].iter().position(|slot| *slot == layer.slots[4])?);
    let (elements, other, output) = (window.output_extent(gemm.channels), sum.slots[1 - side], sum.slots[2]);
    let is_one_row = add.counts == [1, 1, 1, elements] && add.strides.iter().all(|strides| strides[3] == 1);
    let is_dense = window.pixels() * gemm.channels == elements && is_one_row;
    let saturates = add.clamp == Clamp { min: i8::MIN.into(), max: i8::MAX.into() } && add.shift == GemmAdd::SHIFT;
    // Parts of one buffer have their places already, which need not suit one step that uses both.
    let is_apart = output.buffer != layer.slots[0].buffer && output.buffer != other.buffer;
    (is_dense && saturates && is_apart && layer.passes == sum.passes && layer.slots[4].advance == 0).then(|| Call {
        kernel: std::sync::Arc::new(GemmAdd {
            gemm,
            factors: [add.factors[side], add.factors[1 - side]],
            offset: add.offset,
        }),
        slots: [&layer.slots[..4], &[output, other]].concat(),
        cost: layer.cost + CYCLES * u64::from(elements),
        ..layer.clone()
    })
}
