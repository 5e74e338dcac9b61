//! Any split of a layer into windows gives the whole layer.

use fastrand::Rng;
use tinwork::kernels::{Conv, Window};
use tinwork_compiler::{
    Core, Options, Result, Value,
    graph::{Element, TensorType},
    operator,
    operators::{Activation, Argument, Conv2d, Filtering, Inputs, Operator, OperatorSet, Padding, Products, Slide},
    plan::{Dense, Lowering},
};
use tinwork_tests::{
    differential::{Trial, everywhere},
    layers::{ConvLayer, single},
};

operator! {
    /// A convolution that is computed in random windows, in a random order.
    pub struct Patchwork as "patchwork"(input: Value, filter: Value, bias: Value) {
        pub stride: [usize; 2],
        pub dilation: [usize; 2],
        pub padding: Padding,
        pub activation: Activation,
        pub output: Option<Element>,
        pub seed: u32,
    }
}

/// `0..count`, cut in up to three.
fn cuts(rng: &mut Rng, count: u32) -> Vec<std::ops::Range<u32>> {
    let mut points = [0, rng.u32(0..=count), rng.u32(0..=count), count];
    points.sort();
    points.windows(2).map(|pair| pair[0]..pair[1]).filter(|part| !part.is_empty()).collect()
}

impl Operator for Patchwork {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        let Self { stride, dilation, padding, activation, output, .. } = self.clone();
        Conv2d { stride, dilation, padding, activation, output }.infer(inputs)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let ([_, rows, columns, all_depth], [count, filter_rows, filter_columns, depth]) =
            (inputs[0].dims("")?, inputs[1].dims("")?);
        let slide = Slide {
            taps: [filter_rows, filter_columns],
            stride: self.stride,
            dilation: self.dilation,
            padding: self.padding,
        };
        let (window, groups, length) =
            (slide.window([rows, columns, all_depth], count)?, all_depth / depth, filter_rows * filter_columns * depth);
        let filtering =
            Filtering { window, groups, depth, channels: count / groups, channel_axis: 0, pitches: [length, depth] };
        let products = Products::new(
            filtering,
            [&inputs[0], &inputs[1]],
            Some(&inputs[2]),
            self.output.as_ref(),
            self.activation,
        )?;
        let ([bias, scales], whole) = (products.store(plan, inputs.get(2)), products.kernel);

        let (mut rng, mut parts) = (Rng::with_seed(self.seed.into()), Vec::new());
        for rows in cuts(&mut rng, window.rows.output) {
            for columns in cuts(&mut rng, window.columns.output) {
                // A window takes whole groups, or some channels of the only group.
                let channels = cuts(&mut rng, if groups > 1 { whole.groups } else { whole.channels });
                parts.extend(channels.into_iter().map(|channels| (rows.clone(), columns.clone(), channels)));
            }
        }
        rng.shuffle(&mut parts);
        parts.into_iter().try_for_each(|(rows, columns, channels)| {
            let ((part_rows, top), (part_columns, left)) =
                (window.rows.part(rows.clone()), window.columns.part(columns.clone()));
            let part = Conv { window: Window { rows: part_rows, columns: part_columns }, ..whole };
            let (part, first_input, first) = match groups > 1 {
                true => (
                    Conv { groups: channels.len() as u32, ..part },
                    channels.start * whole.depth,
                    channels.start * whole.channels,
                ),
                false => (Conv { channels: channels.len() as u32, ..part }, 0, channels.start),
            };
            let from = top * window.rows.input_pitch + left * window.columns.input_pitch + first_input;
            let to = rows.start * window.rows.output_pitch + columns.start * window.columns.output_pitch + first;
            let [value, weight, _] = whole.arithmetic.dtypes().map(|dtype| dtype.size() as u32);
            let scale = if inputs[0].dtype.is_float() { 4 } else { 8 } * whole.scale_pitch;
            let offsets = [value * from, weight * first * length as u32, 4 * first, scale * first, value * to];
            let slots = [inputs[0].slot, inputs[1].slot, bias, scales, outputs[0].slot];
            plan.call(part, &std::array::from_fn::<_, 5, _>(|operand| slots[operand].plus(offsets[operand] as isize)))
        })
    }
}

#[test]
fn random_windows_equal_the_whole_layer() {
    let mut rng = Rng::with_seed(3);
    let options = Options { operators: OperatorSet::default().with::<Patchwork>(), ..Core::M4.into() };
    let trial = |_| {
        let mut layer = ConvLayer::random(&mut rng);
        layer.size[0] = 1;
        if rng.bool() {
            layer = ConvLayer { groups: rng.usize(2..20), depth: 1, channels: rng.usize(1..3), ..layer };
        }
        let Conv2d { stride, dilation, padding, activation, output, .. } = layer.operator();
        let patchwork = Patchwork { stride, dilation, padding, activation, output, seed: rng.u32(..) };
        let graph =
            |operator: &dyn Operator| single(operator, layer.input(), |builder| layer.constants(builder, false));
        Trial::against(&layer, &graph(&patchwork), &graph(&layer.operator()), &options)
    };
    let trials: Vec<_> = (0..200).map(trial).collect();
    assert!(trials.iter().map(|trial| trial.compiled.steps.len()).sum::<usize>() > 1000);
    everywhere(&trials, 16);
}
