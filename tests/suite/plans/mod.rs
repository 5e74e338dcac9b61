//! Rewrites, views and placement change no result, and remove the steps that they are there to remove.

mod indices;
mod memory;
mod random;
mod reference;
mod savings;

use fastrand::Rng;
use tinwork_compiler::{Compiled, Core, DType, Optimize, Options, compile, graph::Function};
use tinwork_sim::{Runner, Simulator};

use self::reference::Reference;

/// Compiles `function`, and checks a few runs in a row against its evaluation node by node.
fn check(function: &Function, options: &Options, seed: u64) -> Compiled {
    let context = || format!("seed {seed}, {:?}\n{}", options.settings, listing(function));
    let compiled = compile(&function.clone().into(), options).unwrap_or_else(|error| panic!("{error}\n{}", context()));
    let (mut simulator, mut reference) = (Simulator::new(&compiled).unwrap(), Reference::default());
    let mut rng = Rng::with_seed(seed);
    for run in 0..3 {
        let types = function.inputs().iter().map(|input| &function.value(input.value).ty);
        let inputs: Vec<_> = types.map(|ty| random::constant(&mut rng, ty.clone())).collect();
        let found = simulator.run(0, &inputs.iter().map(|input| &*input.bytes).collect::<Vec<_>>());
        let found = found.unwrap_or_else(|error| panic!("{error}\n{}", context()));
        let expected = reference.run(function, inputs);
        assert_eq!(found.len(), expected.len());
        for (output, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!(**found == *expected.bytes, "output {output} is wrong in run {run}; {}", context());
        }
    }
    compiled
}

fn listing(function: &Function) -> String {
    let names = |values: &mut dyn Iterator<Item = tinwork_compiler::Value>| {
        values.map(|value| format!("{} {}", function.value(value).name, function.value(value).ty)).collect::<Vec<_>>()
    };
    let nodes = function.nodes().iter().map(|node| {
        format!(
            "{:?} from {:?}\n",
            names(&mut node.outputs.iter().copied()),
            names(&mut node.inputs.iter().flatten().copied())
        )
    });
    format!(
        "{}outputs {:?}",
        nodes.collect::<String>(),
        names(&mut function.outputs().iter().map(|output| output.value))
    )
}

/// The simulator's arena starts as junk and keeps what the last run left, so a byte that is overwritten while it is
/// needed, or read before it is written, changes an output.
#[test]
fn no_plan_of_a_random_graph_loses_a_live_byte() {
    let mut small = Options::from(Core::M4);
    small.settings.optimize = Optimize::Ram;
    let all_options = [Options::plain(), Core::M4.into(), small, Core::M0Plus.into()];
    let graphs = std::env::var("TINWORK_RANDOM_GRAPHS").map_or(500, |count| count.parse().unwrap());
    for seed in 0..graphs {
        let function = random::function(seed, if seed % 4 == 0 { DType::I16 } else { DType::I8 });
        all_options.iter().for_each(|options| _ = check(&function, options, seed));
    }
}
