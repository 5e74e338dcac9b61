// r0, r1           the two words of three pixels
// r2, r3           two pairs of channels
// r4, r5           the panel and the widened weights, each one word early so that a load can also move it on
// r6 to r9         the two 64-bit sums of the first pair of channels
// r10 to r12, lr   those of the second pair
.cpu cortex-m33

// The stack holds this tile's output and panel, the end of the widened weights, and a copy of `Work`.
.set .Lcurrent_output, 0
.set .Lcurrent_panel, 4
.set .Lwidened_end, 8
.set .Loutput, 12
.set .Llast_output, 16
.set .Lpitch, 20
.set .Lpanel, 24
.set .Lwidened, 28
.set .Lweights, 32
.set .Lweights_end, 36
.set .Ldepth, 40
.set .Lshift, 44

// Two loads, of which the second may move its pointer on. That is free only in the last load of a row of them.
.macro load_pair first, second, from, at, moves
    ldr \first, [\from, #\at]
    .if \moves
        ldr \second, [\from, #\at + 4]!
        .set \at, 4
    .else
        ldr \second, [\from, #\at + 4]
        .set \at, \at + 8
    .endif
.endm

.macro steps count
    .set .Lleft, \count
    .rept \count
        .set .Lleft, .Lleft - 1
        .if .Lleft == 1 || .Lleft > 1 && .Lvalue > 96
            load_pair r2, r3, r5, .Lweight, 0
            load_pair r0, r1, r4, .Lvalue, 1
        .else
            .set .Lmoves, .Lleft == 0 || .Lweight > 96
            load_pair r0, r1, r4, .Lvalue, 0
            load_pair r2, r3, r5, .Lweight, .Lmoves
        .endif
        smlal r6, r7, r0, r2
        smlal r8, r9, r1, r2
        smlal r10, r11, r0, r3
        smlal r12, lr, r1, r3
    .endr
    adds r4, #.Lvalue - 4
    .set .Lvalue, 4
.endm

// Leaves the first channel's three sums in low0, r0 and low1, and the second's in high0, r1 and high1.
.macro separate low0, high0, low1, high1
    ubfx r0, \low1, #0, #21
    lsrs r1, \high0, #10
    rsb r2, r0, \low0, lsr #21
    add r2, r2, \high0, lsl #11
    ubfx \high0, r2, #0, #21
    ubfx \low0, \low0, #0, #21
    rsb r2, r1, \low1, lsr #21
    add r2, r2, \high1, lsl #11
    ubfx \low1, r2, #0, #21
    lsr \high1, \high1, #10
.endm

.macro results channel, first, second, third
    ldr r2, [r5, #16 + 8 * \channel]
    ldr r3, [r5, #20 + 8 * \channel]
    .irp sum, \first, \second, \third
        smmla \sum, \sum, r2, r3
    .endr
    .if {shift} == 0
        ldr r2, [sp, #.Lshift]
    .endif
    .if {pitch} == 0
        ldr r3, [sp, #.Lpitch]
    .endif
    .irp sum, \first, \second, \third
        .if {shift}
            ssat \sum, #8, \sum, asr #{shift}
        .else
            asrs \sum, r2
            ssat \sum, #8, \sum
        .endif
    .endr
    strb \first, [r4, #\channel]
    .if {pitch}
        strb \second, [r4, #\channel + {pitch}]
        strb \third, [r4, #\channel + 2 * {pitch}]
    .else
        adds r2, r4, r3
        strb \second, [r2, #\channel]
        add r2, r3
        strb \third, [r2, #\channel]
    .endif
.endm

    push {{r4-r11, lr}}
    ldm r0, {{r1-r9}}
    subs r4, #4
    subs r5, #4
    push {{r1-r9}}
    add r0, r5, r8, lsl #3
    push {{r0}}
    sub sp, #8
2:  // A group of channels, whose weights are widened first.
    ldr r0, [sp, #.Lweights]
    ldr r1, [sp, #.Lwidened]
    ldr r2, [sp, #.Lwidened_end]
    adds r0, #48
3:
    .irp at, 0, 8
        .set .Lbyte, \at
        .irp weight, r3, r4, r5, r6, r7, r8, r9, r10
            ldrsb \weight, [r0, #.Lbyte]
            .set .Lbyte, .Lbyte + 1
        .endr
        add r3, r3, r4, lsl #21
        add r5, r5, r6, lsl #21
        add r7, r7, r8, lsl #21
        add r9, r9, r10, lsl #21
        .irp pair, r3, r5, r7, r9
            str \pair, [r1, #4]!
        .endr
    .endr
    adds r0, #16
    cmp r1, r2
    bne 3b

    ldr r0, [sp, #.Lweights]
    ldr r1, [sp, #.Loutput]
    ldr r4, [sp, #.Lpanel]
    ldr r5, [sp, #.Lwidened]
4:  // Three pixels, with r0 at the group, r1 at their output, r4 at their panel and r5 at the widened weights.
    str r1, [sp, #.Lcurrent_output]
    ldm r0, {{r6, r7, r10, r11}}
    mov r8, r6
    mov r9, r7
    mov r12, r10
    mov lr, r11
    .set .Lvalue, 4
    .set .Lweight, 4
    .if {straight}
        steps {straight}
    .endif
    .if {straight} == 0 || {unrolled}
5:
        .if {unrolled}
            steps {unrolled}
        .else
            steps 4
        .endif
        ldr r0, [sp, #.Lwidened_end]
        cmp r5, r0
        bne 5b
    .endif
    str r4, [sp, #.Lcurrent_panel]
    separate r6, r7, r8, r9
    ldr r5, [sp, #.Lweights]
    ldr r4, [sp, #.Lcurrent_output]
    results 0, r6, r0, r8
    results 1, r7, r1, r9
    separate r10, r11, r12, lr
    results 2, r10, r0, r12
    results 3, r11, r1, lr

    mov r0, r5
    ldr r1, [sp, #.Lpitch]
    ldr r2, [sp, #.Llast_output]
    ldr r3, [sp, #.Lcurrent_panel]
    ldr r5, [sp, #.Lwidened]
    add r1, r1, r1, lsl #1
    add r1, r4
    mov r4, r3
    cmp r4, r5
    beq 6f
    cmp r1, r2
    bls 4b
    mov r1, r2
    b 4b
6:
    ldr r1, [sp, #.Loutput]
    ldr r3, [sp, #.Ldepth]
    ldr r4, [sp, #.Lweights_end]
    adds r1, #4
    adds r2, #4
    add r0, r0, r3, lsl #2
    adds r0, #48
    str r1, [sp, #.Loutput]
    str r2, [sp, #.Llast_output]
    str r0, [sp, #.Lweights]
    cmp r0, r4
    bne 2b
    add sp, #48
    pop {{r4-r11, pc}}

.irp name, load_pair, steps, separate, results
    .purgem \name
.endr
