//! The plain convolution.

use tinwork::kernels::Conv;

use super::Choice;

/// Prices the plain kernel, which pays for each product, each tap and each result.
pub(super) fn estimate(choice: &mut Choice<'_>) {
    let Some(conv) = choice.plain::<Conv>() else { return };
    let results = u64::from(conv.window.pixels()) * u64::from(conv.outputs());
    choice.plain.cost = 8 * conv.macs() + results * (30 * u64::from(conv.window.taps()) + 80);
}
