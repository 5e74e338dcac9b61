//! Removes channels of int8 layers that provably make no difference, and arranges the rest.
//!
//! Training often leaves channels whose result is the same for every input. Going forwards, this finds the range of
//! each channel. Going backwards, it finds which are needed: a constant one is not, where its readers can take it into
//! their biases. Tensors that are joined by depthwise layers, pools or sums then all get the same map.

mod layout;

use tinwork::kernels::{Arithmetic, Conv, Multiplier, Patches};
use zerocopy::{FromBytes, IntoBytes};

use super::rewrite::rebuild;
use crate::{
    DType, FunctionBuilder, Options, Result, Value,
    graph::{Constant, Element, Function, Node, Scaling, Source, TensorType},
    kernels::{
        conv::Filter,
        requantize::{Channel, reachable_sums},
    },
    operators::{Add, AveragePool2d, Conv2d, DepthwiseConv2d, Filter as _, FullyConnected, Inputs, MaxPool2d, Reshape},
};

/// The least and the greatest stored value of each channel of a tensor.
type Ranges = Vec<(i32, i32)>;

/// What a node does with the channels on the last axis.
enum Role {
    /// Sums products over them.
    Layer(Layer),
    /// Makes each from the same channel of its inputs alone.
    Passes,
    /// Needs them all, as they are.
    Opaque,
}

struct Layer {
    conv: Conv,
    filters: Vec<Filter>,
    is_depthwise: bool,
    has_padding: bool,
}

pub(super) fn prune(function: Function, options: &Options) -> Result<Function> {
    let mut roles: Vec<_> = function.nodes().iter().map(|node| role(&function, node)).collect();
    let ranges = ranges(&function, &mut roles);
    let needed = needed(&function, &roles, &ranges);
    let (kept, operators) = (layout::channel_maps(&function, &roles, &needed, &options.settings), &options.operators);
    if kept.iter().zip(&needed).all(|(kept, needed)| kept.iter().copied().eq(0..needed.len())) {
        return Ok(function);
    }
    rebuild(&function, operators, |rewriter, old, new| {
        let builder = &mut rewriter.builder;
        let position = old.outputs.first().and_then(|output| match function.value(*output).source {
            Source::Node(position) => Some(position),
            _ => None,
        });
        let (mut operator, mut inputs) = (operators.instantiate(&new)?, new.inputs);
        match (position.map(|position| &roles[position]), old.input(0)) {
            (Some(Role::Layer(layer)), Some(input)) => {
                let [input, output] = [input, old.outputs[0]].map(Value::index);
                let filter = &function.value(old.inputs[1].unwrap_or(old.outputs[0])).ty;
                let constants =
                    layer.narrowed(builder, filter, (&ranges[input], &needed[input]), [&kept[input], &kept[output]])?;
                inputs = [inputs[0]].into_iter().chain(constants.map(Some)).collect();
            }
            (Some(Role::Passes), _) if old.as_operator::<Reshape>().is_some() => {
                let mut shape = function.value(old.outputs[0]).ty.shape.clone();
                shape.last_mut().into_iter().for_each(|channels| *channels = kept[old.outputs[0].index()].len());
                operator = Box::new(Reshape::to(&shape));
            }
            _ => {}
        }
        builder.named(&old.name).apply(&*operator, &inputs)
    })
}

/// The channels that are followed: those of int8 tensors with one scale. Other tensors count as having none.
fn channels(ty: &TensorType) -> usize {
    let is_followed = ty.dtype == DType::I8 && ty.per_tensor().is_some() && ty.elements() > 0;
    ty.shape.last().copied().filter(|count| is_followed && *count <= 1 << 16).unwrap_or(0)
}

fn role(function: &Function, node: &Node) -> Role {
    let channels_of = |value: &Value| channels(&function.value(*value).ty);
    let ([output], Some(input)) = (&node.outputs[..], node.input(0)) else { return Role::Opaque };
    if channels_of(output) == 0 || channels_of(&input) == 0 {
        return Role::Opaque;
    }
    let passes = node.as_operator::<Add>().is_some()
        || node.as_operator::<AveragePool2d>().is_some()
        || node.as_operator::<MaxPool2d>().is_some()
        || node.as_operator::<Reshape>().is_some();
    if passes && node.inputs.iter().flatten().all(|input| channels_of(input) == channels_of(output)) {
        return Role::Passes;
    }
    Layer::of(function, node, channels_of(&input)).map_or(Role::Opaque, Role::Layer)
}

impl Layer {
    fn of(function: &Function, node: &Node, input_channels: usize) -> Option<Self> {
        let types = Inputs(node.inputs.clone());
        let types = types.map(|value| &function.value(*value).ty);
        let depthwise = node.as_operator::<DepthwiseConv2d>().map(|operator| operator.products(&types));
        let is_depthwise = depthwise.is_some();
        let products = depthwise
            .or_else(|| node.as_operator::<Conv2d>().map(|operator| operator.products(&types)))
            .or_else(|| node.as_operator::<FullyConnected>().map(|operator| operator.products(&types)));
        let products = products?.ok()?.0;
        let conv = products.kernel;
        let is_simple =
            if is_depthwise { conv.channels == 1 } else { conv.groups == 1 && conv.depth as usize == input_channels };
        let constant = |value: Value| match &function.value(value).source {
            Source::Bytes(bytes) => Some(Constant { ty: function.value(value).ty.clone(), bytes: bytes.clone() }),
            _ => None,
        };
        let weights = constant(
            node.input(1).filter(|_| is_simple && conv.arithmetic == Arithmetic::I8 && conv.weight_zero_point == 0)?,
        )?;
        let biases =
            node.input(2).map_or(Some(vec![0; conv.outputs() as usize]), |bias| constant(bias)?.integers().ok())?;
        let scales: Option<Vec<_>> = products
            .scales
            .chunks(size_of::<Multiplier>())
            .map(|scale| Multiplier::read_from_bytes(scale).ok())
            .collect();
        let filters = Filter::read(&conv, &weights.values(), biases, &scales?).ok()?;
        let patches = Patches { window: conv.window, depth: conv.depth, dtype: DType::I8, padding: 0, staged: 0 };
        Some(Self { conv, filters, is_depthwise, has_padding: !patches.is_inside() })
    }

    /// The input channel that a weight of an output channel multiplies.
    fn source(&self, output: usize, weight: usize) -> usize {
        if self.is_depthwise { output } else { weight % self.conv.depth as usize }
    }

    /// The values that a tap sees in a channel with this range.
    fn seen(&self, (least, greatest): (i32, i32)) -> (i32, i32) {
        let padding = if self.has_padding { self.conv.input_zero_point } else { least };
        (least.min(padding), greatest.max(padding))
    }

    /// Narrows each filter's sums to what inputs in these ranges give.
    fn bound(&mut self, input: &Ranges) {
        for output in 0..self.filters.len() {
            let terms = self.filters[output].weights.iter().enumerate();
            let terms = terms
                .map(|(at, weight)| reachable_sums([i64::from(*weight)], self.seen(input[self.source(output, at)])));
            let (least, greatest) =
                terms.fold((0, 0), |(least, greatest), term| (least + term.start(), greatest + term.end()));
            self.filters[output].channel.sums = least..=greatest;
        }
    }

    /// Adds the filter and the bias for the channels that are kept. An input that is not needed, or repeats one, gets no weight.
    fn narrowed(
        &self,
        builder: &mut FunctionBuilder,
        filter: &TensorType,
        (ranges, needed): (&Ranges, &[bool]),
        [inputs, outputs]: [&[usize]; 2],
    ) -> Result<[Value; 2]> {
        let (depth, zero_point) = (self.conv.depth as usize, i64::from(self.conv.input_zero_point));
        let mut seen = std::collections::HashSet::new();
        let is_first: Vec<bool> = inputs.iter().map(|input| seen.insert(input)).collect();
        let narrow = |output: &usize| {
            let Filter { weights, channel: channel @ Channel { bias, sums, .. } } = &self.filters[*output];
            let (is_constant, mut weights, mut bias) = (channel.constant().is_some(), weights.clone(), *bias);
            for (at, weight) in weights.iter_mut().enumerate() {
                let source = self.source(*output, at);
                let value = if needed[source] { zero_point } else { ranges[source].0.into() };
                bias += i64::from(*weight) * value;
                *weight = if needed[source] && !is_constant { *weight } else { 0 };
            }
            let tap = |tap: &[i8]| {
                if self.is_depthwise {
                    tap.to_vec()
                } else {
                    inputs
                        .iter()
                        .zip(&is_first)
                        .map(|(input, is_first)| if *is_first { tap[*input] } else { 0 })
                        .collect()
                }
            };
            (
                weights.chunks(depth).flat_map(tap).collect::<Vec<i8>>(),
                if is_constant { channel.bias + sums.start() } else { bias } as i32,
            )
        };
        let (rows, biases): (Vec<_>, Vec<_>) = outputs.iter().map(narrow).unzip();

        let mut shape = filter.shape.clone();
        let weights: Vec<i8> = if self.is_depthwise {
            shape[3] = outputs.len();
            (0..rows[0].len()).flat_map(|tap| rows.iter().map(move |row| row[tap])).collect()
        } else {
            (shape[0], shape[filter.rank() - 1]) = (outputs.len(), inputs.len());
            rows.concat()
        };
        let element = match &filter.scaling {
            Scaling::Channel { axis, scales, .. } => Element::per_channel(
                DType::I8,
                *axis,
                &outputs.iter().map(|output| scales[*output]).collect::<Vec<_>>(),
            ),
            _ => filter.element.clone(),
        };
        Ok([builder.named("filter").constant_bytes(element.shaped(shape), weights.as_bytes())?, builder.list(&biases)?])
    }
}

fn ranges(function: &Function, roles: &mut [Role]) -> Vec<Ranges> {
    let mut ranges: Vec<Ranges> =
        function.values().iter().map(|info| vec![info.ty.range(); channels(&info.ty)]).collect();
    for (node, role) in function.nodes().iter().zip(roles) {
        let (Some(input), Some(output)) = (node.input(0).map(Value::index), node.outputs.first()) else { continue };
        let pool = node.as_operator::<AveragePool2d>().map(|pool| pool.activation);
        let activation = pool.or(node.as_operator::<MaxPool2d>().map(|pool| pool.activation));
        let activation = activation.or(node.as_operator::<Reshape>().map(|_| Default::default()));
        match (role, activation.and_then(|activation| activation.clamp(&function.value(*output).ty).ok())) {
            (Role::Layer(layer), _) => {
                layer.bound(&ranges[input]);
                ranges[output.index()] = layer.filters.iter().map(|filter| filter.channel.results()).collect();
            }
            (Role::Passes, Some(clamp)) => {
                ranges[output.index()] =
                    ranges[input].iter().map(|(low, high)| (clamp.integer(*low), clamp.integer(*high))).collect();
            }
            _ => {}
        }
    }
    ranges
}

/// For each value, which channels must have their true values.
fn needed(function: &Function, roles: &[Role], ranges: &[Ranges]) -> Vec<Vec<bool>> {
    let mut needed: Vec<Vec<bool>> = ranges.iter().map(|ranges| vec![false; ranges.len()]).collect();
    function.outputs().iter().for_each(|output| needed[output.value.index()].fill(true));
    for (node, role) in function.nodes().iter().zip(roles).rev() {
        let wanted = node.outputs.first().map(|output| needed[output.index()].clone()).unwrap_or_default();
        let inputs = node.inputs.iter().flatten().map(|input| input.index());
        match role {
            Role::Opaque => inputs.for_each(|input| needed[input].fill(true)),
            Role::Passes => {
                inputs.for_each(|input| needed[input].iter_mut().zip(&wanted).for_each(|(own, wanted)| *own |= wanted))
            }
            Role::Layer(layer) => {
                let Some(input) = node.input(0).map(Value::index) else { continue };
                let live = layer
                    .filters
                    .iter()
                    .enumerate()
                    .filter(|(output, filter)| wanted[*output] && filter.channel.constant().is_none());
                for (output, filter) in live {
                    for (at, _) in filter.weights.iter().enumerate().filter(|(_, weight)| **weight != 0) {
                        let source = layer.source(output, at);
                        let (least, greatest) = layer.seen(ranges[input][source]);
                        needed[input][source] |= least != greatest;
                    }
                }
            }
        }
    }
    needed
}
