//! What the fixtures show about each operator.

use std::fs;

use tinwork_compiler::{
    DType, FunctionBuilder, Graph, Result,
    graph::{Attribute, Element, Function, Node, Source},
    import,
    operators::OperatorSet,
};
use tinwork_tests::project;

/// A row of the fixtures' index.
pub struct Fixture {
    pub operator: String,
    pub types: String,
    pub oracle: String,
    /// The model, unless the importer refuses it.
    pub graph: Option<Graph>,
}

pub fn read() -> Vec<Fixture> {
    let folder = project("tests/fixtures/operators");
    let fixture = |row: &str| {
        let [name, operator, types, oracle] = row.split('\t').collect::<Vec<_>>().try_into().expect("four columns");
        let graph = import::open(&folder.join(name).join("model.tflite"), &OperatorSet::default()).ok();
        Fixture { operator: operator.into(), types: types.into(), oracle: oracle.into(), graph }
    };
    fs::read_to_string(folder.join("index.tsv")).unwrap().lines().skip(1).map(fixture).collect()
}

impl Fixture {
    /// The type of the data that goes in: the first in `i16>i8` or `i16x8`.
    pub fn dtype(&self) -> Option<DType> {
        DType::ALL.iter().copied().find(|dtype| self.types.split(['>', 'x']).next() == Some(dtype.name()))
    }

    /// Whether the builder would still take every node if the data were of type `to`.
    pub fn would_take(&self, to: DType) -> bool {
        let (Some(from), Some(graph)) = (self.dtype(), &self.graph) else { return false };
        let retype = |element: &Element| match to {
            _ if element.dtype != from => element.clone(),
            DType::I8 | DType::U8 | DType::I16 => Element::quantized(to, 1.0 / 128.0, 0),
            _ => to.into(),
        };
        let mut functions = graph.functions.iter();
        functions.all(|function| function.nodes().iter().all(|node| rebuild(function, node, &retype).is_ok()))
    }
}

fn rebuild(function: &Function, node: &Node, retype: &impl Fn(&Element) -> Element) -> Result<()> {
    let (mut builder, mut attributes) = (FunctionBuilder::new("probe"), node.attributes.clone());
    for attribute in attributes.values_mut() {
        if let Attribute::Element(element) = attribute {
            *element = retype(element);
        }
    }
    let mut stand_in = |value| {
        let info = function.value(value);
        let ty = retype(&info.ty).shaped(info.ty.shape.clone());
        match info.source {
            Source::Bytes(_) => builder.constant_bytes(ty.clone(), vec![0; ty.bytes()]),
            Source::Variable { .. } => builder.variable(&info.name, ty),
            _ => builder.placeholder("", ty),
        }
    };
    let inputs = node.inputs.iter().map(|input| input.map(&mut stand_in).transpose()).collect::<Result<Vec<_>>>()?;
    builder.apply(&*OperatorSet::default().find(&node.operator)?.parse(&attributes)?, &inputs).map(drop)
}
