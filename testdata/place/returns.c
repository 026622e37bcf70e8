// Functions on which a kernel return probe is harmless (safe_) or may not be (unsafe_).
#include <stdlib.h>

#define KEPT __attribute__((noipa))

volatile long sink;
long (*volatile pointer)(long);

KEPT long safe_leaf(long n) { return n * 3; }

KEPT long safe_caller(long n) { return safe_leaf(n) + safe_leaf(n + 1); }

KEPT long safe_with_locals(long n, long b, long c, long d, long e, long f, long seventh)
{
	volatile long local[4] = {b, c, d, e + f};
	return local[n & 3] + seventh;
}

KEPT long unsafe_library_call(long n) { return rand() + n; }

KEPT long unsafe_indirect_call(long n) { return pointer(n) + 1; }

KEPT long unsafe_return_address(void) { return (long)__builtin_return_address(0); }

KEPT long unsafe_frame_address(void) { return (long)__builtin_frame_address(0); }

KEPT long unsafe_above_frame(void)
{
	long *above = __builtin_dwarf_cfa();
	__asm__("" : "+r"(above));
	return above[-1];
}

KEPT long unsafe_through_callee(void) { return unsafe_frame_address() + 1; }

KEPT void unsafe_recursion(long n)
{
	if (n)
		unsafe_recursion(n - 1);
	sink++;
}

KEPT long unsafe_system_call(void)
{
	long result = 39;
	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
	return result;
}

KEPT void unsafe_stack_switch(void *stack) { __asm__ volatile("xchg %0, %%rsp; xchg %0, %%rsp" : "+r"(stack)); }

#ifdef HANDLES_SIGNALS
#include <signal.h>
int main(void) { return sigaction(SIGINT, NULL, NULL) + sigaltstack(NULL, NULL); }
#else
int main(void) { return 0; }
#endif
