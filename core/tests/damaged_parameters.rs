//! Kernels must end without a panic for any parameters that their footprint admits, and any data.

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use tinwork::{
    kernels::*,
    schedule::{Aligned, GENERAL, Kernel, Limits, Memory, Operand, Region},
};
use zerocopy::IntoBytes;

const ARENA: usize = 1 << 13;
const RUNS: usize = 2000;

/// Mostly small numbers, so that footprints admit them, and otherwise those at which arithmetic overflows.
fn word(rng: &mut TestRng) -> u32 {
    const EDGES: [u32; 10] = [16, 31, 32, 64, 0x7FFF, 0x8000_8000, 0x7FFF_FFFF, 1 << 31, 0x7FC0_0000, u32::MAX];
    match rng.next_u32() % 8 {
        0 => EDGES[rng.next_u32() as usize % EDGES.len()],
        1 => rng.next_u32(),
        _ => rng.next_u32() % 7,
    }
}

/// Operands one after another, if the footprint admits these parameters and they fit.
fn lay_out(kernel: &impl Kernel) -> Option<Vec<Operand>> {
    let (footprint, mut end) = (kernel.footprint(), 0_u32);
    let operands = footprint.spans().iter().map(|span| {
        let start = end.next_multiple_of(16);
        end = start.checked_add(span.bytes).filter(|end| *end as usize <= ARENA)?;
        Some(Operand::new(Region::Arena, start, span.bytes))
    });
    operands.collect::<Option<_>>().filter(|_| footprint.unmet().is_none())
}

/// Changes one word at a time, and keeps the change if it is admitted or nothing has been yet.
fn wander<K: Kernel>(run: impl Fn(&K, &[Operand], &Memory<'_>) -> bool) {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let (mut words, mut arena) = (vec![0_u32; size_of::<K>() / 4], Aligned([0_u32; ARENA / 4]));
    let (mut runs, mut successes) = (0, 0);
    while runs < RUNS {
        let (mut changed, position) = (words.clone(), rng.next_u32() as usize % words.len());
        changed[position] = if runs == 0 { rng.next_u32() % 7 } else { word(&mut rng) };
        let Ok(kernel) = K::try_read_from_bytes(changed.as_bytes()) else { continue };
        let operands = lay_out(&kernel);
        if operands.is_some() || runs == 0 {
            words = changed;
        }
        let Some(operands) = operands else { continue };
        let used = operands.last().map_or(0, |last| (last.offset() + last.bytes()).div_ceil(4));
        arena.0[..used as usize].fill_with(|| word(&mut rng));
        successes += usize::from(run(&kernel, &operands, &Memory::new(&[], &mut [], arena.0.as_mut_bytes()).unwrap()));
        runs += 1;
    }
    assert!(successes > 0, "no run of {} reached its end", K::NAME);
}

macro_rules! survive {
    ($($test:ident: $kernel:ty),+ $(,)?) => {$(
        #[test]
        fn $test() {
            let limits = Limits { constants: 0, state: 0, arena: ARENA as u32 };
            wander::<$kernel>(|kernel, operands, memory| {
                kernel.step::<GENERAL>(operands, &limits, 1).unwrap().run(memory, 0).is_ok()
            });
        }
    )+};
}

survive! {
    auto_scale: AutoScale,
    cadence: Cadence,
    denoise: Denoise,
    detect: Detect,
    energy: Energy,
    fft: Fft,
    filter_bank: FilterBank,
    gain_control: GainControl,
    logarithm: Logarithm,
    normalize: Normalize,
    overlap_add: OverlapAdd,
    rank: Rank,
    reduce: Reduce,
    scan: Scan,
    square_root: SquareRoot,
    taper: Taper,
}
