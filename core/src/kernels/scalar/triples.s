// s0-s4, s5-s9, s10-t5  the sums of three pixels    t0-t2  their values    a5  a value      a7  the zero point
// a0-a4  the weights of one element                 t6     the weights     a6  a product    ra  where the loop ends
// The stack holds the work, the values and words of the first pixel, where the words end, and the rows that are left.
.option push
.option arch, +m

.macro words operation, base, offset, registers:vararg
  .set .Lat, \offset
  .irp register, \registers
    \operation \register, .Lat(\base)
    .set .Lat, .Lat + 4
  .endr
.endm

.macro product sum, weight
    mul a6, \weight, a5
    add \sum, \sum, a6
.endm

.macro pixel at, values, first, second, third, fourth, fifth
    lb a5, \at(\values)
    beq a5, a7, 9f
    sub a5, a5, a7
    product \first, a0
    product \second, a1
    product \third, a2
    product \fourth, a3
    product \fifth, a4
9:
.endm

.macro steps count
  .set .Lstep, 0
  .rept \count
    words lw, t6, 20*.Lstep, a0, a1, a2, a3, a4
    pixel .Lstep, t0, s0, s1, s2, s3, s4
    pixel .Lstep, t1, s5, s6, s7, s8, s9
    pixel .Lstep, t2, s10, s11, t3, t4, t5
    .set .Lstep, .Lstep + 1
  .endr
    addi t0, t0, \count
    addi t1, t1, \count
    addi t2, t2, \count
    addi t6, t6, 20 * \count
.endm

    addi sp, sp, -80
    words sw, sp, 20, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    sw a0, 0(sp)
    sw a1, 12(sp)
    lw t0, {input}(a0)
    lw a1, {words}(a0)
    lw a7, {zero_point}(a0)

    // Each three pixels.
1:  sw t0, 4(sp)
    sw a1, 8(sp)
    lw a1, {pixel_pitch}(a0)
    add t1, t0, a1
    add t2, t1, a1
    lw a1, {starts}(a0)
    words lw, a1, 0, s0, s1, s2, s3, s4
    mv s5, s0
    mv s6, s1
    mv s7, s2
    mv s8, s3
    mv s9, s4
    mv s10, s0
    mv s11, s1
    mv t3, s2
    mv t4, s3
    mv t5, s4
    lw t6, {weights}(a0)
    lw a1, {rows}(a0)

    // Each row: four elements at a time, then one.
2:  sw a1, 16(sp)
    lw a1, {length}(a0)
    andi a2, a1, -4
    beqz a2, 4f
    add ra, t0, a2
3:  steps 4
    bne t0, ra, 3b
    lw a0, 0(sp)
    lw a1, {length}(a0)
4:  andi a1, a1, 3
    bnez a1, 6f
5:  lw a1, 16(sp)
    addi a1, a1, -1
    bnez a1, 8f

    lw a1, 8(sp)
    words sw, a1, 0, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t3, t4, t5
    addi a1, a1, 60
    lw t0, 4(sp)
    lw a2, {pixel_pitch}(a0)
    add t0, t0, a2
    slli a2, a2, 1
    add t0, t0, a2
    lw a2, 12(sp)
    bne a1, a2, 1b
    words lw, sp, 20, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    addi sp, sp, 80
    ret

6:  add ra, t0, a1
7:  steps 1
    bne t0, ra, 7b
    lw a0, 0(sp)
    j 5b

8:  lw a2, {input_gap}(a0)
    add t0, t0, a2
    add t1, t1, a2
    add t2, t2, a2
    lw a2, {weight_gap}(a0)
    add t6, t6, a2
    j 2b

.purgem words
.purgem product
.purgem pixel
.purgem steps
.option pop
