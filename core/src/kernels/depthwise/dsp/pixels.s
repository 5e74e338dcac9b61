@ | Registers | Hold |
@ |---|---|
@ | r0, r1 | input, weights |
@ | r2, r3 | the pitch of the taps; the input's offset |
@ | r4-r7 | the sums |
@ | r8-r10 | values of two taps, and the weights of one |
@ | r11, r12 | the even weights and values, widened |
@ | lr | the taps left in the run |

.macro tap values, weights
    sxtab16 r12, r3, \values
    sxtab16 \values, r3, \values, ror #8
    sxtb16 r11, \weights
    sxtb16 \weights, \weights, ror #8
    smlabb r4, r12, r11, r4
    smlatt r6, r12, r11, r6
    smlabb r5, \values, \weights, r5
    smlatt r7, \values, \weights, r7
.endm

.set .Lruns_left, 4 * {words}
    enter {words}, 1
    ldm sp, {{r0, r1, r8}}
1:  ldr r9, [sp, #{runs}]
    ldr r4, [r8]
    ldr r5, [r8, #12]
    ldr r6, [r8, #24]
    ldr r7, [r8, #36]
    ldr r2, [sp, #{pitch}]
    ldr r3, [sp, #{offset}]
    ldr lr, [sp, #{length}]
    cmp r9, #0
    beq 5f
2:  str r9, [sp, #.Lruns_left]
    lsrs lr, lr, #1
    bcc 3f
    ldr r8, [r0]
    ldr r9, [r1], #4
    add r0, r2
    tap r8, r9
    beq 4f
3:  ldr r8, [r0]
    ldr r10, [r0, r2]
    ldr r9, [r1], #8
    add r0, r0, r2, lsl #1
    tap r8, r9
    ldr r9, [r1, #-4]
    tap r10, r9
    subs lr, #1
    bne 3b
4:  ldr r9, [sp, #.Lruns_left]
    subs r9, #1
    beq 5f
    ldr r8, [sp, #{input_return}]
    ldr r10, [sp, #{weights_return}]
    ldr lr, [sp, #{length}]
    add r0, r8
    add r1, r10
    b 2b

5:  ldr r8, [sp, #{scales}]
    ldr lr, [sp, #{levels}]
    ldr r0, [r8, #4]
    ldr r1, [r8, #8]
    ldr r2, [r8, #16]
    ldr r3, [r8, #20]
    ldr r9, [r8, #28]
    ldr r10, [r8, #32]
    ldr r11, [r8, #40]
    ldr r12, [r8, #44]
    attenuate r4, r0, r1, lr
    attenuate r5, r2, r3, lr
    attenuate r6, r9, r10, lr
    attenuate r7, r11, r12, lr
.if {finish} == 2
    ldrd r0, r1, [sp, #{levels} + 4]
    .irp level, r4, r5, r6, r7
        clamp \level, r0, r1
    .endr
.endif
    ldm sp, {{r0, r1, r8-r11}}
    strb r4, [r9], #1
    strb r5, [r9], #1
    strb r6, [r9], #1
    strb r7, [r9], #1
    adds r0, #4
    add r1, r11
    add r8, #48
    subs r10, #1
    stm sp, {{r0, r1, r8-r10}}
    bne 1b
    leave {words}, 1

.purgem tap
.purgem enter
.purgem leave
.purgem attenuate
.purgem clamp
