@ r0, r1   the source and the target
@ r2       the runs left
@ r3       the words in a run
@ r4, r5   bytes from one run to the next, in the source and the target
@ r6, r7   the current words of both
@ lr       the words left

    push {{r4-r7, lr}}
    ldm r2, {{r2-r5}}
2:
    mov r6, r0
    mov r7, r1
    .if {helium}
        dlstp.32 lr, r3
3:
        vldrw.u32 q0, [r6], #16
        vstrw.32 q0, [r7], #16
        letp lr, 3b
    .else
        lsrs lr, r3, #2
        beq 6f
        lsrs lr, r3, #4
        beq 4f
3:
        vldm r6!, {{s0-s15}}
        vstm r7!, {{s0-s15}}
        subs lr, #1
        bne 3b
4:
        lsls lr, r3, #29
        bcc 5f
        vldm r6!, {{s0-s7}}
        vstm r7!, {{s0-s7}}
5:
        bpl 6f
        vldm r6!, {{s0-s3}}
        vstm r7!, {{s0-s3}}
6:
        lsls lr, r3, #31
        bcc 7f
        vldm r6!, {{s0-s1}}
        vstm r7!, {{s0-s1}}
7:
        itt mi
        ldrmi r6, [r6]
        strmi r6, [r7]
    .endif
    add r0, r4
    add r1, r5
    subs r2, #1
    bne 2b
    pop {{r4-r7, pc}}

.purgem clear
.purgem hold
