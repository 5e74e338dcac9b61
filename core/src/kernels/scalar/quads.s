// r0-r3  four sums    r4  a weight    r5  a value    r6  the values    r7  the weights
// r8  where the weights end    r9  the zero point, negated    r12, lr  the pitches of values and weights
// The stack holds where the sums end, and the quad's sums, values and weights.
.macro product sum, channel
    movs r4, #\channel
    ldrsb r5, [r6, r4]
    ldrsb r4, [r7, r4]
  .if {centres}
    add r5, r9
  .endif
    muls r4, r5, r4
    adds \sum, \sum, r4
.endm

    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    push {{r4, r5}}
    ldm r0, {{r0-r7}}
    mov r12, r0
    mov lr, r1
    rsbs r2, r2, #0
    mov r9, r2
    mov r8, r5
    push {{r3, r4, r6, r7}}
1:  ldm r4!, {{r0-r3}}
2:  product r0, 0
    product r1, 1
    product r2, 2
    product r3, 3
    add r6, r12
    add r7, lr
    cmp r7, r8
    bne 2b
    ldr r4, [sp, #4]
    stm r4!, {{r0-r3}}
    pop {{r3, r5, r6, r7}}
    adds r6, #4
    adds r7, #4
    movs r5, #4
    add r8, r5
    push {{r3, r4, r6, r7}}
    cmp r4, r3
    bne 1b
    add sp, #16
    pop {{r4, r5}}
    mov r8, r4
    mov r9, r5
    pop {{r4-r7, pc}}

.purgem product
