//! Operators that decide what runs: branches and loops.

use std::sync::Arc;

use tinwork::tensor::DType;

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::{Function, MAX_NESTING, TensorType},
    plan::{Dense, Lowering},
};

operators! {
    /// Runs one of two functions on `arguments`. Both give results of the same types.
    pub struct If as branch(condition: Value, arguments: &[Value]) -> Vec<Value> {
        /// Runs if `condition`, one bool, is true. Leave it out to do nothing.
        pub then: Option<Arc<Function>>,
        /// Runs if `condition` is false. Leave it out to do nothing.
        pub otherwise: Option<Arc<Function>>,
    }

    /// Replaces the `carried` values by the results of `body` for as long as `condition` holds, and gives their last.
    pub struct While as loop_while(carried: &[Value]) -> Vec<Value> {
        /// Takes the carried values and gives one bool. It runs before each pass.
        pub condition: Arc<Function>,
        /// Takes the carried values and gives their next, of the same types. Leave it out to do nothing.
        pub body: Option<Arc<Function>>,
        /// A run fails once its loops have together taken more passes than the sum of their limits.
        pub limit: u32 = 1_000_000,
    }
}

impl Operator for If {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let types: Vec<_> = inputs.iter().map(|input| input.ty.clone()).collect();
        ensure_flag(&types[..1])?;
        let results = results_of("then", self.then.as_deref(), &types[1..])?;
        let others = results_of("otherwise", self.otherwise.as_deref(), &types[1..])?;
        ensure_same(["`otherwise` gives", "`then` gives"], &others, &results)?;
        Ok(results)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let arguments: Vec<_> = inputs.iter().skip(1).cloned().collect();
        let run = |plan: &mut Lowering<'_>, function: &Option<Arc<Function>>| {
            let Some(function) = function else { return Ok(()) };
            let results = plan.inline(function, &arguments)?;
            results.iter().zip(outputs).try_for_each(|(result, output)| plan.copy_dense(result, output))
        };
        if let Some(condition) = plan.known(&inputs[0]) {
            return run(plan, if condition.bytes[0] != 0 { &self.then } else { &self.otherwise });
        }
        let (otherwise, end) = (plan.new_label(), plan.new_label());
        plan.branch_unless(inputs[0].slot, otherwise)?;
        run(plan, &self.then)?;
        if self.otherwise.is_some() {
            plan.jump(end)?;
        }
        plan.mark(otherwise)?;
        run(plan, &self.otherwise)?;
        plan.mark(end)
    }

    fn is_foldable(&self) -> bool {
        false
    }
}

impl Operator for While {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let carried: Vec<_> = inputs.iter().map(|input| input.ty.clone()).collect();
        ensure_flag(&results_of("condition", Some(&self.condition), &carried)?)?;
        let next = results_of("body", self.body.as_deref(), &carried)?;
        ensure_same(["`body` gives", "the loop carries"], &next, &carried)?;
        Ok(carried)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        // A value that the body hands on unchanged stays where it is, which may be in flash.
        let changes = |at: usize| self.body.iter().any(|body| body.outputs()[at].value != body.inputs()[at].value);
        let (changing, steady): (Vec<_>, Vec<_>) = (0..outputs.len()).partition(|at| changes(*at));
        let mut carried: Vec<_> = inputs.iter().cloned().collect();
        for at in changing.iter().copied() {
            plan.copy_dense(&inputs[at], &outputs[at])?;
            carried[at] = outputs[at].clone();
        }

        let (top, end) = (plan.new_label(), plan.new_label());
        plan.mark(top)?;
        let flag = plan.inline(&self.condition, &carried)?[0].slot;
        plan.branch_unless(flag, end)?;
        if let Some(body) = &self.body {
            let mut next = plan.inline(body, &carried)?;
            // A value that moves to another position is set aside before anything overwrites it.
            for at in changing.iter().copied() {
                if changing.iter().any(|other| carried[*other].slot == next[at].slot) {
                    let aside = plan.temporary(next[at].ty.clone());
                    plan.copy_dense(&next[at], &aside)?;
                    next[at] = aside;
                }
            }
            changing.iter().try_for_each(|at| plan.copy_dense(&next[*at], &carried[*at]))?;
        }
        plan.loop_back(top, self.limit)?;
        plan.mark(end)?;
        steady.into_iter().try_for_each(|at| plan.copy_dense(&inputs[at], &outputs[at]))
    }

    fn is_foldable(&self) -> bool {
        false
    }
}

/// The types that the function in `attribute` gives for `arguments`.
fn results_of(attribute: &str, function: Option<&Function>, arguments: &[TensorType]) -> Result<Vec<TensorType>> {
    let Some(function) = function else { return Ok(Vec::new()) };
    ensure!(function.nesting() < MAX_NESTING, "`{attribute}` nests more than the limit of {MAX_NESTING} functions");
    let type_of = |value| function.value(value).ty.clone();
    let taken: Vec<_> = function.inputs().iter().map(|input| type_of(input.value)).collect();
    ensure_same([&format!("`{attribute}` takes"), "it is given"], &taken, arguments)?;
    Ok(function.outputs().iter().map(|output| type_of(output.value)).collect())
}

fn ensure_flag(types: &[TensorType]) -> Result<()> {
    let is_flag = matches!(types, [flag] if flag.dtype == DType::Bool && flag.elements() == 1);
    let found: Vec<_> = types.iter().map(TensorType::to_string).collect();
    ensure!(is_flag, "its `condition` must be one bool, not ({})", found.join(", "));
    Ok(())
}

fn ensure_same([this, that]: [&str; 2], these: &[TensorType], those: &[TensorType]) -> Result<()> {
    ensure!(these.len() == those.len(), "{this} {} values, but {that} {}", these.len(), those.len());
    for (position, (a, b)) in these.iter().zip(those).enumerate() {
        ensure!(
            a.shape == b.shape,
            "{this} {a} as value {position}, but {that} {b}; sizes must be known when compiling, so give it a fixed shape"
        );
        ensure!(a.element == b.element, "{this} {} as value {position}, but {that} {}", a.element, b.element);
    }
    Ok(())
}
