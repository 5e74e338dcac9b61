// r0  a value      r2-r4  sums           r8, r9, lr  the first column of weights    r11  where sums go
// r1  a product    r5     the top row    r6, r7      the other rows' offsets        r12  where they end
// r10 the columns' pitch. The stack holds the other weights, the zero point and the number of padded columns at the end.
.macro weight to, row, tap
  .if \tap > 0
    ldr \to, [sp, #4 * (2 * \row + \tap - 1)]
  .elseif \row == 0
    mov \to, r8
  .elseif \row == 1
    mov \to, r9
  .else
    mov \to, lr
  .endif
.endm

.macro term sum, row, tap
  .ifnc \sum, none
    .if \row == 0 && \tap == 0
    weight \sum, 0, 0
    muls \sum, r0, \sum
    .else
    weight r1, \row, \tap
    muls r1, r0, r1
    adds \sum, \sum, r1
    .endif
  .endif
.endm

.macro terms row, first, second, third
    term \first, \row, 0
    term \second, \row, 1
    term \third, \row, 2
.endm

// Starts one sum with the next column of values, and adds it to those for which it is the second and the third.
.macro column sums:vararg
    ldrb r0, [r5]
    sxtb r0, r0
    terms 0, \sums
    ldrsb r0, [r5, r6]
    terms 1, \sums
    ldrsb r0, [r5, r7]
    terms 2, \sums
    add r5, r10
.endm

.macro padding sums:vararg
    ldr r0, [sp, #24]
    terms 0, \sums
    terms 1, \sums
    terms 2, \sums
.endm

.macro signed to, at
    movs \to, #\at
    ldrsb \to, [r2, \to]
.endm

    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {{r4-r7}}
    ldm r0!, {{r3, r4}}
    push {{r3, r4}}
    signed r3, 7
    signed r4, 8
    push {{r3, r4}}
    signed r3, 1
    signed r4, 2
    signed r5, 4
    signed r6, 5
    push {{r3-r6}}
    signed r3, 0
    mov r8, r3
    signed r3, 3
    mov r9, r3
    signed r3, 6
    mov lr, r3
    ldm r0, {{r0, r2-r7}}
    mov r10, r2
    mov r11, r3
    mov r12, r4
    subs r6, r6, r5
    subs r7, r7, r5
    adds r5, r5, r1

    cmp r0, #0
    beq 1f
    padding r3, none, none
    b 2f
1:  column r3, none, none
2:
  .if {stride} == 1
    column r4, r3, none
  .endif
    cmp r11, r12
    beq 4f
3:
  .if {stride} == 1
    column r2, r4, r3
  .else
    column none, r3, none
    column r4, none, r3
  .endif
    mov r1, r11
    stm r1!, {{r3}}
    mov r11, r1
    movs r3, r4
  .if {stride} == 1
    movs r4, r2
  .endif
    cmp r1, r12
    bne 3b

4:  ldr r0, [sp, #28]
    cmp r0, #0
    beq 5f
  .if {stride} == 2
    column none, r3, none
  .endif
    padding none, none, r3
    mov r1, r11
    str r3, [r1]
5:  add sp, #32
    pop {{r4-r7}}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {{r4-r7, pc}}

.purgem weight
.purgem term
.purgem terms
.purgem column
.purgem padding
.purgem signed
