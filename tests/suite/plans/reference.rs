//! Evaluates a function node by node, with every value in memory of its own.
//!
//! Moving elements, state and control flow are written out here. Arithmetic comes from the plain kernels, one node at a
//! time.

use std::collections::HashMap;

use tinwork_compiler::{
    Value,
    graph::{Constant, Function, Node, Source, TensorType},
    operators::*,
    plan::evaluate,
};

#[derive(Default)]
pub struct Reference {
    state: HashMap<String, Constant>,
}

impl Reference {
    pub fn run(&mut self, function: &Function, inputs: Vec<Constant>) -> Vec<Constant> {
        let mut values: HashMap<_, _> = function.inputs().iter().map(|input| input.value.index()).zip(inputs).collect();
        for node in function.nodes() {
            let inputs = node.inputs.iter().map(|input| input.map(|value| self.read(function, &values, value)));
            let results = self.apply(function, node, &inputs.collect::<Vec<_>>());
            values.extend(node.outputs.iter().map(|output| output.index()).zip(results));
        }
        function.outputs().iter().map(|output| self.read(function, &values, output.value)).collect()
    }

    fn read(&self, function: &Function, values: &HashMap<usize, Constant>, value: Value) -> Constant {
        let ty = function.value(value).ty.clone();
        match &function.value(value).source {
            Source::Bytes(bytes) => Constant { ty, bytes: bytes.clone() },
            Source::Variable { key, initial } => {
                self.state.get(key).cloned().unwrap_or(Constant { ty, bytes: initial.clone() })
            }
            _ => values[&value.index()].clone(),
        }
    }

    fn apply(&mut self, function: &Function, node: &Node, optional: &[Option<Constant>]) -> Vec<Constant> {
        let mut inputs: Vec<_> = optional.iter().flatten().cloned().collect();
        if let Some(If { then, otherwise }) = node.as_operator() {
            let chosen = if inputs.remove(0).bytes[0] != 0 { then } else { otherwise };
            self.run(&chosen.unwrap(), inputs)
        } else if let Some(While { condition, body, .. }) = node.as_operator() {
            while self.run(&condition, inputs.clone())[0].bytes[0] != 0 {
                inputs = self.run(body.as_ref().unwrap(), inputs);
            }
            inputs
        } else if let Some(AssignVariable {}) = node.as_operator() {
            let Source::Variable { key, .. } = &function.value(node.inputs[0].unwrap()).source else { unreachable!() };
            self.state.insert(key.clone(), inputs.remove(1));
            Vec::new()
        } else if let Some(result) = moved(node, &inputs, &function.value(node.outputs[0]).ty) {
            vec![result]
        } else {
            evaluate(&*OperatorSet::default().instantiate(node).unwrap(), optional).unwrap()
        }
    }
}

/// The result of a node that only moves elements.
fn moved(node: &Node, inputs: &[Constant], ty: &TensorType) -> Option<Constant> {
    let (x, axes) = (&inputs[0], 0..ty.rank());
    Some(if [Reshape::NAME, ReadVariable::NAME].contains(&node.operator.as_str()) {
        Constant { ty: ty.clone(), bytes: x.bytes.clone() }
    } else if let Some(Transpose { order }) = node.as_operator() {
        tabulate(ty, |at| element(x, axes.clone().map(|axis| at[order.iter().position(|from| *from == axis).unwrap()])))
    } else if let Some(slice @ Slice { .. }) = node.as_operator() {
        tabulate(ty, |at| element(x, axes.clone().map(|axis| slice.starts[axis] as i64 + at[axis] * slice.step(axis))))
    } else if let Some(Tile { .. }) = node.as_operator() {
        tabulate(ty, |at| element(x, axes.clone().map(|axis| at[axis] % x.shape[axis] as i64)))
    } else if let Some(Concatenate { axis }) = node.as_operator() {
        tabulate(ty, |mut at| {
            inputs.iter().find_map(|part| {
                let found = element(part, at.clone());
                at[axis as usize] -= part.shape[axis as usize] as i64;
                found
            })
        })
    } else if let Some(Pad { amounts, border }) = node.as_operator() {
        let (value, edge) =
            (inputs.get(1).cloned().unwrap_or(Constant::zero(x).unwrap()), i64::from(border == Border::Symmetric));
        let inside = |axis: usize, at: i64| match (at - amounts[axis][0] as i64, x.shape[axis] as i64 - 1) {
            (at, _) if border == Border::Constant => at,
            (at @ ..0, _) => -at - edge,
            (at, last) => at.min(2 * last + edge - at),
        };
        tabulate(ty, |at| element(x, axes.clone().map(|axis| inside(axis, at[axis]))).or(Some(&value.bytes)))
    } else if let Some(Gather { axis, .. }) = node.as_operator() {
        let indices = inputs[1].integers().unwrap();
        tabulate(ty, |mut at| {
            at[axis as usize] = indices[at[axis as usize] as usize];
            element(x, at)
        })
    } else if let Some(UpdateSlice {}) = node.as_operator() {
        let (update, starts) = (&inputs[1], inputs[2].integers().unwrap());
        let start = |axis: usize| starts[axis].clamp(0, (x.shape[axis] - update.shape[axis]) as i64);
        tabulate(ty, |at| element(update, axes.clone().map(|axis| at[axis] - start(axis))).or(element(x, at)))
    } else {
        return None;
    })
}

/// The bytes of one element, if it exists.
fn element(tensor: &Constant, position: impl IntoIterator<Item = i64>) -> Option<&[u8]> {
    let mut index = 0;
    for (at, size) in position.into_iter().zip(&tensor.shape) {
        index = index * size + usize::try_from(at).ok().filter(|at| at < size)?;
    }
    tensor.bytes.chunks(tensor.dtype.size()).nth(index)
}

fn tabulate<'a>(ty: &TensorType, element_at: impl Fn(Vec<i64>) -> Option<&'a [u8]>) -> Constant {
    let strides = ty.strides();
    let position = |index: usize| {
        strides.iter().zip(&ty.shape).map(|(stride, size)| (index / *stride as usize % size) as i64).collect()
    };
    Constant {
        ty: ty.clone(),
        bytes: (0..ty.elements()).flat_map(|index| element_at(position(index)).unwrap()).copied().collect(),
    }
}
