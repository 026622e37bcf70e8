/*
 * Functions that tempt a probe to move. NAME.site is where a count belongs and
 * NAME.values where $arg1 and *$arg2 are still right, if that differs.
 */
#include "traps.h"

FUNCTION move_past_endbr
	endbr64
	mov %rdi, %rax
	EXPECT move_past_endbr
	push %rbx
	pop %rbx
	ret
END move_past_endbr

FUNCTION move_past_frame
	sub $40, %rsp
	.cfi_adjust_cfa_offset 40
	test %rdi, %rdi
	EXPECT move_past_frame
	jz 1f
	mov 48(%rsp), %rax
1:	add $40, %rsp
	.cfi_adjust_cfa_offset -40
	ret
END move_past_frame

FUNCTION move_past_clobber
	EXPECT move_past_clobber, values
	lea 3(%rdi), %edi
	mov %rdi, %rax
	EXPECT move_past_clobber
	jmp 1f
1:	ret
END move_past_clobber

FUNCTION move_past_store
	EXPECT move_past_store, values
	addq $1, cell(%rip)
	mov %rdi, %rax
	EXPECT move_past_store
	jmp 1f
1:	ret
END move_past_store

/* The driver also calls this one with bad pointers, and recovers. */
FUNCTION stay_before_fault
	EXPECT stay_before_fault
	mov %rdi, %rax
	add (%rsi), %rax
	EXPECT stay_before_fault, watched
	jmp 1f
1:	ret
END stay_before_fault

FUNCTION stay_before_loop
	EXPECT stay_before_loop
	xor %eax, %eax
1:	add %rdi, %rax
	dec %rdi
	jg 1b
	ret
END stay_before_loop

FUNCTION stay_before_case
	EXPECT stay_before_case
	xor %eax, %eax
.Lcase_again:
	inc %eax
	push %rbx
	pop %rbx
	xor %ecx, %ecx
	cmp $3, %eax
	sete %cl
	lea .Loffsets(%rip), %rdx
	movslq (%rdx,%rcx,4), %rcx
	add %rdx, %rcx
	jmp *%rcx
.Lcase_done:
	ret
END stay_before_case

FUNCTION stay_before_goto
	EXPECT stay_before_goto
	xor %eax, %eax
.Lgoto_again:
	inc %eax
	push %rbx
	pop %rbx
	xor %ecx, %ecx
	cmp $3, %eax
	sete %cl
	lea .Lpointers(%rip), %rdx
	jmp *(%rdx,%rcx,8)
.Lgoto_done:
	ret
END stay_before_goto

FUNCTION stay_before_computed
	EXPECT stay_before_computed
	xor %eax, %eax
1:	inc %eax
	cmp $3, %eax
	je 2f
	lea 2f(%rip), %rdx
	sub $2f - 1b, %rdx
	jmp *%rdx
2:	ret
END stay_before_computed

FUNCTION stay_before_cold
	EXPECT stay_before_cold
	xor %eax, %eax
.Lfrom_cold:
	inc %eax
	cmp $3, %eax
	jne stay_before_cold.cold
	ret
END stay_before_cold

FUNCTION stay_before_pad
	.cfi_lsda 0x1b, .Lpads
	EXPECT stay_before_pad
	mov %rdi, %rax
.Lpad:
	push %rbx
	pop %rbx
	ret
END stay_before_pad

FUNCTION near_intruder
	mov $7, %eax
	EXPECT near_intruder
	jmp .Lfrom_near
END near_intruder

FUNCTION stay_before_near
	EXPECT stay_before_near
	mov %rdi, %rax
.Lfrom_near:
	push %rbx
	pop %rbx
	ret
END stay_before_near

FUNCTION stay_before_far
	EXPECT stay_before_far
	mov %rdi, %rax
.Lfrom_far:
	push %rbx
	pop %rbx
	ret
END stay_before_far

FUNCTION stay_before_symbol
	EXPECT stay_before_symbol
	inc %rdi
	.globl second_entry
second_entry:
	push %rdi
	pop %rax
	ret
END stay_before_symbol

/* The kernel refuses or mis-executes the first instruction of each of these. */

FUNCTION unsafe_lock
	lock addq $1, cell(%rip)
	EXPECT unsafe_lock
	mov %rdi, %rax
	ret
END unsafe_lock

FUNCTION unsafe_avx
	vmovq %rdi, %xmm0
	vpbroadcastb %xmm0, %ymm1
	vpshufd $0x1b, %ymm1, %ymm2
	vpor %ymm0, %ymm2, %ymm2
	vmovdqu %ymm2, -32(%rsp)
	vpxor %xmm1, %xmm1, %xmm1
	vzeroupper
	EXPECT unsafe_avx
	jmp unsafe_vpor
END unsafe_avx

/* Linux 6.1 and 6.12 take this opcode for that of a jump, and leave the instruction out. */
FUNCTION unsafe_vpor
	vpor %xmm0, %xmm2, %xmm1
	vmovq %xmm1, %rax
	EXPECT unsafe_vpor
	add -32(%rsp), %rax
	ret
END unsafe_vpor

FUNCTION unsafe_exchange
	xchg %rax, %r8
	EXPECT unsafe_exchange
	ret
END unsafe_exchange

FUNCTION unsafe_flags
	pushf
	popf
	EXPECT unsafe_flags
	mov %rdi, %rax
	ret
END unsafe_flags

FUNCTION unsafe_nops
	.byte 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
	EXPECT unsafe_nops
	mov %rdi, %rax
	ret
END unsafe_nops

/* Here the second instruction is the unsafe one. */

FUNCTION inner_repeat
	EXPECT inner_repeat
	mov $8, %ecx
	rep lodsb
	movzbl %al, %eax
	ret
END inner_repeat

FUNCTION inner_syscall
	EXPECT inner_syscall
	mov $102, %eax /* getuid */
	syscall
	ret
END inner_syscall

/* These have no safe instruction that runs as often as their first. */

FUNCTION skip_halt
	hlt
	ret
END skip_halt

FUNCTION skip_lock_then_loop
	lock addq $1, cell(%rip)
1:	dec %rdi
	jg 1b
	mov %rdi, %rax
	ret
END skip_lock_then_loop

FUNCTION loops_to_entry
	dec %rdi
	jg loops_to_entry
	mov %rdi, %rax
	ret
END loops_to_entry

/* Two branches lead back, and the way out of the second has another way in. */
FUNCTION loops_twice
	dec %rdi
	cmp $15, %rdi
	je 1f
	jg loops_twice
	test %rdi, %rdi
	jg loops_twice
1:	lea 1(%rdi), %rax
	ret
END loops_twice

FUNCTION loops_by_jump
	push %rbx
	mov %rdi, %rax
	pop %rbx
	dec %rdi
	jle 1f
	jmp loops_by_jump
1:	ret
END loops_by_jump

/* The kernel refuses a branch with a hint. */
FUNCTION loops_unseen
	dec %rdi
	.byte 0x3e
	jg loops_unseen
	mov %rdi, %rax
	ret
END loops_unseen

/* A breakpoint on what looks like a return would change the constant. */
FUNCTION holds_data
	mov 1f(%rip), %eax
	jmp 2f
1:	.byte 0xc3, 0xc3, 0xc3, 0xc3
	EXPECT holds_data, exit
2:	ret
END holds_data

FUNCTION padded_return
	push %rbx
	test %rdi, %rdi
	jz 1f
	inc %rdi
	EXPECT padded_return, exit
1:	nop
	mov %rdi, %rax
	pop %rbx
	ret
END padded_return

	.section .text.unlikely, "ax"
	.type stay_before_cold.cold, @function
stay_before_cold.cold:
	.cfi_startproc
	jmp .Lfrom_cold
END stay_before_cold.cold

FUNCTION stay_before_formed
	EXPECT stay_before_formed
	mov %rdi, %rax
.Lformed:
	push %rbx
	pop %rbx
	ret
END stay_before_formed

FUNCTION stay_before_pointed
	EXPECT stay_before_pointed
	mov %rdi, %rax
.Lpointed:
	push %rbx
	pop %rbx
	ret
END stay_before_pointed

FUNCTION indirect_intruder
	mov %rdi, %rax
	lea .Lformed(%rip), %rcx
	test $1, %dil
	cmovz .Lpointer(%rip), %rcx
	jmp *%rcx
END indirect_intruder

FUNCTION far_intruder
	mov $9, %eax
	EXPECT far_intruder
	jmp .Lfrom_far
END far_intruder

	.section .rodata
	.balign 4
.Loffsets:
	.long .Lcase_again - .Loffsets, .Lcase_done - .Loffsets

	.section .data.rel.ro, "aw"
	.balign 8
.Lpointer:
	.quad .Lpointed
.Lpointers:
	.quad .Lgoto_again, .Lgoto_done

	.section .gcc_except_table, "a"
.Lpads:
	.byte 0xff, 0xff, 1, 4
	.uleb128 0, 1, .Lpad - stay_before_pad, 0
