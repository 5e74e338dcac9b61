//! Pooling.

use tinwork::kernels::{DType, Pool, PoolBytes, Pooling};

use super::Choice;

/// Prices the plain kernel, and offers the one that takes four channels to a word.
pub(super) fn offer(choice: &mut Choice<'_>) {
    let Some(Pool { pooling, dtype, window, channels, clamp }) = choice.plain() else { return };
    let (pixels, taps) = (u64::from(window.pixels()), u64::from(window.taps()));
    let results = pixels * u64::from(channels);
    choice.plain.cost = results * (if channels < 4 { 12 * taps + 50 } else { 5 * taps + 30 });
    if dtype == DType::I8 && choice.tuned_core().is_some_and(|core| core.has_dsp()) {
        let finish = if pooling == Pooling::Max { 3 } else { 12 };
        let cost = pixels * 120 + results * (taps * 5 / 4 + finish);
        choice.offer("four channels to a word", |choice| {
            let operands = [choice.slot(0), choice.slot(1)];
            Ok(vec![choice.call(PoolBytes { pooling, window, channels, clamp }, &operands, cost)?])
        });
    }
}
