//! Branches, loops and variables, on an arena that starts as junk.

use std::sync::Arc;

use tinwork_compiler::{
    Archive, Core, DType, FunctionBuilder, Graph, Options, Value, compile,
    graph::{Function, MAX_NESTING, TensorType},
    operators::*,
};
use tinwork_sim::{Runner, Simulator};

const WIDTH: usize = 4;
/// The values that a random program works on, and as many variables.
const REGISTERS: usize = 3;

type Row = [i32; WIDTH];

fn row_type() -> TensorType {
    TensorType::new(DType::I32, [WIDTH])
}

/// A function of `N` rows.
fn function<const N: usize>(body: impl FnOnce(&mut FunctionBuilder, [Value; N]) -> Vec<Value>) -> Arc<Function> {
    let mut builder = FunctionBuilder::new("main");
    let inputs = [(); N].map(|()| builder.placeholder("x", row_type()).unwrap());
    body(&mut builder, inputs).into_iter().for_each(|output| builder.retain(output).unwrap());
    builder.finish().unwrap().into()
}

fn slice(builder: &mut FunctionBuilder, value: Value, start: usize, size: usize) -> Value {
    builder.slice(value, Slice { starts: vec![start], sizes: vec![size], steps: Vec::new() }).unwrap()
}

/// Whether a row's first element is above zero.
fn is_positive(builder: &mut FunctionBuilder, row: Value) -> Value {
    let (first, zero) = (slice(builder, row, 0, 1), builder.scalar(0_i32));
    builder.greater(first, zero).unwrap()
}

fn count_down(builder: &mut FunctionBuilder, count: Value) -> Value {
    let step = builder.scalar(-1_i32);
    builder.add(count, step, Add::default()).unwrap()
}

/// A statement of a random program. Numbers are registers or variables, with the target first.
#[derive(Debug)]
enum Statement {
    Add(usize, usize, usize),
    Move(usize, usize),
    Swap(usize, usize),
    Constant(usize, Row),
    Read(usize, usize),
    Assign(usize, usize),
    /// Appends a register's first element to a variable, and gives the sum of the window's two ends.
    Stream(usize, usize),
    If(usize, Vec<Statement>, Vec<Statement>),
    Times(i32, Vec<Statement>),
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn row(&mut self) -> Row {
        [(); WIDTH].map(|()| self.below(19) as i32 - 9)
    }

    fn block(&mut self, depth: usize) -> Vec<Statement> {
        (0..self.below(6)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let [a, b, c] = [(); 3].map(|()| self.below(REGISTERS));
        match self.below(if depth > 0 { 12 } else { 8 }) {
            0 | 1 => Statement::Add(a, b, c),
            2 => Statement::Move(a, b),
            3 => Statement::Swap(a, b),
            4 if c == 0 => Statement::Constant(a, self.row()),
            4 | 5 => Statement::Read(a, b),
            6 => Statement::Assign(a, b),
            7 => Statement::Stream(a, b),
            8 | 9 => Statement::If(a, self.block(depth - 1), self.block(depth - 1)),
            _ => Statement::Times(self.below(4) as i32, self.block(depth - 1)),
        }
    }
}

fn interpret(block: &[Statement], r: &mut [Row; REGISTERS], variables: &mut [Row; REGISTERS]) {
    let sum = |a: Row, b: Row| std::array::from_fn(|at| a[at].wrapping_add(b[at]));
    for statement in block {
        match *statement {
            Statement::Add(to, a, b) => r[to] = sum(r[a], r[b]),
            Statement::Move(to, from) => r[to] = r[from],
            Statement::Swap(a, b) => r.swap(a, b),
            Statement::Constant(to, row) => r[to] = row,
            Statement::Read(to, from) => r[to] = variables[from],
            Statement::Assign(to, from) => variables[to] = r[from],
            Statement::Stream(to, variable) => {
                let old @ [_, a, b, c] = variables[variable];
                variables[variable] = [a, b, c, r[to][0]];
                r[to] = sum(old, variables[variable]);
            }
            Statement::If(on, ref then, ref otherwise) => {
                interpret(if r[on][0] > 0 { then } else { otherwise }, r, variables)
            }
            Statement::Times(count, ref body) => (0..count).for_each(|_| interpret(body, r, variables)),
        }
    }
}

fn build(builder: &mut FunctionBuilder, block: &[Statement], mut r: [Value; REGISTERS]) -> Vec<Value> {
    let variables = [0, 1, 2].map(|key| builder.variable(&key.to_string(), row_type()).unwrap());
    for statement in block {
        match *statement {
            Statement::Add(to, a, b) => r[to] = builder.add(r[a], r[b], Add::default()).unwrap(),
            Statement::Move(to, from) => r[to] = builder.reshape(r[from], Reshape::to(&[WIDTH])).unwrap(),
            Statement::Swap(a, b) => r.swap(a, b),
            Statement::Constant(to, row) => r[to] = builder.list(&row).unwrap(),
            Statement::Read(to, from) => r[to] = builder.read_variable(variables[from]).unwrap(),
            Statement::Assign(to, from) => builder.assign_variable(variables[to], r[from]).unwrap(),
            Statement::Stream(to, variable) => {
                let parts = [builder.read_variable(variables[variable]).unwrap(), slice(builder, r[to], 0, 1)];
                let window = builder.concatenate(&parts, Concatenate::default()).unwrap();
                let [old, new] = [0, 1].map(|start| slice(builder, window, start, WIDTH));
                builder.assign_variable(variables[variable], new).unwrap();
                r[to] = builder.add(old, new, Add::default()).unwrap();
            }
            Statement::If(on, ref then, ref otherwise) => {
                let [then, otherwise] =
                    [then, otherwise].map(|block| Some(function(|builder, r| build(builder, block, r))));
                let condition = is_positive(builder, r[on]);
                r = builder.branch(condition, &r, If { then, otherwise }).unwrap().try_into().unwrap();
            }
            Statement::Times(count, ref body) => {
                let condition = function(|builder, [count, _, _, _]| vec![is_positive(builder, count)]);
                let body = function(|builder, [count, r @ ..]: [Value; 4]| {
                    [vec![count_down(builder, count)], build(builder, body, r)].concat()
                });
                let carried = [&[builder.list(&[count; WIDTH]).unwrap()], &r[..]].concat();
                let results = builder.loop_while(&carried, While { condition, body: Some(body), ..While::default() });
                r = results.unwrap()[1..].try_into().unwrap();
            }
        }
    }
    r.into()
}

fn bytes(row: Row) -> Vec<u8> {
    row.into_iter().flat_map(i32::to_le_bytes).collect()
}

#[test]
fn random_programs_give_what_an_interpreter_gives() {
    for seed in 0..1500 {
        let mut random = Random(seed);
        let program = random.block(3);
        let graph = Graph::from(Function::clone(&function(|builder, r| build(builder, &program, r))));
        for options in [Options::plain(), Core::M4.into()] {
            let compiled = compile(&graph, &options).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let (mut simulator, mut variables) = (Simulator::new(&compiled).unwrap(), [Row::default(); REGISTERS]);
            for run in 0..5 {
                let mut registers = [(); REGISTERS].map(|()| random.row());
                let outputs = simulator.run(0, &registers.map(bytes).each_ref().map(Vec::as_slice)).unwrap();
                interpret(&program, &mut registers, &mut variables);
                assert_eq!(outputs, registers.map(bytes), "seed {seed}, run {run}: {program:?}");
            }
        }
    }
}

#[test]
fn a_loop_fails_beyond_its_limit() {
    let condition = function(|builder, [count]| vec![is_positive(builder, count)]);
    let body = Some(function(|builder, [count]| vec![count_down(builder, count)]));
    let main = function(|builder, [count]| builder.loop_while(&[count], While { condition, body, limit: 10 }).unwrap());
    let compiled = compile(&Function::clone(&main).into(), &Core::Host.into()).unwrap();
    let mut simulator = Simulator::new(&compiled).unwrap();
    assert!(simulator.run(0, &[&bytes([11; WIDTH])]).unwrap_err().to_string().contains("a loop did not end"));
    assert_eq!(simulator.run(0, &[&bytes([10; WIDTH])]).unwrap(), [bytes([0; WIDTH])]);
}

#[test]
fn a_stream_moves_once_and_other_functions_see_its_history() {
    const ROWS: usize = 250;
    let history = |builder: &mut FunctionBuilder| {
        builder.variable("history", TensorType::new(DType::I32, [ROWS * WIDTH])).unwrap()
    };
    let push = function(|builder, [row]| {
        let state = history(builder);
        let old = builder.read_variable(state).unwrap();
        let window = builder.concatenate(&[old, row], Concatenate::default()).unwrap();
        let kept = slice(builder, window, WIDTH, ROWS * WIDTH);
        builder.assign_variable(state, kept).unwrap();
        let [before, newest] = [ROWS - 1, ROWS].map(|row| slice(builder, window, row * WIDTH, WIDTH));
        vec![builder.add(before, newest, Add::default()).unwrap()]
    });
    let mut peek = FunctionBuilder::new("peek");
    let state = history(&mut peek);
    let all = peek.read_variable(state).unwrap();
    let latest = slice(&mut peek, all, (ROWS - 1) * WIDTH, WIDTH);
    peek.retain(latest).unwrap();

    let compiled = compile(&Graph::new([Function::clone(&push), peek.finish().unwrap()]), &Core::M4.into()).unwrap();
    assert_eq!(compiled.limits.state as usize, (ROWS + 1) * size_of::<Row>());
    assert!(compiled.limits.arena as usize <= 2 * size_of::<Row>(), "{:?}", compiled.limits);
    let mut simulator = Simulator::new(&compiled).unwrap();
    for value in 1..4 {
        assert_eq!(simulator.run(0, &[&bytes([value; WIDTH])]).unwrap(), [bytes([2 * value - 1; WIDTH])]);
        assert_eq!(simulator.run(1, &[]).unwrap(), [bytes([value; WIDTH])]);
    }
}

#[test]
fn the_deepest_nesting_survives_an_archive_and_no_deeper_can_be_built() {
    let wrap = |builder: &mut FunctionBuilder, x, inner: &Arc<Function>| {
        let (condition, otherwise) = (is_positive(builder, x), Some(function(|_, [x]| vec![x])));
        builder.branch(condition, &[x], If { then: Some(inner.clone()), otherwise })
    };
    let mut nested = function(|builder, [x]| vec![count_down(builder, x)]);
    for _ in 0..MAX_NESTING {
        nested = function(|builder, [x]| wrap(builder, x, &nested).unwrap());
    }
    let archive = Archive::new(&Function::clone(&nested).into(), &OperatorSet::default()).unwrap();
    let graph = Archive::from_bytes(&archive.to_bytes().unwrap()).unwrap().graph;
    let compiled = compile(&graph, &Core::Host.into()).unwrap();
    assert_eq!(Simulator::new(&compiled).unwrap().run(0, &[&bytes([7; WIDTH])]).unwrap(), [bytes([6; WIDTH])]);
    function(|builder, [x]| {
        assert!(wrap(builder, x, &nested).unwrap_err().to_string().contains("`then` nests more than the limit"));
        vec![x]
    });
}
