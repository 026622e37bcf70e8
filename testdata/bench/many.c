// FUNCTIONS functions, each called once. The assembler makes them in a second;
// a compiler would take minutes.
#define TEXT(x) #x
#define NUMBER(x) TEXT(x)

#ifdef __x86_64__
#define BODY "push %rbp; mov %rsp, %rbp; lea 1(%rdi), %rax; pop %rbp; ret\n"
#else
#define BODY "stp x29, x30, [sp, -16]!; add x0, x0, 1; ldp x29, x30, [sp], 16; ret\n"
#endif

__asm__(".macro step\n"
        ".text\n"
        ".balign 16\n"
        ".type step_\\@, %function\n"
        "step_\\@:\n"
        ".cfi_startproc\n" BODY ".cfi_endproc\n"
        ".size step_\\@, . - step_\\@\n"
        ".data\n"
        ".quad step_\\@\n"
        ".endm\n"
        ".data\n"
        ".balign 8\n"
        "steps:\n"
        ".rept " NUMBER(FUNCTIONS) "\n"
        "step\n"
        ".endr\n"
        ".text\n");

extern long (*steps[])(long) __attribute__((visibility("hidden")));

int main(void) {
	long total = 0;
	for (int i = 0; i < FUNCTIONS; i++)
		total = steps[i](total);
	return total != FUNCTIONS;
}
