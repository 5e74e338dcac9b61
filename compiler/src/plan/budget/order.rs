//! Runs the branches of a graph in an order that keeps less alive.

use std::collections::{BTreeSet, HashMap};

use tinwork::schedule::Region;

use super::segments::Survey;
use crate::plan::{BufferId, Buffers, Routine, Task, Work};

/// The routine with its calls in whichever order has the lowest peak. One with flow steps stays as it is.
pub(super) fn reordered(routine: &Routine, buffers: &Buffers) -> Routine {
    let mut orders = vec![routine.clone()];
    if routine.tasks.iter().all(|task| matches!(task.work, Work::Call(_))) {
        let needs = dependencies(&routine.tasks);
        for order in [depth_first(&needs), hungriest_first(routine, &needs, buffers)] {
            orders.push(Routine {
                tasks: order.iter().map(|at| routine.tasks[*at].clone()).collect(),
                ..routine.clone()
            });
        }
    }
    orders.into_iter().min_by_key(|order| Survey::new(order, buffers).peak()).unwrap_or_default()
}

/// For each task, the earlier ones that it must follow: those that write a buffer that it uses, or use one that it writes.
fn dependencies(tasks: &[Task]) -> Vec<Vec<usize>> {
    let mut users: HashMap<BufferId, (Option<usize>, Vec<usize>)> = HashMap::new();
    let needs = tasks.iter().enumerate().map(|(at, task)| {
        let mut needs = BTreeSet::new();
        for used in task.uses() {
            let (writer, readers) = users.entry(used.slot.buffer).or_default();
            needs.extend(*writer);
            if used.writes() {
                needs.extend(readers.drain(..));
                *writer = Some(at);
            } else {
                readers.push(at);
            }
        }
        needs.into_iter().filter(|need| *need != at).collect()
    });
    needs.collect()
}

/// Depth first, starting with the branch that takes the most room beyond what it leaves behind.
fn hungriest_first(routine: &Routine, needs: &[Vec<usize>], buffers: &Buffers) -> Vec<usize> {
    let bytes = |at: usize, only_written: bool| -> usize {
        let uses = routine.tasks[at].uses().into_iter().filter(|used| used.writes() || !only_written);
        uses.filter(|used| buffers[used.slot.buffer].region == Region::Arena).map(|used| used.span.bytes as usize).sum()
    };
    let (mut needs, mut peaks) = (needs.to_vec(), Vec::<usize>::new());
    for (at, needs) in needs.iter_mut().enumerate() {
        needs.sort_by_key(|need| std::cmp::Reverse(peaks[*need] - bytes(*need, true)));
        peaks.push(needs.iter().map(|need| peaks[*need]).fold(bytes(at, false), usize::max));
    }
    depth_first(&needs)
}

/// Each task right after all that it needs, so that one branch ends before the next begins.
fn depth_first(needs: &[Vec<usize>]) -> Vec<usize> {
    let needed: BTreeSet<_> = needs.iter().flatten().collect();
    let mut stack: Vec<_> = (0..needs.len()).rev().filter(|at| !needed.contains(at)).collect();
    let (mut order, mut is_done) = (Vec::new(), vec![false; needs.len()]);
    while let Some(&at) = stack.last() {
        if let Some(need) = needs[at].iter().find(|need| !is_done[**need]) {
            stack.push(*need);
        } else {
            is_done[at] = true;
            order.extend(stack.pop());
        }
    }
    order
}
