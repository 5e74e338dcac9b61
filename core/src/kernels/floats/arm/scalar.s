@                    four pixels      one pixel
@ sums               s0 to s15        s0 to s3
@ values             s16 to s19       s4 to s7
@ weights            s20 to s23       s8 to s23
@ products           s24, s25         in place of the weights
@
@ Loads stand together because a load that follows a load takes one cycle, not two. No addition directly follows the
@ multiplication that it waits for.

@ Loads the four channels' weights for element `at`.
.macro weights at, a, b, c, d
    .if {rows}
        vldr s\a, [r1, #4 * (\at)]
        vldr s\b, [r2, #4 * (\at)]
        vldr s\c, [r3, #4 * (\at)]
        vldr s\d, [r4, #4 * (\at)]
    .elseif {size} == 2
        vldr s\b, [r1, #8 * (\at)]
        vldr s\d, [r1, #8 * (\at) + 4]
        vcvtb.f32.f16 s\a, s\b
        vcvtt.f32.f16 s\b, s\b
        vcvtb.f32.f16 s\c, s\d
        vcvtt.f32.f16 s\d, s\d
    .elseif {size} == 1
        ldrsb r2, [r1, #4 * (\at)]
        ldrsb r3, [r1, #4 * (\at) + 1]
        ldrsb r4, [r1, #4 * (\at) + 2]
        ldrsb r12, [r1, #4 * (\at) + 3]
        vmov s\a, s\b, r2, r3
        vmov s\c, s\d, r4, r12
        vcvt.f32.s32 s\a, s\a
        vcvt.f32.s32 s\b, s\b
        vcvt.f32.s32 s\c, s\c
        vcvt.f32.s32 s\d, s\d
    .else
        vldr s\a, [r1, #16 * (\at)]
        vldr s\b, [r1, #16 * (\at) + 4]
        vldr s\c, [r1, #16 * (\at) + 8]
        vldr s\d, [r1, #16 * (\at) + 12]
    .endif
.endm

@ Adds a value times two weights to two sums, by way of two products.
.macro pair value, a, b, sum_a, sum_b, product_a=24, product_b=25
    vmul.f32 s\product_a, s\value, s\a
    vmul.f32 s\product_b, s\value, s\b
    vadd.f32 s\sum_a, s\sum_a, s\product_a
    vadd.f32 s\sum_b, s\sum_b, s\product_b
.endm

.macro four_pixels at
    vldr s16, [r5, #4 * \at]
    vldr s17, [r8, #4 * \at]
    vldr s18, [r10, #4 * \at]
    vldr s19, [r11, #4 * \at]
    weights \at, 20, 21, 22, 23
    pair 16, 20, 21, 0, 1
    pair 16, 22, 23, 2, 3
    pair 17, 20, 21, 4, 5
    pair 17, 22, 23, 6, 7
    pair 18, 20, 21, 8, 9
    pair 18, 22, 23, 10, 11
    pair 19, 20, 21, 12, 13
    pair 19, 22, 23, 14, 15
.endm

.macro one_pixel value, a, b, c, d
    pair \value, \a, \b, 0, 1, \a, \b
    pair \value, \c, \d, 2, 3, \c, \d
.endm

.macro four_elements at
    vldr s4, [r5, #4 * \at]
    vldr s5, [r5, #4 * \at + 4]
    vldr s6, [r5, #4 * \at + 8]
    vldr s7, [r5, #4 * \at + 12]
    weights \at, 8, 9, 10, 11
    weights \at+1, 12, 13, 14, 15
    weights \at+2, 16, 17, 18, 19
    weights \at+3, 20, 21, 22, 23
    one_pixel 4, 8, 9, 10, 11
    one_pixel 5, 12, 13, 14, 15
    one_pixel 6, 16, 17, 18, 19
    one_pixel 7, 20, 21, 22, 23
.endm

@ Takes `count` elements at a time, while that many are left.
.macro loop count
    subs lr, #\count
    blo 3f
2:
    .if {pixels} == 4
        .irp at, 0, 1, 2, 3
            .if \at < \count
                four_pixels \at
            .endif
        .endr
        .irp patch, r8, r10, r11
            add \patch, #4 * \count
        .endr
    .elseif \count == 1
        vldr s4, [r5]
        weights 0, 8, 9, 10, 11
        one_pixel 4, 8, 9, 10, 11
    .else
        four_elements 0
        four_elements 4
    .endif
    adds r5, #4 * \count
    .if {rows}
        .irp row, r1, r2, r3, r4
            adds \row, #4 * \count
        .endr
    .else
        adds r1, #\count * 4 * {size}
    .endif
    subs lr, #\count
    bhs 2b
3:
    adds lr, #\count
.endm

.macro sum
    .if {pixels} == 4
        loop 4
    .else
        loop 8
    .endif
    beq 4f
    loop 1
4:
.endm

@ Runs `macro` for each channel that is left, with its offset and its sums.
.macro each_channel macro, arguments:vararg
    \macro 0, 0, 4, 8, 12, \arguments
    cmp r6, #2
    blo 2f
    \macro 4, 1, 5, 9, 13, \arguments
    beq 2f
    \macro 8, 2, 6, 10, 14, \arguments
    cmp r6, #3
    beq 2f
    \macro 12, 3, 7, 11, 15, \arguments
2:
.endm

.macro apply_to offset, a, b, c, d, operation, constants
    vldr s16, [\constants, #\offset]
    .irp sum, \a, \b, \c, \d
        .if \sum < 4 * {pixels}
            \operation\().f32 s\sum, s\sum, s16
        .endif
    .endr
.endm

.macro apply operation, constants
    each_channel apply_to, \operation, \constants
.endm

.macro store_one offset, a, b, c, d, first
    vstr s\a, [\first, #\offset]
    .if {pixels} == 4
        vstr s\b, [r2, #\offset]
        vstr s\c, [r3, #\offset]
        vstr s\d, [r4, #\offset]
    .endif
.endm

.macro store
    each_channel store_one, r7
.endm
