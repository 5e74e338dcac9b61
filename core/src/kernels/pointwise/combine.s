// r0, r1, r4   the three pixels
// r2, r3       the panel and its end
// r5 to r10    two values of each pixel
.cpu cortex-m33
    push {{r4-r10, lr}}
    add r4, r0, r1, lsl #1
    add r1, r0
    add r3, r2, r3, lsl #3
2:
    .irp at, 0, 2
        ldrsb r5, [r0, #\at]
        ldrsb r6, [r1, #\at]
        ldrsb r7, [r4, #\at]
        ldrsb r8, [r0, #\at + 1]
        ldrsb r9, [r1, #\at + 1]
        ldrsb r10, [r4, #\at + 1]
        add r5, r5, r6, lsl #21
        add r6, r6, r7, lsl #21
        add r8, r8, r9, lsl #21
        add r9, r9, r10, lsl #21
        str r5, [r2], #4
        str r6, [r2], #4
        str r8, [r2], #4
        str r9, [r2], #4
    .endr
    adds r0, #4
    adds r1, #4
    adds r4, #4
    cmp r2, r3
    bne 2b
    pop {{r4-r10, pc}}
