@ q0 to q3      each pixel's sums
@ q4, q5        weights
@ q6            the offsets of the rows
@ r2 to r4, r12 values
@
@ A load stands between multiplications, where it takes no time.

@ Loads the four channels' weights for the next element.
.macro weights to
    .if {rows}
        vldrw.u32 \to, [r1, q6]
        adds r1, #4
    .elseif {size} == 2
        vldrh.u32 \to, [r1], #8
        vcvtb.f32.f16 \to, \to
    .elseif {size} == 1
        vldrb.s32 \to, [r1], #4
        vcvt.f32.s32 \to, \to
    .else
        vldrw.u32 \to, [r1], #16
    .endif
.endm

.macro sum
    .if {rows}
        mov r12, #0
        subs r2, r1
        subs r3, r1
        subs r4, r1
        vmov s24, s25, r12, r2
        vmov s26, s27, r3, r4
    .endif
    .if {pixels} == 4
        mov r12, #0
        vmov.i32 q5, #0
    .endif
    lsrs lr, lr, #1
    bcc 2f
    weights q4
    ldr r2, [r5], #4
    vfma.f32 q0, q4, r2
    .if {pixels} == 4
        ldr r2, [r8], #4
        vfma.f32 q1, q4, r2
        ldr r2, [r10], #4
        vfma.f32 q2, q4, r2
        ldr r2, [r11], #4
        vfma.f32 q3, q4, r2
    .endif
2:
    wls lr, lr, 4f
3:
    ldrd r2, r3, [r5], #8
    .if {pixels} == 4
        @ The last product of each pass waits for the next one.
        vfma.f32 q3, q5, r12
        weights q4
        vfma.f32 q0, q4, r2
        ldrd r4, r12, [r8], #8
        vfma.f32 q1, q4, r4
        weights q5
        vfma.f32 q0, q5, r3
        ldrd r2, r3, [r10], #8
        vfma.f32 q1, q5, r12
        ldrd r4, r12, [r11], #8
        vfma.f32 q2, q4, r2
        vfma.f32 q3, q4, r4
        vfma.f32 q2, q5, r3
        le lr, 3b
        vfma.f32 q3, q5, r12
    .else
        weights q4
        vfma.f32 q0, q4, r2
        weights q5
        vfma.f32 q0, q5, r3
        le lr, 3b
    .endif
4:
.endm

.macro apply operation, constants
    vctp.32 r6
    vpst
    vldrwt.u32 q4, [\constants]
    .irp sum, 0, 1, 2, 3
        .if \sum < {pixels}
            \operation\().f32 q\sum, q\sum, q4
        .endif
    .endr
.endm

.macro store
    vctp.32 r6
    .if {pixels} == 4
        vpstttt
        vstrwt.32 q0, [r7]
        vstrwt.32 q1, [r2]
        vstrwt.32 q2, [r3]
        vstrwt.32 q3, [r4]
    .else
        vpst
        vstrwt.32 q0, [r7]
    .endif
.endm
