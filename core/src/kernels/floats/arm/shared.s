@ Macros that the tiles share, and purge when they end.

.if {helium}
    .cpu cortex-m55
.else
    .cpu cortex-m33
    .fpu fpv4-sp-d16
.endif

@ Clears the first `count` registers.
.macro clear count
    .if {helium}
        .irp sum, 0, 1, 2, 3
            .if 4 * \sum < \count
                vmov.i32 q\sum, #0
            .endif
        .endr
    .else
        mov r12, #0
        vmov s0, r12
        .irp sum, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
            .if \sum < \count
                vmov.f32 s\sum, s0
            .endif
        .endr
    .endif
.endm

@ Holds the first `count` registers to the bound at `offset` from r0, unless it is infinite. Every condition here is
@ false for NaN. Uses r12 and s16 to s19.
.macro hold count, offset, is_floor
    ldr r12, [r0, #\offset]
    .if \is_floor
        cmn r12, #0x800000
    .else
        cmp r12, #0x7f800000
    .endif
    beq 7f
    .if {helium}
        vdup.32 q4, r12
        .irp sum, 0, 1, 2, 3
            .if 4 * \sum < \count
                .if \is_floor
                    vcmp.f32 gt, q4, q\sum
                .else
                    vcmp.f32 gt, q\sum, q4
                .endif
                vpsel q\sum, q4, q\sum
            .endif
        .endr
    .else
        vmov s16, r12
        .irp sum, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
            .if \sum < \count
                .if \is_floor
                    vcmp.f32 s16, s\sum
                .else
                    vcmp.f32 s\sum, s16
                .endif
                vmrs APSR_nzcv, fpscr
                it gt
                vmovgt.f32 s\sum, s16
            .endif
        .endr
    .endif
7:
.endm
