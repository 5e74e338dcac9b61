//! Prices the plain integer kernels that have no variants, from modelled Cortex-M4 cycles of linked layers.

use tinwork::kernels::{
    Bilinear, Conversion, Convert, Lookup, LstmCell, Ramp, Reduce, Sigmoid, Softmax, Svdf, WideSoftmax,
};

use super::Choice;

/// The cycles of a step that does nothing.
const STEP: u64 = 150;

pub(super) fn estimate(choice: &mut Choice<'_>) {
    let times = |counts: &[u32], each: u64| counts.iter().fold(each, |cycles, count| cycles * u64::from(*count));
    let conversion = |it: Convert| match it.conversion {
        Conversion::Cast | Conversion::Dequantize => 9,
        Conversion::Quantize => 17,
        Conversion::Requantize => 24,
    };
    let estimates = [
        choice.plain().map(|it: Lookup| times(&[it.count], 4)),
        choice.plain().map(|it: Convert| times(&[it.count], conversion(it))),
        choice.plain().map(|it: Ramp| times(&[it.count], 50)),
        choice.plain().map(|it: Sigmoid| times(&[it.count], 28)),
        choice.plain().map(|it: Softmax| times(&[it.rows], 130 + times(&[it.depth], 42))),
        choice.plain().map(|it: WideSoftmax| times(&[it.rows], 80 + times(&[it.depth], 60))),
        (choice.plain().filter(|it: &Reduce| !it.dtype.is_float()))
            .map(|it| times(&[it.lanes.outer, it.lanes.inner], 30 + times(&[it.lanes.depth], 4))),
        (choice.plain().filter(|it: &LstmCell| !it.dtype.is_float())).map(|it| times(&[it.batch, it.units], 130)),
        (choice.plain().filter(|it: &Svdf| !it.dtype.is_float()))
            .map(|it| times(&[it.batch, it.units], 35 + times(&[it.rank], 8 + times(&[it.memory], 4)))),
        (choice.plain().filter(|it: &Bilinear| !it.dtype.is_float()))
            .map(|it| times(&[it.rows, it.columns], 70 + times(&[it.channels], 26))),
    ];
    if let Some(cycles) = estimates.into_iter().flatten().next() {
        choice.plain.cost = STEP + cycles;
    }
}
