//! Random functions over small images, rich in what lets buffers share bytes.

use std::sync::Arc;

use fastrand::Rng;
use tinwork_compiler::{
    DType, FunctionBuilder, Result, Value,
    graph::{Constant, Element, Function, TensorType},
    operators::*,
};

const MOST_ELEMENTS: usize = 1500;

pub fn constant(rng: &mut Rng, ty: TensorType) -> Constant {
    let byte = |_| if ty.dtype == DType::Bool { (rng.u8(..4) > 0).into() } else { rng.u8(..) };
    Constant { bytes: (0..ty.bytes()).map(byte).collect(), ty }
}

/// Every activation has this type, so that any two can be joined.
pub fn activation(dtype: DType) -> Element {
    Element::quantized(dtype, 0.5, if dtype == DType::I8 { -3 } else { 0 })
}

/// Weights that keep results mostly in range.
pub fn weights(builder: &mut FunctionBuilder, rng: &mut Rng, shape: [usize; 4], terms: usize) -> Result<Value> {
    let scale = 0.01 / (terms as f32).sqrt();
    let Constant { ty, bytes } = constant(rng, Element::quantized(DType::I8, scale, 0).shaped(shape));
    builder.constant_bytes(ty, bytes)
}

pub fn function(seed: u64, dtype: DType) -> Function {
    let mut rng = Rng::with_seed(seed);
    let shape = [rng.usize(1..8) / 6 + 1, rng.usize(1..7), rng.usize(1..7), channels(&mut rng)];
    let (inputs, nodes) = (vec![activation(dtype).shaped(shape); rng.usize(1..4)], rng.usize(1..16));
    let mut maker = Maker::new(rng, &inputs, 0);
    maker.grow(nodes);
    for _ in 0..maker.rng.usize(1..5) {
        let output = maker.pick();
        maker.builder.retain(output).unwrap();
    }
    maker.builder.finish().unwrap()
}

fn channels(rng: &mut Rng) -> usize {
    [1, 2, 3, 4, 4, 8, 8, 16][rng.usize(..8)]
}

struct Maker {
    rng: Rng,
    builder: FunctionBuilder,
    /// The values that nodes may use. All have four axes.
    images: Vec<Value>,
    /// Three bools, which decide branches and loops.
    flags: Value,
    depth: usize,
}

impl Maker {
    fn new(rng: Rng, inputs: &[TensorType], depth: usize) -> Self {
        let mut builder = FunctionBuilder::new("main");
        let flags = builder.placeholder("flags", TensorType::new(DType::Bool, [3])).unwrap();
        let images = inputs.iter().map(|ty| builder.placeholder("x", ty.clone()).unwrap()).collect();
        Self { rng, builder, images, flags, depth }
    }

    fn grow(&mut self, nodes: usize) {
        for _ in 0..nodes {
            let x = self.pick();
            // The builder refuses some of the combinations, such as a filter larger than its input.
            let made = self.node(x).ok().filter(|made| (1..=MOST_ELEMENTS).contains(&self.ty(*made).elements()));
            self.images.extend(made);
        }
    }

    /// One of the images, most often a recent one.
    fn pick(&mut self) -> Value {
        let oldest = self.images.len().saturating_sub([1, 3, 100][self.rng.usize(..3)]);
        self.images[self.rng.usize(oldest..self.images.len())]
    }

    fn ty(&self, value: Value) -> TensorType {
        self.builder.type_of(value).unwrap()
    }

    /// An image of this shape: one that exists if there is any, or else made of the elements of another.
    fn shaped(&mut self, shape: &[usize]) -> Result<Value> {
        let fitting: Vec<_> = self.images.iter().copied().filter(|image| self.ty(*image).shape == shape).collect();
        if let Some(image) = self.rng.choice(fitting).filter(|_| self.rng.usize(..4) > 0) {
            return Ok(image);
        }
        let (source, wanted) = (self.pick(), shape.iter().product::<usize>());
        let (have, flat) = (self.ty(source).elements(), self.builder.reshape(source, Reshape { shape: vec![-1] })?);
        let long = self.builder.tile(flat, Tile { multiples: vec![wanted.div_ceil(have)] })?;
        let (length, start) = (self.ty(long).shape, self.rng.usize(..=wanted.next_multiple_of(have) - wanted));
        let cut = self.builder.slice(long, Slice::along(&length, 0, start..start + wanted))?;
        self.builder.reshape(cut, Reshape::to(shape))
    }

    fn node(&mut self, x: Value) -> Result<Value> {
        let (mut shape, axis) = (self.ty(x).shape, [0, 1, 1, 2, 3, 3, 3][self.rng.usize(..7)]);
        match self.rng.usize(..27) {
            0..=2 => self.convolution(x, None),
            3 => {
                self.builder.max_pool_2d(x, MaxPool2d { stride: [1, 1], padding: Padding::Same, ..Default::default() })
            }
            4..=5 => {
                let other = self.shaped(&shape)?;
                self.builder.add(x, other, Add::default())
            }
            6 => {
                self.rng.shuffle(&mut shape);
                self.builder.reshape(x, Reshape::to(&shape))
            }
            7..=8 => {
                let mut order = vec![0, 1, 2, 3];
                self.rng.shuffle(&mut order[..3 + axis % 2]);
                self.builder.transpose(x, Transpose { order })
            }
            9..=11 => self.slice(x, axis),
            12..=14 => self.concatenation(x, axis),
            15 => self.pad(x),
            16 => self.indexed(x, axis),
            17 => self.stream(x, axis),
            18 => self.dilated(x),
            19 => {
                let (other, [transpose_left, transpose_right]) = (self.shaped(&shape)?, [axis < 2, axis >= 2]);
                let scale = if self.ty(x).dtype == DType::I8 { 64.0 } else { 16384.0 };
                let output = Some(Element::quantized(self.ty(x).dtype, scale, 0));
                let product = self.builder.mat_mul(x, other, MatMul { transpose_left, transpose_right, output })?;
                self.builder.reinterpret(product, Reinterpret { output: Some(self.ty(x).element) })
            }
            20 => {
                let axes = (0..4).filter(|_| self.rng.bool()).collect();
                self.builder.mean(x, Mean { axes, keep_dims: true, output: None })
            }
            21 => self.enlarged(x),
            22 => self.builder.relu(x, Relu::default()),
            _ if self.depth < 2 && self.rng.bool() => self.control(x),
            _ => self.concatenation(x, 3),
        }
    }

    fn convolution(&mut self, x: Value, outputs: Option<usize>) -> Result<Value> {
        let (depth, [rows, columns]) = (self.ty(x).shape[3], [(); 2].map(|()| self.rng.usize(1..4)));
        let stride = [(); 2].map(|()| if outputs.is_some() { 1 } else { self.rng.usize(3..7) / 3 });
        let padding = if outputs.is_some() || self.rng.bool() { Padding::Same } else { Padding::Valid };
        if outputs.is_none_or(|outputs| outputs == depth) && self.rng.bool() {
            let filter = weights(&mut self.builder, &mut self.rng, [1, rows, columns, depth], rows * columns)?;
            return self.builder.depthwise_conv_2d(
                x,
                filter,
                None,
                DepthwiseConv2d { stride, padding, ..Default::default() },
            );
        }
        let shape = [outputs.unwrap_or(channels(&mut self.rng)), rows, columns, depth];
        let filter = weights(&mut self.builder, &mut self.rng, shape, rows * columns * depth)?;
        self.builder.conv_2d(x, filter, None, Conv2d { stride, padding, ..Default::default() })
    }

    fn slice(&mut self, x: Value, axis: usize) -> Result<Value> {
        let shape = self.ty(x).shape;
        let unit = if shape[axis].is_multiple_of(4) { 4 } else { 1 };
        let start = self.rng.usize(..shape[axis] / unit);
        let (start, end) = (start * unit, self.rng.usize(start + 1..=shape[axis] / unit) * unit);
        let mut slice = Slice::along(&shape, axis, start..end);
        match self.rng.usize(..6) {
            0 => (slice.starts[axis], slice.steps[axis]) = (end - 1, -1),
            1 => (slice.sizes[axis], slice.steps[axis]) = ((end - start).div_ceil(2), 2),
            _ => {}
        }
        self.builder.slice(x, slice)
    }

    fn concatenation(&mut self, x: Value, axis: usize) -> Result<Value> {
        let (mut parts, mut shape) = (vec![x], self.ty(x).shape);
        for _ in 0..self.rng.usize(1..3) {
            if axis == 3 && self.rng.bool() {
                shape[3] = channels(&mut self.rng);
            }
            let source = if self.rng.bool() { x } else { self.shaped(&shape)? };
            parts.push(if self.rng.bool() { source } else { self.convolution(source, Some(shape[3]))? });
        }
        self.images.extend(&parts);
        self.rng.shuffle(&mut parts);
        self.builder.concatenate(&parts, Concatenate { axis: axis as i64 })
    }

    fn pad(&mut self, x: Value) -> Result<Value> {
        let amounts = [1, 4, 4, self.rng.usize(1..3)].map(|most| [(); 2].map(|()| self.rng.usize(..most))).into();
        let border = [Border::Constant, Border::Constant, Border::Reflect, Border::Symmetric][self.rng.usize(..4)];
        let value = if self.rng.usize(..4) == 0 { Some(self.shaped(&[1; 4])?) } else { None };
        let padded = self.builder.pad(x, value, Pad { amounts, border })?;
        if self.rng.bool() { Ok(padded) } else { self.convolution(padded, None) }
    }

    fn indexed(&mut self, x: Value, axis: usize) -> Result<Value> {
        let shape = self.ty(x).shape;
        if self.rng.bool() {
            let indices: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.rng.i32(0..shape[axis] as i32)).collect();
            let indices = self.builder.list(&indices)?;
            return self.builder.gather(x, indices, Gather { axis: axis as i64, batch_axes: 0 });
        }
        let starts = self.builder.list(&[(); 4].map(|()| self.rng.i64(-1..4)))?;
        let update = self.slice(x, axis)?;
        let update = if self.rng.bool() { update } else { self.shaped(&self.ty(update).shape)? };
        self.builder.update_slice(x, update, starts)
    }

    /// Appends `x` to a history that is kept from run to run.
    fn stream(&mut self, x: Value, axis: usize) -> Result<Value> {
        let mut ty = self.ty(x);
        ty.shape[axis] = self.rng.usize(1..5);
        let (kept, state) = (ty.shape[axis], self.builder.variable(&format!("history{}", self.rng.u64(..)), ty)?);
        let history = self.builder.read_variable(state)?;
        let window = self.builder.concatenate(&[history, x], Concatenate { axis: axis as i64 })?;
        self.images.extend([history, window].into_iter().filter(|_| self.rng.bool()));
        let between = self.rng.usize(..2);
        self.grow(between);
        let shape = self.ty(window).shape;
        let newest = self.builder.slice(window, Slice::along(&shape, axis, shape[axis] - kept..shape[axis]))?;
        self.builder.assign_variable(state, newest)?;
        self.convolution(window, None)
    }

    fn dilated(&mut self, x: Value) -> Result<Value> {
        let (shape, block) = (self.ty(x).shape, vec![self.rng.usize(1..4), self.rng.usize(1..4)]);
        let padding = [0, 1].map(|axis| {
            let (before, size) = (self.rng.usize(..4), shape[axis + 1]);
            [before, (before + size + self.rng.usize(..3)).next_multiple_of(block[axis]) - before - size]
        });
        let batched = self.builder.space_to_batch(x, SpaceToBatch { block: block.clone(), padding: padding.into() })?;
        let (filtered, crops) =
            (self.convolution(batched, None)?, [(); 2].map(|()| [self.rng.usize(..3), self.rng.usize(..3)]));
        self.builder.batch_to_space(filtered, BatchToSpace { block, crops: crops.into() })
    }

    fn enlarged(&mut self, x: Value) -> Result<Value> {
        let (shape, stride) = (self.ty(x).shape, [(); 2].map(|()| self.rng.usize(1..4)));
        let size = [0, 1].map(|axis| shape[axis + 1] * stride[axis] + self.rng.usize(..3) / 2);
        if self.rng.bool() {
            return self.builder.resize(x, Resize { size, ..Default::default() });
        }
        let filter = [channels(&mut self.rng), self.rng.usize(1..5), self.rng.usize(1..5), shape[3]];
        let filter = weights(&mut self.builder, &mut self.rng, filter, shape[3] * 2)?;
        let operator = TransposeConv2d { size, stride, padding: Padding::Same, ..Default::default() };
        self.builder.transpose_conv_2d(x, filter, None, operator)
    }

    fn control(&mut self, x: Value) -> Result<Value> {
        let arguments = [self.flags, x, self.pick()];
        let types = [self.ty(arguments[1]), self.ty(arguments[2])];
        let results = if self.rng.bool() {
            let (then, otherwise) = (Some(self.inner(&types)?), Some(self.inner(&types)?));
            let flag = self.builder.slice(self.flags, Slice::along(&[3], 0, 1..2))?;
            self.builder.branch(flag, &arguments, If { then, otherwise })?
        } else {
            let Self { mut builder, flags, .. } = Self::new(self.rng.fork(), &types, 0);
            let first = builder.slice(flags, Slice::along(&[3], 0, 0..1))?;
            builder.retain(first)?;
            let (condition, body) = (Arc::new(builder.finish()?), Some(self.inner(&types)?));
            self.builder.loop_while(&arguments, While { condition, body, ..Default::default() })?
        };
        self.images.push(results[2]);
        Ok(results[1])
    }

    /// A function from flags and `types` to the same. It shifts the flags along, so that a loop ends.
    fn inner(&mut self, types: &[TensorType]) -> Result<Arc<Function>> {
        let mut maker = Self::new(self.rng.fork(), types, self.depth + 1);
        maker.grow(self.rng.usize(..4));
        let rest = maker.builder.slice(maker.flags, Slice::along(&[3], 0, 1..3))?;
        let flags = maker.builder.pad(rest, None, Pad { amounts: vec![[0, 1]], ..Default::default() })?;
        maker.builder.retain(flags)?;
        for ty in types {
            let result = maker.shaped(&ty.shape)?;
            maker.builder.retain(result)?;
        }
        maker.builder.finish().map(Arc::new)
    }
}
