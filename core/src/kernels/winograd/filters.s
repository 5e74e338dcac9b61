// r0              where the current column of points goes
// r1 to r4        values
// r5 to r12, lr   the nine taps, row by row
//
// The stack holds the next weights and their end.
.cpu cortex-m33

// One axis of the transform, for the column of points that the three values make up.
.macro column index, a, b, c
    str \a, [r0, #.Lto + 8 * \index]
    str \c, [r0, #.Lto + 8 * (\index + 30)]
    sadd16 r1, \a, \c
    sadd16 r4, r1, \b
    str r4, [r0, #.Lto + 8 * (\index + 6)]
    ssub16 r4, r1, \b
    str r4, [r0, #.Lto + 8 * (\index + 12)]
    sadd16 r1, r1, \c
    sadd16 r3, \c, \c
    sadd16 r1, r1, r3
    sadd16 r2, \b, \b
    sadd16 r4, r1, r2
    str r4, [r0, #.Lto + 8 * (\index + 18)]
    ssub16 r4, r1, r2
    str r4, [r0, #.Lto + 8 * (\index + 24)]
.endm

// Two columns, from the sums and the differences of the first two taps of each row.
.macro both_signs index
    .set .Lindex, \index
    .irp operation, sadd16, ssub16
        \operation r1, r5, r6
        \operation r2, r8, r9
        \operation r3, r11, r12
        column .Lindex, r1, r2, r3
        .set .Lindex, .Lindex + 1
    .endr
.endm

.macro next_points a, b, c
    sadd16 \a, \a, \c
    sadd16 \c, \c, \c
    sadd16 \a, \a, \c
    sadd16 \b, \b, \b
.endm

    push {{r4-r11, lr}}
    movs r3, #36
    mla r1, r1, r3, r0
    push {{r0, r1}}
    mov r0, r2
2:  // Four input channels of one filter, as two steps.
    .set .Lto, 0
    .irp rotation, 0, 8
        ldr r1, [sp]
        ldm r1!, {{r5-r12, lr}}
        .if \rotation
            str r1, [sp]
        .endif
        .irp tap, r5, r6, r7, r8, r9, r10, r11, r12, lr
            sxtb16 \tap, \tap, ror #\rotation
        .endr
        column 0, r5, r8, r11
        column 5, r7, r10, lr
        sadd16 r5, r5, r7
        sadd16 r8, r8, r10
        sadd16 r11, r11, lr
        both_signs 1
        next_points r5, r6, r7
        next_points r8, r9, r10
        next_points r11, r12, lr
        both_signs 3
        .set .Lto, .Lto + {step}
    .endr
    // The second filter's words lie beside the first's, so the address says whose turn it is.
    adds r0, #4
    tst r0, #4
    bne 2b
    add r0, r0, #2 * {step} - 8
    ldrd r1, r2, [sp]
    cmp r1, r2
    bne 2b
    add sp, #8
    pop {{r4-r11, pc}}

.irp name, column, both_signs, next_points
    .purgem \name
.endr
