//! A classifier with state: `observe` sums a sensor's samples, and `classify` names the axis that has moved most.

use tinwork_compiler::{
    DType, FunctionBuilder, Graph, Result,
    graph::{Element, Function, TensorType},
    operators::{Add, FullyConnected, Softmax},
};

/// The model.
pub fn graph() -> Result<Graph> {
    let mut graph = Graph::new([classify()?, observe()?]);
    graph.set_labels(&["x", "y", "z", "still"])?;
    graph.description = "Names the axis that has moved most".into();
    graph.metadata.insert("rate".into(), b"50 Hz".into());
    Ok(graph)
}

fn movement() -> TensorType {
    Element::quantized(DType::I8, 0.125, -3).shaped([1, 3])
}

fn observe() -> Result<Function> {
    let mut builder = FunctionBuilder::new("observe");
    let (sample, state) = (builder.placeholder("sample", movement())?, builder.variable("total", movement())?);
    let total = builder.read_variable(state)?;
    let total = builder.add(total, sample, Add::default())?;
    builder.assign_variable(state, total)?;
    builder.retain_as(total, "total")?;
    builder.finish()
}

fn classify() -> Result<Function> {
    let mut builder = FunctionBuilder::new("classify");
    let drift = builder.optional_placeholder("drift", movement(), &[-3_i8; 3])?;
    let state = builder.variable("total", movement())?;
    let total = builder.read_variable(state)?;
    let total = builder.add(total, drift, Add::default())?;
    let weights = [[100_i8, -10, -10], [-10, 100, -10], [-10, -10, 100], [0, 0, 0]];
    let weights = builder.constant(Element::quantized(DType::I8, 0.01, 0).shaped([4, 3]), weights.as_flattened())?;
    let bias = builder.constant(Element::quantized(DType::I32, 0.00125, 0).shaped([4]), &[0, 0, 0, 400])?;
    let logits = builder.fully_connected(total, weights, Some(bias), FullyConnected::default())?;
    let probabilities = builder.softmax(logits, Softmax::default())?;
    builder.retain_as(probabilities, "probabilities")?;
    builder.finish()
}
