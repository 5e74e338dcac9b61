// r0, r1          two patches
// r2, r3          both filters
// r4, r5          where the patches and the filters are
// r6 to r12, lr   the sums of each patch with each filter
.cpu cortex-m33

// The stack holds where the patches of this point end, the next sums and their end, and the bytes of all steps' filters.
.set .Lpatches_end, 0
.set .Lsums, 4
.set .Lsums_end, 8
.set .Lfilter_bytes, 12

.macro product sum, patch, filter, is_first
    .if \is_first
        smuad \sum, \patch, \filter
    .else
        smlad \sum, \patch, \filter, \sum
    .endif
.endm

.macro two_patches lane, a, b, c, d, is_first
    ldr r0, [r4, #.Lstep * {patch_step} + 4 * \lane]
    ldr r1, [r4, #.Lstep * {patch_step} + 4 * \lane + 4]
    product \a, r0, r2, \is_first
    product \b, r0, r3, \is_first
    product \c, r1, r2, \is_first
    product \d, r1, r3, \is_first
.endm

.macro steps starts
    .set .Lstep, 0
    .rept {steps}
        .set .Lis_first, \starts && .Lstep == 0
        ldr r2, [r5, #.Lstep * {filter_step}]
        ldr r3, [r5, #.Lstep * {filter_step} + 4]
        two_patches 0, r6, r7, r8, r9, .Lis_first
        two_patches 2, r10, r11, r12, lr, .Lis_first
        .set .Lstep, .Lstep + 1
    .endr
    add r4, r4, #{steps} * {patch_step}
    add r5, r5, #{steps} * {filter_step}
    ldr r0, [sp, #.Lpatches_end]
    ldr r1, [sp, #.Lsums]
    ldr r2, [sp, #.Lsums_end]
    ldr r3, [sp, #.Lfilter_bytes]
    cmp r4, r0
.endm

    push {{r4-r11, lr}}
    mov r4, r0
    mov r5, r1
    mov r1, r2
    add r2, r1, #{sums}
    mov r0, #{filter_step}
    muls r3, r0, r3
    add r0, r4, r3, lsl #1
    push {{r0-r3}}
2:  // A point.
    steps 1
    bne 4f
3:
    stm r1!, {{r6-r12, lr}}
    sub r4, r4, r3, lsl #1
    subs r5, r3
    adds r0, #16
    adds r4, #16
    adds r5, #8
    str r0, [sp, #.Lpatches_end]
    str r1, [sp, #.Lsums]
    cmp r1, r2
    bne 2b
    add sp, #16
    pop {{r4-r11, pc}}
4:
    steps 0
    bne 4b
    b 3b

.irp name, product, two_patches, steps
    .purgem \name
.endr
