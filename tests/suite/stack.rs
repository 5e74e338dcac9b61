//! The stack that linked models take.

use tinwork::linked::MAX_STACK_BYTES;
use tinwork_compiler::{Core, Optimize, Setting};
use tinwork_sim::{Cases, Result, cycles::CycleModel, firmware::Inference};
use tinwork_tests::{fixtures, layers::ConvLayer, shapes};

use crate::{compile_with, for_m4};

/// Operators whose kernels have the deepest calls or the most locals.
const DEEP: [&str; 10] = [
    "average_pool_2d-",
    "batch_matmul-",
    "mean-",
    "resize_bilinear-",
    "signalrfft-",
    "softmax-",
    "svdf-",
    "tflite_detection_postprocess",
    "transpose_conv-",
    "unidirectional_sequence_lstm-",
];

#[test]
fn no_run_takes_more_stack_than_is_documented() -> Result<()> {
    let (fixtures, mut programs) = (fixtures(), Vec::new());
    for kind in DEEP {
        let last = fixtures.iter().rfind(|folder| folder.name().starts_with(kind)).expect("it has a fixture");
        programs.push((last.name(), for_m4(&last.graph()?)));
    }
    let square = ConvLayer { taps: [3, 3], ..ConvLayer::typical(1, [16, 16, 16], 16) };
    let depthwise = |taps| ConvLayer { groups: 32, taps: [taps; 2], ..ConvLayer::typical(2, [24, 24, 1], 1) };
    for layer in [square, depthwise(3), depthwise(5), ConvLayer::typical(3, [1, 1, 8000], 4)] {
        programs.push((format!("{layer:?}"), for_m4(&layer.graph())));
    }
    programs.push(("shapes".into(), compile_with(&shapes().graph()?, Core::M4, [Setting::Optimize(Optimize::Ram)])?));

    let cases = programs.iter().map(|(_, compiled)| Cases::made_up(&compiled.functions[0]));
    let cases = cases.collect::<Result<Vec<_>>>()?;
    let inferences =
        programs.iter().zip(&cases).map(|((_, compiled), cases)| Inference { compiled, inputs: cases.inputs(0) });
    let profiles = CycleModel::new(Core::M4)?.profile(&inferences.collect::<Vec<_>>())?;
    for ((name, _), profile) in programs.iter().zip(profiles) {
        let stack = profile.stack.unwrap_or(0) as usize;
        println!("{stack:4} bytes: {name}");
        assert!((1..=MAX_STACK_BYTES).contains(&stack), "{name} takes {stack} bytes");
    }
    Ok(())
}
