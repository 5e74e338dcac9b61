use tinwork::Core;

use super::{CycleModel, code::Code, trace};
use crate::firmware;

const START: u32 = 0x100;

fn code(core: Core, instructions: &[u32]) -> Code {
    let is_riscv = core == Core::Rv32;
    let halves = instructions.iter().flat_map(|&bits| match (bits as u16, (bits >> 16) as u16) {
        (low, high) if is_riscv && low & 3 == 3 => vec![low, high],
        (low, 0) => vec![low],
        (low, high) => vec![high, low],
    });
    Code { is_riscv, start: START, bytes: halves.flat_map(u16::to_le_bytes).collect() }
}

/// The cycles of some instructions that run in a row, and then `repeats` times more by a branch from their end.
fn cycles(core: Core, instructions: &[u32], repeats: u32) -> u64 {
    let code = code(core, instructions);
    let span = format!("{START} {}", START as usize + code.bytes.len());
    let trace = format!("ran 0 0 {span} 1\nran {span} {span} {repeats}\npart 0 0\nregion 0");
    trace::regions(core, &code, &trace).unwrap()[0].total().cycles
}

fn expect(core: Core, cases: &[(&str, &[u32], u64)]) {
    let got = cases.iter().map(|&(text, instructions, want)| (text, cycles(core, instructions, 0), want));
    assert_eq!(got.filter(|(_, got, want)| got != want).collect::<Vec<_>>(), []);
}

#[test]
fn m4_overlaps_independent_loads() {
    expect(
        Core::M4,
        &[
            ("adds r0, r1, r2", &[0x1888], 1),
            ("smlad r0, r1, r2, r0", &[0xfb21_0002], 1),
            ("smlal r0, r1, r2, r3", &[0xfbc2_0103], 1),
            ("sdiv r0, r1, r2", &[0xfb91_f0f2], 7),
            ("ldr r0, [r1]", &[0x6808], 2),
            ("ldr r0, [r1]; ldrsb r2, [r1, r3]", &[0x6808, 0x56ca], 3),
            ("ldr r0, [r1]; ldr r2, [r0]", &[0x6808, 0x6802], 4),
            ("ldr r0, [r1]; ldrh r2, [r8, r0, lsl #1]", &[0x6808, 0xf838_2010], 4),
            ("ldr r0, [r1], #4; ldr r2, [r3]", &[0xf851_0b04, 0x681a], 4),
            ("ldr r0, [r1, #-4]; ldr r2, [sp]", &[0xf851_0c04, 0x9a00], 3),
            ("str r0, [r1, #4]", &[0x6048], 1),
            ("strb r0, [r1, r2]", &[0x5488], 2),
            ("ldr r3, [r4]; str r0, [r1, r2]", &[0x6823, 0x5088], 3),
            ("ldrd r0, r1, [r2], #8", &[0xe8f2_0102], 3),
            ("push {r4, r5, lr}", &[0xb530], 4),
            ("ldm r0!, {r4-r11}", &[0xe8b0_0ff0], 9),
            ("tbb [r0, r1]", &[0xe8d0_f001], 3),
            ("pld [r0]", &[0xf890_f000], 1),
            ("vldr s0, [r0]; vldr s1, [r0, #4]", &[0xed90_0a00, 0xedd0_0a01], 3),
            ("vldr d0, [r0]", &[0xed90_0b00], 3),
            ("vpush {d8-d9}", &[0xed2d_8b04], 5),
            ("vmul.f32 s0, s1, s2", &[0xee20_0a81], 1),
            ("vfma.f32 s0, s1, s2", &[0xeea0_0a81], 3),
            ("vsqrt.f32 s0, s1", &[0xeeb1_0ae0], 14),
            ("vdiv.f32 s0, s1, s2", &[0xee80_0a81], 14),
            ("vmov r0, r1, d0", &[0xec51_0b10], 2),
            ("vmov r0, s0", &[0xee10_0a10], 1),
        ],
    );
}

#[test]
fn m3_multiplies_slowly() {
    expect(
        Core::M3,
        &[
            ("mul r8, r1, r2", &[0xfb01_f802], 1),
            ("mla r0, r1, r2, r3", &[0xfb01_3002], 2),
            ("umull r0, r1, r2, r3", &[0xfba2_0103], 4),
            ("smlal r0, r1, r2, r3", &[0xfbc2_0103], 5),
            ("ldr r0, [r1]; ldr r2, [r1, #4]", &[0x6808, 0x684a], 3),
        ],
    );
}

#[test]
fn m0plus_overlaps_nothing() {
    expect(
        Core::M0Plus,
        &[
            ("muls r0, r1, r0", &[0x4348], 1),
            ("ldr r0, [r1]; ldr r2, [r1, #4]", &[0x6808, 0x684a], 4),
            ("str r0, [sp]", &[0x9000], 2),
            ("pop {r4, pc}", &[0xbd10], 4),
            ("stm r0!, {r1, r2}", &[0xc006], 3),
            ("bl 0b", &[0xf7ff_fffe], 2),
        ],
    );
}

#[test]
fn m55_overlaps_different_pipes() {
    expect(
        Core::M55,
        &[
            ("ldr r0, [r1]; adds r0, #1", &[0x6808, 0x3001], 2),
            ("ldr r0, [r1]; str r2, [r0]", &[0x6808, 0x6002], 3),
            ("push {r4-r7}", &[0xb4f0], 3),
            ("vldrb.8 q0, [r0], #16; vmlava.s8 r2, q0, q1", &[0xecb0_1e10, 0xeef0_2f22], 2),
            ("vldrb.8 q0, [r0]; vldrb.s16 q1, [r1]", &[0xed90_1e00, 0xed91_2e80], 3),
            ("vldrw.32 q0, [r0]; ldrd r2, r3, [r1]", &[0xed90_1f00, 0xe9d1_2300], 3),
            ("vmlava.s8 r2, q0, q1; vaddva.s8 r4, q2", &[0xeef0_2f22, 0xeef1_4f24], 3),
            ("vmul.i32 q0, q1, r0; vadd.i32 q2, q3, q4", &[0xee23_1e60, 0xef26_4848], 2),
            ("vqrdmulh.s32 q0, q1, q2; vrshl.s32 q3, q0, q4", &[0xff22_0b44, 0xef28_6540], 3),
            ("vadd.i32 q0, q1, r0; vmul.i32 q2, q0, q0", &[0xee23_0f40, 0xef20_4950], 2),
            ("vfma.f32 q0, q1, r0; vstrw.32 q0, [r1]", &[0xee33_0e40, 0xed81_1f00], 3),
            ("vqmovnb.s32 q0, q1; vstrb.16 q0, [r1]", &[0xee37_0e03, 0xed81_0e80], 4),
            ("vmovnb.i32 q0, q1; vstrb.16 q0, [r1]", &[0xfe35_0e83, 0xed81_0e80], 2),
            ("vdup.32 q0, r0; vmax.s8 q1, q2, q3", &[0xeea0_0b10, 0xef04_2646], 3),
            ("vldrb.u8 q0, [r0, q1]", &[0xfc90_0e02], 8),
            ("vldrw.u32 q0, [q1, #4]", &[0xfd92_1e01], 2),
            ("vctp.8 r0; vadd.i8 q0, q1, q2", &[0xf000_e801, 0xef02_0844], 2),
        ],
    );
}

#[test]
fn rv32_waits_for_loads_and_long_arithmetic() {
    expect(
        Core::Rv32,
        &[
            ("lb a0, 0(a1)", &[0x0005_8503], 2),
            ("c.lw a0, 0(a1); c.lwsp a0, 0", &[0x4188, 0x4502], 4),
            ("c.li a0, 0; c.sw a0, 0(a1)", &[0x4501, 0xc188], 2),
            ("mul a0, a1, a2", &[0x02c5_8533], 1),
            ("mulh a0, a1, a2", &[0x02c5_9533], 2),
            ("rem a0, a1, a2", &[0x02c5_e533], 20),
            ("xor a0, a1, a2", &[0x00c5_c533], 1),
        ],
    );
}

#[test]
fn a_taken_branch_costs_cycles_unless_it_ends_a_low_overhead_loop() {
    // subs r0, #1; bne
    assert_eq!(cycles(Core::M4, &[0x3801, 0xd1fd], 9), 10 * 2 + 9 * 2);
    assert_eq!(cycles(Core::M0Plus, &[0x3801, 0xd1fd], 9), 10 * 2 + 9);
    // adds r0, #1; le
    assert_eq!(cycles(Core::M55, &[0x3001, 0xf00f_c803], 9), 10 + 1);
}

#[test]
fn code_outside_the_text_is_an_error() {
    let error = trace::regions(Core::M4, &code(Core::M4, &[0x3801]), "ran 0 0 2 4 1").unwrap_err();
    assert_eq!(error.to_string(), "the firmware ran code at 0x2, outside `.text`");
}

#[test]
fn the_plugin_follows_steps_loops_the_cache_alignment_and_the_stack() {
    let body = r#"unsafe { core::arch::asm!(
        "b 6f", ".balign 16", "6: mov r9, r9", "movs r0, #100", "2: subs r0, #1", "bne 2b",
        "mov r11, r11", "ldr r0, [sp, #-63]", "b 3f", "3: str r0, [sp, #-4]", "b 4f",
        "4: mov r10, r10", "mov r9, r9", "movs r1, #2", "5: .rept 2048", "nop", ".endr", "subs r1, #1", "bne 5b",
        "mov r10, r10", out("r0") _, out("r1") _
    ) }"#;
    let run = CycleModel::new(Core::M4).unwrap().measure(&firmware::with_main(Core::M4, body).unwrap()).unwrap();
    let [steps, long_loop] = &run.regions[..] else { panic!("{:?}", run.regions) };
    let parts: Vec<_> = steps.parts.iter().map(|part| (part.instructions, part.cycles)).collect();
    // Each part misses one line. The second has a word at an odd address, and branches that go nowhere.
    assert_eq!(parts, [(201, 201 + 99 * 2 + 2), (4, 5 + 2 + 2)]);
    assert_eq!(steps.stack, 64);
    // A loop of twice the cache's size misses each of its 258 lines in each pass.
    assert_eq!(long_loop.total().cycles, 1 + 2 * 2050 + 2 + 2 * 258 * 2);
}
