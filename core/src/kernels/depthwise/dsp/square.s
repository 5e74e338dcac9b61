@ | Registers | Hold |
@ |---|---|
@ | r0, r1 | input, output |
@ | r2, r4 | a column's top and bottom value; its middle value |
@ | r3 | the sum that is being finished |
@ | r5, lr | the sums of the next two outputs |
@ | r6-r8, r9, r10 | the outer and the middle weights, with the loop's counter in the top half of r10 |
@ | r11, r12 | bias, factor |
@
@ `.Lin` and `.Lout` are how far the next column and output lie past r0 and r1. An `edge` is 0 for a row with no
@ padding, 1 for the top and 2 for the bottom.

    .macro move op, pointer, distance
        .irp mask, 0xff00000, 0xff000, 0xfff
            .if (\distance) & \mask
                \op \pointer, \pointer, #(\distance) & \mask
            .endif
        .endr
    .endm

    .macro reach value, row
        .if .Lin + \row * {tap_pitch} >= 4096
            add \value, r0, #(.Lin + \row * {tap_pitch}) & ~4095
        .endif
    .endm

    .macro fetch value, row
        .if .Lin + \row * {tap_pitch} >= 4096
            ldrsb \value, [\value, #(.Lin + \row * {tap_pitch}) & 4095]
        .else
            ldrsb \value, [r0, #.Lin + \row * {tap_pitch}]
        .endif
    .endm

    .macro column edge
        .if {count} == 0
            ldr r4, [sp, #{job_tap_pitch}]
            .if \edge != 1
                ldrsb r2, [r0]
            .endif
            .if \edge == 0
                ldrsb r3, [r0, r4, lsl #1]
            .elseif \edge == 1
                ldrsb r2, [r0, r4, lsl #1]
            .endif
            ldrsb r4, [r0, r4]
        .else
            .irp do, reach, fetch
                \do r2, (2*(\edge&1))
                \do r4, 1
                .if \edge == 0
                    \do r3, 2
                .endif
            .endr
            .set .Lin, .Lin + {input_pitch}
        .endif
        .if \edge == 0
            pkhbt r2, r2, r3, lsl #16
        .elseif \edge == 1
            pkhbt r2, r4, r2, lsl #16
        .else
            pkhbt r2, r2, r4, lsl #16
        .endif
        .if {count} == 0
            ldr r3, [sp, #{job_input_pitch}]
            add r0, r3
        .endif
    .endm

    @ to = from + the column times one column of the filter.
    .macro weigh edge, to, from, outer, half, middle, values=r4
        smlad \to, r2, \outer, \from
        .if \edge == 0
            smlab\half \to, \values, \middle, \to
        .endif
    .endm

    .macro emit
        .if {finish} == {fitted}
            smmul r3, r3, r12
            ssat r3, #8, r3, asr #{fitted_shift}
        .else
            ldr r2, [sp, #{divisor}]
            ldr r4, [sp, #{levels}]
            attenuate r3, r12, r2, r4
            .if {finish} == 2
                ldrd r2, r4, [sp, #{levels} + 4]
                clamp r3, r2, r4
            .endif
        .endif
        .if .Lout >= 4096
            move add, r1, .Lout
            .set .Lmoved, .Lmoved + .Lout
            .set .Lout, 0
        .endif
        strb r3, [r1, #.Lout]
        .set .Lout, .Lout + {output_pitch}
    .endm

    .macro step edge
        column \edge
        .if {stride} == 1
            weigh \edge, r3, r5, r8, b, r10
            weigh \edge, r5, lr, r7, t, r9
        .else
            weigh \edge, r5, lr, r7, t, r9
            column \edge
            weigh \edge, r3, r5, r8, b, r10
        .endif
        weigh \edge, lr, r11, r6, b, r9
        emit
    .endm

    .macro row edge, unrolled
        .set .Lin, 0
        .set .Lout, 0
        .set .Lmoved, 0
        .if {count} == 0
            ldr r2, [sp, #{job_left}]
            cbnz r2, 5f
            column \edge
            b 6f
        5:  ldr r2, [sp, #{blank}]
            mov r4, r2
        6:  weigh \edge, lr, r11, r6, b, r9
        .elseif {left}
            ldr r2, [sp, #{blank}]
            weigh \edge, lr, r11, r6, b, r9, r2
        .else
            column \edge
            weigh \edge, lr, r11, r6, b, r9
        .endif
        .if {stride} == 1
            column \edge
            weigh \edge, r5, lr, r7, t, r9
            weigh \edge, lr, r11, r6, b, r9
        .endif

        .set .Lpassed, 0
        .if {count} == 0
            ldr r2, [sp, #{job_count}]
            subs r2, #1
            pkhbt r10, r10, r2, lsl #16
        5:  step \edge
            ldr r2, [sp, #{job_output_pitch}]
            add r1, r2
            subs r10, #0x10000
            bcs 5b
        .elseif \unrolled
            .set .Lfirst, .Lin
            .set .Lpassed, {count} / \unrolled * \unrolled
            movt r10, #{count} / \unrolled - 1
        5:  .rept \unrolled
                step \edge
            .endr
            move add, r0, (.Lin-.Lfirst)
            move add, r1, .Lout
            subs r10, #0x10000
            bcs 5b
            .set .Lin, .Lfirst
            .set .Lout, 0
            .set .Lmoved, .Lpassed * {output_pitch}
        .endif
        .rept {count} - .Lpassed
            step \edge
        .endr

        .if {count} == 0
            ldr r2, [sp, #{job_right}]
            cbz r2, 5f
        .endif
        .if {count} == 0 || {right}
            .if {stride} == 2
                column \edge
                weigh \edge, r5, lr, r7, t, r9
                .if {count} == 0
                    sub r0, r3
                .endif
            .endif
            ldr r2, [sp, #{blank}]
            weigh \edge, r3, r5, r8, b, r10, r2
            emit
        .endif
    5:  ldr r2, [sp, #{input_return}]
        ldr r3, [sp, #{output_return}]
        .if \edge == 0
            ldr r4, [sp, #{rows_left}]
        .endif
        add r0, r2
        add r1, r3
        move sub, r0, (.Lpassed*{stride}*{input_pitch})
        move sub, r1, .Lmoved
    .endm

    @ Adds a row of padding to the bias, and puts the middle weights in the place of that row's.
    .macro pad half
        ldr r2, [sp, #{blank}]
        .irp outer, r6, r7, r8
            smlab\half r11, r2, \outer, r11
        .endr
        .ifc \half, b
            bfi r6, r9, #0, #16
            pkhtb r7, r7, r9, asr #16
            bfi r8, r10, #0, #16
        .else
            pkhbt r6, r6, r9, lsl #16
            pkhbt r7, r7, r9
            pkhbt r8, r8, r10, lsl #16
        .endif
    .endm

    enter {words}
    ldm sp, {{r2-r4}}
    mov r0, r3
    mov r1, r4
1:  ldm r2!, {{r6-r12}}
    str r2, [sp]
    .if {finish} != {fitted}
        lsr r3, r10, #16
        mvn r4, #0
        lsls r4, r3
        str r4, [sp, #{divisor}]
    .endif
    .if {count} == 0 || {top}
        ldr r2, [sp, #{job_top}]
        cmp r2, #0
        beq 2f
        pad b
        row 1, {edge_unrolled}
        ldr r2, [sp]
        ldr r6, [r2, #-28]
        ldr r7, [r2, #-24]
        ldr r8, [r2, #-20]
        ldr r11, [r2, #-8]
    .endif
2:  ldr r4, [sp, #{middle}]
    cmp r4, #0
    beq 4f
3:  str r4, [sp, #{rows_left}]
    row 0, {unrolled}
    subs r4, #1
    bne 3b
4:  .if {count} == 0 || {bottom}
        ldr r2, [sp, #{job_bottom}]
        cmp r2, #0
        beq 7f
        pad t
        row 2, {edge_unrolled}
    .endif
7:  ldm sp, {{r2-r6}}
    adds r0, r3, #1
    adds r1, r4, r6
    subs r5, #1
    str r0, [sp, #4]
    str r1, [sp, #8]
    str r5, [sp, #12]
    bne 1b
    leave {words}

.purgem move
.purgem reach
.purgem fetch
.purgem column
.purgem weigh
.purgem emit
.purgem step
.purgem row
.purgem pad
.purgem enter
.purgem leave
.purgem attenuate
.purgem clamp
