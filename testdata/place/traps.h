/* Macros for hand-made functions. Each takes (long n, long *cell). */

.macro FUNCTION name
	.globl \name
	.type \name, %function
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Records, as the symbol NAME.WHAT, that a probe belongs on the next instruction. */
.macro EXPECT name, what=site
	.set \name\().\what, . - \name
.endm

	.section .note.GNU-stack, "", %progbits
	.text
