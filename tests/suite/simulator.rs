//! Runners, and the checks that are built on them.

use tinwork_compiler::{
    Core, DType, FunctionBuilder, Graph,
    graph::{Element, TensorType},
    operators::Add,
};
use tinwork_sim::{Cases, Place, check::Check};
use tinwork_tests::{fixture, shapes};

use crate::for_m4;

const M4: Place = Place::Sim(Core::M4);

#[test]
fn state_is_carried_until_a_reset() {
    let folder = fixture("circular_buffer-i8");
    let compiled = for_m4(&folder.graph().unwrap());
    let function = &compiled.functions[0];
    let cases = Cases::read(function, &folder.numbered("input")).unwrap();
    let mut runner = M4.start(&compiled).unwrap();
    let first = cases.run(&mut *runner, 0, function).unwrap();
    assert_ne!(cases.run(&mut *runner, 0, function).unwrap(), first);
    runner.reset().unwrap();
    assert_eq!(cases.run(&mut *runner, 0, function).unwrap(), first);
}

#[test]
fn a_runner_refuses_what_does_not_fit_its_program() {
    let compiled = for_m4(&shapes().graph().unwrap());
    assert!(Place::Host.start(&compiled).is_err());
    let mut runner = M4.start(&compiled).unwrap();
    assert!(runner.run(0, &[&[0; 1023]]).is_err());
    assert!(runner.run(0, &[]).is_err());
    assert!(runner.run(1, &[&[0; 1024]]).is_err());
    assert!(runner.run(0, &[&[0; 1024]]).is_ok());
}

/// `x + 1 + addend`, in two layers.
fn adding(addend: i8) -> Graph {
    let ty = TensorType::new(Element::quantized(DType::I8, 1.0, 0), [8]);
    let mut builder = FunctionBuilder::new("main");
    let mut sum = builder.placeholder("x", ty.clone()).unwrap();
    for (name, addend) in [("first", 1), ("second", addend)] {
        let constant = builder.constant(ty.clone(), &[addend; 8]).unwrap();
        sum = builder.named(name).add(sum, constant, Add::default()).unwrap();
    }
    builder.retain(sum).unwrap();
    builder.finish().unwrap().into()
}

#[test]
fn a_program_that_departs_from_the_plain_kernels_fails_its_check() {
    let check = |program: &Graph| {
        let compiled = &for_m4(program);
        let cases = &Cases::made_up(&compiled.functions[0]).unwrap();
        Check { compiled, place: M4, cases, tolerance: None }.against_plain(&adding(2), &Core::M4.into()).unwrap()
    };
    let right = check(&adding(2));
    assert!(right.passed());
    assert_eq!(right.layers.iter().map(|layer| &*layer.name).collect::<Vec<_>>(), ["first", "second"]);

    let wrong = check(&adding(5));
    assert!(!wrong.passed());
    assert_eq!(wrong.outputs[0].max_ulps, 3);
}
