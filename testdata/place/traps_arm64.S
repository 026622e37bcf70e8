/* As traps_amd64.S. */
#include "traps.h"

FUNCTION move_past_frame
	stp x29, x30, [sp, #-48]!
	.cfi_adjust_cfa_offset 48
	mov x29, sp
	EXPECT move_past_frame
	cbz x0, 1f
	add x0, x0, #1
1:	ldp x29, x30, [sp], #48
	.cfi_adjust_cfa_offset -48
	ret
END move_past_frame

FUNCTION move_past_clobber
	EXPECT move_past_clobber, values
	add x0, x0, #3
	EXPECT move_past_clobber
	ret
END move_past_clobber

FUNCTION stay_before_fault
	EXPECT stay_before_fault
	mov x2, x1
	ldr x0, [x2]
	EXPECT stay_before_fault, watched
	ret
END stay_before_fault

FUNCTION stay_before_loop
	EXPECT stay_before_loop
	mov x2, #0
1:	add x2, x2, x0
	subs x0, x0, #1
	b.gt 1b
	mov x0, x2
	ret
END stay_before_loop

FUNCTION stay_before_computed
	EXPECT stay_before_computed
	mov x0, #0
1:	add x0, x0, #1
	cmp x0, #3
	b.eq 2f
	adr x2, 2f
	sub x2, x2, #(2f - 1b)
	br x2
2:	ret
END stay_before_computed

FUNCTION far_intruder
	EXPECT far_intruder, values
	mov x0, #9
	EXPECT far_intruder
	b .Lfrom_far
END far_intruder

FUNCTION stay_before_far
	EXPECT stay_before_far
	add x0, x0, #1
.Lfrom_far:
	ret
END stay_before_far

FUNCTION stay_before_symbol
	EXPECT stay_before_symbol
	add x0, x0, #1
	.globl second_entry
second_entry:
	ret
END stay_before_symbol

FUNCTION unsafe_acquire
	ldar x2, [x1]
	EXPECT unsafe_acquire, values
	add x0, x0, x2
	EXPECT unsafe_acquire
	ret
END unsafe_acquire

FUNCTION inner_exclusive
	EXPECT inner_exclusive
	mov x4, #1
1:	ldxr x2, [x1]
	add x2, x2, x4
	stxr w3, x2, [x1]
	cbnz w3, 1b
	ret
END inner_exclusive

FUNCTION skip_exclusive
	ldxr x2, [x1]
	add x2, x2, #1
	stxr w3, x2, [x1]
	cbnz w3, skip_exclusive
	ret
END skip_exclusive

FUNCTION skip_halt
	brk #0
	ret
END skip_halt

FUNCTION stay_before_formed
	EXPECT stay_before_formed
	add x0, x0, #1
.Lformed:
	ret
END stay_before_formed

FUNCTION indirect_intruder
	adr x9, .Lformed
	br x9
END indirect_intruder

FUNCTION go_global
	adrp x27, cell
	ldr x0, [x27, :lo12:cell]
	ret
END go_global

FUNCTION loops_to_entry
	subs x0, x0, #1
	b.gt loops_to_entry
	ret
END loops_to_entry
