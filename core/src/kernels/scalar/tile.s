// r5  the weights    r6  the values    r7  a value, less the zero point    lr  where the loop ends
// Spread lanes: r8-r12 are the sums, and r0-r4 the weights of one value.
// Bytes: r8-r12 and r4 are the sums, r3 is the sum of the values, r0 and r1 are weights, and r2 is a product.
//
// The stack holds the work, and above it the rows that are left.
.set .Linput, 0
.set .Lweights, 4
.set .Lwords, 8
.set .Lwords_end, 12
.set .Lpixel_pitch, 16
.set .Lstarts, 20
.set .Lrows, 24
.set .Llength, 28
.set .Linput_gap, 32
.set .Lweight_gap, 36
.set .Lzero_point, 40
.set .Lrows_left, 44
// Whether a value is found modulo 256, which leaves one instruction to those that are not skipped.
.set .Lwraps, {is_any} == 0 && {is_m3} == 0 && {zero_point} == -128
.if {is_m3}
.cpu cortex-m3
.endif

// Sets the zero flag if the value adds nothing.
.macro value at
  .if {is_m3}
    ldrsb r7, [r6, #\at]
  .elseif .Lwraps
    ldrb r7, [r6, #\at]
  .else
    ldrb r7, [r6, #\at]
    sxtb r7, r7
  .endif
  .if {is_any}
    ldr r0, [sp, #.Lzero_point]
    subs r7, r7, r0
  .elseif .Lwraps
    subs r7, #128
  .elseif {zero_point} < 0
    adds r7, #-({zero_point})
  .else
    subs r7, #{zero_point}
  .endif
.endm

.macro product sum, factor
    muls \factor, r7, \factor
    add \sum, \factor
.endm

.macro quad word, whole, upper, reversed
    lsrs r2, \word, #16
    product \upper, r2
    rev r2, \word
    product \reversed, r2
    product \whole, \word
.endm

.macro products
  .if .Lwraps
    uxtb r7, r7
  .endif
  .if {is_spread}
    ldm r5!, {{r0-r4}}
    product r8, r0
    product r9, r1
    product r10, r2
    product r11, r3
    product r12, r4
  .else
    ldm r5!, {{r0, r1}}
    quad r0, r8, r9, r10
    quad r1, r11, r12, r4
    adds r3, r3, r7
  .endif
.endm

.macro skip
    adds r5, #8 + 12 * {is_spread}
.endm

    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {{r4-r7}}
    sub sp, #48
    mov r7, sp
    ldm r0!, {{r1-r6}}
    stm r7!, {{r1-r6}}
    ldm r0!, {{r1-r5}}
    stm r7!, {{r1-r5}}
    ldr r6, [sp, #.Linput]

    // Each pixel.
1:
  .if {is_spread}
    ldr r0, [sp, #.Lstarts]
    ldm r0, {{r0-r4}}
    mov r8, r0
    mov r9, r1
    mov r10, r2
    mov r11, r3
    mov r12, r4
  .else
    movs r3, #0
    movs r4, #0
    .irp sum, r8, r9, r10, r11, r12
    mov \sum, r3
    .endr
  .endif
    ldr r5, [sp, #.Lweights]
    ldr r0, [sp, #.Lrows]

    // Each row, four values at a time. Skips have a chain of their own, so only a change between the two costs a branch.
2:  str r0, [sp, #.Lrows_left]
    ldr r0, [sp, #.Llength]
    lsrs r0, r0, #2
    beq 4f
    lsls r0, r0, #2
    adds r0, r0, r6
    mov lr, r0
3:  value 0
    beq 20f
    products
    value 1
    beq 21f
11: products
    value 2
    beq 22f
12: products
    value 3
    beq 23f
13: products
    adds r6, #4
    cmp r6, lr
    bne 3b
    b 4f
20: skip
    value 1
    bne 11b
21: skip
    value 2
    bne 12b
22: skip
    value 3
    bne 13b
23: skip
    adds r6, #4
    cmp r6, lr
    bne 3b

4:  ldr r0, [sp, #.Llength]
    lsls r0, r0, #30
    bne 7f
5:  ldr r0, [sp, #.Lrows_left]
    subs r0, #1
    bne 6f

    ldr r7, [sp, #.Lwords]
    mov r0, r8
    mov r1, r9
    mov r2, r10
  .if {is_spread}
    mov r3, r11
    mov r4, r12
    stm r7!, {{r0-r4}}
  .else
    stm r7!, {{r0-r2}}
    mov r0, r11
    mov r1, r12
    movs r5, r3
    stm r7!, {{r0, r1, r4, r5}}
  .endif
    ldr r0, [sp, #.Lwords_end]
    cmp r7, r0
    beq 10f
    ldr r6, [sp, #.Linput]
    ldr r0, [sp, #.Lpixel_pitch]
    adds r6, r6, r0
    str r6, [sp, #.Linput]
    str r7, [sp, #.Lwords]
    b 1b

6:  ldr r1, [sp, #.Linput_gap]
    ldr r2, [sp, #.Lweight_gap]
    adds r6, r6, r1
    adds r5, r5, r2
    b 2b

    // The values that are left of a row.
7:  lsrs r0, r0, #30
    adds r0, r0, r6
    mov lr, r0
8:  value 0
    beq 9f
    products
    adds r6, #1
    cmp r6, lr
    bne 8b
    b 5b
9:  skip
    adds r6, #1
    cmp r6, lr
    bne 8b
    b 5b

10: add sp, #48
    pop {{r4-r7}}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {{r4-r7, pc}}

.purgem value
.purgem product
.purgem quad
.purgem products
.purgem skip
