// A function that takes its two arguments off the stack itself, as V8's builtins do.
#ifdef __x86_64__
__asm__(".text\n"
	".globl popper, call_popper\n"
	".type popper, @function\n"
	"popper: push %rbp; pop %rbp; pop %rcx; add $16, %rsp; push %rcx; ret\n"
	".size popper, . - popper\n"
	".type call_popper, @function\n"
	"call_popper: push $1; push $2; call popper; ret\n"
	".size call_popper, . - call_popper\n");
#else
__asm__(".text\n"
	".globl popper, call_popper\n"
	".type popper, %function\n"
	"popper: mov x0, #1; mov x9, sp; add x9, x9, #16; mov sp, x9; ret\n"
	".size popper, . - popper\n"
	".type call_popper, %function\n"
	"call_popper: stp x29, x30, [sp, #-16]!; sub sp, sp, #16; bl popper; ldp x29, x30, [sp], #16; ret\n"
	".size call_popper, . - call_popper\n");
#endif

void call_popper(void);

int main(void)
{
	for (int i = 0; i < 100; i++)
		call_popper();
}
