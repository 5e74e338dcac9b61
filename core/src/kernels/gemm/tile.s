// r0, r1           values of the first and second pixel, or with one lane, of two steps
// r2, r3           weights
// r4               the panel, or in the epilogue, the scales
// r5               the weights, one word early, so that the last load of a run of steps can also move it on
// r6 to r9         the first pixel's sums
// r10 to r12, lr   the second pixel's sums; or with one lane, two more weights, a spare and the panel's end
//
// Loads stand together because a load that follows a load takes one cycle, not two.
.cpu cortex-m33

// The stack holds where this tile's panel ends, the current scales, and a copy of `Work`.
.set .Lpanel_end, 0
.set .Lcurrent_scales, 4
.set .Loutput, 8
.set .Llane_pitch, 12
.set .Lpanel, 16
.set .Lweights_end, 20
.set .Lweights, 24
.set .Lscale_pitch, 28
.set .Lscales, 32
.set .Ltiles, 36
.set .Lpanel_pitch, 40
.set .Loutput_gap, 44

.if {lanes} == 1
    end .req lr
.else
    end .req r0
.endif

.macro panel_end
    .if {lanes} == 2
        ldr end, [sp, #.Lpanel_end]
    .endif
.endm

.macro load_value to
    ldr \to, [r4, #.Lvalue]
    .set .Lvalue, .Lvalue + 4
.endm

.macro load_weight to, moves=0
    .if \moves
        ldr \to, [r5, #.Lweight]!
        .set .Lweight, 4
    .else
        ldr \to, [r5, #.Lweight]
        .set .Lweight, .Lweight + 4
    .endif
.endm

// Both pixels' sums start from the one word that was loaded for the first.
.macro products weights, values, first, second
    .if {lanes} == 2 && .Lis_first
        smlad \second, \weights, r1, \first
    .elseif {lanes} == 2
        smlad \second, \weights, r1, \second
    .endif
    smlad \first, \weights, \values, \first
.endm

.macro two_channels weights, values, spare, even, odd, even2, odd2
    .if {is_summed}
        products \weights, \values, \even, \even2
    .else
        sxtb16 \spare, \weights, ror #8
        products \spare, \values, \even, \even2
    .endif
    sxtb16 \weights, \weights
    products \weights, \values, \odd, \odd2
.endm

.macro steps count
    .set .Lleft, \count
    .rept \count
        .if .Lleft > 0
            .set .Lnow, 1
            .if {lanes} == 1 && .Lleft > 1
                .set .Lnow, 2
            .endif
            .set .Lleft, .Lleft - .Lnow
            .set .Lmoves, .Lleft == 0 || .Lweight > 104
            load_value r0
            .if {lanes} == 2 && !{is_summed}
                load_value r1
                load_weight r2
                two_channels r2, r0, r3, r6, r7, r10, r11
                load_weight r2, .Lmoves
                two_channels r2, r0, r3, r8, r9, r12, lr
            .else
                .if {lanes} == 2 || .Lnow == 2
                    load_value r1
                .endif
                load_weight r2
                .if .Lnow == 2
                    load_weight r3
                    load_weight r10
                    load_weight r11, .Lmoves
                    two_channels r10, r1, r12, r6, r7, r10, r11
                    two_channels r11, r1, r12, r8, r9, r12, lr
                .else
                    load_weight r3, .Lmoves
                .endif
                two_channels r2, r0, r12, r6, r7, r10, r11
                two_channels r3, r0, r12, r8, r9, r12, lr
            .endif
            .set .Lis_first, 0
        .endif
    .endr
.endm

.macro steps_and_move count
    steps \count
    adds r4, #.Lvalue
    .set .Lvalue, 0
.endm

// Does `count` steps if the bytes of panel that are left have that bit set.
.macro odd_steps count
    panel_end
    subs r0, end, r4
    tst r0, #\count * 4 * {lanes}
    beq 4f
    steps_and_move \count
4:
.endm

.macro loop_to_end count
5:
    steps_and_move \count
    panel_end
    cmp r4, end
    bne 5b
.endm

.macro fitted sum, multiplier, addend, more
    smmla \sum, \sum, \multiplier, \addend
    .if {shift}
        ssat \sum, #8, \sum, asr #{shift} + \more
    .else
        asrs \sum, \addend
        ssat \sum, #8, \sum
    .endif
.endm

.macro fitted_channels even, odd, even2, odd2, moves
    load_weight r0
    load_weight r1
    load_weight r2
    load_weight r3, \moves
    sub \even, \odd
    sub \even2, \odd2
    fitted \even, r0, r1, 8
    fitted \even2, r0, r1, 8
    fitted \odd, r2, r3, 0
    fitted \odd2, r2, r3, 0
.endm

// Doubling makes `smmlar` the reference's first rounding. One less for a negative sum makes the second round away from zero.
.macro rounded sum, odd=none
    .ifnc \odd, none
        .set .Lis_scaled, {is_summed}
    .else
        .set .Lis_scaled, 0
    .endif
    .if .Lis_scaled
        sub \sum, \odd
        asrs \sum, \sum, #7
    .else
        add \sum, \sum
    .endif
    add r3, r1, \sum, asr #31
    smmlar \sum, \sum, r0, r3
    .if {shift}
        ssat \sum, #8 * {size}, \sum, asr #{shift}
    .else
        asrs \sum, r2
        ssat \sum, #8 * {size}, \sum
    .endif
.endm

.macro rounded_channel sum, sum2, odd=none, odd2=none
    .if !{shares_scale}
        ldm r4!, {{r0, r1, r2}}
    .endif
    rounded \sum, \odd
    .if {lanes} == 2
        rounded \sum2, \odd2
    .endif
.endm

.macro store to, a, b, c, d
    .set .Lresult, 0
    .irp result, \a, \b, \c, \d
        .if {size} == 1
            strb \result, [\to, #.Lresult]
        .elseif {size} == 2
            strh \result, [\to, #.Lresult]
        .else
            str \result, [\to, #.Lresult]
        .endif
        .set .Lresult, .Lresult + {size}
    .endr
.endm

    push {{r4-r11, lr}}
    ldm r0, {{r1-r10}}
    subs r4, #4
    subs r5, #4
    push {{r1-r10}}
    sub sp, #8
    mov r4, r3
2:  // A tile of pixels, with r4 at its panel.
    ldr r5, [sp, #.Lweights]
    .if !{is_fitted}
        ldr r0, [sp, #.Lscales]
    .endif
    .if {straight} == 0 || {loops}
        ldr lr, [sp, #.Lpanel_pitch]
        add lr, r4
        str lr, [sp, #.Lpanel_end]
    .endif
    .if !{is_fitted}
        str r0, [sp, #.Lcurrent_scales]
    .endif
3:  // A group of channels.
    .set .Lvalue, 0
    .set .Lweight, 4
    .set .Lis_first, 1
    load_weight r6
    load_weight r7
    load_weight r8
    load_weight r9
    .if {straight} == 0
        steps_and_move 1
        odd_steps 1
        odd_steps 2
        odd_steps 4
        panel_end
        cmp r4, end
        beq 6f
        loop_to_end 8
6:
    .elseif {loops}
        steps_and_move {straight}
        loop_to_end {unrolled}
    .else
        steps {straight}
    .endif

    .if {is_fitted}
        fitted_channels r6, r7, r10, r11, 0
        fitted_channels r8, r9, r12, lr, 1
    .elseif {size} < 4
        ldr r4, [sp, #.Lcurrent_scales]
        .if !{shares_scale}
            ldr r0, [sp, #.Lscale_pitch]
            add r0, r4
            str r0, [sp, #.Lcurrent_scales]
        .elseif {shift}
            ldrd r0, r1, [r4]
        .else
            ldm r4!, {{r0, r1, r2}}
        .endif
        rounded_channel r6, r10, r7, r11
        rounded_channel r7, r11
        rounded_channel r8, r12, r9, lr
        rounded_channel r9, lr
    .endif
    ldr r0, [sp, #.Loutput]
    ldr r4, [sp, #.Lpanel]
    ldr r3, [sp, #.Lweights_end]
    .if {lanes} == 2
        ldr r1, [sp, #.Llane_pitch]
        add r1, r0
        store r1, r10, r11, r12, lr
    .endif
    store r0, r6, r7, r8, r9
    adds r0, #4 * {size}
    str r0, [sp, #.Loutput]
    cmp r5, r3
    bne 3b

    ldr r1, [sp, #.Loutput_gap]
    ldr r2, [sp, #.Lpanel_pitch]
    ldr r3, [sp, #.Ltiles]
    add r0, r1
    add r4, r2
    subs r3, #1
    str r0, [sp, #.Loutput]
    str r4, [sp, #.Lpanel]
    str r3, [sp, #.Ltiles]
    bne 2b
    add sp, #48
    pop {{r4-r11, pc}}

.unreq end
.irp name, panel_end, load_value, load_weight, products, two_channels, steps, steps_and_move, odd_steps, loop_to_end, fitted, fitted_channels, rounded, rounded_channel, store
    .purgem \name
.endr
