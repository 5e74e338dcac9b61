@ The loops over tiles and groups, around the macros of a unit.
@
@ r0                 the product
@ r1                 the group's weights, or its first row; `sum` moves it past them
@ r2 to r4           its other rows
@ r5, r8, r10, r11   the patches; `sum` moves them past their ends
@ r6                 the channels left
@ r7                 the group's results for the first pixel
@ r9                 the group's bias
@ stack              the tiles left
@
@ r2 to r4, r12, lr and s0 to s27 are the unit's.

    push {{r3-r11, lr}}
    vpush {{s16-s27}}
    mov r5, r1
    mov r7, r2
8:
    ldr r2, [r0, #{input_pitch}]
    ldr r1, [r0, #{weights}]
    ldr r9, [r0, #{bias}]
    ldr r6, [r0, #{channels}]
    add r8, r5, r2
    .if {pixels} == 4
        add r10, r8, r2
        add r11, r10, r2
    .endif
9:
    .if {rows}
        @ A group that is partly unused repeats its first row.
        ldr r12, [r0, #{row_pitch}]
        add r2, r1, r12
        add r3, r2, r12
        add r4, r3, r12
        cmp r6, #4
        bhs 2f
        mov r4, r1
        cmp r6, #2
        it ls
        movls r3, r1
        it lo
        movlo r2, r1
2:
    .endif
    ldr lr, [r0, #{length}]
    clear 4*{pixels}
    sum
    ldr r2, [r0, #{length}]
    .if {rows}
        ldr r3, [r0, #{row_pitch}]
        sub r1, r1, r2, lsl #2
        add r1, r1, r3, lsl #2
    .endif
    sub r5, r5, r2, lsl #2
    .if {pixels} == 4
        .irp patch, r8, r10, r11
            sub \patch, \patch, r2, lsl #2
        .endr
    .endif

    .if {size} == 1
        ldr r2, [r0, #{scales}]
        ldr r3, [r0, #{bias}]
        subs r2, r3
        add r2, r9
        apply vmul, r2
    .endif
    apply vadd, r9
    hold 4*{pixels}, {min}, 1
    hold 4*{pixels}, {max}, 0
    .if {pixels} == 4
        ldr r4, [r0, #{output_pitch}]
        adds r2, r7, r4
        adds r3, r2, r4
        add r4, r3
    .endif
    store
    add r9, #16
    adds r7, #16
    subs r6, #4
    bgt 9b

    ldr r2, [r0, #{channels}]
    ldr r3, [r0, #{output_pitch}]
    ldr r4, [r0, #{input_pitch}]
    ldr r1, [sp, #48]
    subs r2, r6
    sub r7, r7, r2, lsl #2
    add r7, r7, r3, lsl #{pixels} / 2
    add r5, r5, r4, lsl #{pixels} / 2
    subs r1, #1
    str r1, [sp, #48]
    bne 8b
    vpop {{s16-s27}}
    pop {{r3-r11, pc}}

.irp name, clear, hold, weights, sum, apply, store
    .purgem \name
.endr
.if {helium} == 0
    .irp name, pair, four_pixels, one_pixel, four_elements, loop, each_channel, apply_to, store_one
        .purgem \name
    .endr
.endif
