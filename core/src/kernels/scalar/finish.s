// r0  the position, then the result    r4  the last position    r8  the bias
// r1  the sums                         r5  the slope            r9  the least result
// r2  the output                       r6  the offset           r12 the end of the sums
// r3  the output's pitch               r7  the fraction         lr  the doubt
    mov r2, r8
    mov r3, r9
    push {{r0, r2-r7, lr}}
    ldm r0, {{r0-r6}}
    mov r12, r3
    mov r8, r4
    movs r3, r2
    movs r2, r1
    movs r1, r0
    ldr r0, [r6, #{min}]
    mov r9, r0
    ldm r5, {{r4-r7}}
    mov lr, r7
1:  ldr r0, [r1]
    add r0, r8
    cmp r0, r4
    bhi 3f
    muls r0, r5, r0
    adds r0, r0, r6
    lsls r7, r0, #8
    cmp r7, lr
    blo 6f
    lsrs r0, r0, #24
2:  strb r0, [r2]
    adds r1, #{stride}
    adds r2, r2, r3
    cmp r1, r12
    bne 1b
    b 4f
3:  cmp r0, #0
    bge 7f
    mov r0, r9
    strb r0, [r2]
    adds r1, #{stride}
    adds r2, r2, r3
    cmp r1, r12
    bne 1b
4:  movs r0, #0
5:  pop {{r1-r7}}
    mov r8, r2
    mov r9, r3
    pop {{pc}}
6:  ldr r0, [sp]
    stm r0!, {{r1, r2}}
    movs r0, #1
    b 5b
7:  ldr r0, [sp]
    ldr r0, [r0, #24]
    ldr r0, [r0, #{max}]
    b 2b
