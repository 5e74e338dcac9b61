//! Kernels must end without a panic or a stray write, for any parameters that their footprint admits and any data.

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use tinwork::{
    kernels::*,
    schedule::{Access, Aligned, GENERAL, Kernel, Limits, Memory, Operand, Region},
};
use zerocopy::IntoBytes;

const ARENA: usize = 1 << 13;
const RUNS: usize = 2000;
/// The runs from one start.
const STRETCH: usize = 25;
/// With pitches of zero, any number of pixels fit the arena.
const MOST_PIXELS: u32 = 400;

/// Mostly small numbers, so that footprints admit them, and otherwise those at which arithmetic overflows.
fn word(rng: &mut TestRng) -> u32 {
    const EDGES: [u32; 10] = [16, 31, 32, 64, 0x7FFF, 0x8000_8000, 0x7FFF_FFFF, 1 << 31, 0x7FC0_0000, u32::MAX];
    match rng.next_u32() % 8 {
        0 => EDGES[rng.next_u32() as usize % EDGES.len()],
        1 => rng.next_u32(),
        _ => rng.next_u32() % 7,
    }
}

/// Operands one after another with gaps between, if the footprint admits these parameters and they fit.
fn lay_out(kernel: &impl Kernel) -> Option<Vec<Operand>> {
    let (footprint, mut end) = (kernel.footprint(), 0_u32);
    let operands = footprint.spans().iter().map(|span| {
        let start = end.next_multiple_of(16) + 16;
        end = start.checked_add(span.bytes).filter(|end| *end as usize <= ARENA)?;
        Some(Operand::new(Region::Arena, start, span.bytes))
    });
    operands.collect::<Option<_>>().filter(|_| footprint.unmet().is_none())
}

/// Changes one word at a time, and keeps the change if it is admitted or nothing has been yet.
///
/// Parameters that chance would not find begin again and again from one of `starts`. `mend` sets those that follow from
/// the others, and says whether a run is quick enough to try.
fn wander<K: Kernel>(starts: &[K], mend: fn(&mut K) -> bool, run: impl Fn(&K, &[Operand], &Memory<'_>) -> bool) {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let (mut words, mut arena) = (vec![0_u32; size_of::<K>() / 4], Aligned([0_u32; ARENA / 4]));
    let (mut runs, mut successes) = (0, 0);
    while runs < RUNS {
        if !starts.is_empty() && runs % STRETCH == 0 {
            words.as_mut_bytes().copy_from_slice(starts[runs / STRETCH % starts.len()].as_bytes());
        }
        let is_searching = runs == 0 && starts.is_empty();
        let (mut changed, position) = (words.clone(), rng.next_u32() as usize % words.len());
        changed[position] = if is_searching { rng.next_u32() % 7 } else { word(&mut rng) };
        let Ok(mut kernel) = K::try_read_from_bytes(changed.as_bytes()) else { continue };
        let is_quick = mend(&mut kernel);
        let operands = lay_out(&kernel).filter(|_| is_quick);
        if operands.is_some() || is_searching {
            words = changed;
        }
        let Some(operands) = operands else { continue };
        let used = operands.last().map_or(0, |last| (last.offset() + last.bytes()).div_ceil(4));
        arena.0[..used as usize].fill_with(|| word(&mut rng));
        let mut expected = arena.0;
        successes += usize::from(run(&kernel, &operands, &Memory::new(&[], &mut [], arena.0.as_mut_bytes()).unwrap()));
        for (span, operand) in kernel.footprint().spans().iter().zip(&operands) {
            if span.access != Access::Read {
                let range = operand.offset() as usize..(operand.offset() + operand.bytes()) as usize;
                expected.as_mut_bytes()[range.clone()].copy_from_slice(&arena.0.as_bytes()[range]);
            }
        }
        assert!(expected == arena.0, "{kernel:?} wrote outside its outputs");
        runs += 1;
    }
    assert!(successes > 0, "no run of {} reached its end", K::NAME);
}

macro_rules! survive {
    ($($test:ident: $kernel:ty $(= ($starts:expr, $mend:expr))?),+ $(,)?) => {$(
        #[test]
        fn $test() {
            let limits = Limits { constants: 0, state: 0, arena: ARENA as u32 };
            wander::<$kernel>(survive!(@first $(&$starts,)? &[]), survive!(@first $($mend,)? |_| true), |kernel, operands, memory| {
                kernel.step::<GENERAL>(operands, &limits, 1).unwrap().run(memory, 0).is_ok()
            });
        }
    )+};
    (@first $first:expr $(, $default:expr)?) => { $first };
}

const AXIS: Axis = Axis { taps: 3, padding: 1, ..Axis::pointwise(5, 4, 8) };
const WINDOW: Window = Window { rows: Axis { input_pitch: 20, output_pitch: 40, ..AXIS }, columns: AXIS };
const BYTES: Clamp = Clamp { min: -128, max: 127 };
const GEMM: Gemm = Gemm {
    patches: Patches { window: WINDOW, depth: 4, dtype: DType::I8, padding: 0, staged: 2 },
    channels: 8,
    steps: 18,
    direct_groups: 2,
    lanes: 2,
    block: 2,
    packing: Packing::Summed,
    epilogue: Epilogue::Rounded,
    shift: 0,
    sharing: Sharing::None,
    output: DType::I8,
    weight_zero_point: 0,
    output_zero_point: 0,
    clamp: BYTES,
};
const GEMMS: [Gemm; 5] = [
    GEMM,
    Gemm { epilogue: Epilogue::Fitted, ..GEMM },
    Gemm { epilogue: Epilogue::Mixed, output: DType::I16, clamp: Clamp { min: -32768, max: 32767 }, ..GEMM },
    Gemm { epilogue: Epilogue::Plain, packing: Packing::Apart, weight_zero_point: 1, ..GEMM },
    Gemm { epilogue: Epilogue::PlainWide, packing: Packing::Apart, output: DType::I16, ..GEMM },
];
const GEMM_ADD: GemmAdd = GemmAdd { gemm: GEMM, factors: [1, 1], offset: 0 };
const POINTWISE: Pointwise = Pointwise { pixels: 16, pitches: [4, 8], depth: 4, channels: 8, block: 2, shift: 1 };
const WINOGRAD: Winograd = Winograd {
    window: WINDOW,
    depth: 4,
    channels: 8,
    input_zero_point: 0,
    output_zero_point: 0,
    block: 1,
    clamp: BYTES,
};

const VECTOR: VectorConv = VectorConv {
    limit: InstructionSet::Avx512Vnni,
    mixing: Mixing::Dense,
    window: WINDOW,
    depth: 4,
    copies: 1,
    channels: 8,
    input_zero_point: 0,
    levels: Levels { zero_point: 0, clamp: BYTES },
};
const VECTORS: [VectorConv; 3] = [
    VECTOR,
    VectorConv { channels: 52, ..VECTOR },
    VectorConv { mixing: Mixing::Depthwise, copies: 2, channels: 20, ..VECTOR },
];

fn mend_gemm(gemm: &mut Gemm) -> bool {
    (gemm.steps, gemm.direct_groups) = (Gemm::steps_for(&gemm.patches), gemm.direct_groups_for());
    gemm.patches.window.pixels() <= MOST_PIXELS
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
    gemm: Gemm = (GEMMS, mend_gemm),
    gemm_add: GemmAdd = ([GEMM_ADD], |add| mend_gemm(&mut add.gemm)),
    logarithm: Logarithm,
    normalize: Normalize,
    overlap_add: OverlapAdd,
    pack_weights: PackWeights,
    pointwise: Pointwise = ([POINTWISE], |layer| layer.pixels <= MOST_PIXELS),
    rank: Rank,
    reduce: Reduce,
    scan: Scan,
    square_root: SquareRoot,
    taper: Taper,
    vector_conv: VectorConv = (VECTORS, |layer| layer.window.pixels() <= MOST_PIXELS),
    winograd: Winograd = ([WINOGRAD], |layer| layer.window.pixels() <= MOST_PIXELS),
}
