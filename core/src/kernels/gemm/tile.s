// r0 to r3         values and weights
// r4               the panel, or in the epilogue, the scales
// r5               the weights, one word early, so that the last load of a run of steps can also move it on
// r6 to r9         the sums of the first pixel and the first group
// r10 to r12, lr   those of the second pixel or group; or with neither, two more weights, a spare and the panel's end
//
// Loads stand together because a load that follows a load takes one cycle, not two.
.cpu cortex-m33

// The stack holds where this tile's panel ends, the current scales, a copy of `Work`, and any `Residual`.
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
.set .Lresidual, 48

.set .Lhas_eight_sums, {lanes} == 2 || {second_group}
.if .Lhas_eight_sums
    end .req r0
.else
    end .req lr
.endif

.macro panel_end
    .if .Lhas_eight_sums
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

// The second group's twin of a word that was loaded for the first group, `back` words ago.
.macro load_second to, back
    ldr \to, [r5, #.Lweight - 4 * \back + {second_group}]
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

.macro two_channels weights, values, even, odd, even2=none, odd2=none, spare=r12
    .if {is_summed}
        products \weights, \values, \even, \even2
    .else
        sxtb16 \spare, \weights, ror #8
        products \spare, \values, \even, \even2
    .endif
    sxtb16 \weights, \weights
    products \weights, \values, \odd, \odd2
.endm

.macro step_of_two_pixels moves
    load_value r0
    load_value r1
    load_weight r2
    .if {is_summed}
        load_weight r3, \moves
        two_channels r2, r0, r6, r7, r10, r11
        two_channels r3, r0, r8, r9, r12, lr
    .else
        two_channels r2, r0, r6, r7, r10, r11, r3
        load_weight r2, \moves
        two_channels r2, r0, r8, r9, r12, lr, r3
    .endif
.endm

.macro steps_of_one_group count, moves
    load_value r0
    load_weight r2
    .if \count == 2
        load_value r1
        load_weight r3
        load_weight r10
        load_weight r11, \moves
        two_channels r10, r1, r6, r7
        two_channels r11, r1, r8, r9
    .else
        load_weight r3, \moves
    .endif
    two_channels r2, r0, r6, r7
    two_channels r3, r0, r8, r9
.endm

.macro steps_of_two_groups count, moves
    load_value r0
    load_weight r1
    load_second r3, 1
    .if \count == 2
        load_weight r2
    .else
        load_weight r2, \moves
    .endif
    two_channels r1, r0, r6, r7
    two_channels r2, r0, r8, r9
    two_channels r3, r0, r10, r11
    load_second r1, 1
    .if \count == 2
        load_value r2
        load_weight r3
    .endif
    two_channels r1, r0, r12, lr
    .if \count == 2
        two_channels r3, r2, r6, r7
        load_second r1, 1
        load_second r3, 0
        load_weight r0, \moves
        two_channels r0, r2, r8, r9
        two_channels r1, r2, r10, r11
        two_channels r3, r2, r12, lr
    .endif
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
            .if {lanes} == 2
                step_of_two_pixels .Lmoves
            .elseif {second_group}
                steps_of_two_groups .Lnow, .Lmoves
            .else
                steps_of_one_group .Lnow, .Lmoves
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
    fitted \even, r0, r1, 8
    fitted \odd, r2, r3, 0
    .if {lanes} == 2
        sub \even2, \odd2
        fitted \even2, r0, r1, 8
        fitted \odd2, r2, r3, 0
    .endif
.endm

// Makes a sum twice the reference's left-shifted one, so that `smmlar` is the reference's first rounding.
.macro doubled sum, odd
    .set .Lis_scaled, 0
    .ifnc \odd, none
        .set .Lis_scaled, {is_summed}
    .endif
    .if .Lis_scaled
        sub \sum, \odd
        .if {is_rounded}
            asrs \sum, \sum, #7
        .else
            asrs \sum, r2
        .endif
    .elseif {is_rounded}
        add \sum, \sum
    .else
        lsls \sum, r2
    .endif
.endm

// One less for a negative sum makes the second rounding go away from zero.
.macro rounded sum
    .if {is_rounded}
        add r3, r1, \sum, asr #31
        smmlar \sum, \sum, r0, r3
        .if {shift} == 0
            asrs \sum, r2
        .endif
    .elseif {is_mixed}
        and r2, r3, \sum
        sub r2, r1, r2, lsr #31
        smmlar \sum, \sum, r0, r2
        asrs \sum, r3
    .else
        smmlar \sum, \sum, r0, r1
    .endif
    .if {is_rounded} && {shift}
        ssat \sum, #8 * {size}, \sum, asr #{shift}
    .else
        ssat \sum, #8 * {size}, \sum
    .endif
.endm

.macro load_scale
    ldr r0, [r4, #.Lscale]
    ldr r1, [r4, #.Lscale + 4]
    .if !({is_rounded} && {shift})
        ldr r2, [r4, #.Lscale + 8]
    .endif
    .if {is_mixed}
        ldr r3, [r4, #.Lscale + 12]
    .endif
    .set .Lscale, .Lscale + {scale_bytes}
.endm

.macro rounded_channel sum, sum2, odd=none, odd2=none
    .if !{shares_scale}
        load_scale
    .endif
    doubled \sum, \odd
    .if {lanes} == 2
        doubled \sum2, \odd2
        rounded \sum2
    .endif
    rounded \sum
.endm

.macro requantize a, b, c, d
    .if {is_fitted}
        fitted_channels \a, \b, r10, r11, 0
        fitted_channels \c, \d, r12, lr, 1
    .elseif {size} < 4
        .set .Lscale, 0
        ldr r4, [sp, #.Lcurrent_scales]
        .if {shares_scale}
            load_scale
        .elseif !{shares_scales}
            ldr r0, [sp, #.Lscale_pitch]
            add r0, r4
            str r0, [sp, #.Lcurrent_scales]
        .endif
        rounded_channel \a, r10, \b, r11
        rounded_channel \b, r11
        rounded_channel \c, r12, \d, lr
        rounded_channel \d, lr
    .endif
.endm

.macro add_bytes word, a, b, c, d
    .set .Lrotation, 0
    .irp sum, \a, \b, \c, \d
        sxtb r1, \word, ror #.Lrotation
        mla \sum, r1, r2, \sum
        ssat \sum, #8, \sum, asr #{sum_shift}
        .set .Lrotation, .Lrotation + 8
    .endr
.endm

.macro add_residual
    ldr r0, [sp, #.Loutput]
    ldr r4, [sp, #.Llane_pitch]
    ldr r2, [sp, #.Lresidual]
    add r0, r2
    ldr r4, [r0, r4]
    ldr r0, [r0]
    ldr r1, [sp, #.Lresidual + 4]
    ldr r2, [sp, #.Lresidual + 8]
    ldr r3, [sp, #.Lresidual + 12]
    .irp sum, r6, r7, r8, r9, r10, r11, r12, lr
        mla \sum, \sum, r1, r3
    .endr
    add_bytes r0, r6, r7, r8, r9
    add_bytes r4, r10, r11, r12, lr
.endm

.macro store to, a, b, c, d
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
    .if {adds}
        ldr r0, [r0, #40]
        ldm r0, {{r0, r11, r12, lr}}
        push {{r0, r11, r12, lr}}
    .endif
    push {{r1-r10}}
    sub sp, #8
    mov r4, r3
2:  // A tile of pixels, with r4 at its panel.
    ldr r5, [sp, #.Lweights]
    .if !{is_fitted}
        ldr r0, [sp, #.Lscales]
    .endif
    .if {straight} == 0 || {unrolled}
        ldr lr, [sp, #.Lpanel_pitch]
        add lr, r4
        str lr, [sp, #.Lpanel_end]
    .endif
    .if !{is_fitted}
        str r0, [sp, #.Lcurrent_scales]
    .endif
3:  // A group of channels, or two.
    .set .Lvalue, 0
    .set .Lweight, 4
    .set .Lis_first, 1
    load_weight r6
    load_weight r7
    load_weight r8
    load_weight r9
    .if {second_group}
        load_second r10, 4
        load_second r11, 3
        load_second r12, 2
        load_second lr, 1
    .endif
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
    .elseif {unrolled}
        steps_and_move {straight}
        loop_to_end {unrolled}
    .else
        steps {straight}
    .endif

    requantize r6, r7, r8, r9
    .if {second_group}
        addw r5, r5, #{second_group} - 32 * {is_fitted}
        requantize r10, r11, r12, lr
    .endif
    .if {adds}
        add_residual
    .endif
    ldr r0, [sp, #.Loutput]
    ldr r4, [sp, #.Lpanel]
    ldr r3, [sp, #.Lweights_end]
    .if {lanes} == 2
        ldr r1, [sp, #.Llane_pitch]
        add r1, r0
        .set .Lresult, 0
        store r1, r10, r11, r12, lr
    .endif
    .set .Lresult, 0
    store r0, r6, r7, r8, r9
    .if {second_group}
        store r0, r10, r11, r12, lr
    .endif
    adds r0, #.Lresult
    str r0, [sp, #.Loutput]
    cmp r5, r3
    bne 3b

    .if !{is_vector}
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
    .endif
    add sp, #48 + 16 * {adds}
    pop {{r4-r11, pc}}

.unreq end
.irp name, panel_end, load_value, load_weight, load_second, products, two_channels, step_of_two_pixels
    .purgem \name
.endr
.irp name, steps_of_one_group, steps_of_two_groups, steps, steps_and_move, odd_steps, loop_to_end
    .purgem \name
.endr
.irp name, fitted, fitted_channels, doubled, rounded, load_scale, rounded_channel, requantize, add_bytes, add_residual, store
    .purgem \name
.endr
