//! Indices are checked when they are known: constant ones when compiling, and others in each run.

use tinwork_compiler::{
    Action, Compiled, Core, DType, FunctionBuilder, Result, Value, compile, graph::TensorType, operators::*,
};
use tinwork_sim::{Runner, Simulator};

const TABLE: [u8; 8] = [10, 11, 20, 21, 30, 31, 40, 41];

/// Compiles what `build` makes of a table of four rows.
fn compiled(build: impl FnOnce(&mut FunctionBuilder, Value) -> Result<Value>) -> Result<Compiled> {
    let mut builder = FunctionBuilder::new("main");
    let table = builder.placeholder("table", TensorType::new(DType::U8, [4, 2]))?;
    build(&mut builder, table).and_then(|output| builder.retain(output))?;
    compile(&builder.finish()?.into(), &Core::M4.into())
}

/// The output or the error for two i64 indices.
fn run(compiled: &Compiled, indices: [i64; 2]) -> Result<Vec<u8>, String> {
    let outputs = Simulator::new(compiled).unwrap().run(0, &[&TABLE, indices.map(i64::to_le_bytes).as_flattened()]);
    outputs.map(|mut outputs| outputs.remove(0)).map_err(|error| error.to_string())
}

fn can_fail(compiled: &Compiled) -> bool {
    let mut actions = compiled.steps.iter().map(|step| &step.action);
    actions.any(|action| matches!(action, Action::Call { kernel, .. } if kernel.footprint().is_fallible()))
}

#[test]
fn a_computed_index_out_of_range_fails_the_run() {
    let gather = compiled(|b, table| {
        let indices = b.placeholder("indices", TensorType::new(DType::I64, [2]))?;
        b.gather(table, indices, Gather::default())
    });
    let gather = gather.unwrap();
    assert!(can_fail(&gather));
    assert_eq!(run(&gather, [3, 0]).unwrap(), [40, 41, 10, 11]);
    for index in [4, -1, 1 << 32, i64::MIN] {
        assert!(run(&gather, [0, index]).unwrap_err().contains("out of range for an axis of 4"));
    }
}

#[test]
fn a_slice_that_overhangs_fails_the_run() {
    let slice = compiled(|b, table| {
        let starts = b.placeholder("starts", TensorType::new(DType::I64, [2]))?;
        b.slice_at(table, starts, SliceAt { sizes: vec![2, 1] })
    });
    let slice = slice.unwrap();
    assert_eq!(run(&slice, [2, 1]).unwrap(), [31, 41]);
    assert!(run(&slice, [3, 0]).unwrap_err().contains("index 3 is out of range"));
}

#[test]
fn constant_indices_are_checked_when_compiling() {
    let gather = |indices: [i32; 3]| {
        compiled(|b, table| b.list(&indices).and_then(|indices| b.gather(table, indices, Gather::default())))
    };
    assert!(!can_fail(&gather([3, 0, 1]).unwrap()));
    assert!(gather([3, 4, 1]).err().unwrap().to_string().contains("index 4 is out of range for an axis of 4"));
}
