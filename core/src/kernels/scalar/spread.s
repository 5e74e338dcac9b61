// r0  the stored weights    r1  the panel    r2-r6  the five words    r7  a weight that several hold    r12  r0's end
.macro signed to, lane
    movs \to, #\lane
    ldrsb \to, [r0, \to]
.endm

.macro also word, shift
    lsls r7, r7, #\shift
    adds \word, \word, r7
.endm

    push {{r4-r7, lr}}
    lsls r2, r2, #3
    adds r2, r2, r0
    mov r12, r2
1:  signed r2, 0
    signed r3, 1
    signed r4, 2
    signed r5, 3
    signed r6, 4
    signed r7, 5
    also r3, 8
    also r2, 12
    signed r7, 6
    also r5, 4
    also r4, 12
    also r3, 12
    signed r7, 7
    also r6, 12
    also r5, 12
    stm r1!, {{r2-r6}}
    adds r0, #8
    cmp r0, r12
    bne 1b
    pop {{r4-r7, pc}}

.purgem signed
.purgem also
