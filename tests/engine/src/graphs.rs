//! The models that the tests run.

#[path = "../../../firmware-examples/qemu-engine/model.rs"]
pub mod motion;

use tinwork_compiler::{
    DType, FunctionBuilder, Graph, Result,
    graph::{Element, Function, TensorType},
    operators::Gather,
};

/// Text that would break out of a string, a comment, a code span or a list if it were not escaped.
pub const AWKWARD: &str = "\"}, `x` */ \\ \u{202e}é\x001 {";

/// A function that returns its input `x` as `y`.
pub fn identity(name: &str, ty: TensorType) -> Result<Function> {
    let mut builder = FunctionBuilder::new(name);
    let x = builder.placeholder("x", ty)?;
    builder.retain_as(x, "y")?;
    builder.finish()
}

/// Every element type, under names that are keywords, clash, or look like code.
pub fn awkward() -> Result<Graph> {
    let text = format!("{AWKWARD}\n```\ncompile_error!();\n```\n{}", AWKWARD.repeat(8));
    let mut builder = FunctionBuilder::new(&text);
    let x = builder.placeholder(&text, Element::quantized(DType::I16, std::f32::consts::LN_2, 0).shaped([2]))?;
    builder.retain_as(x, &text)?;
    let mut graph = Graph::new([builder.finish()?]);
    let names = ["fn", "run", "Same name", "same-name", "function3", "3d", "", "u8", "awkward", "to_text", "clone"];
    for (name, dtype) in names.into_iter().zip(DType::ALL) {
        graph.functions.push(identity(name, TensorType::new(*dtype, [3]))?);
    }
    graph.functions.push(identity("wide", Element::quantized(DType::I32, 0.5, 1).shaped([3]))?);
    graph.set_labels(&[AWKWARD, "plain"])?;
    graph.metadata.insert(text.clone(), text.clone().into());
    graph.description = text;
    Ok(graph)
}

/// Stores its `index`, then fails unless that is 0, 1 or 2. `stored` reads it back, and `store` has no output.
pub fn lookup() -> Result<Graph> {
    let ty = || TensorType::new(DType::I32, [1]);
    let storing = |name| {
        let mut builder = FunctionBuilder::new(name);
        let (index, state) = (builder.placeholder("index", ty())?, builder.variable("last", ty())?);
        builder.assign_variable(state, index)?;
        Result::Ok((builder, index))
    };
    let (mut lookup, index) = storing("lookup")?;
    let table = lookup.list(&[10, 20, 30])?;
    let value = lookup.gather(table, index, Gather::default())?;
    lookup.retain(value)?;

    let mut stored = FunctionBuilder::new("stored");
    let state = stored.variable("last", ty())?;
    let last = stored.read_variable(state)?;
    stored.retain(last)?;
    Ok(Graph::new([lookup.finish()?, stored.finish()?, storing("store")?.0.finish()?]))
}
