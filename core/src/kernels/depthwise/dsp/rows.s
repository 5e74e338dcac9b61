@ | Registers | Hold |
@ |---|---|
@ | r0, r1 | values, record |
@ | r2, r3 | pairs of values |
@ | r4-r9 | the sums |
@ | lr, r12, r11, r10 | pairs of weights; a fifth is loaded late, into r9, or into lr if there are six sums |
@
@ `.Lat` counts columns from the block's first, and a pair of values may start at any.

    @ Runs a macro on each sum, with .Lsum as its number.
    .macro each_sum do, arguments:vararg
        .set .Lsum, 0
        .irp sum, r4, r5, r6, r7, r8, r9
            .if .Lsum < {outputs}
                \do \sum, \arguments
            .endif
            .set .Lsum, .Lsum + 1
        .endr
    .endm

    @ The bias starts in the last sum, which is the last to begin.
    .macro last_sum do, arguments:vararg
        .set .Lcandidate, 0
        .irp last, r4, r5, r6, r7, r8, r9
            .set .Lcandidate, .Lcandidate + 1
            .if .Lcandidate == {outputs}
                \do \last, \arguments
            .endif
        .endr
    .endm

    .macro load_bias last, unused
        ldr \last, [r1], #4
        .if !{single}
            each_sum copy_bias, \last
        .endif
    .endm

    .macro copy_bias sum, last
        .if .Lsum + 1 < {outputs}
            mov \sum, \last
        .endif
    .endm

    .macro begin last, sum, op, values
        \op \sum, \values, lr, \last
    .endm

    .macro weigh sum, op, values
        .set .Ltap, .Lat - .Lsum * {stride}
        .if .Ltap == 0 && {single}
            last_sum begin, \sum, \op, \values
        .elseif .Ltap == 0 || (.Ltap == 8 && {pairs} == 5 && {outputs} == 6)
            \op \sum, \values, lr, \sum
        .elseif .Ltap == 2
            \op \sum, \values, r12, \sum
        .elseif .Ltap == 4 && {pairs} > 2
            \op \sum, \values, r11, \sum
        .elseif .Ltap == 6 && {pairs} > 3
            \op \sum, \values, r10, \sum
        .elseif .Ltap == 8 && {pairs} > 4
            \op \sum, \values, r9, \sum
        .endif
    .endm

    .macro fetch values, column
        .if \column <= .Llast + 1
            ldr \values, [r0, #16 * \column]
        .endif
    .endm

    .macro use op, values
        .if .Lat <= .Llast
            .if .Lat == 8 && {pairs} == 5 && {outputs} == 6
                sxtb16 lr, lr
            .endif
            each_sum weigh, \op, \values
        .endif
    .endm

    @ The pair at .Lat and the one that straddles it and the next, which is loaded into `next`.
    .macro slide this, next
        .if .Lat == 8 && {pairs} == 5 && {outputs} == 6
            ldr lr, [r1, #8]
        .endif
        .if .Lat > 0
            fetch \next, (.Lat+2)
        .endif
        use smlad, \this
        .set .Lat, .Lat + 1
        .if .Lat <= .Llast && {outputs} > 1
            pkhbt \this, \next, \this
            use smladx, \this
        .endif
        .set .Lat, .Lat + 1
    .endm

    .macro piece
        .set .Lat, 0
        .set .Llast, ({outputs} - 1) * {stride} + 2 * {pairs} - 2
        ldr r12, [r1]
        .if {pairs} > 2
            ldr r10, [r1, #4]
        .endif
        .if {pairs} == 5 && {outputs} < 6
            ldr r9, [r1, #8]
        .endif
        fetch r2, 0
        fetch r3, 2
        sxtb16 lr, r12
        sxtb16 r12, r12, ror #8
        .if {pairs} > 2
            sxtb16 r11, r10
        .endif
        .if {pairs} > 3
            sxtb16 r10, r10, ror #8
        .endif
        .if {pairs} == 5 && {outputs} < 6
            sxtb16 r9, r9
        .endif
        .rept .Llast / 4 + 1
            .if {stride} == 1
                slide r2, r3
                slide r3, r2
            .else
                .if .Lat > 0
                    fetch r2, .Lat
                    fetch r3, (.Lat+2)
                .endif
                .irp values, r2, r3
                    use smlad, \values
                    .set .Lat, .Lat + 2
                .endr
            .endif
        .endr
    .endm

    .macro emit sum, unused
        attenuate \sum, r10, r11, r12
    .endm

    .macro store sum, unused
        .if {finish} == 2
            clamp \sum, r10, r11
        .endif
        .if {output_pitch}
            strb \sum, [r2, #.Lsum * {output_pitch}]
        .else
            strb \sum, [r12]
            add r12, lr
        .endif
    .endm

    .set .Lpiece, ({pairs} + 1) / 2 * 4
    .set .Loutput, {words} * 4
    .set .Lend, .Loutput + 4
    .set .Lpieces_end, .Loutput + 8
    enter {words}, 3
    ldm sp, {{r0, r2}}
1:  ldr r1, [sp, #{records}]
    ldr r3, [sp, #{channels}]
    ldr r4, [sp, #{multiplier}]
    mla r3, r3, r4, r2
    str r3, [sp, #.Lend]
2:  str r2, [sp, #.Loutput]
    last_sum load_bias, 0
    .if {single}
        piece
        adds r0, #4
        .set .Lscale, .Lpiece
    .else
        ldr r2, [sp, #{before}]
        ldr r3, [sp, #{inside}]
        add r1, r2
        add r3, r1
        str r3, [sp, #.Lpieces_end]
    3:  piece
        ldr r2, [sp, #{piece_pitch}]
        ldr r3, [sp, #.Lpieces_end]
        adds r1, #.Lpiece
        add r0, r2
        cmp r1, r3
        bne 3b
        ldr r2, [sp, #{values_return}]
        ldr r3, [sp, #{after}]
        add r0, r2
        add r1, r3
        .set .Lscale, 0
    .endif
    ldr r10, [r1, #.Lscale]
    ldr r11, [r1, #.Lscale + 4]
    ldr r12, [sp, #{levels}]
    ldr r2, [sp, #.Loutput]
    ldr r3, [sp, #{multiplier}]
    .if {output_pitch}
        ldr lr, [sp, #.Lend]
    .else
        ldr lr, [sp, #{job_output_pitch}]
    .endif
    adds r1, #.Lscale + 8
    each_sum emit, 0
    .if {finish} == 2
        ldrd r10, r11, [sp, #{levels} + 4]
    .endif
    .if !{output_pitch}
        mov r12, r2
    .endif
    each_sum store, 0
    .if !{output_pitch}
        ldr lr, [sp, #.Lend]
    .endif
    add r2, r3
    cmp r2, lr
    bne 2b

    ldm sp, {{r0, r2, r3}}
    ldr r4, [sp, #{job_output_pitch}]
    movs r5, #{outputs}
    adds r0, #16 * {outputs} * {stride}
    mla r2, r4, r5, r2
    subs r3, #1
    stm sp, {{r0, r2, r3}}
    bne 1b
    leave {words}, 3

.purgem each_sum
.purgem last_sum
.purgem load_bias
.purgem copy_bias
.purgem begin
.purgem weigh
.purgem fetch
.purgem use
.purgem slide
.purgem piece
.purgem emit
.purgem store
.purgem enter
.purgem leave
.purgem attenuate
.purgem clamp
