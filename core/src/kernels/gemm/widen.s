// r0          the input
// r1          the panel
// r2 to r6    values
// r7 to lr    the rest of `Work`, in order: input pitch, panel pitch, both pitches, pixels, two leftovers, run bytes
.cpu cortex-m33

.macro spread word
    .if {size} == 1
        sxtb16 r6, \word
        str r6, [r1, #.Lto]
        .set .Lto, .Lto + 4 * {lanes}
        sxtb16 \word, \word, ror #8
    .endif
    str \word, [r1, #.Lto]
    .set .Lto, .Lto + 4 * {lanes}
.endm

// Up to four words, loaded together.
.macro words count
    .set .Lloaded, 0
    .irp word, r2, r3, r4, r5
        .if .Lloaded < \count
            ldr \word, [r0, #.Lfrom]
            .set .Lfrom, .Lfrom + 4
        .endif
        .set .Lloaded, .Lloaded + 1
    .endr
    .set .Lloaded, 0
    .irp word, r2, r3, r4, r5
        .if .Lloaded < \count
            spread \word
        .endif
        .set .Lloaded, .Lloaded + 1
    .endr
.endm

.macro move_on
    adds r0, #.Lfrom
    adds r1, #.Lto
    .set .Lfrom, 0
    .set .Lto, 0
.endm

.macro leftover index
    .if {size} == 1
        ldrsb r2, [r0, #.Lfrom + \index]
    .else
        ldrh r2, [r0, #.Lfrom]
    .endif
    .if \index == 0
        strh r2, [r1, r11]
    .elseif \index == 1
        strh r2, [r1, r12]
    .else
        add r3, r1, r11
        strh r2, [r3, #4 * {lanes}]
    .endif
.endm

.macro next_pixel
    add r0, r7
    add r1, r8
    .if {lanes} == 2
        sub r8, r9, r8
    .endif
.endm

    push {{r4-r11, lr}}
    ldm r0, {{r0, r1, r7-r12, lr}}
    .set .Lfrom, 0
    .set .Lto, 0
.if {run_bytes}
2:
    .rept {run_bytes} / 16
        words 4
    .endr
    words ({run_bytes}%16/4)
    .irp index, 0, 1, 2
        .if \index * {size} < {run_bytes} % 4
            leftover \index
        .endif
    .endr
    next_pixel
    subs r10, #1
    bne 2b
.else
    // The pointers move over the whole words, so the distances from them shrink by as much.
    bic r2, lr, #3
    subs r7, r2
    movs r3, #{lanes} * (3 - {size})
    muls r2, r3, r2
    sub r8, r2
    sub r9, r9, r2, lsl #1
    sub r11, r2
    sub r12, r2
    push {{r10}}
2:
    bics r10, lr, #31
    beq 4f
    add r10, r0
3:
    words 4
    words 4
    move_on
    cmp r0, r10
    bne 3b
4:
    tst lr, #31
    beq 6f
    .irp count, 4, 2, 1
        tst lr, #4 * \count
        beq 5f
        words \count
        move_on
5:
    .endr
    ands r4, lr, #3
    beq 6f
    leftover 0
    .if {size} == 1
        cmp r4, #2
        blo 6f
        leftover 1
        beq 6f
        leftover 2
    .endif
6:
    next_pixel
    ldr r2, [sp]
    subs r2, #1
    str r2, [sp]
    bne 2b
    add sp, #4
.endif
    pop {{r4-r11, pc}}

.irp name, spread, words, move_on, leftover, next_pixel
    .purgem \name
.endr
