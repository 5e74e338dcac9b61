//! A user's own operator, from a TensorFlow Lite file through to firmware.

use std::process::Command;

use median_filter::{Median, MedianFilter};
use tinwork::{
    Image,
    image::LoadError,
    kernels,
    schedule::{Entry, KernelSet},
};
use tinwork_compiler::{
    Archive, Compiled, Core, DType, FunctionBuilder, Graph, KernelOption, Options, Result, Tune, Value, compile,
    graph::TensorType,
    import,
    operators::{Argument, Inputs, Operator, OperatorSet},
    plan::{Dense, Lowering},
};
use tinwork_sim::{Runner, Simulator};
use tinwork_tests::project;
use zerocopy::IntoBytes;

use crate::{assert_refused, floats, of_floats, reseal};

static KERNELS: KernelSet = kernels::ALL.with(&[Entry::of::<Median>()]);
const SIGNAL: [f32; 12] = [-3.0, -2.0, 90.0, 0.0, 1.0, 2.0, -70.0, 4.0, 5.0, 80.0, 7.0, 8.0];
const DESPIKED: [f32; 8] = [0.0, 1.0, 1.0, 1.0, 2.0, 4.0, 5.0, 7.0];

fn operators() -> OperatorSet {
    OperatorSet::default().with::<MedianFilter>()
}

fn open(operators: &OperatorSet) -> Result<Graph> {
    import::open(&project("firmware-examples/custom-kernel/despike.tflite"), operators)
}

fn compiled() -> Compiled {
    compile(&open(&operators()).unwrap(), &Options { operators: operators(), ..Core::M4.into() }).unwrap()
}

#[test]
fn it_runs_in_the_simulator_with_its_scratch_and_its_cost() {
    let compiled = compiled();
    let outputs = Simulator::with_kernels(&compiled, &KERNELS).unwrap().run(0, &[SIGNAL.as_bytes()]).unwrap();
    assert_eq!(floats(&outputs[0]), DESPIKED);
    let step = &compiled.steps[0];
    assert_eq!((step.kernel_name(), step.operands[1].bytes(), step.cost), ("median_f32", 20, 1000));
}

#[test]
fn it_runs_linked_and_loaded_under_qemu() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--release"]).current_dir(project("firmware-examples/custom-kernel"));
    let run = cargo.env("CARGO_TARGET_DIR", project("target/firmware")).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    assert_eq!(String::from_utf8_lossy(&run.stdout), format!("linked: {DESPIKED:?}\nloaded: {DESPIKED:?}\n"));
}

#[test]
fn whatever_lacks_it_names_it() {
    assert_refused(open(&OperatorSet::default()), &["node 0", "no kernel for \"MedianFilter\"", "tinwork::kernel!"]);
    assert_refused(Simulator::new(&compiled()), &["needs the kernel `median_f32`"]);

    let archive = Archive::new(&open(&operators()).unwrap(), &operators()).unwrap();
    assert_refused(import::from_bytes(&archive.to_bytes().unwrap(), &OperatorSet::default()), &["MedianFilter"]);
    assert_refused(archive.image(Core::M4, &operators(), &kernels::ALL), &["median_f32"]);
    assert_eq!(*archive.image(Core::M4, &operators(), &KERNELS).unwrap(), *compiled().image);
}

#[test]
fn a_custom_node_is_not_taken_for_the_built_in_operator_of_its_name() {
    let mut model = std::fs::read(project("firmware-examples/custom-kernel/despike.tflite")).unwrap();
    let code = model.windows(16).position(|bytes| bytes == b"\x0c\0\0\0MedianFilter").unwrap();
    model[code..][..9].copy_from_slice(b"\x04\0\0\0gelu\0");
    assert_refused(import::from_bytes(&model, &operators()), &["no kernel for \"gelu\""]);
}

#[test]
fn its_own_refusal_says_where() {
    let mut builder = FunctionBuilder::with_operators("main", operators());
    let signal = builder.placeholder("signal", TensorType::new(DType::F32, [12])).unwrap();
    assert_refused(builder.apply(&MedianFilter { width: 4 }, &[Some(signal)]), &["custom.rs:", "must be odd"]);
}

tinwork_compiler::operator! {
    /// Offers, beside its plain kernel, a cheaper variant and a yet cheaper one that is not exact.
    pub struct Varied as "varied"(signal: Value) {}
}

impl Operator for Varied {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        MedianFilter { width: 5 }.infer(inputs)
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        MedianFilter { width: 5 }.lower(plan, inputs, outputs)?;
        plan.offer(Median { count: 8, width: 5 }, 900);
        plan.offer(Median { count: 8, width: 4 }, 1);
        plan.offer_approximation(Median { count: 8, width: 3 }, 300);
        Ok(())
    }
}

#[test]
fn it_can_offer_variants_and_allow_reduced_precision() {
    let graph = of_floats(12, |builder, x| Ok(builder.apply(&Varied {}, &[Some(x)])?[0]));
    let cost = |tune: Tune| {
        let mut options = Options { operators: OperatorSet::default().with::<Varied>(), ..Core::M4.into() };
        options.settings.tune("varied", tune);
        compile(&graph, &options).unwrap().steps[0].cost
    };
    assert_eq!([Tune::Auto, 0.into(), KernelOption::ReducedPrecision.into()].map(cost), [900, 1000, 300]);
}

mod later {
    use tinwork::{
        Fault,
        schedule::{Call, Footprint},
    };

    tinwork::choice! {
        pub enum Edge { Drop, Repeat }
    }
    tinwork::record! {
        pub struct Median { pub edge: Edge }
    }
    tinwork::kernel!(Median, "median_f32", version 2);

    impl Median {
        const fn footprint(&self) -> Footprint {
            Footprint::new()
        }

        fn run<const FORM: u64>(_: Call<'_, Self>) -> Result<(), Fault> {
            Ok(())
        }
    }
}

#[test]
fn parameters_have_a_version_and_are_validated_when_read() {
    static LATER: KernelSet = KERNELS.with(&[Entry::of::<later::Median>()]);
    let mut image = compiled().image;
    let refusal = Image::load(&image, &LATER).err();
    assert_eq!(refusal, Some(LoadError::KernelVersion { kernel: "median_f32", image: 1, runtime: 2 }));
    let reads = |edge: u32| Entry::of::<later::Median>().footprint(edge.as_bytes()).is_some();
    assert!(reads(later::Edge::Repeat as u32) && !reads(2));

    let stored = Median { count: 8, width: 5 };
    let start = image.windows(8).position(|bytes| bytes == stored.as_bytes()).unwrap();
    Median { count: 9, width: 4 }.write_to_prefix(&mut image[start..]).unwrap();
    reseal(&mut image);
    assert_eq!(Image::load(&image, &KERNELS).err(), Some(LoadError::InvalidStep { step: 0, reason: "an even width" }));
}
