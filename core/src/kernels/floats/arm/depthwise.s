@ r0           the pixel
@ r1, r2       the first tap of these eight channels, in the input and in the weights
@ r3, r4       their results and their bias
@ r5           the eights left
@ r6, r7       the current tap, in the input and in the weights
@ r8, r9       bytes from one tap to the next, likewise
@ r10, lr      the runs left, and the taps left in this one
@ s0 to s7     sums
@ s8 to s15    values
@ s16 to s23   weights

@ Widens four f16 weights, which need not lie at a whole word.
.macro halves offset, a, b, c, d
    ldr r11, [r7, #\offset]
    ldr r12, [r7, #\offset + 4]
    vmov s\a, s\b, r11, r12
    vcvtb.f32.f16 s\c, s\b
    vcvtt.f32.f16 s\d, s\b
    vcvtt.f32.f16 s\b, s\a
    vcvtb.f32.f16 s\a, s\a
.endm

@ Applies `operation` to eight registers from `to` on, with those from `with` on.
.macro eight operation, to, with
    .irp lane, 0, 1, 2, 3, 4, 5, 6, 7
        .irp a, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
            .if \a == \to + \lane
                .irp b, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23
                    .if \b == \with + \lane
                        \operation\().f32 s\a, s\a, s\b
                    .endif
                .endr
            .endif
        .endr
    .endr
.endm

    push {{r4-r11, lr}}
    vpush {{s16-s23}}
    ldm r0, {{r1-r5, r8, r9}}
2:
    clear 8
    mov r6, r1
    mov r7, r2
    ldr r10, [r0, #{runs}]
    cmp r10, #0
    beq 5f
3:
    ldr lr, [r0, #{length}]
4:
    .if {helium}
        .irp half, 0, 1
            vldrw.u32 q2, [r6, #16 * \half]
            .if {size} == 2
                vldrh.u32 q4, [r7, #8 * \half]
                vcvtb.f32.f16 q4, q4
            .else
                vldrw.u32 q4, [r7, #16 * \half]
            .endif
            vfma.f32 q\half, q2, q4
        .endr
        add r6, r8
        add r7, r9
        le lr, 4b
    .else
        vldm r6, {{s8-s15}}
        .if {size} == 2
            halves 0, 16, 17, 18, 19
            halves 8, 20, 21, 22, 23
        .else
            vldm r7, {{s16-s23}}
        .endif
        eight vmul, 8, 16
        eight vadd, 0, 8
        add r6, r8
        add r7, r9
        subs lr, #1
        bne 4b
    .endif
    ldrd r11, r12, [r0, #{gaps}]
    add r6, r11
    add r7, r12
    subs r10, #1
    bne 3b
5:
    vldm r4!, {{s8-s15}}
    .if {helium}
        vadd.f32 q0, q0, q2
        vadd.f32 q1, q1, q3
    .else
        eight vadd, 0, 8
    .endif
    hold 8, {min}, 1
    hold 8, {max}, 0
    vstm r3!, {{s0-s7}}
    adds r1, #32
    adds r2, #8 * {size}
    subs r5, #1
    bne 2b
    vpop {{s16-s23}}
    pop {{r4-r11, pc}}

.irp name, clear, hold, halves, eight
    .purgem \name
.endr
