//! The custom operators of TensorFlow Lite Micro's Signal library.

use super::{super::custom_options::CustomOptions, Node, Translator};
use crate::{
    Result, Value, ensure, invalid,
    operators::{
        ApplyWindow, Delay, Energy, FftAutoScale, FilterBank, FilterBankLog, FilterBankSquareRoot, Framer, Irfft,
        OverlapAdd, Pcan, Rfft, SpectralSubtraction, Stacker, Stateful,
    },
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("SignalDelay", |node| stateful(node, &Delay { length: options(node).size("delay_length")? })),
    ("SignalEnergy", |node| {
        node.apply(&Energy { start: options(node).size("start_index")?, end: options(node).size("end_index")? }, [0])
    }),
    ("SignalFftAutoScale", |node| node.apply(&FftAutoScale {}, [0])),
    ("SignalFilterBank", filter_bank),
    ("SignalFilterBankLog", |node| {
        let (shift, scale) =
            (options(node).unsigned("input_correction_bits")?, options(node).unsigned("output_scale")?);
        node.apply(&FilterBankLog { shift, scale }, [0])
    }),
    ("SignalFilterBankSpectralSubtraction", spectral_subtraction),
    ("SignalFilterBankSquareRoot", |node| node.apply(&FilterBankSquareRoot {}, 0..2)),
    ("SignalFramer", |node| {
        let (size, step) = (options(node).size("frame_size")?, options(node).size("frame_step")?);
        stateful(node, &Framer { size, step, prefill: options(node).flag("prefill")? })
    }),
    ("SignalIrfft", |node| node.apply(&Irfft { length: options(node).size("fft_length")? }, [0])),
    ("SignalOverlapAdd", |node| stateful(node, &OverlapAdd { step: options(node).size("frame_step")? })),
    ("SignalPCAN", |node| node.apply(&Pcan { shift: options(node).unsigned("snr_shift")? }, 0..3)),
    ("SignalRfft", |node| node.apply(&Rfft { length: options(node).size("fft_length")? }, [0])),
    ("SignalStacker", stacker),
    ("SignalWindow", |node| node.apply(&ApplyWindow { shift: options(node).unsigned("shift")? }, 0..2)),
];

fn options<'a>(node: &Node<'_, 'a>) -> CustomOptions<'a> {
    CustomOptions(node.stored.custom_options)
}

/// Applies an operator to the first input, and to variables that no other node shares.
fn stateful(node: &mut Node<'_, '_>, operator: &impl Stateful) -> Result<Vec<Value>> {
    let mut inputs = vec![Some(node.input(0)?)];
    for ty in operator.state(&node.input_type(0)?)? {
        let key = format!("{}#{}+{}", node.name, node.scope.index, node.scope.builder.function().values().len());
        inputs.push(Some(node.scope.builder.variable(&key, ty)?));
    }
    node.builder().apply(operator, &inputs)
}

fn ensure_channels(node: &Node<'_, '_>, channels: usize) -> Result<()> {
    let stated = options(node).size("num_channels")?;
    ensure!(stated == channels, "its `num_channels` is {stated}, but its input has {channels}");
    Ok(())
}

fn stacker(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (channels, options) = (node.input_type(0)?.elements(), options(node));
    ensure_channels(node, channels)?;
    let (left, right) = (options.size("stacker_left_context")?, options.size("stacker_right_context")?);
    stateful(node, &Stacker { left, right, step: options.size("stacker_step")? })
}

fn spectral_subtraction(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (channels, options) = (node.input_type(0)?.elements(), options(node));
    ensure_channels(node, channels)?;
    let operator = SpectralSubtraction {
        smoothing: [
            [options.unsigned("smoothing")?, options.unsigned("one_minus_smoothing")?],
            [options.unsigned("alternate_smoothing")?, options.unsigned("alternate_one_minus_smoothing")?],
        ],
        floor: options.unsigned("min_signal_remaining")?,
        weight_bits: options.unsigned("spectral_subtraction_bits")?,
        estimate_bits: options.unsigned("smoothing_bits")?,
        clamping: options.flag("clamping")?,
    };
    stateful(node, &operator)
}

fn filter_bank(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let (weights, unweights) = (node.integers(1, "weights")?, node.integers(2, "unweights")?);
    let (bins, firsts) = (node.integers(3, "channel_frequency_starts")?, node.integers(4, "channel_weight_starts")?);
    let (widths, channels) = (node.integers(5, "channel_widths")?, options(node).size("num_channels")?);
    let band = |band: usize| {
        let entry = |table: &[i64]| usize::try_from(*table.get(band)?).ok();
        Some([entry(&bins)?, entry(&firsts)?, entry(&widths)?])
    };
    let bands = (0..=channels).map(band).collect::<Option<_>>();
    let bands = bands.ok_or_else(|| invalid!("its tables do not describe a `num_channels` of {channels}"))?;
    node.apply(&FilterBank { weights, unweights, bands }, [0])
}
