// r0 to r6   six sums, and a spare
// r7         the sums
// r8         6, and in the second pass the inverse of 9 times a power of two
// r9 to r11  mantissa, addend and shift
// r12, lr    where the next result goes, and the pitch of the columns
//
// The stack holds the bytes from the last result of a row to the first of the next.
.cpu cortex-m33

// One axis of the transform back, into r0, r2, r3 and r5.
.macro back first, pitch, has_six
    .set .Lfrom, \first
    .irp sum, r0, r1, r2, r3, r4, r5
        ldr \sum, [r7, #.Lfrom]
        .set .Lfrom, .Lfrom + \pitch
    .endr
    subs r6, r1, r2
    add r1, r2
    subs r2, r3, r4
    add r3, r4
    rsb r4, r6, r2, lsl #1
    .if \has_six
        mla r0, r0, r8, r3
        mla r5, r5, r8, r4
    .else
        add r0, r0, r0, lsl #1
        add r0, r3, r0, lsl #1
        add r5, r5, r5, lsl #1
        add r5, r4, r5, lsl #1
    .endif
    sub r0, r0, r1, lsl #2
    subs r3, r1
    sub r2, r2, r6, lsl #1
.endm

.macro result sum, next
    .if {is_signed}
        asrs r1, \sum, #31
        add r1, r10, r1, lsl #5
        smmla \sum, \sum, r9, r1
    .else
        smmla \sum, \sum, r9, r10
    .endif
    asr \sum, \sum, r11
    ssat \sum, #8, \sum
    strb \sum, [r12]
    add r12, \next
.endm

    push {{r4-r11, lr}}
    mov r7, r0
    mov r12, r2
    ldm r1, {{r0, r9-r11}}
    ldr r1, [r7, #7 * {point}]
    ldr r2, [r3]
    ldr lr, [r3, #4]
    add r1, r0
    str r1, [r7, #7 * {point}]
    sub r2, r2, lr, lsl #2
    add r2, lr
    add r3, r7, #6 * {point}
    push {{r2, r3}}
    mov r8, #6
2:
    .irp column, 0, 1, 2
        back (\column*{point}), (6*{point}), 1
        str r0, [r7, #\column * {point}]
        str r2, [r7, #(\column + 6) * {point}]
        str r3, [r7, #(\column + 12) * {point}]
        str r5, [r7, #(\column + 18) * {point}]
    .endr
    ldr r0, [sp, #4]
    adds r7, #3 * {point}
    cmp r7, r0
    bne 2b

    movw r8, #0x8e39
    movt r8, #0x38e3
    .irp row, 0, 1, 2, 3
        back ((\row-1)*6*{point}), {point}, 0
        mul r0, r0, r8
        .if \row < 2
            lsl r8, r8, #1
            mul r2, r2, r8
            lsls r4, r8, #1
        .else
            lsls r4, r8, #1
            muls r2, r4, r2
            lsls r4, #1
        .endif
        muls r3, r4, r3
        muls r5, r4, r5
        result r0, lr
        result r2, lr
        result r3, lr
        ldr r0, [sp]
        result r5, r0
    .endr
    add sp, #8
    pop {{r4-r11, pc}}

.irp name, back, result
    .purgem \name
.endr
