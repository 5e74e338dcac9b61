@ Macros that the tiles share, and purge when they end.

.cpu cortex-m33

.macro enter words, spare=0
    push {{r4-r11, lr}}
    sub sp, #4 * (\words + \spare)
    mov r1, sp
    .rept \words / 8
        ldm r0!, {{r2-r9}}
        stm r1!, {{r2-r9}}
    .endr
    .irp last, 2, 3, 4, 5, 6, 7, 8
        .if \words % 8 == \last - 1
            ldm r0, {{r2-r\last}}
            stm r1, {{r2-r\last}}
        .endif
    .endr
.endm

.macro leave words, spare=0
    add sp, #4 * (\words + \spare)
    pop {{r4-r11, pc}}
.endm

@ Applies an Attenuation to a sum. Finish 0 is Rectified, and 2 is Clamped, which is left to the caller.
.macro attenuate sum, fraction, divisor, zero_point
    smmlar \sum, \sum, \fraction, \sum
    .if {finish} != 0
        add \sum, \sum, \sum, asr #31
    .endif
    smmlsr \sum, \sum, \divisor, \zero_point
    .if {finish} != 2
        ssat \sum, #8, \sum
    .endif
.endm

.macro clamp level, min, max
    cmp \level, \min
    it lt
    movlt \level, \min
    cmp \level, \max
    it gt
    movgt \level, \max
.endm
