//! Checks what was asked of labelled steps, and records their options for the device.

use std::collections::{BTreeMap, BTreeSet};

use tinwork::schedule::Marks;

use crate::{
    Compiled, CompiledStep, Decision, KernelOption, Result, Settings, StepSettings, bail, ensure, error::choices,
};

/// Fails if a request that is required names no step, or one that cannot comply.
pub(crate) fn check(compiled: &Compiled) -> Result<()> {
    let decided = || compiled.steps.iter().filter_map(|step| Some((step, step.decision.as_deref()?)));
    for (label, request) in compiled.settings.steps.iter().filter(|(_, request)| request.is_required) {
        let (steps, decisions): (Vec<_>, Vec<_>) = decided().filter(|(step, _)| step.label == *label).unzip();
        let Some(step) = steps.first() else {
            bail!(
                "the model has no step labelled {label:?}; {}",
                choices(label, decided().map(|(step, _)| &*step.label))
            )
        };
        complies(request, &decisions, &compiled.settings)
            .map_err(|error| error.at(label, &step.operator, &step.location))?;
    }
    Ok(())
}

/// A node can take several steps. It is enough that one of them complies.
fn complies(request: &StepSettings, decisions: &[&Decision], settings: &Settings) -> Result<()> {
    let allowed: BTreeSet<_> = decisions.iter().flat_map(|decision| &decision.allowed).copied().collect();
    if let Some(option) = request.options.difference(&allowed).next() {
        bail!("its kernel does not allow {}; it allows {}", option.name(), KernelOption::list(&allowed));
    }
    let widest = decisions.iter().map(|decision| &decision.variants).max_by_key(|variants| variants.len());
    if let Some((tuning, variants)) = request.tuning.zip(widest) {
        let table: Vec<_> =
            variants.iter().enumerate().map(|(number, variant)| format!("\n  {number}: {variant}")).collect();
        let (core, last) = (settings.core, variants.len() - 1);
        ensure!(tuning <= last, "it has no variant {tuning}; on {core} the range is 0 to {last}:{}", table.concat());
    }
    Ok(())
}

/// The model's metadata, with the [`Marks`] of these steps.
pub(crate) fn record(
    mut metadata: BTreeMap<String, Vec<u8>>,
    steps: &[CompiledStep],
    settings: &Settings,
) -> Vec<(String, Vec<u8>)> {
    let mut mark = |key: &str, has: &dyn Fn(&CompiledStep) -> bool| {
        metadata.remove(key);
        if steps.iter().any(has) {
            let byte = |eight: &[CompiledStep]| eight.iter().rfold(0, |bits, step| (bits << 1) | u8::from(has(step)));
            metadata.insert(key.into(), steps.chunks(8).map(byte).collect());
        }
    };
    mark(Marks::REDUCED_PRECISION, &|step| step.decision.as_ref().is_some_and(|made| made.chosen().is_approximate));
    mark(Marks::TRACE_SPANS, &|step| settings.asks(&step.label, KernelOption::TraceSpans));
    metadata.into_iter().collect()
}
