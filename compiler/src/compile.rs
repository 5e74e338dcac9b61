//! The passes in their one order: simplify, lower, choose, place, pack.

use std::{collections::HashMap, sync::Arc};

use tinwork::schedule::{ALIGNMENT, Flow, FlowKind, Operand, Schedule};

use crate::{
    Action, AlignedBytes, Compiled, CompiledFunction, CompiledPort, CompiledStep, Error, Graph, Optimize, Options,
    Result, emit, ensure,
    graph::Constant,
    kernels, passes,
    plan::{self, Budget, Buffers, Dense, Layout, Lowering, Routine, Work},
};

/// Compiles `graph`. The same graph and options always give the same bytes.
pub fn compile(graph: &Graph, options: &Options) -> Result<Compiled> {
    ensure!(!graph.functions.is_empty(), "the graph has no function");
    let (mut buffers, mut plain) = (Buffers::default(), Vec::new());
    for (position, function) in graph.functions.iter().enumerate() {
        ensure!(graph.position(function.name())? == position, "two functions are called {:?}", function.name());
        let mut routine = Lowering::function(options, &mut buffers, &passes::simplify(function, options)?)?;
        plan::make_views(&mut routine, &buffers, &options.settings);
        if !options.settings.plain {
            plan::stream_in_place(&mut routine, &mut buffers)?;
        }
        plain.push(routine);
    }
    let routines = choose(&plain, &mut buffers, options)?;
    let compiled = assemble(graph, routines, buffers, options)?;
    kernels::requests::check(&compiled)?;
    match options.settings.ram {
        Some(limit) if compiled.ram() > limit => {
            let peak = compiled.peak().map_or("the inputs", |step| &compiled.steps[step].label).into();
            Err(Error::DoesNotFit { need: compiled.ram(), limit, peak })
        }
        _ => Ok(compiled),
    }
}

/// Gives routines of plain calls their kernels: the fastest that leave the arena about as it is, unless RAM is limited or
/// favoured.
fn choose(plain: &[Routine], buffers: &mut Buffers, options: &Options) -> Result<Vec<Routine>> {
    let (settings, mut usual, mut for_speed) = (&options.settings, plain.to_vec(), options.clone());
    for_speed.settings.optimize = Optimize::Speed;
    usual.iter_mut().try_for_each(|routine| kernels::choose(routine, buffers, &for_speed))?;
    if settings.plain || settings.ram.is_none() && settings.optimize == Optimize::Speed {
        return Ok(usual);
    }
    let reset = reset(options, buffers)?;
    let state = plan::place(&[&usual[..], &[reset]].concat(), buffers, settings.core)?.limits.state as usize;
    let granule = if state > 0 { ALIGNMENT } else { 1 };
    let budget = Budget { state, arena: settings.ram.map(|ram| ram.saturating_sub(state) / granule * granule) };
    plain.iter().zip(usual).map(|(plain, usual)| plan::fit(plain, usual, budget, buffers, options)).collect()
}

/// Places and packs routines, which are those of the graph's functions if it has any.
pub(crate) fn assemble(
    graph: &Graph,
    mut routines: Vec<Routine>,
    mut buffers: Buffers,
    options: &Options,
) -> Result<Compiled> {
    routines.push(reset(options, &mut buffers)?);
    let layout = plan::place(&routines, &buffers, options.settings.core)?;
    let (mut steps, mut functions) = (Vec::new(), Vec::new());
    for (position, routine) in routines.iter().enumerate() {
        let schedule = append_steps(&mut steps, routine, &layout, &buffers);
        let port =
            |dense: &Dense| CompiledPort::new(dense.ty.clone(), layout.operand(&buffers, dense.slot, dense.bytes()));
        let (inputs, outputs) = (routine.inputs.iter().map(port).collect(), routine.outputs.iter().map(port).collect());
        functions.push(
            CompiledFunction { name: String::new(), inputs, outputs, schedule }.named(graph.functions.get(position)),
        );
    }
    let reset = functions.pop().map(|reset| reset.schedule).unwrap_or_default();
    let Layout { limits, constants, placements, .. } = layout;
    let metadata = kernels::requests::record(graph.metadata.clone(), &steps, &options.settings);
    let mut compiled = Compiled {
        image: AlignedBytes::default(),
        settings: options.settings.clone(),
        limits,
        constants,
        functions,
        reset,
        steps,
        placements,
        description: graph.description.clone(),
        metadata,
    };
    compiled.steps.iter().try_for_each(|step| step.check(&limits))?;
    compiled.image = emit::image(&compiled);
    Ok(compiled)
}

/// The routine that gives each variable its initial value. One that starts uniform takes a single element of flash.
fn reset(options: &Options, buffers: &mut Buffers) -> Result<Routine> {
    let variables: Vec<_> = buffers.variables().cloned().collect();
    Lowering::routine(options, buffers, "reset", |plan| {
        for (state, initial) in variables.into_iter().filter(|(state, _)| state.elements() > 0) {
            let first = &initial[..state.dtype.size()];
            let constant = match initial.chunks(first.len()).all(|element| element == first) {
                true => Constant { ty: state.shaped([]), bytes: first.into() },
                false => Constant { ty: state.ty.clone(), bytes: initial.clone() },
            };
            let from = plan.constant_tensor(&constant).view().broadcast(&state.shape);
            plan.copy(&from, &state.view())?;
        }
        Ok(Default::default())
    })
}

fn append_steps(steps: &mut Vec<CompiledStep>, routine: &Routine, layout: &Layout, buffers: &Buffers) -> Schedule {
    let (start, mut loop_limit) = (steps.len(), 0_u32);
    let labels = routine.tasks.iter().zip(routine.steps_before()).filter_map(|(task, before)| match task.work {
        Work::Label(label) => Some((label, (start + before) as u32)),
        _ => None,
    });
    let labels: HashMap<_, _> = labels.collect();
    for task in &routine.tasks {
        let (action, cost, notes) = match &task.work {
            Work::Label(_) => continue,
            Work::Call(call) => {
                let action = Action::Call { kernel: Arc::clone(&call.kernel), passes: call.passes };
                (action, call.cost * u64::from(call.passes), call.notes.clone())
            }
            Work::Flow { kind, target, count, .. } => {
                loop_limit = loop_limit.saturating_add(if *kind == FlowKind::Loop { *count } else { 0 });
                let target = labels.get(target).copied().unwrap_or(u32::MAX);
                (Action::Flow(Flow { kind: *kind, target, count: *count }), 0, Vec::new())
            }
        };
        let operands: Vec<Operand> =
            task.uses().iter().map(|used| layout.operand(buffers, used.slot, used.span.bytes as usize)).collect();
        let plan::Origin { name: label, operator, location } = (*task.origin).clone();
        let decision = if let Work::Call(call) = &task.work { call.decision.clone() } else { None };
        steps.push(CompiledStep { label, operator, location, action, operands, cost, notes, decision });
    }
    Schedule { start: start as u32, end: steps.len() as u32, loop_limit }
}
